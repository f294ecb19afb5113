package forge

import (
	"context"
	"time"
)

// Repository covers a repository's settings, people and git access.
type Repository interface {
	Info(ctx context.Context) (RepoInfo, error)
	CanWrite(ctx context.Context, user User) (bool, error)
	// Rules reads all rules as they are now, also for branches that do not exist. Given
	// some branches, it takes as few requests as it can: it then knows no Secrets and only
	// existing branches, and all but who may push to the given ones, and how, can be an hour old.
	Rules(ctx context.Context, defaultBranch string, only ...string) (Rules, error)
	// Identity is the name and address that the forge takes for the bot's own in a commit.
	Identity(ctx context.Context) (Identity, error)
	Credentials(ctx context.Context, purpose Purpose) (Credentials, error)
	// RefusedBy names the rule behind what git printed for a refused push.
	RefusedBy(output string) Rule
	// QueuedPull tells which pull request a merge queue's own branch stands for.
	QueuedPull(branch string) (number int, ok bool)
	// QuietUntil is when optional polling may go on without eating into the
	// reserve of the rate limit. It is zero while there is room.
	QuietUntil() time.Time
}

// Credentials let git reach a repository over HTTP.
type Credentials struct {
	Username string
	Password string
	// NewUntil is how long they may be turned away only because they were just made.
	NewUntil time.Time
}

// Purpose says what credentials are for, so that they can be narrowed to it.
type Purpose int

const (
	// ForRestack may push people's commits, whatever files they change.
	ForRestack Purpose = iota
	// ForAgentWork may not change CI definitions, where the forge can enforce that.
	ForAgentWork
)
