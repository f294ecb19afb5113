package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// asyncMerge is a request that GitHub carries out in the background.
type asyncMerge struct {
	Head   string `json:"sha"`
	Method Method `json:"merge_method"`
	Action string `json:"merge_action"`
	uuid   string
	by     *User
	// status and message are its result.
	status, message string
}

// HoldAsyncMerges keeps each request to merge in the background pending, until EndAsyncMerge.
func (r *Repo) HoldAsyncMerges() {
	defer r.forge.lock()()
	r.holdsMerges = true
}

// EndAsyncMerge carries out a pull request's pending request, or has it fail with a message.
func (r *Repo) EndAsyncMerge(number int, failure string) error {
	return r.actOnOpen(number, func(p *pull) error {
		switch m := p.pendingMerge(); {
		case m == nil:
			return fmt.Errorf("no merge of %d is pending", number)
		case failure != "":
			m.status, m.message = "failed", failure
		default:
			p.runMerge(m)
		}
		return nil
	})
}

func (p *pull) pendingMerge() *asyncMerge {
	if n := len(p.merges); n > 0 && p.merges[n-1].status == "pending" {
		return p.merges[n-1]
	}
	return nil
}

// runMerge merges or enqueues p with all that are open below it in its stack, if each meets the rules.
func (p *pull) runMerge(m *asyncMerge) {
	group := append(slicesx.Filter(p.stack[:max(slices.Index(p.stack, p), 0)], func(below *pull) bool { return below.State == forge.Open }), p)
	r, trunk := p.repo, group[0].Base
	queue := m.Action == "merge_queue" || m.Action == "default" && r.gateOf(trunk).Queue
	m.status, m.message = "failed", ""
	for _, member := range group {
		m.message = cmp.Or(m.message, githubObstacles[member.obstacle()].refusal)
	}
	switch {
	case m.Head != p.Head:
		m.message = "Head branch was modified."
	case queue != r.gateOf(trunk).Queue:
		m.message = "The merge action does not fit the branch's merge queue."
	case !queue && !r.allows(m.Method):
		m.message = githubMethods[m.Method] + " are not allowed on this repository."
	case !r.mayMerge(m.by, trunk):
		m.message = "You're not authorized to push to this branch."
	}
	if m.message != "" {
		return
	}
	for _, member := range group {
		act := func() error { return member.merge(m.by, m.Method, r.rules.AutoDelete) }
		if queue {
			act = func() error { return member.enqueue(m.by) }
		}
		if act() != nil {
			m.message = "Merge conflict: the pull request could not be merged."
			return
		}
	}
	m.status, m.message = "merged", "Pull request was merged."
	if queue {
		m.status, m.message = "enqueued", "Pull request was added to the merge queue."
	}
}

func (m *asyncMerge) result(p *pull) object {
	details := object{"message": m.message}
	switch m.status {
	case "pending":
		details = with(details, object{"uuid": m.uuid, "merge_method": m.Method, "merge_action": m.Action, "expected_head_sha": m.Head})
	case "merged":
		details["sha"] = p.Landed
	}
	return object{"status": m.status, "details": details}
}

func (g github) mergeAsync(c *call) reply {
	p := c.pull
	m := &asyncMerge{Head: p.Head, Action: "default", uuid: fmt.Sprintf("00000000-0000-4000-8000-%012d", g.nextID()), by: c.caller.user,
		status: "pending", message: "Merge request enqueued."}
	if c.ContentLength > 0 && !c.decode(m) {
		return githubBadJSON
	}
	switch pending := p.pendingMerge(); {
	case m.Action == "merge_queue" && m.Method != "":
		return githubInvalid("PullRequest", "merge_method", "merge_method is only supported for direct merges")
	case p.State == forge.Merged:
		return ok((&asyncMerge{status: "merged"}).result(p))
	case p.queued():
		return ok((&asyncMerge{status: "enqueued"}).result(p))
	case p.State != forge.Open || p.Draft:
		return reply{http.StatusBadRequest, (&asyncMerge{status: "failed", message: "Pull request is not ready to be merged."}).result(p)}
	case pending != nil:
		return reply{http.StatusConflict, pending.result(p)}
	}
	m.Method, p.merges = cmp.Or(m.Method, MergeCommit), append(p.merges, m)
	accepted := reply{http.StatusAccepted, m.result(p)}
	if !c.repo.holdsMerges {
		p.runMerge(m)
	}
	return accepted
}

func (g github) getAsyncMerge(c *call) reply {
	if m := find(c.pull.merges, func(m *asyncMerge) bool { return m.uuid == c.PathValue("uuid") }); m != nil {
		return ok(m.result(c.pull))
	}
	return githubNotFound
}

func (g github) listStacks(c *call) reply {
	number, _ := strconv.Atoi(c.query("pull_request"))
	bottoms := slicesx.Filter(c.repo.pulls, func(p *pull) bool {
		return p.stack != nil && p.stack[0] == p && (number == 0 || slices.Contains(p.stack, c.repo.pull(number)))
	})
	slices.Reverse(bottoms)
	return ok(page(c, bottoms, func(bottom *pull) object {
		return object{
			"id": bottom.id, "number": bottom.Number, "node_id": nodeID(bottom.id), "url": fmt.Sprintf("%s/stacks/%d", g.repoURL(c.repo), bottom.Number),
			"base": object{"ref": bottom.Base}, "created_at": githubTime(bottom.created),
			"open":          slices.ContainsFunc(bottom.stack, func(p *pull) bool { return p.State == forge.Open }),
			"pull_requests": each(bottom.stack, stackMember),
		}
	}))
}

func stackMember(p *pull) object {
	member := object{"number": p.Number, "state": githubState(p), "draft": p.Draft, "merged_at": nil, "head": object{"ref": p.Branch, "sha": p.Head}}
	if p.State == forge.Merged {
		member["merged_at"] = githubTime(p.ended)
	}
	return member
}
