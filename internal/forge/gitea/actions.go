package gitea

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

var _ forge.WorkflowHost = (*client)(nil)

// jobStatus is the name of the status that each job has from the start of its run. Only an owner may list the runs themselves.
var jobStatus = regexp.MustCompile(`(?s)^(.*/ .*) \((\w+)\)$`)

// classify gives the checks their sources, and returns the jobs among them.
func classify(checks []rest.Check) (jobs []forge.WorkflowRun) {
	for i, check := range checks {
		checks[i].Source = forge.FromOutside
		if parts := jobStatus.FindStringSubmatch(check.Name); parts != nil && strings.Contains(check.URL, runsPath) {
			skipped := strings.Contains(strings.ToLower(check.Summary), "skipped")
			checks[i].Source = forge.FromJob
			jobs = append(jobs, forge.WorkflowRun{Name: parts[1], Event: parts[2], State: check.State, URL: check.URL, Worked: !skipped, Skipped: skipped})
		}
	}
	return jobs
}

// workflowFolders are in the order in which the server looks. It reads only the first that exists.
func (f *Forge) workflowFolders(ctx context.Context) ([]string, error) {
	return f.folders.Get(func() ([]string, error) {
		folders := []string{".gitea/workflows", ".github/workflows"}
		version, _, err := f.api(ctx).ServerVersion()
		// Forgejo's version ends in that of the Gitea which it stands in for.
		if strings.Contains(version, "gitea-") {
			folders = slices.Insert(folders, 0, ".forgejo/workflows")
		}
		return folders, err
	})
}

// StartCI can do nothing: a workflow that is started by hand reports on no pull request.
func (c *client) StartCI(context.Context, int, string) (forge.CIState, error) {
	return forge.CIUnstarted, nil
}

func (c *client) Checks(ctx context.Context, number int, _ string) (forge.Readiness, error) {
	return c.Readiness(ctx, number)
}

func (c *client) OutsideChecks(ctx context.Context, commit string) ([]string, error) {
	checks, err := c.checksOf(ctx, commit)
	classify(checks)
	return forge.OutsideNames(rest.Results(checks)), err
}

func (c *client) DisabledWorkflows(ctx context.Context, paths []string) ([]string, error) {
	found, _, err := c.api(ctx).ListRepoActionWorkflows(c.owner, c.name)
	switch {
	case rest.Hidden(err): // Forgejo and older versions do not say
		return nil, nil
	case err != nil:
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return !slices.ContainsFunc(found.Workflows, func(w *sdk.ActionWorkflow) bool { return w.Path == path && strings.HasPrefix(w.State, "disabled") })
	}), nil
}

// FollowingRuns finds none, since they leave no status.
func (c *client) FollowingRuns(context.Context, time.Time, time.Time) ([]forge.WorkflowRun, error) {
	return nil, nil
}
