package github

import (
	"cmp"
	"context"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// ciResults is all that CI says of a commit.
type ciResults struct {
	checks []rest.Check
	runs   []forge.WorkflowRun
	ci     forge.CIState
}

func (v ciResults) addTo(r *forge.Readiness) {
	r.Checks, r.CI = rest.Results(v.checks), v.ci
	if r.CI == forge.CIByWorkflows {
		r.Workflows = &forge.Workflows{Folders: []string{workflowFolder}, Runs: v.runs}
	}
}

func (c *client) Checks(ctx context.Context, _ int, head string) (r forge.Readiness, err error) {
	found, err := c.ciResultsOn(ctx, head)
	found.addTo(&r)
	return r, err
}

// ciResultsOn reads the runs last, so that one which ends meanwhile shows a failure that its jobs do not yet.
func (c *client) ciResultsOn(ctx context.Context, commit string) (ciResults, error) {
	checkRuns, statuses, err := c.reportsOn(ctx, commit)
	if err != nil {
		return ciResults{}, err
	}
	runs, ci, err := c.runsOf(ctx, commit)
	v := ciResults{ci: ci}
	all := seriesOf(runs)
	for _, s := range all {
		checks, run := s.sum(checkRuns)
		if slices.ContainsFunc(all, func(twin series) bool { return twin[0].supersedes(s[0], checkRuns) }) {
			checks = slices.DeleteFunc(checks, func(check rest.Check) bool { return check.Detail == wasCancelled })
		}
		v.checks, v.runs = append(v.checks, checks...), append(v.runs, run)
	}
	loose := slices.DeleteFunc(checkRuns, func(check *gh.CheckRun) bool {
		return slices.ContainsFunc(runs, func(run workflowRun) bool { return run.has(check) })
	})
	v.checks = slices.Concat(v.checks, slicesx.Map(newest(loose, ci == forge.CIUnknown), checkOfRun), statuses)
	return v, err
}

// reportsOn lists a commit's check runs and statuses. The filter drops only what was run again within its own suite.
func (c *client) reportsOn(ctx context.Context, commit string) ([]*gh.CheckRun, []rest.Check, error) {
	checkRuns, err := c.checkRuns(ctx, commit, gh.ListCheckRunsOptions{Filter: new("latest")})
	if err != nil {
		return nil, nil, err
	}
	statuses, err := pages(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		combined, resp, err := c.api.Repositories.GetCombinedStatus(ctx, c.owner, c.name, commit, &page)
		if err != nil {
			return nil, nil, err
		}
		return combined.Statuses, resp, nil
	}).All()
	return checkRuns, slicesx.Map(statuses, checkOfStatus), err
}

func (c *client) OutsideChecks(ctx context.Context, commit string) ([]string, error) {
	checkRuns, statuses, err := c.reportsOn(ctx, commit)
	return forge.OutsideNames(rest.Results(append(slicesx.Map(checkRuns, checkOfRun), statuses...))), err
}

// newest keeps one check run of each name and app. Where the runs are hidden, two jobs
// may be of two workflows and only share a name, so the later one replaces no failure.
func newest(checks []*gh.CheckRun, runsHidden bool) []*gh.CheckRun {
	return slices.DeleteFunc(slices.Clone(checks), func(check *gh.CheckRun) bool {
		if runsHidden && isJob(check) && hasFailed(check) {
			return false
		}
		return slices.ContainsFunc(checks, func(other *gh.CheckRun) bool {
			return other.GetName() == check.GetName() && other.GetApp().GetID() == check.GetApp().GetID() && other.GetID() > check.GetID() && !wasSkipped(other)
		})
	})
}

func isJob(check *gh.CheckRun) bool      { return check.GetApp().GetSlug() == "github-actions" }
func wasSkipped(check *gh.CheckRun) bool { return check.GetConclusion() == "skipped" }

// hasFailed is a verdict on the commit, which a cancellation is not.
func hasFailed(check *gh.CheckRun) bool {
	return stateOf(check.GetConclusion()) == forge.Failure && check.GetConclusion() != "cancelled"
}

func stateOf(word string) forge.StatusState {
	switch word {
	case "", "pending":
		return forge.Pending
	case "success", "neutral", "skipped":
		return forge.Success
	}
	return forge.Failure
}

func checkOfRun(run *gh.CheckRun) rest.Check {
	output := run.GetOutput()
	check := rest.Check{
		CheckResult: forge.CheckResult{Name: run.GetName(), State: stateOf(run.GetConclusion()), URL: cmp.Or(run.GetDetailsURL(), run.GetHTMLURL()), Source: forge.FromOutside},
		Summary:     output.GetTitle() + "\n\n" + output.GetSummary() + "\n\n" + output.GetText(),
	}
	// GitHub's other apps, such as code scanning, report what a workflow has found.
	if app := run.GetApp().GetSlug(); strings.HasPrefix(app, "github-") || app == "dependabot" {
		check.Source = forge.FromJob
	}
	if isJob(run) {
		check.Job = run.GetID()
	}
	if run.GetConclusion() == "cancelled" {
		check.Detail, check.Cancelled = wasCancelled, true
	}
	return check
}

func checkOfStatus(s *gh.RepoStatus) rest.Check {
	return rest.Check{
		CheckResult: forge.CheckResult{Name: s.GetContext(), State: stateOf(s.GetState()), URL: s.GetTargetURL(), Source: forge.FromOutside},
		Summary:     s.GetDescription(),
	}
}
