package standin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func gitlabState(p *pull) string {
	if p.State == forge.Open {
		return "opened"
	}
	return string(p.State)
}

func (g gitlab) requestURL(p *pull) string {
	return fmt.Sprintf("%s/-/merge_requests/%d", p.repo.webURL(), p.Number)
}

// requestCore has the fields that replies and webhooks share.
func (g gitlab) requestCore(p *pull, format func(time.Time) *string) object {
	out := object{
		"id": p.id, "iid": p.Number, "title": p.Title, "description": p.Body, "state": gitlabState(p),
		"draft": p.Draft, "work_in_progress": p.Draft, "source_branch": p.Branch, "target_branch": p.Base,
		"source_project_id": p.source.ID, "target_project_id": p.repo.ID,
		"created_at": format(p.created), "updated_at": format(p.updated),
	}
	fill(out, nil, "merge_commit_sha squash_commit_sha")
	if p.Draft {
		out["title"] = "Draft: " + p.Title
	}
	switch p.method {
	case MergeCommit:
		out["merge_commit_sha"] = p.Landed
	case Squash:
		out["squash_commit_sha"] = p.Landed
	case SquashAndMerge:
		out["merge_commit_sha"], out["squash_commit_sha"] = p.Landed, g.history[p.Landed].parents[1]
	default: // a fast-forward names no commit
	}
	return out
}

func (g gitlab) request(p *pull) object {
	out := with(g.requestCore(p, gitlabTime), object{
		"project_id": p.repo.ID, "sha": p.Head, "author": g.user(p.Author), "labels": append([]string{}, p.Labels...),
		"web_url": g.requestURL(p), "reference": fmt.Sprintf("!%d", p.Number), "merged_at": nil, "closed_at": nil,
		"assignees": each(p.repo.members(p.Assignees), g.user), "reviewers": each(p.repo.members(p.Reviewers), g.user),
	})
	if p.State != forge.Open {
		out[string(p.State)+"_at"] = gitlabTime(p.ended)
	}
	return out
}

func (g gitlab) listRequests(c *call) reply {
	after, err := time.Parse(time.RFC3339, cmp.Or(c.query("updated_after"), epoch))
	if err != nil {
		return reply{http.StatusBadRequest, object{"error": "updated_after is invalid"}}
	}
	state := cmp.Or(c.query("state"), "all")
	pulls := slicesx.Filter(c.repo.pulls, func(p *pull) bool {
		return (state == "all" || state == gitlabState(p)) && !p.updated.Before(after) &&
			cmp.Or(c.query("source_branch"), p.Branch) == p.Branch && cmp.Or(c.query("target_branch"), p.Base) == p.Base
	})
	if c.query("order_by") == "updated_at" {
		slices.SortStableFunc(pulls, byUpdate)
	}
	return ok(page(c, newestFirstUnlessAsked(c, pulls), g.request))
}

func newestFirstUnlessAsked[T any](c *call, items []T) []T {
	if c.query("sort") != "asc" {
		slices.Reverse(items)
	}
	return items
}

var (
	draftTitle = regexp.MustCompile(`(?i)^(\[draft\]|\(draft\)|draft:)\s*`)

	gitlabDuplicate  = reply{http.StatusConflict, object{"message": []string{"Another open merge request already exists for this source branch"}}}
	gitlabSameBranch = reply{http.StatusUnprocessableEntity, object{"message": []string{"You can't use same project/branch for source and target"}}}
)

