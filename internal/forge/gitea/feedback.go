package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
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
	return rest.Map(rest.Distinct(statuses, func(s *sdk.Status) string { return s.Context }), func(s *sdk.Status) rest.Check {
		if strings.HasPrefix(s.TargetURL, "/") { // those of Gitea Actions are paths
			s.TargetURL = c.forge.wire.URL.Scheme + "://" + c.forge.wire.URL.Host + s.TargetURL
		}
		return rest.Check{CheckResult: forge.CheckResult{Name: s.Context, State: stateOf(s.State), URL: s.TargetURL}, Summary: s.Description}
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

// OpenThreads groups review comments by their line, as Gitea's page of changed
// files does. A thread's id is that place: the line, negative in the old file, and the path.
func (c *client) OpenThreads(ctx context.Context, number int) ([]forge.Thread, error) {
	reviews, err := c.reviews(ctx, number)
	if err != nil {
		return nil, err
	}
	var comments []*sdk.PullReviewComment
	for _, review := range reviews {
		if review.CodeCommentsCount == 0 || review.State == sdk.ReviewStatePending {
			continue
		}
		found, _, err := c.api(ctx).ListPullReviewComments(c.owner, c.name, int64(number), review.ID)
		if err != nil {
			return nil, err
		}
		comments = append(comments, found...)
	}
	var threads []*forge.Thread
	byPlace := map[string]*forge.Thread{}
	for _, comment := range rest.Distinct(comments, func(c *sdk.PullReviewComment) int64 { return c.ID }) {
		place := fmt.Sprintf("%d:%s", int64(comment.LineNum)-int64(comment.OldLineNum), comment.Path)
		thread := byPlace[place]
		if thread == nil {
			thread = &forge.Thread{ID: place, Path: comment.Path, Line: int(cmp.Or(comment.LineNum, comment.OldLineNum))}
			byPlace[place] = thread
			if comment.Resolver == nil { // the first comment holds the thread's state
				threads = append(threads, thread)
			}
		}
		thread.Comments = append(thread.Comments, forge.Comment{
			ID: comment.ID, Conversation: forge.Conversation{Pull: number}, Author: userOf(comment.Reviewer), Body: comment.Body, CreatedAt: comment.Created, Edited: comment.Updated.After(comment.Created),
		})
	}
	return rest.Map(threads, value), nil
}

// Reply comments on the thread's line, since the API of Gitea 1.25 has no replies.
func (c *client) Reply(ctx context.Context, number int, thread, body string) error {
	place, path, _ := strings.Cut(thread, ":")
	line, err := strconv.ParseInt(place, 10, 64)
	if err != nil || path == "" {
		return fmt.Errorf("there is no thread %q: %w", thread, forge.ErrNotFound)
	}
	_, _, err = c.api(ctx).CreatePullReview(c.owner, c.name, int64(number), sdk.CreatePullReviewOptions{
		State:    sdk.ReviewStateComment,
		Comments: []sdk.CreatePullReviewComment{{Path: path, Body: body, NewLineNum: max(line, 0), OldLineNum: max(-line, 0)}},
	})
	return err
}
