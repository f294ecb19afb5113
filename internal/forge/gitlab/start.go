package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

var errNoConfig = errors.New("the commit has no CI configuration")

// start asks for a pipeline. It returns none, and no error, if the rules leave nothing to run.
func (c *client) start(ctx context.Context, path string, options any) (pipeline, error) {
	made, _, err := send[pipeline](ctx, c, http.MethodPost, path, options)
	refusal, answered := errors.AsType[*rest.Error](err)
	switch {
	case !answered || refusal.Status != http.StatusBadRequest:
		return made, c.diagnose(ctx, err)
	case noJobs.MatchString(refusal.Message):
		return pipeline{}, nil
	case refusal.Says("missing ci config"):
		return pipeline{}, errNoConfig
	case deniedInclude.MatchString(refusal.Message):
		refusal.Advice = includeAdvice
	}
	return pipeline{}, fmt.Errorf("no pipeline could be started: %w", err)
}

func (c *client) startOnBranch(ctx context.Context, branch string) (pipeline, error) {
	return c.start(ctx, "pipeline", &gl.CreatePipelineOptions{Ref: &branch})
}

func (c *client) StartCI(ctx context.Context, number int, head string) (forge.CIState, error) {
	p, err := c.readiness(ctx, number)
	switch {
	case err != nil:
		return forge.CIUnknown, err
	case p.Head != head || p.State != forge.Open:
		return forge.CIUnknown, fmt.Errorf("expected %.7s, found %.7s (%s): %w", head, p.Head, p.State, forge.ErrHeadMoved)
	case p.CI == forge.CIAbsent:
		return forge.CINoneApplies, nil
	case p.CI != forge.CIUnstarted:
		return p.CI, nil
	case p.fork(): // the bot's pipeline would run that code with this project's variables
		return forge.CIUnknown, nil
	}
	state, err := c.startBoth(ctx, p)
	switch {
	case errors.Is(err, errNoConfig) && p.wantsNewPipeline():
		return forge.CIUnstarted, nil
	case errors.Is(err, errNoConfig), state == forge.CINoneApplies && !p.ciResults.ran:
		return c.stateWithoutPipeline(ctx, p)
	}
	return state, err
}

// stateWithoutPipeline tells what it means that GitLab has no pipeline at all for a head. Only the target's own rules can excuse it.
func (c *client) stateWithoutPipeline(ctx context.Context, p mergeFacts) (forge.CIState, error) {
	if configElsewhere(p.project) { // its rules may admit a push alone, and GitLab does not simulate it
		return forge.CIUnknown, nil
	}
	onBase, baseErr := c.configAt(ctx, p.project, p.Base)
	onHead, headErr := c.configAt(ctx, p.project, p.Head)
	if err := errors.Join(baseErr, headErr); err != nil || onBase != "" && onBase != onHead {
		return forge.CIUnstarted, err
	}
	return forge.CINoneApplies, nil
}

// startBoth starts what a push would: the merge request's pipeline, and the branch's.
func (c *client) startBoth(ctx context.Context, p mergeFacts) (forge.CIState, error) {
	t := p.ciResults
	request, err := c.startOnRequest(ctx, p)
	wantsNew := p.wantsNewPipeline() && !request.exists()
	switch {
	case err != nil, request.Status == "skipped":
		return forge.CIUnstarted, err
	case wantsNew && t.request.exists(): // that one stays the head pipeline, whatever runs on the branch
		return forge.CIUnstarted, nil
	case request.Status == "failed":
		return forge.CIBegun, nil
	}
	plan, err := c.planOfPush(ctx, p.details.Source, p.Head)
	if err != nil {
		return forge.CIUnknown, err
	}
	var branch pipeline
	if !plan.runsNothing() && (wantsNew || !t.branchRan && (!plan.known || plan.exceeds(t.jobs))) {
		branch, err = c.startOnBranch(ctx, p.details.Source)
		if err == nil {
			err = c.noteJobs(ctx, t, branch)
		}
	}
	switch {
	case err != nil, !t.pushed.exists() && plan.exceeds(t.jobs), wantsNew && !branch.exists():
		return forge.CIUnstarted, err
	case request.exists(), branch.exists() && !t.request.exists():
		return forge.CIBegun, nil
	}
	return forge.CINoneApplies, nil
}

func (c *client) startOnRequest(ctx context.Context, p mergeFacts) (pipeline, error) {
	if p.ciResults.request.exists() && p.ciResults.ran && !p.wantsNewPipeline() {
		if current, err := c.leadIsCurrent(ctx, p); current || err != nil {
			return pipeline{}, err
		}
	}
	made, err := c.start(ctx, requestPath(p.details.IID)+"/pipelines", struct{}{})
	if err != nil {
		return made, err
	}
	return made, c.noteJobs(ctx, p.ciResults, made)
}

func (c *client) noteJobs(ctx context.Context, t ciResults, made pipeline) error {
	jobs, err := jobLists{}.of(ctx, c, made)
	for _, j := range jobs {
		t.jobs[j.Name] = true
	}
	return err
}
