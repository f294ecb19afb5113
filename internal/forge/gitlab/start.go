package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/pause"
)

// ciState tells whether all has begun that GitLab would run for the merge request as it is now aimed.
func (c *client) ciState(ctx context.Context, p prospect) (forge.CIState, error) {
	t := p.tested
	if p.wantsNewPipeline() {
		return forge.CIUnstarted, nil
	}
	if !t.ran {
		if t.ever {
			return forge.CIUnstarted, nil
		}
		if uses, err := c.usesCI(ctx, p.project, p.Head, p.Base); uses || err != nil {
			return forge.CIUnstarted, err
		}
		return forge.CIAbsent, nil
	}
	if current, err := c.leadIsCurrent(ctx, p); !current {
		return forge.CIUnstarted, err
	}
	// A simulation is slow, so it waits until its answer matters.
	if t.pushed.exists() || p.fork() || !allPassed(t.checks) {
		return forge.CIBegun, nil
	}
	if plan, err := c.planOfPush(ctx, p.standing.Source, p.Head); plan.exceeds(t.jobs) || err != nil {
		return forge.CIUnstarted, err
	}
	return forge.CIBegun, nil
}

// unlinked reports whether CI has ended, and GitLab has no head pipeline all the same, as after its own retarget.
func (p prospect) unlinked() bool {
	return !p.standing.Pipeline.exists() && p.tested.checks != nil && !hasState(p.tested.checks, forge.Pending)
}

// wantsNewPipeline reports whether GitLab will not merge on those that the head has, however their jobs end.
func (p prospect) wantsNewPipeline() bool {
	return (p.project.OnlyAllowMergeIfPipelineSucceeds || hasTrains(p.project)) && (p.tested.held || p.unlinked())
}

var retargetNote = regexp.MustCompile("^changed (automatically )?target branch|^deleted the .* now targets the")

// leadIsCurrent reports whether the lead shows that GitLab has weighed its rules for the present target.
// A pipeline does not tell what target it ran for, but each retarget leaves a note.
func (c *client) leadIsCurrent(ctx context.Context, p prospect) (bool, error) {
	lead := p.tested.lead()
	since := lead.CreatedAt.Time
	switch {
	case lead.forRequest() && p.unlinked():
		return false, nil
	case !lead.forRequest() && lead.Source != "api": // the bot asks for one of those only after the merge request's own
		since = p.tested.pushed.CreatedAt.Time
	}
	notes, err := pages(func(page gl.ListOptions) ([]note, *gl.Response, error) {
		return send[[]note](ctx, c, http.MethodGet, notesPath(p.standing.IID), &gl.ListMergeRequestNotesOptions{ListOptions: page, Sort: new("desc")})
	}).While(func(n note) bool { return n.CreatedAt.After(since) })
	return err == nil && !slices.ContainsFunc(notes, func(n note) bool { return n.System && retargetNote.MatchString(n.Body) }), err
}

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
	if !errors.Is(err, errNoConfig) {
		return state, err
	}
	if has, err := c.hasConfig(ctx, p.project, p.Base); has || err != nil || p.wantsNewPipeline() {
		return forge.CIUnstarted, err
	}
	return forge.CINoneApplies, nil
}

// startBoth starts what a push would: the merge request's pipeline, and the branch's.
func (c *client) startBoth(ctx context.Context, p prospect) (forge.CIState, error) {
	t := p.tested
	request, err := c.startOnRequest(ctx, p)
	switch {
	case err != nil, request.Status == "skipped":
		return forge.CIUnstarted, err
	case request.Status == "failed":
		return forge.CIBegun, nil
	}
	plan, err := c.planOfPush(ctx, p.standing.Source, p.Head)
	if err == nil {
		err = c.noteJobs(ctx, t, request)
	}
	if err != nil {
		return forge.CIUnknown, err
	}
	wantsNew := p.wantsNewPipeline() && !request.exists()
	neverRan := !t.branch.exists() || t.branch.Status == "skipped" || !t.ran && !t.request.exists()
	var branch pipeline
	if !plan.runsNothing() && (wantsNew || neverRan && (!plan.known || plan.exceeds(t.jobs))) {
		if branch, err = c.startOnBranch(ctx, p.standing.Source); err == nil {
			err = c.noteJobs(ctx, t, branch)
		}
	}
	switch {
	case err != nil, !t.pushed.exists() && plan.exceeds(t.jobs), wantsNew && !branch.exists():
		return forge.CIUnstarted, err
	case request.exists(), branch.exists() && !t.request.exists():
		return forge.CIBegun, nil
	case !t.ran && configElsewhere(p.project): // its rules may admit a push alone, and GitLab does not simulate it
		return forge.CIUnknown, nil
	}
	return forge.CINoneApplies, nil
}

func (c *client) startOnRequest(ctx context.Context, p prospect) (pipeline, error) {
	if p.tested.request.exists() && p.tested.ran && !p.wantsNewPipeline() {
		if current, err := c.leadIsCurrent(ctx, p); current || err != nil {
			return pipeline{}, err
		}
	}
	return c.start(ctx, requestPath(p.standing.IID)+"/pipelines", struct{}{})
}

func (c *client) noteJobs(ctx context.Context, t tested, made pipeline) error {
	jobs, err := jobLists{}.of(ctx, c, made)
	for _, j := range jobs {
		t.jobs[j.Name] = true
	}
	return err
}

// pushPipelineLimit is the default of git_push_pipeline_limit, which only an administrator can read.
const pushPipelineLimit = 4

func (c *client) Skipped(branches []string) []string {
	return branches[min(len(branches), pushPipelineLimit):]
}

// StartSkipped starts only the branch's pipeline: the limit does not cover those of merge requests.
func (c *client) StartSkipped(ctx context.Context, number int, head string) error {
	project, err := c.settings(ctx)
	if err != nil || project.BuildsAccessLevel == gl.DisabledAccessControl {
		return err
	}
	s, err := c.awaitHead(ctx, number, head)
	if err != nil || s.State != "opened" {
		return err
	}
	found, _, err := send[[]pipeline](ctx, c, http.MethodGet, "pipelines", &gl.ListProjectPipelinesOptions{Ref: &s.Source, SHA: &head})
	if err != nil || slices.ContainsFunc(found, func(p pipeline) bool { return !p.forRequest() && p.Source != "external" }) {
		return err
	}
	if plan, err := c.planOfPush(ctx, s.Source, head); plan.runsNothing() || err != nil {
		return err
	}
	if _, err := c.startOnBranch(ctx, s.Source); !errors.Is(err, errNoConfig) {
		return err
	}
	return nil
}

// awaitHead gives GitLab's workers some seconds to take a push in. Before that, rules would not
// see the merge request, and a GitLab with a higher limit may be about to start the pipeline itself.
func (c *client) awaitHead(ctx context.Context, number int, head string) (standing, error) {
	for wait := 100 * time.Millisecond; ; wait *= 2 {
		s, err := c.standing(ctx, number)
		if err != nil || s.Head == head || s.State != "opened" {
			return s, err
		}
		if wait > 10*time.Second || !pause.For(ctx, wait) {
			return s, fmt.Errorf("GitLab has yet to take in the push to %s", s.Source)
		}
	}
}
