package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

const (
	askMergeState = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    databaseId mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
    pullRequest(number: $number) {
      id number state baseRefName headRefOid isDraft mergeable mergeStateStatus reviewDecision isInMergeQueue isMergeQueueEnabled
      latestOpinionatedReviews(first: 100, writersOnly: true) { nodes { state author { ... on User { databaseId } } } }
    }
  }
}`
	askQueue = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { mergeQueue { configuration { mergeMethod } } } }
}`
	enqueue = `mutation($id: ID!, $head: GitObjectID!) { enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }`
	dequeue = `mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }`
)

// mergeState is the answer to askMergeState.
type mergeState struct {
	DatabaseID                                                 int64
	MergeCommitAllowed, SquashMergeAllowed, RebaseMergeAllowed bool
	PullRequest                                                struct {
		ID, State, BaseRefName, HeadRefOid           string
		Mergeable, MergeStateStatus, ReviewDecision  string
		IsDraft, IsInMergeQueue, IsMergeQueueEnabled bool
		LatestOpinionatedReviews                     struct{ Nodes []latestReview }
		Number                                       int
	}
}

type latestReview struct {
	State  string
	Author struct{ DatabaseID int64 }
}

func (c *client) mergeState(ctx context.Context, number int) (mergeState, error) {
	found, err := graphQL[struct{ Repository mergeState }](ctx, c, askMergeState, c.variablesFor(number))
	if err != nil {
		return mergeState{}, err
	}
	return found.Repository, rest.SameRepo(c.repo, found.Repository.DatabaseID)
}

func (c *client) Readiness(ctx context.Context, number int) (forge.Readiness, error) {
	s, err := c.mergeState(ctx, number)
	if err != nil {
		return forge.Readiness{}, err
	}
	return c.readiness(ctx, s, true)
}

// readiness reads the checks if all are wanted, or a rule requires any.
func (c *client) readiness(ctx context.Context, s mergeState, allChecks bool) (forge.Readiness, error) {
	p := s.PullRequest
	r := forge.Readiness{State: forge.PullState(strings.ToLower(p.State)), Base: p.BaseRefName, Head: p.HeadRefOid}
	if r.State != forge.Open {
		return r, nil
	}
	rules, err := c.rulesOf(ctx, r.Base)
	var found ciResults
	if err == nil && (allChecks || len(rules.checks) > 0) {
		found, err = c.ciResultsOn(ctx, r.Head)
	}
	if err != nil {
		return forge.Readiness{}, err
	}
	for _, required := range rules.checks {
		found.checks = rest.Require(found.checks, required, func(name string) bool { return name == required })
	}
	found.addTo(&r)
	r.Draft, r.Queued = p.IsDraft, p.IsInMergeQueue
	allowed := map[forge.Method]bool{forge.MergeCommit: s.MergeCommitAllowed, forge.Squash: s.SquashMergeAllowed, forge.Rebase: s.RebaseMergeAllowed}
	r.Methods = slices.DeleteFunc(rules.methods, func(method forge.Method) bool { return !allowed[method] })
	r.Conflicts, r.Undecided = p.Mergeable == "CONFLICTING", p.Mergeable == "UNKNOWN" || p.MergeStateStatus == "UNKNOWN"

	if err := c.addApprovals(ctx, &r, s, rules); err != nil {
		return forge.Readiness{}, err
	}
	// A queue brings the head up to date itself, and lets nobody off a rule.
	if !p.IsMergeQueueEnabled {
		r.Behind = p.MergeStateStatus == "BEHIND"
		if p.MergeStateStatus == "BLOCKED" && r.Ready() {
			r.Blocked = "a rule of " + r.Base + " is not met, such as one on unresolved threads, signatures or who may push"
		}
	}
	return r, nil
}

// StartCI can do nothing: a run that is started again keeps the base that it had.
func (c *client) StartCI(context.Context, int, string) (forge.CIState, error) {
	return forge.CIUnstarted, nil
}

