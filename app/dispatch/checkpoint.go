package dispatch

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
)

func (d *Dispatcher) saveCheckpoint(w http.ResponseWriter, r *http.Request) error {
	const limit = job.MaxMessageBytes + job.MaxBundleBytes
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: job.MaxBundleBytes}
	}
	body := bufio.NewReaderSize(http.MaxBytesReader(w, r.Body, limit), job.MaxMessageBytes)
	var checkpoint job.Checkpoint
	line, err := body.ReadSlice('\n')
	if err == nil {
		err = json.Unmarshal(line, &checkpoint)
	}
	if err == nil && !git.IsID(checkpoint.Head) {
		err = errors.New("its head is no commit id")
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return d.Store.SaveCheckpoint(r.Context(), ticket(r), checkpoint, body)
}

func (d *Dispatcher) loadCheckpoint(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	return d.Store.CopyCheckpoint(r.Context(), ticket(r), w)
}
