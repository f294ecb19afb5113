package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

func (c *client) FailedChecks(ctx context.Context, _ int, commit string) ([]forge.FailedCheck, error) {
	found, err := c.ciResultsOn(ctx, commit)
	if err != nil {
		return nil, err
	}
	return rest.Failures(ctx, found.checks, func(job int64) (string, error) { return c.jobLog(ctx, job) })
}

// jobLog ends at the last error, after which a job only cleans up.
func (c *client) jobLog(ctx context.Context, job int64) (string, error) {
	current, err := c.forge.account.token(ctx, c.repo, forge.ForRestack)
	if err != nil {
		return "", err
	}
	log, err := c.forge.api.Log(ctx, fmt.Sprintf("repos/%s/actions/jobs/%d/logs", c.repo.Name, job), http.Header{"Authorization": {"Bearer " + current.secret}})
	if last := strings.LastIndex(log, "##[error]"); last >= 0 {
		line, _, _ := strings.Cut(log[last:], "\n")
		log = log[:last] + line + "\n"
	}
	return log, err
}

const askThreads = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } }
      }
    }
  }
}`

// threadState names a thread by its first comment, as REST does.
type threadState struct {
	IsResolved bool
	Comments   struct {
		Nodes []struct {
			ID int64 `json:"fullDatabaseId,string"`
		}
	}
}

// OpenThreads takes the comments from REST, which names their authors as all other calls do.
func (c *client) OpenThreads(ctx context.Context, number int) ([]forge.Thread, error) {
	type repository struct {
		PullRequest struct{ ReviewThreads connection[threadState] }
	}
	states, err := nodes(ctx, c, askThreads, c.variablesFor(number), func(r repository) connection[threadState] { return r.PullRequest.ReviewThreads })
	states = slices.DeleteFunc(states, func(s threadState) bool { return s.IsResolved || len(s.Comments.Nodes) == 0 })
	if err != nil || len(states) == 0 {
		return nil, err
	}
	comments, err := c.lineComments(ctx, number)
	byFirst := map[int64][]forge.Comment{}
	for _, comment := range comments {
		first := cmp.Or(comment.GetInReplyTo(), comment.GetID())
		byFirst[first] = append(byFirst[first], lineCommentOf(comment, number))
	}
	var threads []forge.Thread
	for _, state := range states {
		if found := byFirst[state.Comments.Nodes[0].ID]; len(found) > 0 {
			threads = append(threads, forge.Thread{ID: found[0].Thread, Path: found[0].Lines.Path, Line: found[0].Lines.Last, Comments: found})
		}
	}
	return threads, err
}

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