func (c *client) Merge(ctx context.Context, number int, head string, method forge.Method) (bool, error) {
	plan, err := c.planMerge(ctx, number, head, method)
	switch {
	case plan.done || err != nil:
	case plan.queue:
		err = c.enqueue(ctx, plan.id, head)
	default:
		err = c.merge(ctx, number, head, plan.methods)
	}
	return plan.queue && err == nil, err
}

// mergePlan is how a pull request that is ready gets into its base.
type mergePlan struct {
	id    string
	queue bool
	// done is set if it is merged already, or in the queue.
	done    bool
	methods []forge.Method
}

func (c *client) planMerge(ctx context.Context, number int, head string, method forge.Method) (plan mergePlan, err error) {
	s, err := c.mergeState(ctx, number)
	if err != nil {
		return plan, err
	}
	r, err := c.readiness(ctx, s, false)
	if err != nil {
		return plan, err
	}
	if proceed, err := rest.Gate(r, head); !proceed {
		return mergePlan{done: true, queue: r.Queued}, err
	}
	plan = mergePlan{id: s.PullRequest.ID, queue: s.PullRequest.IsMergeQueueEnabled, methods: r.Methods}
	if method == forge.DefaultMethod {
		return plan, nil
	}
	if plan.queue {
		r.Methods, err = c.queueMethods(ctx, number)
	}
	plan.methods = []forge.Method{method}
	return plan, cmp.Or(err, r.Forbids(method))
}

// queueMethods has the one method of a queue, which classic protection does not show.
func (c *client) queueMethods(ctx context.Context, number int) ([]forge.Method, error) {
	type queue struct{ Configuration struct{ MergeMethod string } }
	type repository struct{ PullRequest struct{ MergeQueue queue } }
	found, err := graphQL[struct{ Repository repository }](ctx, c, askQueue, c.variablesFor(number))
	return []forge.Method{forge.Method(strings.ToLower(found.Repository.PullRequest.MergeQueue.Configuration.MergeMethod))}, err
}

func (c *client) enqueue(ctx context.Context, id, head string) error {
	err := c.mutate(ctx, enqueue, variables{ID: id, Head: head})
	refusal, ok := errors.AsType[queryError](err)
	switch {
	case !ok || !errors.Is(err, forge.ErrRejected):
		return err
	case strings.Contains(strings.ToLower(refusal.Message), "expected head"):
		return fmt.Errorf("%w: %w", err, forge.ErrHeadMoved)
	}
	return fmt.Errorf("%w: %w", err, forge.ErrNotReady)
}

var errNoMethod = fmt.Errorf("the repository and the rules of the branch have no merge method in common: %w", forge.ErrRejected)

// merge goes on to the next method if GitHub forbids one: that classic
// protection wants a linear history shows only then.
func (c *client) merge(ctx context.Context, number int, head string, methods []forge.Method) error {
	err := errNoMethod
	refused := func(phrase string) bool { return rest.Answered(err, http.StatusMethodNotAllowed, phrase) }
	for _, method := range methods {
		_, _, err = c.api.PullRequests.Merge(ctx, c.owner, c.name, number, "", &gh.PullRequestOptions{SHA: head, MergeMethod: string(method)})
		if !refused("are not allowed") && !refused("must not contain merge commits") {
			break
		}
	}
	switch {
	case rest.Answered(err, http.StatusConflict, "head branch was modified"):
		return rest.Reclassify(err, forge.ErrHeadMoved, "")
	case refused("not authorized to push"):
		return rest.Reclassify(err, forge.ErrRejected, "add the bot to those who may push to the branch")
	case slices.ContainsFunc(transientRefusals, refused), rest.Answered(err, http.StatusConflict, ""):
		return rest.Reclassify(err, forge.ErrNotReady, "")
	}
	return err
}

// transientRefusals are the answers to a merge that mean a change since readiness was read.
var transientRefusals = []string{"not mergeable", "base branch was modified", "status check", "review", "in progress", "still a draft"}

func (c *client) Dequeue(ctx context.Context, number int) error {
	s, err := c.mergeState(ctx, number)
	if err != nil || !s.PullRequest.IsInMergeQueue {
		return err
	}
	return c.mutate(ctx, dequeue, variables{ID: s.PullRequest.ID})
}
