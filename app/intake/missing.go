package intake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

func saysMissing(err error) bool {
	return errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrUninstalled)
}

// repoOutcome returns the outcome for the repository itself, and the sweep's with an explanation if its 404 was for only a part.
func repoOutcome(ctx context.Context, client poller, outcome error) (whole, explained error) {
	if !saysMissing(outcome) {
		return outcome, outcome
	}
	if _, err := client.Info(ctx); err != nil {
		return err, outcome
	}
	return nil, fmt.Errorf("the repository is there, but may have its pull requests or issues turned off: %w", outcome)
}

// noteMissing keeps the cursor's MissingSince true after a sweep with an outcome, and reports whether
// the repository is due to be forgotten. An outage says nothing either way.
func noteMissing(cursor *store.Cursor, outcome error) (due bool) {
	switch {
	case outcome == nil, errors.Is(outcome, forge.ErrDenied) && !saysMissing(outcome): // a token can stay revoked for weeks
		cursor.MissingSince = time.Time{}
	case !saysMissing(outcome):
	case cursor.MissingSince.IsZero():
		cursor.MissingSince = time.Now()
	default:
		return time.Now().After(cursor.ForgetAt())
	}
	return false
}
