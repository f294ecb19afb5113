package gitea

import (
	"context"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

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

func (c *client) RequestReviewAgain(ctx context.Context, number int, login string) error {
	return c.RequestReview(ctx, number, login)
}
