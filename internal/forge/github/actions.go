package github

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

var _ forge.WorkflowHost = (*client)(nil)

const wasCancelled = "it was cancelled"

// workflowRun has the path, which go-github's type lacks.
type workflowRun struct {
	ID         int64     `json:"id"`
	Suite      int64     `json:"check_suite_id"`
	Name       string    `json:"name"`
	Path       string    `json:"path"`
	Event      string    `json:"event"`
	Status     string    `json:"status"`
	Conclusion string    `json:"conclusion"`
	URL        string    `json:"html_url"`
	StartedAt  time.Time `json:"run_started_at"`
	UpdatedAt  time.Time `json:"updated_at"`
}

func (c *client) workflowRuns(ctx context.Context, query url.Values) ([]workflowRun, error) {
	type reply struct {
		Runs []workflowRun `json:"workflow_runs"`
	}
	return listIn(ctx, c, "actions/runs?"+query.Encode(), func(r reply) []workflowRun { return r.Runs })
}

func (c *client) runsOf(ctx context.Context, commit string) ([]workflowRun, forge.CIState, error) {
	runs, err := c.workflowRuns(ctx, url.Values{"head_sha": {commit}})
	switch {
	case rest.Answered(err, http.StatusNotFound, ""): // an Enterprise Server without Actions
		return nil, forge.CIAbsent, nil
	case isNotAccessible(err):
		return nil, forge.CIUnknown, nil
	}
	return runs, forge.CIByWorkflows, err
}

func (c *client) FollowingRuns(ctx context.Context, from, to time.Time) ([]forge.WorkflowRun, error) {
	runs, err := c.workflowRuns(ctx, url.Values{"event": {"workflow_run"}, "created": {from.UTC().Format(time.RFC3339) + ".." + to.UTC().Format(time.RFC3339)}})
	return slicesx.Map(runs, workflowRun.neutral), err
}

// DisabledWorkflows first asks whether Actions is on at all, which only an admin or an App may.
func (c *client) DisabledWorkflows(ctx context.Context, paths []string) ([]string, error) {
	actions, _, err := c.api.Repositories.GetActionsPermissions(ctx, c.owner, c.name)
	switch {
	case err == nil && !actions.GetEnabled():
		return paths, nil
	case err != nil && !rest.Hidden(err):
		return nil, err
	}
	all, err := listIn(ctx, c, "actions/workflows", func(r gh.Workflows) []*gh.Workflow { return r.Workflows })
	if rest.Hidden(err) {
		return nil, nil
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !slices.ContainsFunc(all, func(w *gh.Workflow) bool { return w.GetPath() == path && strings.HasPrefix(w.GetState(), "disabled") })
	}), err
}

func (r workflowRun) has(check *gh.CheckRun) bool {
	return r.Suite != 0 && check.GetCheckSuite().GetID() == r.Suite
}

func (r workflowRun) awaitsPerson() bool {
	return r.Status == "waiting" || r.Status == "action_required" || r.Conclusion == "action_required"
}

func (r workflowRun) neutral() forge.WorkflowRun {
	file, _, _ := strings.Cut(r.Path, "@")
	skipped := r.Conclusion == "skipped"
	run := forge.WorkflowRun{File: path.Base(file), Name: cmp.Or(r.Name, file), Event: r.Event, State: forge.Pending, URL: r.URL, Worked: !skipped, Skipped: skipped}
	if r.Status == "completed" && !r.awaitsPerson() {
		run.State, run.EndedAt = stateOf(r.Conclusion), r.UpdatedAt
	}
	return run
}

// check stands for the whole run.
func (r workflowRun) check() rest.Check {
	run := r.neutral()
	check := rest.Check{CheckResult: forge.CheckResult{Name: run.Name, State: run.State, URL: run.URL, Source: forge.FromRun}}
	switch {
	case r.awaitsPerson():
		check.Detail = "a person must approve this run"
	case r.Conclusion == "cancelled":
		check.Detail, check.Cancelled = wasCancelled, true
	case run.State == forge.Failure:
		check.Detail = "the run failed though none of its jobs did, as when " + r.Path + " is invalid"
	}
	check.Summary = check.Detail
	return check
}

// supersedes reports whether r does the work of a cancelled run. A push starts a workflow
// once for each event, and a concurrency group then cancels one of the two.
func (r workflowRun) supersedes(cancelled workflowRun, checkRuns []*gh.CheckRun) bool {
	events := []string{r.Event, cancelled.Event}
	twins := r.Path == cancelled.Path && slices.Contains(events, "push") && slices.Contains(events, "pull_request")
	if !twins || cancelled.Conclusion != "cancelled" || r.Conclusion == "cancelled" || r.Conclusion == "skipped" {
		return false
	}
	owed := func(name string) bool {
		return cancelled.Event == "pull_request" || slices.ContainsFunc(checkRuns, func(job *gh.CheckRun) bool {
			return cancelled.has(job) && job.GetName() == name && job.GetConclusion() == "cancelled"
		})
	}
	return !slices.ContainsFunc(checkRuns, func(job *gh.CheckRun) bool { return r.has(job) && wasSkipped(job) && owed(job.GetName()) })
}

// series is the runs of one workflow for one event and commit, latest first.
type series []workflowRun

func seriesOf(runs []workflowRun) []series {
	slices.SortFunc(runs, func(a, b workflowRun) int { return cmp.Or(b.StartedAt.Compare(a.StartedAt), cmp.Compare(b.ID, a.ID)) })
	groups := slicesx.Group(runs, func(run workflowRun) [2]string { return [2]string{run.Path, run.Event} })
	return slicesx.Map(groups, func(group []workflowRun) series { return group })
}

// sum goes by the latest run. But a run or a job that was skipped, as for a new label, replaces no verdict.
func (s series) sum(checkRuns []*gh.CheckRun) ([]rest.Check, forge.WorkflowRun) {
	s = s[max(0, slices.IndexFunc(s, func(r workflowRun) bool { return r.Conclusion != "skipped" })):]
	run := s[0].neutral()
	var checks []rest.Check
	for _, job := range checkRuns {
		if s[0].has(job) {
			job = s.verdictOn(job, checkRuns)
			checks, run.Skipped = append(checks, checkOfRun(job)), run.Skipped || wasSkipped(job)
		}
	}
	// A job that needs another has no check run before it is queued, and an invalid workflow has no jobs.
	shown := func(state forge.StatusState) bool {
		return state == forge.Success || slices.ContainsFunc(checks, func(c rest.Check) bool { return c.State == state })
	}
	if !shown(run.State) || s[0].awaitsPerson() {
		checks = append(checks, s[0].check())
	}
	// An earlier run may still be at a job that the latest has skipped.
	if i := slices.IndexFunc(s, func(r workflowRun) bool { return r.Status != "completed" }); i > 0 && run.Skipped && !shown(forge.Pending) {
		checks = append(checks, s[i].check())
	}
	return checks, run
}

// verdictOn returns a job or, if that was skipped, its latest namesake that came to an end.
func (s series) verdictOn(job *gh.CheckRun, checkRuns []*gh.CheckRun) *gh.CheckRun {
	if !wasSkipped(job) {
		return job
	}
	for _, earlier := range s[1:] {
		if i := slices.IndexFunc(checkRuns, func(other *gh.CheckRun) bool {
			return earlier.has(other) && other.GetName() == job.GetName() && (hasFailed(other) || other.GetConclusion() == "success")
		}); i >= 0 {
			return checkRuns[i]
		}
	}
	return job
}
