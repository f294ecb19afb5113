package checkout

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/runner/profile"
)

// RunReport is how a run ended. Without a Run, there was nothing to do.
type RunReport struct {
	Run        *run.Run        `json:"run"`
	PassedOver []tasklist.Task `json:"passedOver,omitempty"`

	selection tasklist.Selection
}

// Err is not nil if the run stopped short.
func (r RunReport) Err() error {
	if r.Run != nil && r.Run.State != run.Done {
		return refusal.Errorf("The run was %s.", r.Run.State)
	}
	return nil
}

func (r RunReport) print(p *printer) {
	if r.Run == nil {
		p.markdown(render.NothingToRun(r.selection, nil)) // loadSpec gave the warnings
		return
	}
	p.markdown(render.Run(r.Run, render.RunStatus{Wording: kinds.Of(r.Run).Wording}))
}

// Run has the user's own agent do tasks in a throwaway worktree, and commits the
// result to the current branch. The same request goes on after an interruption.
func (c *Checkout) Run(ctx context.Context, specFlag, what string, request run.Request) (RunReport, error) {
	s, err := c.openSpec(ctx, specFlag, what)
	if err != nil {
		return RunReport{}, err
	}
	selection, err := kinds.SelectTasks(s, what, request)
	if err != nil || len(selection.Phases) == 0 {
		return RunReport{PassedOver: selection.PassedOver, selection: selection}, err
	}
	if err := c.admit(&request, s); err != nil {
		return RunReport{}, err
	}
	branch, stopped, err := c.lastStopped(ctx)
	if err != nil {
		return RunReport{}, err
	}
	request.Spec, request.Agent = s.Path, profile.Name(cmp.Or(request.Agent, c.Config.Agents.Default))
	r := kinds.Selected(newRunID(), forge.Pull{Branch: branch}, request, selection)
	if stopped != nil && stopped.State == run.Cancelled && stopped.Request.Spec == s.Path && stopped.Kind == r.Kind && stopped.Request.Plan == request.Plan {
		if again := stopped.Retry(r.ID); slices.Equal(taskKeys(again), taskKeys(r)) {
			r = again
		}
	}
	r.Request, r.Notice = request, render.RunNotice(nil, selection, nil) // loadSpec gave the warnings
	return RunReport{Run: r, PassedOver: selection.PassedOver}, c.runToEnd(ctx, r)
}

// Retry goes on from the kept work of this branch's last run.
func (c *Checkout) Retry(ctx context.Context, agent, instructions string) (RunReport, error) {
	_, stopped, err := c.lastStopped(ctx)
	if err != nil {
		return RunReport{}, err
	}
	if stopped == nil {
		return RunReport{}, refusal.Errorf("There is nothing to retry: the last run on this branch did not stop short.")
	}
	r := stopped.Retry(newRunID())
	r.Request.Agent = profile.Name(cmp.Or(agent, r.Request.Agent))
	r.Instruct(instructions)
	return RunReport{Run: r}, c.runToEnd(ctx, r)
}

func newRunID() string { return strings.ToLower(rand.Text()[:8]) }

func taskKeys(r *run.Run) []tasklist.Label { return slicesx.Map(r.Tasks(), run.Task.Key) }

func (c *Checkout) lastStopped(ctx context.Context) (branch string, stopped *run.Run, err error) {
	branch, err = c.branchToCommitTo(ctx)
	if err != nil {
		return "", nil, err
	}
	m, err := c.memory()
	if err != nil {
		return "", nil, err
	}
	return branch, m.Stopped[branch], nil
}

func (c *Checkout) runToEnd(ctx context.Context, r *run.Run) (err error) {
	session, err := c.startRun(ctx, r)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.close()) }()
	// An interruption stops the agent. What follows must still happen, so that no work is lost.
	// Ctrl-C goes to each process of the terminal, so git's helpers start again out of its reach.
	if err := c.Git.Close(); err != nil {
		return err
	}
	ctx = git.Shielded(ctx)
	return session.drive(context.WithoutCancel(ctx), ctx)
}
