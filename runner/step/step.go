// Package step repeats a piece of work until a goal is met. It counts the
// steps, keeps their history and what each changed, holds them to limits, and
// can carry on after a restart. What a step does is the caller's; its agents
// are those of package agent, wrapped by [Turn.Agent].
package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/runner/agent"
	"github.com/agentharness/agent-harness/runner/internal/tally"
)

// These tell, through [errors.Is], which of the Constraints ended a loop.
// For tokens it is [agent.ErrTokenLimit].
var (
	ErrStepLimit = errors.New("the step limit was reached")
	ErrTimeLimit = errors.New("the time limit was reached")
)

// Loop takes steps on a state of type S. The state must survive encoding/json:
// only what does is saved, compared and shown to agents.
type Loop[S any] struct {
	// Initial is the state before the first step. Steps share its maps, slices and pointers.
	Initial S
	// Step does one step, changes *turn.State, and sums up what happened for
	// the history. An error ends the loop; the step and its changes still count.
	Step func(ctx context.Context, turn *Turn[S]) (summary string, err error)
	// Done is asked before each step. If nil, only a limit, an error or ctx ends the loop.
	Done func(state S) bool

	Constraints Constraints
	Context     Context
	// Every is the least time from the start of one step to the start of the next.
	Every time.Duration
	// File, if set, is where progress is saved after each step and resumed
	// from. A step that a crash interrupts is taken again.
	File string
}

// Constraints bind a whole loop, across restarts. Limits that are zero do not apply.
type Constraints struct {
	MaxSteps int
	// MaxTokens is for all agents together that run through [Turn.Agent].
	// It counts as [agent.Usage.Weighted] does, and so do the Tokens of Progress and Record.
	MaxTokens int64
	// Timeout is for the time spent in steps. Waiting between them is free.
	Timeout time.Duration
	// Rules are told to each agent, in full.
	Rules []string
}

// Context bounds what an agent is told of the state and of earlier steps.
type Context struct {
	// Steps is how many of the latest steps are shown, by default 10.
	Steps int
	// Bytes bounds the state and those steps together, by default 16 KiB.
	Bytes int
	// OmitState keeps the state and its changes from agents.
	OmitState bool
}

// Progress is how far a loop has come.
type Progress[S any] struct {
	State S   `json:"state"`
	Steps int `json:"steps"`
	// History has the latest steps, oldest first: 100, or Context.Steps if that is more.
	History []Record      `json:"history"`
	Tokens  int64         `json:"tokens"`
	Dollars float64       `json:"dollars"`
	Elapsed time.Duration `json:"elapsed"` // in steps
}

// Record is one step in the history. Long texts lose their middle, beyond 8 KiB.
type Record struct {
	Number   int           `json:"number"`
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration"`
	Summary  string        `json:"summary,omitempty"`
	Error    string        `json:"error,omitempty"`
	Delta    []Change      `json:"delta,omitempty"`
	Tokens   int64         `json:"tokens,omitempty"`
	Dollars  float64       `json:"dollars,omitempty"`
}

const (
	keptSteps     = 100
	maxRecordText = 8 << 10
)

// Run takes steps until Done says so, and only then returns nil. The Progress
// is valid with an error too. When ctx ends, the error wraps its cause.
func (l Loop[S]) Run(ctx context.Context) (Progress[S], error) {
	progress := Progress[S]{State: l.Initial}
	if l.Step == nil {
		return progress, errors.New("the loop has no Step")
	}
	if l.File != "" {
		unlock, err := lock(l.File)
		if err != nil {
			return progress, err
		}
		defer unlock()
		if err := load(l.File, &progress); err != nil {
			return progress, err
		}
	}

	for l.Done == nil || !l.Done(progress.State) {
		if err := l.Constraints.check(progress.Steps, progress.Tokens, progress.Elapsed); err != nil {
			return progress, err
		}
		if err := l.wait(ctx, progress.History); err != nil {
			return progress, err
		}
		err := l.take(ctx, &progress)
		if l.File != "" {
			err = errors.Join(err, save(l.File, progress))
		}
		if err != nil {
			return progress, err
		}
	}
	return progress, nil
}

func (c Constraints) check(steps int, tokens int64, elapsed time.Duration) error {
	switch {
	case c.MaxSteps > 0 && steps >= c.MaxSteps:
		return fmt.Errorf("%w: %d", ErrStepLimit, c.MaxSteps)
	case c.Timeout > 0 && elapsed >= c.Timeout:
		return c.timedOut()
	default:
		return c.checkTokens(tokens)
	}
}

func (c Constraints) checkTokens(tokens int64) error {
	if c.MaxTokens > 0 && tokens >= c.MaxTokens {
		return fmt.Errorf("%w: %d used of %d", agent.ErrTokenLimit, tokens, c.MaxTokens)
	}
	return nil
}

func (c Constraints) timedOut() error { return fmt.Errorf("%w: %s", ErrTimeLimit, c.Timeout) }

// wait returns when the next step is due.
func (l Loop[S]) wait(ctx context.Context, history []Record) error {
	if l.Every > 0 && len(history) > 0 {
		// A clock that was set back must not lengthen the wait.
		pause.For(ctx, min(l.Every, l.Every-time.Since(history[len(history)-1].Started)))
	}
	return context.Cause(ctx)
}

// take takes one step and adds it to progress.
func (l Loop[S]) take(ctx context.Context, progress *Progress[S]) error {
	before, err := json.Marshal(&progress.State)
	if err != nil {
		return fmt.Errorf("encode the state: %w", err)
	}
	record := Record{Number: progress.Steps + 1, Started: time.Now()}
	if c := l.Constraints; c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout-progress.Elapsed, c.timedOut())
		defer cancel()
	}

	turn := &Turn[S]{
		Number: record.Number, State: &progress.State, History: slices.Clone(progress.History),
		constraints: l.Constraints, context: l.Context, earlierTokens: progress.Tokens,
	}
	summary, err := l.Step(ctx, turn)
	// A killed command or a bare ctx.Err() does not say which limit it was.
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		err = fmt.Errorf("%w (%w)", cause, err)
	}
	if after, encodeErr := json.Marshal(&progress.State); encodeErr != nil {
		err = errors.Join(err, fmt.Errorf("encode the state: %w", encodeErr))
	} else {
		record.Delta = diff("", before, after)
	}

	record.Duration = time.Since(record.Started)
	record.Summary = shorten(summary, maxRecordText)
	record.Tokens, record.Dollars = turn.spent()
	if err != nil {
		record.Error = shorten(err.Error(), maxRecordText)
	}
	progress.Steps++
	progress.Tokens = tally.Add(progress.Tokens, record.Tokens)
	progress.Dollars += record.Dollars
	progress.Elapsed += record.Duration
	progress.History = append(progress.History, record)
	progress.History = progress.History[max(0, len(progress.History)-max(keptSteps, l.Context.Steps)):]
	return err
}
