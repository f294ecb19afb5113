package runner

import (
	"bytes"
	"cmp"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const (
	redacted = "[redacted]"
	// shortestSecret keeps a value such as "1" from blanking out ordinary text.
	shortestSecret = 6
)

// secrets are values that must not appear in anything a job reports.
type secrets []string

// with returns a longer list. Each line of a value counts by itself, since
// programs indent and prefix what they print.
func (s secrets) with(values ...string) secrets {
	s = slices.Clone(s)
	for _, value := range values {
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(printable(line))
			if len(line) >= shortestSecret && !slices.Contains(s, line) {
				s = append(s, line)
			}
		}
	}
	return s
}

var secretName = regexp.MustCompile(`(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|_PASS|_AUTH|CREDENTIALS?)$|(^|_)SECRET_`)

// secretsIn picks, by their names, the variables that hold secrets, and the passwords in URLs.
func secretsIn(environ []string) (values []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if secretName.MatchString(name) && !strings.HasSuffix(name, "_FILE") {
			values = append(values, value)
		}
		if address, err := url.Parse(value); err == nil {
			password, _ := address.User.Password()
			values = append(values, password, url.QueryEscape(password))
		}
	}
	return values
}

func (s secrets) remove(text string) string {
	var clean strings.Builder
	w := s.writer(&clean)
	_, _ = io.WriteString(w, text)
	w.flush()
	return clean.String()
}

// writer is for text that people will read, of which it passes on only what is plain.
func (s secrets) writer(to io.Writer) *redactor {
	return &redactor{secrets: s, to: to, plain: &escapeStripper{}}
}

// dataWriter is for files, whose other bytes must stay as they are.
func (s secrets) dataWriter(to io.Writer) *redactor { return &redactor{secrets: s, to: to} }

// A redactor removes secrets from a stream, wherever its writes divide them.
// It holds back only what could be the start of one.
type redactor struct {
	secrets secrets
	to      io.Writer
	plain   *escapeStripper
	pending []byte
	// covered is how much of pending belongs to a secret that is already marked.
	covered int
	// found are the secrets that it has removed.
	found secrets
}

// Write never fails: a log that cannot be written is no reason to stop a job.
func (w *redactor) Write(p []byte) (int, error) {
	if w.plain != nil {
		w.pending = w.plain.appendPlain(w.pending, p)
	} else {
		w.pending = append(w.pending, p...)
	}
	w.release(w.undecided())
	return len(p), nil
}

func (w *redactor) flush() { w.release(len(w.pending)) }

// undecided returns where the first secret could start that is still incomplete.
func (w *redactor) undecided() int {
	first := len(w.pending)
	for _, secret := range w.secrets {
		for i := max(0, len(w.pending)-len(secret)+1); i < first; i++ {
			if rest := w.pending[i:]; secret[:len(rest)] == string(rest) {
				first = i
			}
		}
	}
	return first
}

// release writes pending up to limit.
func (w *redactor) release(limit int) {
	type span struct{ start, end int }
	var found []span
	for _, secret := range w.secrets {
		needle := []byte(secret)
		for from := 0; from < limit; from++ {
			i := bytes.Index(w.pending[from:], needle)
			from += i
			if i < 0 || from >= limit {
				break
			}
			found = append(found, span{from, from + len(secret)})
			w.found = slicesx.AppendNew(w.found, secret)
		}
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })

	done := w.covered
	for _, secret := range found {
		if secret.start >= done {
			_, _ = w.to.Write(w.pending[done:secret.start])
			_, _ = io.WriteString(w.to, redacted)
		}
		done = max(done, secret.end)
	}
	if done < limit {
		_, _ = w.to.Write(w.pending[done:limit])
	}
	w.covered = max(0, done-limit)
	w.pending = append(w.pending[:0], w.pending[limit:]...)
}
