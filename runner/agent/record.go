package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// maxRecordedPrompt keeps a recording's first line within what Replay reads.
const maxRecordedPrompt = 1 << 20

// Record returns an agent that appends each of its runs to w, for [Replay]:
// the events, the result or error, and what changed in Dir and Outbox outside
// any .git. It lists them before and after, and reads the files that were written. Its runs take turns.
//
// A recording holds prompts and files as they are, secrets included.
func Record(agent Agent, w io.Writer) Agent {
	var turn sync.Mutex
	return Func(func(ctx context.Context, req Request) (Result, error) {
		turn.Lock()
		defer turn.Unlock()

		folders, err := openFolders(req)
		if err != nil {
			return Result{}, fmt.Errorf("record the run: %w", err)
		}
		defer folders.close()
		r := &recorder{encoder: json.NewEncoder(w)}
		r.encoder.SetEscapeHTML(false)
		dirBefore, outboxBefore := r.snapshot(folders.dir), r.snapshot(folders.outbox)
		r.put(entry{Header: &header{Version: recordingVersion, Prompt: firstBytes(req.Prompt, maxRecordedPrompt)}})
		if r.err != nil {
			return Result{}, fmt.Errorf("record the run: %w", r.err)
		}

		dirBefore.awaitTick()
		outboxBefore.awaitTick()

		onEvent := req.OnEvent
		req.OnEvent = func(event Event) {
			if e, ok := entryFor(event); ok {
				r.put(e)
			}
			if onEvent != nil {
				onEvent(event)
			}
		}
		result, err := agent.Run(ctx, req)

		r.putChanges(folders.dir, dirBefore, false)
		r.putChanges(folders.outbox, outboxBefore, true)
		r.put(entry{Ending: &ending{Result: result, Error: recordError(err)}})
		if r.err != nil {
			err = errors.Join(err, fmt.Errorf("record the run: %w", r.err))
		}
		return result, err
	})
}

// folders are those that a run may change. Without an Outbox, that one is nil.
type folders struct{ dir, outbox *os.Root }

func openFolders(req Request) (f folders, err error) {
	f.dir, err = os.OpenRoot(cmp.Or(req.Dir, "."))
	if err != nil || req.Outbox == "" {
		return f, err
	}
	f.outbox, err = os.OpenRoot(req.Outbox)
	if err != nil {
		f.dir.Close()
	}
	return f, err
}

func (f folders) close() {
	f.dir.Close()
	if f.outbox != nil {
		f.outbox.Close()
	}
}

// A recorder does nothing more after its first error, so a failed recording has no ending.
type recorder struct {
	encoder *json.Encoder
	err     error
}

func (r *recorder) put(e entry) {
	if r.err == nil {
		r.err = r.encoder.Encode(e)
	}
}

// Write records the next piece of a file.
func (r *recorder) Write(data []byte) (int, error) {
	r.put(entry{Data: data})
	return len(data), r.err
}

func (r *recorder) snapshot(root *os.Root) snapshot {
	s := snapshot{}
	if r.err == nil && root != nil {
		r.err = s.add(root, ".")
	}
	return s
}

func (r *recorder) putChanges(root *os.Root, before snapshot, outbox bool) {
	for _, c := range before.changesTo(r.snapshot(root)) {
		c.Outbox = outbox
		r.put(entry{Change: &c})
		if r.err == nil && c.Kind == regularFile {
			r.err = copyRegular(r, root, string(c.Path))
		}
	}
}
