package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/agentharness/agent-harness/internal/lib/untrusted"
)

// maxDeclaration bounds each file that an agent leaves in its outbox.
const maxDeclaration = 16 << 10

// An outbox is where an agent declares things. Whatever is in it is untrusted.
type outbox struct {
	root      *os.Root
	temporary bool
}

// openOutbox opens the request's outbox, or a temporary one, without the named
// files: one from an earlier run must not speak for this one.
func openOutbox(req Request, stale ...string) (*outbox, error) {
	req, err := withAbsolutePaths(req)
	if err != nil {
		return nil, err
	}
	box := &outbox{temporary: req.Outbox == ""}
	if box.temporary {
		req.Outbox, err = os.MkdirTemp("", "harness-outbox-")
		if err != nil {
			return nil, err
		}
	} else if inside, err := filepath.Rel(req.Dir, req.Outbox); err == nil && filepath.IsLocal(inside) {
		return nil, fmt.Errorf("the outbox %s must be outside %s", req.Outbox, req.Dir)
	}
	box.root, err = os.OpenRoot(req.Outbox)
	if err != nil {
		return nil, fmt.Errorf("open the outbox: %w", err)
	}
	for _, name := range stale {
		if err := box.root.RemoveAll(name); err != nil {
			box.close()
			return nil, fmt.Errorf("empty the outbox: %w", err)
		}
	}
	return box, nil
}

func (o *outbox) close() {
	o.root.Close()
	if o.temporary {
		os.RemoveAll(o.root.Name())
	}
}

func (o *outbox) path(name string) string { return filepath.Join(o.root.Name(), name) }

// run has the agent work on req by the rules.
func (o *outbox) run(ctx context.Context, agent Agent, req Request, rules string) (Result, error) {
	req.Outbox, req.Prompt = o.root.Name(), rules+req.Prompt
	return agent.Run(ctx, req)
}

func (o *outbox) read(name string) (string, error) {
	info, err := o.root.Lstat(name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", untrusted.ErrNotRegular
	}
	text, err := readRegular(o.root, name, maxDeclaration)
	return strings.TrimSpace(text), err
}

// declaration is the content of an outcome or verdict file.
type declaration struct {
	Outcome string `json:"outcome"`
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
}

// declared reads a declaration. It reports false if the agent made none.
func (o *outbox) declared(name string) (d declaration, ok bool, err error) {
	text, err := o.read(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && text == "" {
		return d, false, nil
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &d)
	}
	if err != nil {
		return d, false, fmt.Errorf("%s: %w", name, err)
	}
	return declaration{Outcome: keyword(d.Outcome), Verdict: keyword(d.Verdict), Reason: strings.TrimSpace(d.Reason)}, true, nil
}

// keyword forgives a model its capitals, spaces and hyphens.
func keyword(text string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(text, "-", " "))), "_")
}

var errTooLarge = errors.New("too large")

// readRegular returns the text of a file that an agent could have replaced.
// With errTooLarge it returns the first limit bytes.
func readRegular(root *os.Root, name string, limit int) (string, error) {
	file, err := untrusted.Open(root, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(unicode.UTF8BOM.NewDecoder().Reader(file), int64(limit)+1))
	if len(text) > limit {
		return firstBytes(string(text), limit), fmt.Errorf("%w: over %d KiB", errTooLarge, limit>>10)
	}
	return string(text), err
}
