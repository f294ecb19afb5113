package gitea

import (
	"context"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/gobwas/glob"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

const needsAdmin = "make the bot an admin of the repository"

// protection adds what the SDK's type lacks.
type protection struct {
	sdk.BranchProtection
	ForcePush          bool `json:"enable_force_push"`
	ForcePushAllowlist bool `json:"enable_force_push_allowlist"`
	IgnoreStale        bool `json:"ignore_stale_approvals"`
}

// Rules takes one list: that of the rules, or that of all branches where the bot is no admin.
func (c *client) Rules(ctx context.Context, _ string, only ...string) (forge.Rules, error) {
	if hidden, recent := c.forge.hidesRules.Get(c.repo.ID); hidden && recent && len(only) > 0 {
		return c.hiddenRules(ctx)
	}
	rules, _, err := get[[]protection](ctx, c, "branch_protections")
	hidden := rest.Answered(err, http.StatusForbidden, "")
	c.forge.hidesRules.Put(c.repo.ID, hidden)
	if hidden {
		return c.hiddenRules(ctx)
	}
	return forge.Rules{Of: func(branch string) forge.BranchRules {
		// They are listed by priority, and only the first that matches counts.
		if i := slices.IndexFunc(rules, func(rule protection) bool { return rule.covers(branch) }); i >= 0 {
			return rules[i].of(branch)
		}
		return forge.BranchRules{}
	}}, err
}

func (p protection) names(branch string) bool { return strings.EqualFold(p.RuleName, branch) }

func (p protection) covers(branch string) bool {
	pattern, err := glob.Compile(p.RuleName, '/')
	return p.names(branch) || err == nil && pattern.Match(branch)
}

func (p protection) of(branch string) forge.BranchRules {
	sum := forge.BranchRules{
		NoForcePush: !p.ForcePush || p.ForcePushAllowlist, NoDeletion: true, Signatures: p.RequireSignedCommits, NoBypass: true,
		StaleApprovals: p.DismissStaleApprovals || p.IgnoreStale,
	}
	rest.AddRule(&sum, p.names(branch), !p.EnablePush || p.EnablePushWhitelist, p.covers)
	return sum
}

func (c *client) hiddenRules(ctx context.Context) (forge.Rules, error) {
	branches, err := pages(func(page sdk.ListOptions) ([]*sdk.Branch, *sdk.Response, error) {
		return c.api(ctx).ListRepoBranches(c.owner, c.name, sdk.ListRepoBranchesOptions{ListOptions: page})
	}).All()
	protected := map[string]bool{}
	rules := forge.Rules{Of: func(branch string) (sum forge.BranchRules) {
		if protected[branch] {
			sum.Hide()
		}
		return sum
	}}
	for _, branch := range branches {
		if branch.Protected {
			protected[branch.Name], rules.Unread = true, needsAdmin
		}
	}
	return rules, err
}
