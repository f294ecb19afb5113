package health

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/repository/summary"
)

const (
	// pingTimeout is far below the timeout of other requests, so that a forge that hangs shows at once.
	pingTimeout = 5 * time.Second
	// recheck is the wait while a forge is down, and the least between two requests that AskSoon brings about.
	recheck = 3 * time.Second
	// viewedSpeedup is how many times as often a forge is asked while someone has the overview open.
	viewedSpeedup = 6
)

// Pinger is the part of a forge.Forge that a Probe uses.
type Pinger interface {
	Ping(context.Context) error
	RateLimit() forge.RateLimit
}

// Probe keeps track of how a forge treats this server. It is safe for concurrent use.
type Probe struct {
	forge   Pinger
	secrets Secrets
	askSoon chan struct{}
	viewed  atomic.Bool

	mu    sync.Mutex
	state summary.Forge
}

// NewProbe takes what the settings say of the forge.
func NewProbe(account Pinger, settings summary.Forge, secrets Secrets) *Probe {
	return &Probe{forge: account, secrets: secrets, state: settings, askSoon: make(chan struct{}, 1)}
}

// State makes no request.
func (p *Probe) State() summary.Forge {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

// AskSoon has the forge asked soon, since some work on it has failed.
func (p *Probe) AskSoon() {
	select {
	case p.askSoon <- struct{}{}:
	default:
	}
}

// NoteViewer says that someone looks at the state. It makes no request, and only shortens the wait for the next.
func (p *Probe) NoteViewer() { p.viewed.Store(true) }

// Searched notes how a search for the forge's repositories ended.
func (p *Probe) Searched(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state.Searched, p.state.SearchFault = true, p.describe(err)
}

// Forged notes a delivery that did not match the webhook secret.
func (p *Probe) Forged() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state.ForgedAt = time.Now()
}

// Watch asks the forge at each interval until ctx ends, and calls recovered each time that it is back.
func (p *Probe) Watch(ctx context.Context, interval time.Duration, recovered func()) {
	for {
		wasDown := p.State().Answer.Down()
		answer := p.ask(ctx)
		if wasDown && answer == summary.Answers {
			recovered()
		}
		asked := time.Now()
		if !pause.For(ctx, min(interval, recheck)) || !answer.Down() && !p.awaitTurn(ctx, asked, interval) {
			return
		}
	}
}

// awaitTurn leaves the reserve of the rate limit to real work, unless that has failed. It reports false once ctx has ended.
func (p *Probe) awaitTurn(ctx context.Context, asked time.Time, interval time.Duration) bool {
	for due := asked; ; {
		due = due.Add(interval / viewedSpeedup)
		select {
		case <-ctx.Done():
			return false
		case <-p.askSoon:
			return true
		case <-time.After(time.Until(due)):
		}
		if (p.viewed.Swap(false) || time.Since(asked) >= interval) && !p.forge.RateLimit().InReserve() {
			return true
		}
	}
}

func (p *Probe) ask(ctx context.Context) summary.Answer {
	asking, stop := context.WithTimeout(ctx, pingTimeout)
	defer stop()
	err := p.forge.Ping(asking)
	if ctx.Err() != nil {
		return summary.Unasked
	}
	answer := answerOf(err)
	switch answer {
	case summary.NotFound:
		err = rest.Reclassify(err, forge.ErrNotFound, "") // an adapter's advice is for a repository
	case summary.Hangs:
		err = nil // it says no more than that
	default:
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state.Fault = p.describe(err)
	if answer == p.state.Answer {
		return answer
	}
	log := zerolog.Ctx(ctx).With().Str("forge", string(p.state.Kind)).Logger()
	if answer.Down() {
		log.Warn().Str("answer", string(answer)).Str("error", p.state.Fault).Msg("The bot cannot use the forge; the overview says what to do")
	} else if p.state.Answer.Down() {
		log.Info().Msg("The forge answers again")
	}
	p.state.Answer, p.state.Since = answer, time.Now()
	return answer
}

func (p *Probe) describe(err error) string {
	if err == nil {
		return ""
	}
	return p.secrets.Cause(err.Error())
}

func answerOf(err error) summary.Answer {
	reply, replied := errors.AsType[*rest.Error](err)
	_, limited := errors.AsType[*forge.RateLimitError](err)
	switch {
	case err == nil:
		return summary.Answers
	case limited:
		return summary.RateLimited
	case errors.Is(err, context.DeadlineExceeded):
		return summary.Hangs
	case !replied:
		return summary.Unreachable
	case errors.Is(err, forge.ErrDenied), reply.Status == http.StatusUnauthorized:
		return summary.Denies
	case reply.Status == http.StatusNotFound:
		return summary.NotFound
	}
	return summary.Fails
}
