package standin

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func (p Protection) githubViolation(a attempt) string {
	broken := p.brokenBy(a)
	switch {
	case broken == "":
		return ""
	case p.Ruleset:
		return rulesetError(a.Branch, broken)
	}
	return protectionError(a.Branch, broken)
}

func rulesetError(branch, text string) string {
	return "error: GH013: Repository rule violations found for refs/heads/" + branch + ".\n\n- " + text + "\n"
}

func protectionError(branch, text string) string {
	return "error: GH006: Protected branch update failed for refs/heads/" + branch + ".\n\n- " + text
}

func (p Protection) brokenBy(a attempt) string {
	const mustMatch = " must match a given regex pattern: "
	switch {
	case a.To == "" && p.Ruleset: // it takes a rule of its own
		return ""
	case a.To == "":
		return "Cannot delete this branch"
	case a.From == "" && p.NoCreation:
		return "Cannot create ref due to creations being restricted."
	case a.From == "" && mismatches(p.BranchName, a.Branch):
		return "Branch name" + mustMatch + p.BranchName
	case a.From != "" && p.Closed:
		return "Changes must be made through a pull request."
	case a.forced && !p.AllowForcePush:
		return "Cannot force-push to this branch"
	}
	for _, c := range a.commits {
		found := "\n  Found 1 violation:\n\n  " + c.id
		switch {
		case p.Linear && c.merge:
			return "This branch must not contain merge commits." + found
		case p.Signed && (!c.signed || strings.Contains(c.committer, "[bot]@")): // no key can be registered for an App
			return "Commits must have verified signatures." + found
		case mismatches(p.Message, c.message):
			return "Commit message" + mustMatch + p.Message + found
		case mismatches(p.Author, c.author):
			return "Commit author email" + mustMatch + p.Author + found
		case mismatches(p.Committer, c.committer):
			return "Committer email" + mustMatch + p.Committer + found
		}
	}
	return ""
}

func (g github) listBranches(c *call) reply {
	r := c.repo
	names := slicesx.Filter(r.branchNames(), func(name string) bool {
		return c.query("protected") == "" || c.query("protected") == fmt.Sprint(r.isProtected(name))
	})
	return ok(page(c, names, func(name string) object {
		classic := slices.ContainsFunc(r.covering(r.protections(), name), func(rule Protection) bool { return !rule.Ruleset })
		return object{
			"name": name, "protected": r.isProtected(name), "protection": object{"enabled": classic},
			"commit": object{"sha": r.branches[name], "url": g.repoURL(r) + "/commits/" + r.branches[name]},
		}
	}))
}

// protectionRules is the GraphQL field that lists the classic rules, which are for admins.
func (g github) protectionRules(c *call, r *Repo) resolver {
	return func(object) (any, *queryFailure) {
		if !g.permits(c.caller, "administration", "read") {
			return nil, &queryFailure{"FORBIDDEN", "Resource not accessible by integration"}
		}
		nodes := []object{}
		for i, rule := range r.protections() {
			if !rule.Ruleset && (c.caller.user.Bot || r.roleOf(c.caller.user) == Admin) {
				nodes = append(nodes, object{
					"databaseId": i + 1, "pattern": rule.Pattern, "allowsForcePushes": rule.AllowForcePush, "allowsDeletions": false,
					"requiresApprovingReviews": rule.Closed, "requiresStatusChecks": false, "requiredStatusCheckContexts": []string{},
					"requiresStrictStatusChecks": false, "requiresDeployments": false, "restrictsPushes": false, "lockBranch": false,
					"requiresLinearHistory": rule.Linear, "requiresCommitSignatures": rule.Signed,
					"dismissesStaleReviews": rule.DismissStale, "requireLastPushApproval": rule.LastPush,
				})
			}
		}
		return object{"nodes": nodes, "pageInfo": object{"hasNextPage": false, "endCursor": nil}}, nil
	}
}

// rulesets numbers each by its place among the protections.
func (g github) rulesets(r *Repo) (sets []object) {
	for i, rule := range r.protections() {
		if rule.Ruleset {
			// Its time of change differs whenever its content does.
			changed := time.Unix(int64(crc32.ChecksumIEEE(encode([]any{rule.conditions(), rule.rules()}))>>2), 0)
			sets = append(sets, object{"id": i + 1, "name": fmt.Sprint("Ruleset ", i+1), "target": "branch", "enforcement": "active",
				"source_type": "Repository", "source": r.name, "updated_at": githubTime(changed)})
		}
	}
	return sets
}

func (g github) listRulesets(c *call) reply {
	return ok(pageOf(c, g.rulesets(c.repo)))
}

func (g github) getRuleset(c *call) reply {
	for _, set := range g.rulesets(c.repo) {
		if id := int(c.number("id")); set["id"] == id {
			rule := c.repo.protections()[id-1]
			return ok(with(set, object{"conditions": rule.conditions(), "rules": rule.rules()}))
		}
	}
	return githubNotFound
}

func (p Protection) conditions() object {
	refs := func(patterns ...string) []string {
		full := []string{}
		for _, pattern := range patterns {
			if !strings.HasPrefix(pattern, "~") {
				pattern = "refs/heads/" + pattern
			}
			full = append(full, pattern)
		}
		return full
	}
	return object{"ref_name": object{"include": refs(p.Pattern), "exclude": refs(p.Except...)}}
}

func (p Protection) rules() []object {
	rules := []object{}
	add := func(wanted bool, rule object) {
		if wanted {
			rules = append(rules, rule)
		}
	}
	pattern := func(kind, regex string) {
		add(regex != "", object{"type": kind, "parameters": object{"operator": "regex", "pattern": regex, "negate": false}})
	}
	add(!p.AllowForcePush, object{"type": "non_fast_forward"})
	add(p.NoCreation, object{"type": "creation"})
	add(p.Linear, object{"type": "required_linear_history"})
	add(p.Signed, object{"type": "required_signatures"})
	add(p.Closed, object{"type": "pull_request", "parameters": object{
		"dismiss_stale_reviews_on_push": p.DismissStale, "require_last_push_approval": p.LastPush,
		"required_approving_review_count": 0, "require_code_owner_review": false, "required_review_thread_resolution": false,
	}})
	pattern("commit_message_pattern", p.Message)
	pattern("commit_author_email_pattern", p.Author)
	pattern("committer_email_pattern", p.Committer)
	pattern("branch_name_pattern", p.BranchName)
	return rules
}

func (g github) listEnvironments(c *call) reply {
	all := c.repo.rules.Environments
	return ok(object{"total_count": len(all), "environments": page(c, all, func(e Environment) object {
		rules := []object{{"id": 1, "node_id": nodeID(1), "type": "branch_policy"}}
		if e.Reviewed {
			rules = append(rules, object{"id": 2, "node_id": nodeID(2), "type": "required_reviewers"})
		}
		return object{
			"id": 1, "node_id": nodeID(1), "name": e.Name, "url": g.repoURL(c.repo), "html_url": c.repo.webURL(), "created_at": epoch, "updated_at": epoch,
			"protection_rules": rules, "deployment_branch_policy": object{"protected_branches": e.Branches == nil, "custom_branch_policies": e.Branches != nil},
		}
	})})
}

func (github) listBranchPolicies(c *call) reply {
	for _, e := range c.repo.rules.Environments {
		if e.Name == c.PathValue("name") && e.Branches != nil {
			return ok(object{"total_count": len(e.Branches), "branch_policies": page(c, e.Branches, func(pattern string) object {
				return object{"name": pattern, "type": "branch"}
			})})
		}
	}
	return githubNotFound
}
