package standin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// githubObstacles has the mergeStateStatus of each obstacle, and the words that refuse a merge.
var githubObstacles = map[obstacle]struct{ status, refusal string }{
	noObstacle:    {"CLEAN", ""},
	undecided:     {"UNKNOWN", "Base branch was modified. Review and try the merge again."},
	isDraft:       {"BLOCKED", "Pull Request is still a draft"},
	conflicting:   {"DIRTY", "Pull Request is not mergeable"},
	behind:        {"BEHIND", "Required status checks are expected."},
	objected:      {"BLOCKED", "1 review requesting changes by reviewers with write access."},
	unapproved:    {"BLOCKED", "At least 1 approving review is required by reviewers with write access."},
	checksPending: {"BLOCKED", "Required status checks are expected."},
	checksFailed:  {"BLOCKED", "Required status checks are failing."},
	unresolved:    {"BLOCKED", "All comments must be resolved."},
}

var githubMethods = map[Method]string{MergeCommit: "Merge commits", Squash: "Squash merges", Rebase: "Rebase merges"}

func (g github) mergePull(c *call) reply {
	asked := struct {
		Method Method `json:"merge_method"`
		SHA    string
	}{Method: MergeCommit}
	if c.ContentLength > 0 && !c.decode(&asked) {
		return githubBadJSON
	}
	p, by := c.pull, c.caller.user
	refusal := githubObstacles[p.obstacle()].refusal
	switch {
	case githubMethods[asked.Method] == "":
		return githubInvalid("PullRequest", "merge_method", "merge_method is not included in the list")
	case p.stack != nil:
		return githubError(http.StatusForbidden, "Merging stacked PRs via this endpoint is not supported. Use the asynchronous merge endpoint instead.")
	case asked.SHA != "" && asked.SHA != p.Head:
		return githubError(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case !c.repo.allows(asked.Method):
		refusal = githubMethods[asked.Method] + " are not allowed on this repository."
	case !c.repo.mayMerge(by, p.Base):
		refusal = "You're not authorized to push to this branch."
	case c.repo.gateOf(p.Base).Queue:
		refusal = "Changes must be made through the merge queue"
	}
	if refusal != "" || p.merge(by, asked.Method, c.repo.rules.AutoDelete) != nil {
		return githubError(http.StatusMethodNotAllowed, cmp.Or(refusal, "Pull Request is not mergeable"))
	}
	return ok(object{"merged": true, "sha": p.Landed, "message": "Pull Request successfully merged"})
}

//nolint:staticcheck // the errors are GitHub's sentences
func (github) enqueuePull(by *User, p *pull, input object) error {
	refusal := githubObstacles[p.obstacle()].refusal
	switch head := input["expectedHeadOid"]; {
	case !p.repo.gateOf(p.Base).Queue:
		return errors.New("No merge queue found for branch")
	case p.stack != nil:
		return errors.New("Pull request is part of a stack")
	case head != nil && head != p.Head:
		return errors.New("Failed to add PR: expected head oid does not match the current head oid")
	case p.queued():
		return errors.New("Pull request is already in the queue")
	case refusal != "":
		return errors.New("Pull request " + refusal)
	}
	return p.enqueue(by)
}

// pullNode is a pull request in GraphQL.
func (g github) pullNode(viewer *User, p *pull) object {
	gate, found := p.repo.gateOf(p.Base), p.reportObstacle()
	node := object{
		"id": nodeID(p.id), "number": p.Number, "state": strings.ToUpper(string(p.State)), "baseRefName": p.Base, "headRefOid": p.Head, "isDraft": p.Draft,
		"mergeable": "MERGEABLE", "mergeStateStatus": githubObstacles[found].status, "reviewDecision": nil,
		"isInMergeQueue": p.queued(), "isMergeQueueEnabled": gate.Queue, "reviewThreads": g.threadNodes(p),
		"mergeQueue": nil, "latestOpinionatedReviews": object{"nodes": each(p.bindingVerdicts(), func(r Review) object {
			return object{"state": githubVerdicts[r.Verdict], "author": object{"__typename": "User", "databaseId": r.By.ID}}
		})},
		"baseRef": object{"refUpdateRule": nil},
	}
	if p.repo.hasClassicProtection(p.Base) {
		node["baseRef"] = object{"refUpdateRule": object{"requiredApprovingReviewCount": gate.Approvals, "requiresCodeOwnerReviews": false}}
	}
	if gate.Queue {
		node["mergeQueue"] = object{"configuration": object{"mergeMethod": strings.ToUpper(string(p.repo.usualMethod()))}}
	}
	switch {
	case found == noObstacle && !p.repo.mayMerge(viewer, p.Base):
		node["mergeStateStatus"] = "BLOCKED"
	case found == undecided:
		node["mergeable"] = "UNKNOWN"
	case found == conflicting, found == isDraft && p.conflicts():
		node["mergeable"] = "CONFLICTING"
	}
	switch {
	case gate.Approvals == 0:
	case p.count(forge.ChangesRequested) > 0:
		node["reviewDecision"] = "CHANGES_REQUESTED"
	case p.count(forge.Approved) < gate.Approvals:
		node["reviewDecision"] = "REVIEW_REQUIRED"
	default:
		node["reviewDecision"] = "APPROVED"
	}
	return node
}

func (r *Repo) hasClassicProtection(branch string) bool {
	return matches(r.rules.Protected, branch) && !r.rules.Gate.Ruleset
}

func (g github) getBranch(c *call) reply {
	r, name := c.repo, c.PathValue("branch")
	tip, url := r.branches[name], g.repoURL(r)
	if tip == "" {
		return githubError(http.StatusNotFound, "Branch not found")
	}
	required := object{"enforcement_level": "off", "contexts": []string{}, "checks": []object{}}
	if r.hasClassicProtection(name) {
		required = requiredChecks(r.rules.Gate)
	}
	return ok(object{
		"name": name, "protected": matches(r.rules.Protected, name), "protection_url": url, "_links": object{"html": r.webURL(), "self": url},
		"protection": object{"enabled": r.hasClassicProtection(name), "required_status_checks": required},
		"commit": object{
			"sha": tip, "node_id": "C_" + tip, "url": url, "html_url": r.webURL(), "comments_url": url, "author": nil, "committer": nil, "parents": []object{},
			"commit": object{
				"url": url, "author": nil, "committer": nil, "message": g.history[tip].subject, "comment_count": 0, "tree": object{"sha": noCommit, "url": url},
			},
		},
	})
}

func requiredChecks(gate Gate) object {
	return object{
		"enforcement_level": "everyone", "contexts": append([]string{}, gate.Checks...),
		"checks": each(gate.Checks, func(name string) object { return object{"context": name, "app_id": nil} }),
	}
}

func (g github) getProtection(c *call) reply {
	r, url := c.repo, g.repoURL(c.repo)
	switch {
	case !c.caller.user.Bot && r.roleOf(c.caller.user) < Admin:
		return githubNotFound
	case !r.hasClassicProtection(c.PathValue("branch")):
		return githubError(http.StatusNotFound, "Branch not protected")
	}
	protection := object{"url": url, "required_status_checks": requiredChecks(r.rules.Gate)}
	if mergers := r.rules.Gate.Mergers; len(mergers) > 0 {
		restrictions := object{"url": url, "users": each(slicesx.Filter(mergers, func(u *User) bool { return !u.Bot }), g.user), "teams": []object{}, "apps": []object{}}
		link(restrictions, url, "users teams apps")
		protection["restrictions"] = restrictions
	}
	return ok(protection)
}

func (g github) listRules(c *call) reply {
	var rules []object
	if gate := c.repo.gateOf(c.PathValue("branch")); gate.Ruleset {
		rules = []object{{"type": "non_fast_forward"}, {"type": "pull_request", "parameters": object{
			"required_approving_review_count": gate.Approvals, "dismiss_stale_reviews_on_push": gate.DismissStale,
			"required_review_thread_resolution": gate.ResolvedThreads, "require_code_owner_review": false, "require_last_push_approval": false,
			"allowed_merge_methods": slicesx.Filter([]Method{MergeCommit, Squash, Rebase}, c.repo.allows),
		}}, {"type": "required_status_checks", "parameters": object{
			"strict_required_status_checks_policy": gate.UpToDate,
			"required_status_checks":               each(gate.Checks, func(name string) object { return object{"context": name} }),
		}}}
		if len(gate.Mergers) > 0 {
			rules = slices.Insert(rules, 0, object{"type": "update"})
		}
	}
	return ok(page(c, rules, func(rule object) object {
		return with(rule, object{"ruleset_id": 1, "ruleset_source_type": "Repository"})
	}))
}

func (g github) getCombinedStatus(c *call) reply {
	r, commit := c.repo, c.PathValue("sha")
	statuses := r.latestStatuses(commit)
	names := slicesx.Map(statuses, func(s Status) string { return s.Name })
	url := fmt.Sprintf("%s/commits/%s", g.repoURL(r), commit)
	return ok(object{
		"state": r.sum(commit, names), "sha": commit, "total_count": len(statuses), "repository": g.repository(r), "commit_url": url, "url": url + "/status",
		"statuses": page(c, statuses, func(s Status) object { return g.status(r, s) }),
	})
}
