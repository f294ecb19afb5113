package gitlab

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// commitStatus is a status from outside, or a job. GitLab lists them together, and does not say which.
type commitStatus struct {
	ID          int64  `json:"id"`
	Pipeline    int64  `json:"pipeline_id"`
	Name        string `json:"name"`
	Status      string `json:"status"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
}

func (s commitStatus) isIn(p pipeline) bool { return p.exists() && cmp.Or(s.Pipeline, p.ID) == p.ID }

func (s commitStatus) check() rest.Check {
	check := newCheck(s.Name, s.Status, s.URL, forge.FromOutside)
	check.Summary = s.Description
	return check
}

// outsideStatuses lists the statuses from outside of some commits, newest first, whichever pipeline each has joined.
func (c *client) outsideStatuses(ctx context.Context, read jobLists, commits ...string) ([]commitStatus, error) {
	var outside []commitStatus
	for _, commit := range slices.Compact(commits) {
		if commit == "" {
			continue
		}
		statuses, err := list[commitStatus](ctx, c, "repository/commits/"+commit+"/statuses")
		if err != nil && (commit == commits[0] || !rest.Hidden(err)) { // a trial merge may be gone
			return nil, err
		}
		for _, status := range statuses {
			if isJob, err := c.isJob(ctx, read, status); err != nil {
				return nil, err
			} else if !isJob {
				outside = append(outside, status)
			}
		}
	}
	return rest.Distinct(outside, func(s commitStatus) int64 { return -s.ID }), nil
}

// isJob goes by the name: a job that is retried gets a new id, and a commit may have many pipelines with the same jobs.
func (c *client) isJob(ctx context.Context, read jobLists, status commitStatus) (bool, error) {
	if status.URL != "" {
		return false, nil
	}
	named := func(j job) bool { return j.Name == status.Name }
	for _, jobs := range read {
		if slices.ContainsFunc(jobs, named) {
			return true, nil
		}
	}
	jobs, err := read.of(ctx, c, pipeline{ID: status.Pipeline})
	return slices.ContainsFunc(jobs, named), err
}

// latest keeps the first status of each name.
func latest(statuses []commitStatus) []commitStatus {
	return rest.Distinct(slices.Clone(statuses), func(s commitStatus) string { return s.Name })
}

func (c *client) OutsideChecks(ctx context.Context, commit string) ([]string, error) {
	outside, err := c.outsideStatuses(ctx, jobLists{}, commit)
	if rest.Hidden(err) { // the commit is gone, or the project has CI/CD turned off
		return nil, nil
	}
	return slices.DeleteFunc(slicesx.Map(latest(outside), func(s commitStatus) string { return s.Name }), forge.OwnStatus), err
}
