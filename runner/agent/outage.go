package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/pause"
)

const (
	firstBackOff = time.Second
	maxBackOff   = 30 * time.Second
	// maxDelay bounds a wait that an agent or a provider names.
	maxDelay = time.Hour
	// defaultOutageLimit is how long an outage may last when the context has no deadline.
	defaultOutageLimit = 15 * time.Minute
	// quietRetries is how long an agent that has begun to retry may go on without a word.
	// gemini says no more once it has turned to its second model, which it tries for up to five minutes a prompt.
	quietRetries = 6 * time.Minute
	// maxPermanentRetries leaves an agent room to renew its login.
	maxPermanentRetries = 2
	maxWaitingReason    = 300
)

// An outage is the model's failures since the agent last got any work done.
// An answer that breaks off ends the wait, but not the outage, so the back-off goes on growing.
type outage struct {
	began time.Time
	// reason is empty while the model answers.
	reason string
	// retryAt is when the agent means to try again by itself, or the provider lets it. It is zero if neither has spoken.
	retryAt                     time.Time
	backOffs, permanentFailures int
}

// retryOutages calls try until it ends with anything but an outage.
func (s *stream) retryOutages(ctx context.Context, try func() error) error {
	for {
		err := try()
		failed, isOutage := errors.AsType[*outageError](err)
		if !isOutage {
			if err == nil {
				s.resume()
			}
			return err
		}
		delay := max(s.outage.backOff(), time.Until(s.outage.retryAt))
		s.message.Reset() // it has the error, or half an answer
		s.wait(failed.words, delay)
		if !pause.For(ctx, delay) {
			return context.Cause(ctx)
		}
	}
}

// backOff is spread, so that the jobs of a server do not all come back at once.
func (o *outage) backOff() time.Duration {
	longest := min(firstBackOff<<min(o.backOffs, 10), maxBackOff)
	o.backOffs++
	return longest - rand.N(longest/4)
}

func bounded(delay time.Duration) time.Duration { return min(max(delay, 0), maxDelay) }

// retrying takes note that the agent tries the model again by itself.
func (s *stream) retrying(words string, delay time.Duration) {
	s.outage.retryAt = time.Now().Add(bounded(delay))
	s.messageOver = true
	switch {
	case isPermanent(words):
		s.outage.permanentFailures++
		if s.outage.permanentFailures > maxPermanentRetries {
			s.stop(failure("the agent failed", firstBytes(words, maxReason)))
		}
	case !filtered().MatchString(words):
		s.wait(words, delay)
	}
}

// noteFailure takes in a failure from Request.Outages, and reports whether it is one.
func (s *stream) noteFailure(failed Waiting) bool {
	if !isTransient(failed.Reason) {
		return false
	}
	s.outage.retryAt = time.Now().Add(bounded(failed.Delay))
	if s.outage.reason == "" {
		s.wait(failed.Reason, failed.Delay)
	}
	return true
}

func (s *stream) wait(words string, delay time.Duration) {
	if s.outage.began.IsZero() {
		s.outage.began = time.Now()
	}
	s.outage.reason = shortReason(words)
	s.send(Waiting{Reason: s.outage.reason, Delay: bounded(delay)})
	if !s.hasDeadline && time.Since(s.outage.began) >= defaultOutageLimit {
		s.stop(s.outage.err())
	}
}

// resume is for each sign that the model answers.
func (s *stream) resume() {
	if s.outage.reason != "" {
		s.outage.reason = ""
		s.send(Resumed{})
	}
	s.outage.retryAt = time.Time{}
}

// progress is for each sign that the agent gets work done.
func (s *stream) progress() {
	s.resume()
	s.outage = outage{}
}

// allowedSilence is how long the agent may be silent from now on, whatever the stall limit.
func (o *outage) allowedSilence() time.Duration {
	if o.retryAt.IsZero() {
		return 0
	}
	return max(0, time.Until(o.retryAt)) + quietRetries
}

func (o *outage) err() error {
	return fmt.Errorf("%w, and has been for %s: %s", ErrUnavailable, time.Since(o.began).Round(time.Second), o.reason)
}

var (
	jsonMessage = regexp.MustCompile(`\{.*?"message":\s*("(?:[^"\\]|\\.)*").*`)
	wrapping    = regexp.MustCompile(`^Internal error: | \{"errorKind":.*`)
)

// shortReason is a failure's words as a short line for people, without the JSON around the provider's message.
func shortReason(words string) string {
	words = wrapping.ReplaceAllString(excerpt.OneLine(firstBytes(words, maxReason)), "")
	if found := jsonMessage.FindStringSubmatchIndex(words); found != nil {
		words = words[:found[0]] + decode[string]([]byte(words[found[2]:found[3]]))
	}
	return cmp.Or(firstBytes(excerpt.OneLine(words), maxWaitingReason), "the request failed")
}
