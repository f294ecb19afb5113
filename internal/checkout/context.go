package checkout

import (
	"cmp"
	"context"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// ContextReport is what an agent would be told.
type ContextReport struct {
	*spec.AgentContext
}

// Context is for one task, or for the next if what is empty. It changes
// nothing, and works without a token.
func (c *Checkout) Context(ctx context.Context, specFlag, what string, budget int) (ContextReport, error) {
	s, err := c.openSpec(ctx, specFlag, what)
	if err != nil {
		return ContextReport{}, err
	}
	in := spec.ContextInput{Budget: budget}
	in.Tasks, err = currentTask(s, what)
	if err != nil {
		return ContextReport{}, err
	}
	if err := c.addBriefing(ctx, &in, c.briefingFacts(ctx, c.askAboutPulls(ctx, s))); err != nil {
		return ContextReport{}, err
	}
	agentContext, err := s.Context(in)
	return ContextReport{agentContext}, cmp.Or(err, ctx.Err())
}

// addBriefing adds what a run's briefing has.
func (c *Checkout) addBriefing(ctx context.Context, in *spec.ContextInput, facts briefing.Facts) error {
	base, err := c.baseHead(ctx, facts)
	if err != nil {
		return err
	}
	head, err := c.Git.Resolve(ctx, "HEAD")
	if err != nil {
		return err
	}
	in.Git, err = c.gitContext(ctx, head)
	if err != nil {
		return err
	}
	store := c.Git.Store()
	defer store.Close()
	change, err := briefing.ChangeOf(ctx, store, base, head)
	if err != nil {
		return err
	}
	var request string
	for _, task := range in.Tasks {
		request += task.Title + "\n"
	}
	return facts.Fill(ctx, in, store, change, request)
}

// currentTask prefers the task in progress. A spec with nothing to do has a context all the same.
func currentTask(s *spec.Spec, what string) ([]tasklist.Task, error) {
	if what != "" && !strings.EqualFold(what, "next") {
		task, err := s.Task(what)
		return []tasklist.Task{task}, err
	}
	if len(s.Tasks()) == 0 {
		return nil, nil
	}
	if begun := s.Summary(nil).InProgress; what == "" && len(begun) > 0 {
		what = begun[0].ID
	}
	selection, err := s.Select(cmp.Or(what, "next"), true)
	if err != nil || len(selection.Phases) == 0 {
		return nil, err
	}
	return selection.Phases[0].Tasks[:1], nil
}

func (c *Checkout) gitContext(ctx context.Context, head string) (spec.GitContext, error) {
	branch, err := c.Git.Branch(ctx)
	if err != nil {
		return spec.GitContext{}, err
	}
	changes, err := c.Git.Status(ctx)
	if err != nil {
		return spec.GitContext{}, err
	}
	history, err := briefing.History(ctx, c.Git.Repo, cmp.Or(branch, "HEAD"), head)
	history.Status = strings.Join(slicesx.Map(changes, func(change git.Change) string { return change.Code + " " + change.Path }), "\n")
	return history, err
}

func (r ContextReport) print(p *printer) {
	p.linef("%s", strings.TrimSuffix(r.Text(), "\n"))
}
