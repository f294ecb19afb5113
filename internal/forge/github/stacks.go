package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

var _ forge.StackHost = (*client)(nil)

// asyncMerge is the state of a request to merge in the background.
type asyncMerge struct {
	Status  string `json:"status"`
	Details struct {
		Message string `json:"message"`
		UUID    string `json:"uuid"`
	} `json:"details"`
}

func (c *client) MergeStacked(ctx context.Context, number int, head string, method forge.Method, request string) (forge.StackMerge, error) {
	plan, err := c.planMerge(ctx, number, head, method)
	if plan.done || err != nil {
		return forge.StackMerge{Queued: plan.queue && err == nil}, err
	}
	var result asyncMerge
	if request != "" {
		result, err = get[asyncMerge](ctx, c, fmt.Sprintf("pulls/%d/merge-async/%s", number, url.PathEscape(request)))
	}
	if request == "" || errors.Is(err, forge.ErrNotFound) { // GitHub forgets a request after a day
		result, err = c.requestMerge(ctx, number, head, plan)
	}
	switch {
	case err != nil:
		return forge.StackMerge{}, err
	case result.Status == "pending":
		return forge.StackMerge{Pending: result.Details.UUID}, nil
	case result.Status == "merged", result.Status == "enqueued":
		return forge.StackMerge{Queued: result.Status == "enqueued"}, nil
	}
	return forge.StackMerge{}, fmt.Errorf("GitHub did not merge it (%s): %w", result.Details.Message, forge.ErrRejected)
}

func (c *client) requestMerge(ctx context.Context, number int, head string, plan mergePlan) (result asyncMerge, err error) {
	if err := c.checkLowest(ctx, number); err != nil {
		return result, err
	}
	asked := struct {
		Head   string       `json:"sha"`
		Action string       `json:"merge_action"`
		Method forge.Method `json:"merge_method,omitempty"`
	}{Head: head, Action: "merge_queue"}
	if !plan.queue && len(plan.methods) == 0 {
		return result, errNoMethod
	} else if !plan.queue {
		asked.Action, asked.Method = "direct_merge", plan.methods[0]
	}
	result, _, err = send[asyncMerge](ctx, c, http.MethodPut, fmt.Sprintf("pulls/%d/merge-async", number), asked)
	if accepted, ok := errors.AsType[*gh.AcceptedError](err); ok { // go-github takes 202 for an error
		err = json.Unmarshal(accepted.Raw, &result)
	}
	switch {
	case rest.Answered(err, http.StatusConflict, ""):
		err = rest.Reclassify(err, forge.ErrNotReady, "an earlier request to merge it is still under way")
	case rest.Answered(err, http.StatusBadRequest, ""):
		err = rest.Reclassify(err, forge.ErrNotReady, "it has just been closed, or made a draft")
	}
	return result, err
}

// checkLowest makes sure that a merge takes no other pull request along, as it would each unmerged one below.
func (c *client) checkLowest(ctx context.Context, number int) error {
	stacks, err := get[[]struct {
		Members []struct {
			Number   int       `json:"number"`
			MergedAt time.Time `json:"merged_at"`
		} `json:"pull_requests"`
	}](ctx, c, "stacks?pull_request="+strconv.Itoa(number))
	for _, stack := range stacks {
		for _, member := range stack.Members {
			if member.Number == number {
				break
			}
			if member.MergedAt.IsZero() {
				return fmt.Errorf("#%d is below it in its stack, and not merged: %w", member.Number, forge.ErrNotReady)
			}
		}
	}
	return err
}
