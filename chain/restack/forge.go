package restack

import (
	"context"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Forge is all that Chains does to a forge, besides git and comments.
type Forge struct {
	Pulls  PullReader
	People People
	Editor Editor
	// Pipelines is nil where the forge has none.
	Pipelines forge.Pipelines
}

// On fills each part with one client.
func On(client forge.Client) Forge {
	pipelines, _ := client.(forge.Pipelines)
	return Forge{Pulls: client, People: client, Editor: client, Pipelines: pipelines}
}

// PullReader is what a chain is observed through.
type PullReader interface {
	Pull(ctx context.Context, number int) (forge.Pull, error)
	OpenPulls(ctx context.Context) ([]forge.Pull, error)
	PullsFrom(ctx context.Context, branch string) ([]forge.Pull, error)
	ClosedWithBase(ctx context.Context, number int) (bool, error)
	QueuedPull(branch string) (number int, ok bool)
	Readiness(ctx context.Context, number int) (forge.Readiness, error)
}

// People tells whose pull requests may be restacked unasked.
type People interface {
	Self(ctx context.Context) (forge.User, error)
	CanWrite(ctx context.Context, user forge.User) (bool, error)
}

// Editor makes the writes of a restack or a split.
type Editor interface {
	Retarget(ctx context.Context, number int, base string) error
	Reopen(ctx context.Context, number int) error
	SetStatus(ctx context.Context, status forge.Status) error
	OpenPull(ctx context.Context, pull forge.NewPull) (forge.Pull, error)
}
