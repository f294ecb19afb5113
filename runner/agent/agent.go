// Package agent runs one coding agent on one prompt and streams what it does.
//
// A [Program] is a real agent: claude, gemini, codex, aider, or any other that
// speaks the Agent Client Protocol. [Code] and [Review] give an agent a role.
// [Record], [Replay] and [Narrate] are agents too, so all of them combine.
// Package step repeats such runs towards a goal.
package agent

import (
	"context"
	"errors"
	"time"
)

// An Agent works on a prompt, with no memory of earlier runs.
type Agent interface {
	// Run returns once the agent has stopped. Even with an error, the Result
	// holds what was said and used until then. When ctx ends, the error wraps its cause.
	Run(ctx context.Context, req Request) (Result, error)
}

// Func makes an Agent of a function.
type Func func(ctx context.Context, req Request) (Result, error)

// Run calls f.
func (f Func) Run(ctx context.Context, req Request) (Result, error) { return f(ctx, req) }

// Request is one piece of work. Limits that are zero do not apply.
type Request struct {
	// Dir is the folder to work in, by default the current one.
	Dir string
	// Prompt is sent as it is. Most agents take one that starts with a slash for a command.
	Prompt string
	// Images follow the prompt. If the agent or its model cannot take them, the prompt names them as left out.
	Images []Image
	// Outbox is an optional folder outside Dir, where the agent can leave files for the caller.
	Outbox string
	// DenyTools refuses each action for which the agent asks permission.
	// Otherwise all are allowed. It does not stop what an agent does without asking.
	DenyTools bool

	// Stall is the longest time that the agent may report nothing, unless it is [Waiting] for its model.
	Stall time.Duration
	// MaxTokens stops the agent once it has used more, by [Usage.Weighted].
	MaxTokens int64
	// Outages is for a caller that sees the model's traffic, as a proxy does. A
	// failed request that it sends here, with a Reason such as "status 529: …",
	// explains the silence of an agent that retries without a word.
	Outages <-chan Waiting

	// Steering brings further words while the agent works, which are sent as they are: into
	// the turn under way if the agent can be steered, and otherwise as its next prompt. When Run
	// returns nil, the model has had all that was received from here, in order. What comes too
	// late stays in the channel, as does everything with aider.
	Steering <-chan string

	// OnEvent receives the run's events in order, one at a time, and none after
	// Run returns. The agent waits while it runs. If it panics, the run fails.
	OnEvent func(Event)
}

// These tell, through [errors.Is], why a run failed. A failure that the agent
// reports in its own words, such as a wrong key, matches none of them.
var (
	// ErrMissing means that the program is not installed or has no command line.
	ErrMissing = errors.New("agent program not found")
	// ErrCrashed means that the program exited early. The error holds the end of its standard error.
	ErrCrashed = errors.New("the agent crashed")
	// ErrProtocol means that the program's output is not ACP.
	ErrProtocol = errors.New("the agent spoke broken JSON")
	// ErrStalled means that Request.Stall passed in silence.
	ErrStalled = errors.New("the agent stalled")
	// ErrTokenLimit means that the agent used more than Request.MaxTokens.
	ErrTokenLimit = errors.New("the token limit was reached")
	// ErrContextOverflow means that the conversation outgrew the model. A fresh run may get further.
	ErrContextOverflow = errors.New("the agent's context overflowed")
	// ErrUnavailable means that the time ran out while the run was [Waiting] for the model.
	ErrUnavailable = errors.New("the model is unavailable")
	// ErrRefused means that the model declined the prompt.
	ErrRefused = errors.New("the agent refused")
)
