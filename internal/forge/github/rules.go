package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// branchRules sums up what any reader can see of a branch's classic protection and its rulesets.
type branchRules struct {
	classic    bool
	checks     []string
	approvals  int
	codeOwners bool
	// methods are the ways to merge that no rule forbids, in the order of GitHub's button.
	methods []forge.Method
	// frozen means that only those who may bypass the rules can update the branch.
	frozen bool
}

type rule struct {
	Type       string `json:"type"`
	Parameters struct {
		Approvals   int            `json:"required_approving_review_count"`
		CodeOwners  bool           `json:"require_code_owner_review"`
		Methods     []forge.Method `json:"allowed_merge_methods"`
		QueueMethod string         `json:"merge_method"`
		Checks      []struct {
			Name string `json:"context"`
		} `json:"required_status_checks"`
	} `json:"parameters"`
}

func (c *client) rulesOf(ctx context.Context, branch string) (branchRules, error) {
	rules, err := forge.Cached(ctx, "rules of "+branch, func() (branchRules, error) { return c.readRulesOf(ctx, branch) })
	rules.methods = slices.Clone(rules.methods)
	return rules, err
}

func (c *client) readRulesOf(ctx context.Context, branch string) (branchRules, error) {
	found, err := get[struct {
		Protection struct {
			Enabled bool `json:"enabled"`
			Checks  struct {
				Names []string `json:"contexts"`
			} `json:"required_status_checks"`
		} `json:"protection"`
	}](ctx, c, "branches/"+url.PathEscape(branch))
	if err != nil {
		return branchRules{}, err
	}
	sum := branchRules{classic: found.Protection.Enabled, checks: found.Protection.Checks.Names, methods: slices.Clone(forge.Methods)}
	rules, err := list[rule](ctx, c, "rules/branches/"+url.PathEscape(branch))
	if lacksRulesets(err) {
		return sum, nil
	}
	for _, rule := range rules {
		sum.add(rule)
	}
	return sum, err
}

func (sum *branchRules) add(r rule) {
	sum.frozen = sum.frozen || r.Type == "update"
	sum.approvals = max(sum.approvals, r.Parameters.Approvals)
	sum.codeOwners = sum.codeOwners || r.Parameters.CodeOwners
	for _, check := range r.Parameters.Checks {
		sum.checks = append(sum.checks, check.Name)
	}
	sum.methods = slices.DeleteFunc(sum.methods, func(method forge.Method) bool {
		return r.Type == "required_linear_history" && method == forge.MergeCommit ||
			r.Type == "merge_queue" && !strings.EqualFold(r.Parameters.QueueMethod, string(method)) ||
			len(r.Parameters.Methods) > 0 && !slices.Contains(r.Parameters.Methods, method)
	})
}

func (c *client) CanMerge(ctx context.Context, user forge.User, branch string) (bool, error) {
	if writes, err := c.CanWrite(ctx, user); !writes || err != nil {
		return false, err
	}
	rules, err := c.rulesOf(ctx, branch)
	switch {
	case err != nil:
		return false, err
	case rules.frozen:
		return false, fmt.Errorf("a ruleset leaves it to those who may bypass the rules, so one of them must merge by hand: %w", forge.ErrRuleHidden)
	case !rules.classic:
		return true, nil
	}
	// No restriction of who may push binds these two roles.
	access, err := get[struct {
		Role string `json:"role_name"`
	}](ctx, c, "collaborators/"+url.PathEscape(user.Login)+"/permission")
	if err != nil || access.Role == "admin" || access.Role == "maintain" {
		return err == nil, err
	}
	protection, err := get[gh.Protection](ctx, c, "branches/"+url.PathEscape(branch)+"/protection")
	switch {
	case rest.Hidden(err):
		// Only an organisation can restrict who may push.
		if repo, _, err := c.api.Repositories.Get(ctx, c.owner, c.name); err != nil || repo.GetOwner().GetType() == "User" {
			return err == nil, err
		}
		return false, fmt.Errorf("grant the App administration=read, make a token's account an admin, or let a maintainer ask: %w", forge.ErrRuleHidden)
	case err != nil || protection.Restrictions == nil:
		return err == nil, err
	}
	return c.isListed(ctx, user, protection.Restrictions)
}

func (c *client) isListed(ctx context.Context, user forge.User, allowed *gh.BranchRestrictions) (bool, error) {
	if slices.ContainsFunc(allowed.Users, func(u *gh.User) bool { return u.GetID() == user.ID }) {
		return true, nil
	}
	for _, team := range allowed.Teams {
		member, _, err := c.api.Teams.GetTeamMembershipBySlug(ctx, c.owner, team.GetSlug(), url.PathEscape(user.Login))
		switch {
		case rest.Answered(err, http.StatusNotFound, ""):
		case rest.Hidden(err):
			return false, fmt.Errorf("a team may merge; grant the App members=read or a token read:org, or let a maintainer ask: %w", forge.ErrRuleHidden)
		case err != nil || member.GetState() == "active":
			return err == nil, err
		}
	}
	return false, nil
}
