package github

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

func (c *client) ChecksOn(ctx context.Context, commit string) ([]forge.CheckResult, error) {
	found, err := c.ciResultsOn(ctx, commit)
	return rest.Results(found.checks), err
}

// RerunChecks takes the failed jobs of a run together, since GitHub starts none while another of them is under way.
// It needs write access to Actions. Only the app that made any other check can run that again.
func (c *client) RerunChecks(ctx context.Context, _ int, commit string, names []string) (started []string, err error) {
	checkRuns, _, err := c.reportsOn(ctx, commit)
	if err != nil {
		return nil, err
	}
	runs, _, err := c.runsOf(ctx, commit)
	for _, s := range seriesOf(runs) {
		var failed []string
		for _, job := range checkRuns {
			if s[0].has(job) && hasFailed(job) && slices.Contains(names, job.GetName()) {
				failed = append(failed, job.GetName())
			}
		}
		if failed == nil || s[0].Status != "completed" {
			continue
		}
		if _, err := c.api.Actions.RerunFailedJobsByID(ctx, c.owner, c.name, s[0].ID); err != nil {
			return started, err
		}
		started = append(started, failed...)
	}
	return started, err
}

func (c *client) RequestReviewAgain(ctx context.Context, number int, login string) error {
	return c.RequestReview(ctx, number, login)
}
