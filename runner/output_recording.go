package runner

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/runner/agent"
)

// A recording finds changes by listing the files before and after. Past these
// bounds that would slow the job, so it then has the agent's events alone.
const (
	maxRecordedFiles = 5000
	maxRecordedBytes = 64 << 20
)

var errNotRecorded = errors.New("the rest is too large to record")

// runRecorded runs an agent and adds that, without secrets, to the trace's
// recording. The agent and its caller see nothing of it, not even its failure.
func (e *execution) runRecorded(ctx context.Context, program agent.Agent, req agent.Request) (result agent.Result, err error) {
	if e.trace == nil {
		return program.Run(ctx, req)
	}
	watched := req
	watched.Prompt, watched.OnEvent = e.secrets.remove(req.Prompt), nil
	if !isSmall(req.Dir) {
		watched.Dir, _ = os.MkdirTemp(e.runner.storage.path("outgoing"), "")
		if watched.Dir == "" {
			return program.Run(ctx, req)
		}
		defer os.Remove(watched.Dir)
	}
	writer := &recordingWriter{stream: &e.trace.recording, secrets: e.secrets, leavesOut: e.unrecordedFiles(ctx)}
	if e.held != nil {
		writer.stream = e.held.recording
	}
	ran := false
	_, _ = agent.Record(agent.Func(func(ctx context.Context, recorder agent.Request) (agent.Result, error) {
		redacting := newEventRedactor(e.secrets, recorder.OnEvent)
		both := req
		both.OnEvent = func(event agent.Event) { redacting.pass(event); req.OnEvent(event) }
		result, err = program.Run(ctx, both)
		ran = true
		if !isSmall(watched.Dir) || !isSmall(req.Outbox) {
			// A recorder that has failed to write reads no file.
			writer.err = errNotRecorded
			recorder.OnEvent(result.Usage)
		}
		return agent.Result{Text: e.secrets.remove(result.Text), Usage: result.Usage}, err
	}), writer).Run(ctx, watched)
	if !ran {
		return program.Run(ctx, req)
	}
	return result, err
}

// unrecordedFiles picks the files that are ignored or setup's, such as a .env, once the agent has ended. In doubt it picks all.
func (e *execution) unrecordedFiles(ctx context.Context) func(name string) bool {
	ignoredPaths := sync.OnceValues(func() ([]string, error) { return e.tree.IgnoredPaths(context.WithoutCancel(ctx)) })
	return func(name string) bool {
		if e.leftovers.contains(git.FileChange{Path: name}) {
			return true
		}
		if !e.tree.MayIgnore(name) {
			return false
		}
		ignored, err := ignoredPaths()
		return err != nil || slices.ContainsFunc(ignored, func(path string) bool {
			return name == path || strings.HasSuffix(path, "/") && strings.HasPrefix(name+"/", path)
		})
	}
}

// isSmall reports whether a folder is within the bounds of a recording. It adds a slash, since a worktree may be a link to an overlay.
func isSmall(dir string) bool {
	files, size := 0, int64(0)
	return dir == "" || filepath.WalkDir(dir+"/", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		files, size = files+1, size+info.Size()
		if files > maxRecordedFiles || size > maxRecordedBytes {
			return errNotRecorded
		}
		return nil
	}) == nil
}

// An eventRedactor passes events on without secrets, which pieces of text may divide.
type eventRedactor struct {
	secrets        secrets
	emit           func(agent.Event)
	text, thinking *redactor
}

func newEventRedactor(hide secrets, emit func(agent.Event)) *eventRedactor {
	return &eventRedactor{secrets: hide, emit: emit,
		text:     hide.writer(writerFunc(func(p []byte) { emit(agent.Text{Text: string(p)}) })),
		thinking: hide.writer(writerFunc(func(p []byte) { emit(agent.Thinking{Text: string(p)}) })),
	}
}

func (c *eventRedactor) pass(event agent.Event) {
	switch event := event.(type) {
	case agent.Text:
		_, _ = c.text.Write([]byte(event.Text))
	case agent.Thinking:
		_, _ = c.thinking.Write([]byte(event.Text))
	case agent.ToolCall:
		c.flush()
		event.Title = c.secrets.remove(event.Title)
		c.emit(event)
	case agent.ToolResult:
		event.Output = c.secrets.remove(event.Output)
		c.emit(event)
	case agent.End:
		c.flush()
	default:
		c.emit(event)
	}
}

func (c *eventRedactor) flush() {
	c.thinking.flush()
	c.text.flush()
}

// writerFunc is a writer that is called with each piece that is not empty.
type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	if len(p) > 0 {
		f(p)
	}
	return len(p), nil
}

// A recordingWriter takes a recording a line at a time. It looks for secrets inside the
// files too, whose bytes the lines hold in base64.
type recordingWriter struct {
	stream  *stream
	secrets secrets
	file    *redactor
	err     error
	// leavesOut picks the worktree's files that are not recorded. skipping is set within one.
	leavesOut func(name string) bool
	skipping  bool
}

// changedFile returns the worktree's path that a line is about, if any.
func changedFile(line []byte) string {
	var entry struct {
		Change struct {
			Outbox bool
			Path   string
		}
	}
	if !bytes.HasPrefix(line, []byte(`{"change":`)) || json.Unmarshal(line, &entry) != nil || entry.Change.Outbox {
		return ""
	}
	name, _ := url.PathUnescape(entry.Change.Path) // the recorder escaped it
	return name
}

// A line of a file's bytes is these around their base64.
const dataLineStart, dataLineEnd = `{"data":"`, "\"}\n"

func fileData(line []byte) ([]byte, bool) {
	encoded, found := bytes.CutPrefix(line, []byte(dataLineStart))
	if !found {
		return nil, false
	}
	data, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSuffix(encoded, []byte(dataLineEnd)))
	return data, err == nil
}

func (t *recordingWriter) Write(line []byte) (int, error) {
	data, isData := fileData(line)
	if !isData {
		name := changedFile(line)
		t.skipping = name != "" && t.leavesOut != nil && t.leavesOut(name)
	}
	if t.skipping {
		return len(line), t.err
	}
	if isData {
		if t.file == nil {
			t.file = t.secrets.dataWriter(writerFunc(t.putData))
		}
		_, _ = t.file.Write(data)
		return len(line), t.err
	}
	if t.file != nil {
		t.file.flush()
		t.file = nil
	}
	var clean bytes.Buffer
	w := t.secrets.dataWriter(&clean)
	_, _ = w.Write(line)
	w.flush()
	t.put(clean.Bytes())
	return len(line), t.err
}

func (t *recordingWriter) putData(data []byte) {
	t.put(append(base64.StdEncoding.AppendEncode([]byte(dataLineStart), data), dataLineEnd...))
}

func (t *recordingWriter) put(line []byte) {
	if len(line) > t.stream.bytesLeft() {
		t.err = errNotRecorded
	}
	if t.err == nil {
		_, _ = t.stream.Write(line)
	}
}
