package standin

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

func (p Protection) gitlabViolation(a attempt) string {
	switch {
	case a.To == "":
		return "GitLab: You can only delete protected branches using the web interface."
	case a.forced && !p.AllowForcePush:
		return "GitLab: You are not allowed to force push code to a protected branch on this project."
	case p.Closed && a.From == "":
		return "GitLab: You are not allowed to create protected branches on this project."
	case p.Closed:
		return "GitLab: You are not allowed to push code to protected branches on this project."
	}
	return ""
}

func (p PushRule) violation(a attempt) string {
	if a.From == "" && mismatches(p.BranchName, a.Branch) {
		return fmt.Sprintf("GitLab: Branch name '%s' does not follow the pattern '%s'", a.Branch, p.BranchName)
	}
	for _, c := range a.commits {
		switch {
		case p.Message != "" && mismatches("(?m)"+p.Message, c.message):
			return fmt.Sprintf("GitLab: Commit message does not follow the pattern '%s'", p.Message)
		case p.ForbiddenMessage != "" && !mismatches("(?m)"+p.ForbiddenMessage, c.message):
			return fmt.Sprintf("GitLab: Commit message contains the forbidden pattern '%s'", p.ForbiddenMessage)
		case mismatches(p.Email, c.committer):
			return fmt.Sprintf("GitLab: Committer's email '%s' does not follow the pattern '%s'", c.committer, p.Email)
		case mismatches(p.Email, c.author):
			return fmt.Sprintf("GitLab: Author's email '%s' does not follow the pattern '%s'", c.author, p.Email)
		case p.OwnCommitter && c.committer != a.by.email():
			return fmt.Sprintf("GitLab: You cannot push commits for '%s'. You can only push commits if the committer email is one of your own verified emails.", c.committer)
		case p.SignOff && !strings.Contains(c.message, "Signed-off-by:"):
			return "GitLab: Commit message must contain a DCO signoff"
		case p.Signed && !c.signed:
			return "GitLab: Commit must be signed"
		}
	}
	return ""
}

// getSelf has the addresses that only an account itself is shown.
func (g gitlab) getSelf(c *call) reply {
	user := c.caller.user
	return ok(with(g.user(user), object{"email": user.email(), "commit_email": user.email()}))
}

func (g gitlab) listProtection(c *call) reply {
	hidden := c.repo.rules.HideProtection || len(c.repo.rules.Gate.Mergers) > 0
	if hidden && c.repo.roleOf(c.caller.user) < Admin {
		return gitlabForbidden
	}
	return ok(page(c, c.repo.protections(), func(rule Protection) object {
		pushers := Writer
		if rule.Closed {
			pushers = Admin
		}
		return with(g.protectionRule(c.repo, rule.Pattern), object{
			"allow_force_push":   rule.AllowForcePush,
			"push_access_levels": []object{{"access_level": accessLevels[pushers], "user_id": nil, "group_id": nil, "deploy_key_id": nil}},
		})
	}))
}

func (gitlab) branch(r *Repo, name string) object {
	rules := r.covering(r.protections(), name)
	return object{
		"name": name, "protected": len(rules) > 0, "default": name == DefaultBranch, "commit": object{"id": r.branches[name]},
		"developers_can_merge": len(rules) > 0 && len(r.rules.Gate.Mergers) == 0,
		"developers_can_push":  slices.ContainsFunc(rules, func(rule Protection) bool { return !rule.Closed }),
	}
}

func (gitlab) getPushRule(c *call) reply {
	rule := c.repo.rules.PushRule
	if rule == (PushRule{}) {
		return reply{http.StatusOK, object(nil)}
	}
	return ok(object{
		"id": 1, "project_id": c.repo.ID, "commit_message_regex": rule.Message, "commit_message_negative_regex": rule.ForbiddenMessage,
		"author_email_regex": rule.Email, "branch_name_regex": rule.BranchName, "member_check": false,
		"commit_committer_check": rule.OwnCommitter, "reject_unsigned_commits": rule.Signed, "reject_non_dco_commits": rule.SignOff,
	})
}

func (gitlab) getApprovalSettings(c *call) reply {
	return ok(object{"reset_approvals_on_push": c.repo.rules.Gate.DismissStale, "merge_requests_disable_committers_approval": false})
}
