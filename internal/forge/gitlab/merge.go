package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// methodsOf has one method besides the squash: GitLab's is a setting of the project, and no choice of a merge.
func methodsOf(project *gl.Project) []forge.Method {
	own := forge.MergeCommit
	if project.MergeMethod == gl.FastForwardMerge {
		own = forge.Rebase
	}
	switch project.SquashOption {
	case gl.SquashOptionAlways:
		return []forge.Method{forge.Squash}
	case gl.SquashOptionNever:
		return []forge.Method{own}
	default:
		return []forge.Method{own, forge.Squash}
	}
}

func (c *client) Merge(ctx context.Context, number int, head string, method forge.Method) (bool, error) {
	p, err := c.mergeFacts(ctx, number)
	if err != nil {
		return false, err
	}
	if proceed, err := rest.Gate(p.Readiness, head); !proceed {
		return p.Queued && err == nil, err
	}
	squash, err := c.chooseSquash(ctx, p, method)
	if err != nil {
		return false, err
	}
	options := &gl.AcceptMergeRequestOptions{SHA: &head, Squash: &squash}
	if hasTrains(p.project) {
		_, _, err := send[[]struct{}](ctx, c, http.MethodPost, trainPath(number), options)
		return err == nil, c.explainMerge(ctx, p, err)
	}
	after, _, err := send[request](ctx, c, http.MethodPut, requestPath(number)+"/merge", options)
	if err == nil && after.State != "merged" {
		return false, fmt.Errorf("GitLab left it %s: %w", after.State, forge.ErrNotReady)
	}
	return false, c.explainMerge(ctx, p, err)
}

// chooseSquash takes the tick off the merge request where it must: a merge can only set it.
func (c *client) chooseSquash(ctx context.Context, p mergeFacts, method forge.Method) (bool, error) {
	if err := p.Forbids(method); err != nil {
		return false, fmt.Errorf("GitLab merges only by the method and the squash option under Settings > Merge requests, so %w", err)
	}
	if method == forge.DefaultMethod || method == forge.Squash || !p.details.Squash {
		return p.details.Squash || method == forge.Squash, nil
	}
	after, _, err := send[details](ctx, c, http.MethodPut, requestPath(p.details.IID), &gl.UpdateMergeRequestOptions{Squash: new(false)})
	if err == nil && after.Squash {
		return false, fmt.Errorf("a rule for %s has GitLab squash each merge request: %w", p.Base, forge.ErrRejected)
	}
	return false, c.diagnose(ctx, err)
}

func (c *client) explainMerge(ctx context.Context, p mergeFacts, err error) error {
	switch {
	case rest.Answered(err, http.StatusConflict, "sha"):
		return rest.Reclassify(err, forge.ErrHeadMoved, "")
	case rest.Answered(err, http.StatusUnauthorized, "401"): // the token was good a moment ago
		return rest.Reclassify(err, forge.ErrRejected, "add the bot to those who are allowed to merge into the branch")
	case rest.Answered(err, http.StatusMethodNotAllowed, ""):
		return rest.Reclassify(err, forge.ErrNotReady, "GitLab does not find it mergeable yet")
	case rest.Answered(err, http.StatusUnprocessableEntity, "cannot be merged"):
		return c.explainFailure(ctx, p, err)
	}
	return c.diagnose(ctx, err)
}

// explainFailure tells a merge that GitLab tried in vain from one that something got in ahead of. Both are answered 422.
func (c *client) explainFailure(ctx context.Context, before mergeFacts, failure error) error {
	s, err := c.details(ctx, before.details.IID)
	byHook := strings.Contains(s.MergeError, "pre-receive hook")
	switch {
	case err != nil:
		return err
	case s.Head != before.Head:
		return rest.Reclassify(failure, forge.ErrHeadMoved, "")
	case s.State != "opened", s.MergeError == "", s.Status != "mergeable" && !byHook:
		return rest.Reclassify(failure, forge.ErrNotReady, "GitLab does not find it mergeable yet")
	}
	return rest.Reclassify(failure, forge.ErrRejected, s.MergeError)
}

func (c *client) Dequeue(ctx context.Context, number int) error {
	if queued, err := c.onTrain(ctx, number); err != nil || !queued {
		return err
	}
	_, _, err := c.api.MergeRequests.CancelMergeWhenPipelineSucceeds(c.id, number, gl.WithContext(ctx))
	return c.diagnose(ctx, err)
}
