// Package hook holds what the forges' webhook endpoints have in common.
package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
)

var (
	// ErrForged means that a delivery does not prove that it knows the secret.
	ErrForged = errors.New("the delivery does not match the webhook secret")
	// errMalformed means that a delivery is not what its forge would send.
	errMalformed = errors.New("the delivery cannot be read")
)

// Guard keeps from next what no forge would send: another method than POST, a
// body over the limit, or anything at all if there is no secret to check.
func Guard(secret string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case secret == "":
			http.Error(w, "webhooks are off, because no webhook secret is set", http.StatusNotFound)
		case r.Method != http.MethodPost:
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "webhooks are sent with POST", http.StatusMethodNotAllowed)
		case r.ContentLength > forge.MaxDeliveryBytes:
			Fail(w, r, &http.MaxBytesError{Limit: forge.MaxDeliveryBytes})
		default:
			r.Body = http.MaxBytesReader(w, r.Body, forge.MaxDeliveryBytes)
			serveInTurn(next, w, r)
		}
	})
}

// Fail answers a delivery that was not stored, and logs why.
func Fail(w http.ResponseWriter, r *http.Request, err error) {
	endTurn(r.Context())
	status, text := http.StatusBadRequest, err.Error()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		status, text = http.StatusRequestEntityTooLarge, fmt.Sprintf("the delivery is larger than %d MiB", forge.MaxDeliveryBytes>>20)
	} else if errors.Is(err, ErrForged) {
		status = http.StatusUnauthorized
	} else if !errors.Is(err, errMalformed) {
		zerolog.Ctx(r.Context()).Error().Err(err).Msg("could not store a webhook")
		http.Error(w, "the event could not be stored", http.StatusInternalServerError)
		return
	}
	zerolog.Ctx(r.Context()).Warn().Str("reason", text).Msg("refused a webhook")
	http.Error(w, text, status)
}

// Malformed marks the cause for which a delivery cannot be read.
func Malformed(cause error) error {
	return fmt.Errorf("%w: %w", errMalformed, cause)
}

// Push describes a moved ref, or returns nil if it is not a branch.
func Push(ref, after string) *forge.Push {
	branch, ok := strings.CutPrefix(ref, "refs/heads/")
	if !ok {
		return nil
	}
	if strings.Trim(after, "0") == "" {
		after = ""
	}
	return &forge.Push{Branch: branch, Head: after}
}

// Protocol is how one forge's deliveries are checked and read.
type Protocol struct {
	// Verify returns an error that wraps ErrForged unless the sender knows the secret.
	Verify func(secret string, header http.Header, body []byte) error
	// Parse returns no event for a delivery that the bot has no use for.
	Parse func(header http.Header, body []byte) ([]forge.Event, error)
}

// Handler answers 2xx once sink has the events of a delivery, even if there are none.
func (p Protocol) Handler(secret string, sink forge.Sink) http.Handler {
	receive := func(r *http.Request) error {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return Malformed(err)
		}
		if err := p.Verify(secret, r.Header, body); err != nil {
			return err
		}
		events, err := p.Parse(r.Header, body)
		if err != nil {
			return Malformed(err)
		}
		return Store(r.Context(), sink, events)
	}
	return Guard(secret, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := receive(r); err != nil {
			Fail(w, r, err)
		}
	}))
}

// Store hands the events of one delivery to sink.
func Store(ctx context.Context, sink forge.Sink, events []forge.Event) error {
	endTurn(ctx)
	for _, event := range events {
		if event.Repo.ID == 0 || event.Repo.Name == "" {
			return Malformed(errors.New("it names no repository"))
		}
		if err := sink(ctx, event); err != nil {
			return err
		}
	}
	return nil
}

// NonEmpty returns the event if it tells of a pull request, a comment, activity, a push or a verdict.
func NonEmpty(event forge.Event) []forge.Event {
	if event.Pull == nil && event.Comment == nil && event.Activity == nil && event.Push == nil && event.Verdict == nil {
		return nil
	}
	return []forge.Event{event}
}

// Ended returns the verdict for a check that has ended, unless it is the bot's own.
func Ended(name, commit string, state forge.StatusState) *forge.Verdict {
	if state == forge.Pending || forge.OwnStatus(name) {
		return nil
	}
	return &forge.Verdict{Commit: commit}
}
