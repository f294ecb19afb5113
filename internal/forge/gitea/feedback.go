package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func stateOf(state sdk.StatusState) forge.StatusState {
	switch state {
	case sdk.StatusPending:
		return forge.Pending
	case sdk.StatusSuccess, "skipped":
		return forge.Success
	default:
		return forge.Failure
	}
}

// checksOf lists the latest status of each name. The SDK reads only the first page of the combined status.
func (c *client) checksOf(ctx context.Context, commit string) ([]rest.Check, error) {
	statuses, err := pages(func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		return c.api(ctx).ListStatuses(c.owner, c.name, commit, sdk.ListStatusesOption{ListOptions: page})
	}).All()
	slices.SortFunc(statuses, func(a, b *sdk.Status) int { return cmp.Compare(b.ID, a.ID) })
	return slicesx.Map(rest.Distinct(statuses, func(s *sdk.Status) string { return s.Context }), func(s *sdk.Status) rest.Check {
		if strings.HasPrefix(s.TargetURL, "/") { // those of Gitea Actions are paths
			s.TargetURL = c.forge.wire.URL.Scheme + "://" + c.forge.wire.URL.Host + s.TargetURL
		}
		cancelled := stateOf(s.State) == forge.Failure && s.Description == "Has been cancelled" // so Actions words it
		return rest.Check{CheckResult: forge.CheckResult{Name: s.Context, State: stateOf(s.State), URL: s.TargetURL, Cancelled: cancelled}, Summary: s.Description}
	}), err
}

func (c *client) FailedChecks(ctx context.Context, _ int, commit string) ([]forge.FailedCheck, error) {
	checks, err := c.checksOf(ctx, commit)
	if err != nil {
		return nil, err
	}
	ofActions := func(check rest.Check) bool {
		return check.State == forge.Failure && strings.Contains(check.URL, runsPath)
	}
	if slices.ContainsFunc(checks, ofActions) {
		jobs, err := c.jobsOf(ctx, commit)
		if err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot read the logs of Actions: Gitea lists runs only to an owner, and Forgejo has logs in its API from version 16")
		}
		for i, check := range checks {
			if ofActions(check) { // a status points to its job's page
				checks[i].Job = jobs[jobPage(check.URL)]
			}
		}
	}
	return rest.Failures(ctx, checks, func(job int64) (string, error) {
		return c.forge.wire.Log(ctx, fmt.Sprintf("%s/repos/%s/actions/jobs/%d/logs", apiPath, c.repo.Name, job), http.Header{"Authorization": {"token " + c.forge.token}})
	})
}

// ChecksOn also lists each job of a push under the name that it has on a pull request, since that ends in the event.
func (c *client) ChecksOn(ctx context.Context, commit string) ([]forge.CheckResult, error) {
	checks, err := c.checksOf(ctx, commit)
	classify(checks)
	for _, check := range checks {
		if parts := jobStatus.FindStringSubmatch(check.Name); check.Source == forge.FromJob && parts[2] == "push" {
			check.Name = parts[1] + " (pull_request)"
			checks = append(checks, check)
		}
	}
	return rest.Results(checks), err
}

// RerunChecks can do nothing: the API of Gitea 1.25 runs no job again.
func (c *client) RerunChecks(context.Context, int, string, []string) ([]string, error) {
	return nil, nil
}
