package schedule

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

// Forge is all that Runs does to a forge, besides git and its comments.
type Forge struct {
	Pulls    PullReader
	Author   Author
	Reporter Reporter
	Comments briefing.Reader
	Reviews  kinds.Reviews
}

// PullReader finds the pull requests that runs work on and build on.
type PullReader interface {
	Pull(ctx context.Context, number int) (forge.Pull, error)
	OpenPulls(ctx context.Context) ([]forge.Pull, error)
	PullsFrom(ctx context.Context, branch string) ([]forge.Pull, error)
}

// Author opens and describes the pull requests of runs.
type Author interface {
	OpenPull(ctx context.Context, pull forge.NewPull) (forge.Pull, error)
	SetBody(ctx context.Context, number int, body string) error
	SetDraft(ctx context.Context, number int, draft bool) error
	TemplatePlaces() []string
	AddLabel(ctx context.Context, number int, label string) error
	Assign(ctx context.Context, number int, login string) error
	RequestReview(ctx context.Context, number int, reviewer string) error
}

// Reporter shows a run's progress, and tells who can see that and how often it may be shown.
type Reporter interface {
	SetCheck(ctx context.Context, check forge.Check) error
	Info(ctx context.Context) (forge.RepoInfo, error)
	RateLimit() forge.RateLimit
	QuietUntil() time.Time
}
