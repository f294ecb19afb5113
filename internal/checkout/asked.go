package checkout

import (
	"cmp"
	"context"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/runner/profile"
)

// Do has the user's own agent make the change that request.Text asks for, and commits
// it to the current branch. The same request goes on after an interruption.
func (c *Checkout) Do(ctx context.Context, request run.Request) (RunReport, error) {
	if err := c.prepare(ctx, &request); err != nil {
		return RunReport{}, err
	}
	branch, stopped, err := c.lastStopped(ctx)
	if err != nil {
		return RunReport{}, err
	}
	r := kinds.Asked(newRunID(), kinds.Do, forge.Pull{Branch: branch}, request)
	if stopped != nil && stopped.State == run.Cancelled && stopped.Kind == kinds.Do && stopped.Request.Text == request.Text {
		r = stopped.Retry(r.ID)
		r.Request.Agent, r.Request.NoVerify = request.Agent, request.NoVerify
	}
	return RunReport{Run: r}, c.runToEnd(ctx, r)
}

// AskReport has the answer as the agent wrote it, unless the run stopped short.
type AskReport struct {
	RunReport
	Answer string `json:"answer,omitempty"`
}

func (r AskReport) print(p *printer) {
	if r.Answer == "" {
		r.RunReport.print(p)
		return
	}
	p.linef("%s", r.Answer)
}

// Ask has the user's own agent answer request.Text from the last commit, whether or not that is on a branch.
func (c *Checkout) Ask(ctx context.Context, request run.Request) (AskReport, error) {
	if err := c.prepare(ctx, &request); err != nil {
		return AskReport{}, err
	}
	branch, err := c.Git.Branch(ctx)
	if err != nil {
		return AskReport{}, err
	}
	r := kinds.Asked(newRunID(), kinds.Ask, forge.Pull{Branch: cmp.Or(branch, "detached")}, request)
	err = c.runToEnd(ctx, r)
	return AskReport{RunReport{Run: r}, render.Answer(r)}, err
}

// prepare checks a request in the user's own words, and gives it an agent.
func (c *Checkout) prepare(ctx context.Context, request *run.Request) error {
	request.Agent = profile.Name(cmp.Or(request.Agent, c.Config.Agents.Default))
	if strings.TrimSpace(request.Text) == "" {
		return refusal.Errorf("The text is empty. Say what you want of the agent.")
	}
	if head, err := c.Git.Resolve(ctx, "HEAD"); err != nil {
		return err
	} else if head == "" {
		return refusal.Errorf("This branch has no commit yet, and an agent starts from the last one.")
	}
	return kinds.CheckLength(request.Text)
}
