package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// maxEntry has room for the longest line of an agent, escaped.
const maxEntry = 8 * maxLine

// Replay returns an agent that needs no program and no model. Each of its runs
// plays the next one that [Record] wrote: it sends the same events, makes the
// same changes in Dir and Outbox, and returns the same result or error,
// whatever the prompt and the limits. Past the last run, the error wraps [io.EOF].
//
// It writes nothing outside those folders or in a .git, and changes nothing
// for a run whose recording is cut short or malformed.
func Replay(r io.Reader) Agent {
	var turn sync.Mutex
	source := newEntryReader(r)
	return Func(func(ctx context.Context, req Request) (Result, error) {
		turn.Lock()
		defer turn.Unlock()

		// The run is checked to its end before any of it is played, and may not fit in memory.
		staged, err := os.CreateTemp("", "harness-replay-")
		if err != nil {
			return Result{}, fmt.Errorf("replay: %w", err)
		}
		os.Remove(staged.Name())
		defer staged.Close()
		start, stageErr := source.stage(staged, req.Outbox != "")

		req.MaxTokens = 0
		return streamed(ctx, req, start, func(ctx context.Context, events *stream) error {
			if stageErr != nil {
				return fmt.Errorf("replay: %w", stageErr)
			}
			end, err := play(ctx, req, newEntryReader(io.NewSectionReader(staged, 0, 1<<62)), events)
			if err != nil {
				return fmt.Errorf("replay: %w", err)
			}
			events.message.Reset()
			events.message.Add(end.Result.Text)
			events.usage = end.Result.Usage
			if end.Error != nil {
				return end.Error
			}
			return nil
		})
	})
}

type entryReader struct {
	lines  *bufio.Scanner
	number int
}

func newEntryReader(r io.Reader) *entryReader {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxEntry)
	return &entryReader{lines: lines}
}

// next returns an entry and its text, or io.EOF.
func (r *entryReader) next() (e entry, text []byte, err error) {
	for len(text) == 0 {
		if !r.lines.Scan() {
			return e, nil, cmp.Or(r.lines.Err(), io.EOF)
		}
		r.number++
		text = bytes.TrimSpace(bytes.TrimPrefix(r.lines.Bytes(), []byte("\uFEFF")))
	}
	if err := json.Unmarshal(text, &e); err != nil {
		return e, nil, fmt.Errorf("line %d of the recording: %w", r.number, err)
	}
	return e, text, nil
}

// stage checks the next run and copies it to w, without its header.
func (r *entryReader) stage(w io.Writer, hasOutbox bool) (Start, error) {
	start := Start{Agent: "replay"}
	previous, _, err := r.next()
	switch {
	case errors.Is(err, io.EOF):
		return start, fmt.Errorf("the recording has no more runs: %w", err)
	case err != nil:
		return start, err
	case previous.Header == nil:
		return start, fmt.Errorf("line %d does not begin a recorded run", r.number)
	case previous.Header.Version != recordingVersion:
		return start, fmt.Errorf("the recording has version %d, and only version %d can be read", previous.Header.Version, recordingVersion)
	}

	for previous.Ending == nil {
		e, text, err := r.next()
		if errors.Is(err, io.EOF) || e.Header != nil {
			return start, fmt.Errorf("the recorded run is cut short at line %d", r.number)
		}
		if err != nil {
			return start, err
		}
		if err := e.check(previous, hasOutbox); err != nil {
			return start, fmt.Errorf("line %d of the recording: %w", r.number, err)
		}
		if e.Start != nil {
			start = *e.Start
		}
		if _, err := fmt.Fprintf(w, "%s\n", text); err != nil {
			return start, err
		}
		previous = e
	}
	return start, nil
}

func (e entry) check(previous entry, hasOutbox bool) error {
	inFile := previous.Data != nil || previous.Change != nil && previous.Change.Kind == regularFile
	if e.Data != nil && !inFile {
		return errors.New("data belongs to no file")
	}
	if e.Change == nil {
		return nil
	}
	name := string(e.Change.Path)
	switch {
	case !slices.Contains([]changeKind{deleted, regularFile, folder, symlink}, e.Change.Kind):
		return fmt.Errorf("%q is no kind of change", e.Change.Kind)
	case !filepath.IsLocal(name) || name == "." || name != path.Clean(name) || slices.ContainsFunc(strings.Split(name, "/"), isGitDir):
		return fmt.Errorf("the path %q is not allowed", name)
	case e.Change.Outbox && !hasOutbox:
		return errors.New("the run wrote to an outbox, and this request has none")
	default:
		return nil
	}
}

func play(ctx context.Context, req Request, entries *entryReader, events *stream) (ending, error) {
	folders, err := openFolders(req)
	if err != nil {
		return ending{}, err
	}
	defer folders.close()

	var file *os.File // the one that data goes to
	defer func() { file.Close() }()
	for ctx.Err() == nil {
		e, _, err := entries.next()
		if err == nil && e.Data == nil && file != nil {
			err, file = file.Close(), nil
		}
		switch {
		case err != nil:
		case e.Data != nil:
			_, err = file.Write(e.Data)
		case e.Change != nil && e.Change.Outbox:
			file, err = e.Change.apply(folders.outbox)
		case e.Change != nil:
			file, err = e.Change.apply(folders.dir)
		case e.Ending != nil:
			return *e.Ending, nil
		case e.event() != nil:
			events.send(e.event())
		}
		if err != nil {
			return ending{}, err
		}
	}
	return ending{}, context.Cause(ctx)
}

// apply makes the change. For a regular file, it returns that file, empty and open.
func (c change) apply(root *os.Root) (*os.File, error) {
	name, mode := string(c.Path), c.Mode.Perm()
	// A root follows links that stay inside it, and one could lead into .git.
	parent := path.Dir(name)
	if c.Kind == folder {
		parent = name
	}
	for dir := parent; dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && info.Mode().Type() == fs.ModeSymlink {
			return nil, fmt.Errorf("%q is behind the link %q", name, dir)
		}
	}
	if c.Kind == deleted {
		return nil, root.RemoveAll(name)
	}
	if err := root.MkdirAll(parent, 0o755); err != nil {
		return nil, err
	}
	if c.Kind == folder {
		return nil, root.Chmod(name, mode)
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if c.Kind == symlink {
		return nil, root.Symlink(string(c.Target), name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	return file, file.Chmod(mode) // without the umask
}
