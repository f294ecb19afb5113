package runner

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

const (
	maxTranscriptBytes = 4 << 20
	keptTranscripts    = 100
)

// A transcript is a job's log on disk, for the operator: what its commands
// printed and what its agents said and did, without secrets and up to a size.
type transcript struct {
	file      *os.File
	redactor  *redactor
	bytesLeft int
}

func (s *storage) newTranscript(jobID string, hide secrets, shown *trace) (*transcript, error) {
	older, _ := os.ReadDir(s.path("logs"))
	for _, entry := range older[:max(0, len(older)-keptTranscripts+1)] {
		_ = os.Remove(s.path("logs", entry.Name())) // another job may have been first
	}
	name := time.Now().UTC().Format("20060102-150405.000000-") + firstBytes(url.PathEscape(jobID), 100) + ".log"
	file, err := os.OpenFile(s.path("logs", name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	var out io.Writer = file
	if shown != nil {
		out = io.MultiWriter(&shown.log, file)
	}
	return &transcript{file: file, redactor: hide.writer(out), bytesLeft: maxTranscriptBytes}, nil
}

func (t *transcript) Write(p []byte) (int, error) {
	if t.bytesLeft <= 0 {
		return len(p), nil
	}
	_, _ = t.redactor.Write(p[:min(len(p), t.bytesLeft)])
	t.bytesLeft -= len(p)
	if t.bytesLeft <= 0 {
		fmt.Fprintf(t.redactor.to, "\n[the log ends here, at its limit of %d MiB]\n", maxTranscriptBytes>>20)
	}
	return len(p), nil
}

func (t *transcript) add(text string) {
	if t.bytesLeft > 0 {
		_, _ = io.WriteString(t, text)
	}
}

// erase empties the log, and ends it.
func (t *transcript) erase() {
	t.bytesLeft = 0
	_ = t.file.Truncate(0) // then the disk has failed, and the log with it
	_, _ = t.file.WriteString("[this log was deleted, since the agent wrote a file that git should encrypt]\n")
}

func (t *transcript) close() {
	// At the limit, what is held back may be the first half of a secret.
	if t.bytesLeft > 0 {
		t.redactor.flush()
	}
	t.file.Close()
}

func lastLines(text string, n int) string { return printable(excerpt.LastLines(text, n)) }

func firstBytes(text string, n int) string { return printable(text[:min(len(text), n)]) }
