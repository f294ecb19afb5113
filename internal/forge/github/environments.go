package github

import (
	"context"
	"net/url"
	"slices"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// environment gives its secrets, with nobody asked, to the branches that match patterns, or with none to all that are protected.
type environment struct {
	name     string
	patterns []string
}

func (e environment) takes(branch string) bool {
	return e.patterns == nil || slices.ContainsFunc(e.patterns, func(pattern string) bool { return fnmatch(pattern, branch) })
}

// withSecrets finds the protected branches that an environment takes. On GitHub, no other secret depends on the branch.
func (c *client) withSecrets(ctx context.Context, rules forge.Rules, p protection) (forge.Rules, error) {
	environments, err := c.environments(ctx)
	unread := isNotAccessible(err)
	if err != nil && !rest.Hidden(err) { // not every plan has them
		return forge.Rules{}, err
	}
	if unread && rules.Unread == "" {
		rules.Unread = needsActions
	}
	// To a token's account that may not read the classic rules, there can seem to be none.
	mayHide := p.classicRefused || len(p.classic) == 0 && c.repo.Installation == 0
	rules.BlindToSecrets = mayHide && (unread || len(environments) > 0)
	without := rules.Of
	rules.Of = func(branch string) forge.BranchRules {
		sum := without(branch)
		if i := slices.IndexFunc(environments, func(e environment) bool { return e.takes(branch) }); i >= 0 && sum.Protected {
			sum.Secrets, sum.Environment = true, environments[i].name
		}
		if sum.Protected && unread {
			sum.Secrets, sum.SecretsAssumed = true, true
		}
		return sum
	}
	return rules, nil
}

func (c *client) environments(ctx context.Context) (restricted []environment, err error) {
	all, err := listIn(ctx, c, "environments", func(r gh.EnvResponse) []*gh.Environment { return r.Environments })
	for _, e := range all {
		policy := e.GetDeploymentBranchPolicy()
		reviewed := slices.ContainsFunc(e.ProtectionRules, func(rule *gh.ProtectionRule) bool { return rule.GetType() == "required_reviewers" })
		switch {
		case reviewed:
		case policy.GetProtectedBranches():
			restricted = append(restricted, environment{name: e.GetName()})
		case policy.GetCustomBranchPolicies():
			patterns, err := c.branchPolicies(ctx, e.GetName())
			if err != nil {
				return nil, err
			}
			if found := (environment{e.GetName(), patterns}); patterns != nil && !rest.ForAllBranches(found.takes) {
				restricted = append(restricted, found)
			}
		}
	}
	return restricted, err
}

func (c *client) branchPolicies(ctx context.Context, environment string) (patterns []string, err error) {
	policies, err := listIn(ctx, c, "environments/"+url.PathEscape(environment)+"/deployment-branch-policies",
		func(r gh.DeploymentBranchPolicyResponse) []*gh.DeploymentBranchPolicy { return r.BranchPolicies })
	for _, policy := range policies {
		if policy.GetType() != "tag" {
			patterns = append(patterns, policy.GetName())
		}
	}
	return patterns, err
}