func (g gitlab) createRequest(c *call) reply {
	var asked struct {
		Source             string `json:"source_branch"`
		Target             string `json:"target_branch"`
		Title, Description string
		Squash             bool
	}
	switch {
	case !c.decode(&asked):
		return gitlabBadJSON
	case asked.Title == "" || utf8.RuneCountInString(asked.Title) > 255:
		return reply{http.StatusBadRequest, object{"message": object{"title": []string{"is blank or too long (maximum is 255 characters)"}}}}
	case c.repo.branches[asked.Target] == "":
		return reply{http.StatusBadRequest, object{"message": object{"target_branch": []string{"does not exist"}}}}
	}
	by := c.caller.user
	p, err := c.repo.open(by, NewPull{
		Branch: asked.Source, Base: asked.Target, Body: asked.Description,
		Title: draftTitle.ReplaceAllString(asked.Title, ""), Draft: draftTitle.MatchString(asked.Title),
	})
	switch {
	case errors.Is(err, errDuplicate):
		return gitlabDuplicate
	case errors.Is(err, errNoCommits):
		return gitlabSameBranch
	case err != nil:
		return reply{http.StatusBadRequest, object{"message": object{"source_branch": []string{"does not exist"}}}}
	}
	p.Body, p.squash = g.runQuickActions(p, by, p.Body), asked.Squash
	return created(g.request(p))
}

func (g gitlab) updateRequest(c *call) reply {
	var asked struct {
		Title       string
		Description *string
		Target      string `json:"target_branch"`
		Event       string `json:"state_event"`
		Squash      *bool
		gitlabTriage
	}
	if !c.decode(&asked) {
		return gitlabBadJSON
	}
	p, by := c.pull, c.caller.user
	g.triage(c, asked.gitlabTriage)
	if asked.Description != nil {
		p.describe(by, p.Title, g.runQuickActions(p, by, *asked.Description))
	}
	if asked.Squash != nil {
		p.squash = *asked.Squash
	}
	if asked.Title != "" {
		p.describe(by, draftTitle.ReplaceAllString(asked.Title, ""), p.Body)
		if draft := draftTitle.MatchString(asked.Title); draft != p.Draft {
			p.setDraft(by, draft)
		}
	}
	var err error
	switch {
	case asked.Target != "":
		err = p.retarget(by, asked.Target)
	case asked.Event == "reopen":
		err = p.reopen(by)
	case asked.Event == "close" && p.State == forge.Open:
		p.close(by)
	}
	switch {
	case errors.Is(err, errDuplicate):
		return gitlabDuplicate
	case errors.Is(err, errNoCommits):
		return gitlabSameBranch
	}
	return ok(g.request(p)) // a change that does not fit its state is skipped in silence
}

func (g gitlab) listReviewers(c *call) reply {
	states := map[forge.Review]string{forge.Approved: "approved", forge.ChangesRequested: "requested_changes", forge.Unreviewed: "reviewed"}
	return ok(page(c, c.pull.verdicts(), func(review Review) object {
		return object{"user": g.user(review.By), "state": states[review.Verdict]}
	}))
}

func (g gitlab) getApprovals(c *call) reply {
	approvals := slicesx.Filter(c.pull.verdicts(), func(review Review) bool { return review.Verdict == forge.Approved })
	required := c.repo.rules.Gate.Approvals
	left := max(required-c.pull.count(forge.Approved), 0)
	return ok(object{
		"approved": left == 0, "approvals_required": required, "approvals_left": left,
		"approved_by": each(approvals, func(review Review) object { return object{"user": g.user(review.By)} }),
	})
}

func (g gitlab) getApprovalState(c *call) reply {
	approvals := slicesx.Filter(c.pull.bindingVerdicts(), func(review Review) bool { return review.Verdict == forge.Approved })
	required := c.repo.rules.Gate.Approvals
	return ok(object{"approval_rules_overwritten": false, "rules": []object{{
		"name": "All Members", "rule_type": "any_approver", "approvals_required": required, "approved": len(approvals) >= required,
		"approved_by": each(approvals, func(review Review) object { return g.user(review.By) }),
	}}})
}

func (g gitlab) listVersions(c *call) reply {
	return ok(page(c, newestFirstUnlessAsked(c, slices.Clone(c.pull.versions)), func(v version) object {
		return object{"id": v.id, "head_commit_sha": v.head, "created_at": gitlabTime(v.at), "merge_request_id": c.pull.id, "state": "collected"}
	}))
}
