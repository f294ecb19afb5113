package dispatch

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/store"
)

func (d *Dispatcher) trace(w http.ResponseWriter, r *http.Request) error {
	pieces, err := read[[]job.Piece](w, r)
	if err != nil {
		return err
	}
	err = d.Store.AddToTrace(r.Context(), ticket(r), pieces)
	if errors.Is(err, store.ErrGap) {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return err
}
