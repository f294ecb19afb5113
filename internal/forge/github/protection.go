package github

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// protection is all that guards a repository's branches.
type protection struct {
	// listed has the branches that GitHub calls protected.
	listed   map[string]cause
	rulesets []ruleset
	// classic is oldest first.
	classic        []classicRule
	classicRefused bool
}

// cause is what the list of branches says of why one is protected.
type cause int

const (
	unlisted cause = iota
	rulesetsAlone
	unknownCause
	classicRuleToo
)

const (
	needsAdministration = "grant the App the permission Administration: read, or make a token's account an admin of the repository"
	needsActions        = "grant the App the permission Actions: read, to see which branches the environments take"
)

// Rules goes by the list of protected branches, which is one request, to tell what else it must read anew.
func (c *client) Rules(ctx context.Context, defaultBranch string, only ...string) (forge.Rules, error) {
	listed, err := c.protectedBranches(ctx)
	if err != nil {
		return forge.Rules{}, err
	}
	whole := len(only) == 0
	p, recent := c.forge.rules.Get(c.repo.ID)
	rulesets, classic := whole, whole
	for branch, why := range listed {
		// To go on taking a branch for a trunk does no harm.
		if !recent || why != p.listed[branch] || slices.Contains(only, branch) && !p.of(branch, defaultBranch).Trunk {
			rulesets, classic = true, classic || why != rulesetsAlone
		}
	}
	p.listed = listed
	p, err = c.reread(ctx, p, rulesets, classic)
	if err != nil {
		return forge.Rules{}, err
	}
	if whole || !recent {
		c.forge.rules.Put(c.repo.ID, p)
	} else {
		c.forge.rules.Amend(c.repo.ID, p)
	}
	rules := forge.Rules{Of: func(branch string) forge.BranchRules {
		if listed[branch] == unlisted && !whole {
			return forge.BranchRules{}
		}
		return p.of(branch, defaultBranch)
	}}
	for branch := range listed {
		if rules.Of(branch).Hidden {
			rules.Unread = needsAdministration
		}
	}
	if !whole {
		return rules, nil
	}
	return c.withSecrets(ctx, rules, p)
}

func (c *client) protectedBranches(ctx context.Context) (map[string]cause, error) {
	type branch struct {
		Name       string `json:"name"`
		Protection struct {
			Classic *bool `json:"enabled"`
		} `json:"protection"`
	}
	branches, err := list[branch](ctx, c, "branches?protected=true")
	listed := map[string]cause{}
	for _, b := range branches {
		switch classic := b.Protection.Classic; {
		case classic == nil:
			listed[b.Name] = unknownCause
		case *classic:
			listed[b.Name] = classicRuleToo
		default:
			listed[b.Name] = rulesetsAlone
		}
	}
	return listed, err
}

func (c *client) reread(ctx context.Context, p protection, rulesets, classic bool) (protection, error) {
	var both errgroup.Group
	if rulesets {
		both.Go(func() (err error) {
			p.rulesets, err = c.rulesets(ctx, p.rulesets)
			return err
		})
	}
	if classic {
		both.Go(func() (err error) {
			p.classic, err = c.classicRules(ctx)
			refused, _ := errors.AsType[queryError](err)
			p.classicRefused = rest.Hidden(err) || errors.Is(refused, forge.ErrDenied) || refused.unknownField()
			if p.classicRefused {
				return nil
			}
			return err
		})
	}
	err := both.Wait()
	return p, err
}

// of sums up every ruleset of a branch, and its one classic rule: that which names it, else the oldest.
func (p protection) of(branch, defaultBranch string) forge.BranchRules {
	var sum forge.BranchRules
	for _, set := range p.rulesets {
		set.addTo(&sum, branch, defaultBranch)
		if set.hidden && p.listed[branch] != unlisted {
			sum.Hide()
		}
	}
	i := slices.IndexFunc(p.classic, func(rule classicRule) bool { return rule.Pattern == branch })
	if i < 0 {
		i = slices.IndexFunc(p.classic, func(rule classicRule) bool { return fnmatch(rule.Pattern, branch) })
	}
	switch why := p.listed[branch]; {
	case i >= 0 && why != rulesetsAlone:
		p.classic[i].addTo(&sum, branch)
	case why == classicRuleToo || why != unlisted && !sum.Protected:
		sum.Hide()
	}
	return sum
}

// classicRule is from GraphQL, since REST does not tell a rule's pattern.
type classicRule struct {
	DatabaseID                                                                 int64
	Pattern                                                                    string
	AllowsForcePushes, AllowsDeletions                                         bool
	RequiresApprovingReviews, RequiresDeployments, RestrictsPushes, LockBranch bool
	RequiresStatusChecks                                                       bool
	RequiredStatusCheckContexts                                                []string
	RequiresLinearHistory, RequiresCommitSignatures                            bool
	DismissesStaleReviews, RequireLastPushApproval                             bool
}

const classicQuery = `query($owner: String!, $name: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    branchProtectionRules(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes {
        databaseId pattern allowsForcePushes allowsDeletions
        requiresApprovingReviews requiresDeployments restrictsPushes lockBranch requiresStatusChecks requiredStatusCheckContexts
        requiresLinearHistory requiresCommitSignatures dismissesStaleReviews requireLastPushApproval
      }
    }
  }
}`

func (c *client) classicRules(ctx context.Context) ([]classicRule, error) {
	type repository struct{ BranchProtectionRules connection[classicRule] }
	rules, err := nodes(ctx, c, classicQuery, c.variablesFor(0), func(r repository) connection[classicRule] { return r.BranchProtectionRules })
	slices.SortFunc(rules, func(a, b classicRule) int { return cmp.Compare(a.DatabaseID, b.DatabaseID) })
	return rules, err
}

func (r classicRule) addTo(sum *forge.BranchRules, branch string) {
	closes := r.RequiresApprovingReviews || r.RequiresDeployments || r.RestrictsPushes || r.LockBranch ||
		r.RequiresStatusChecks && len(r.RequiredStatusCheckContexts) > 0
	rest.AddRule(sum, r.Pattern == branch, closes, func(other string) bool { return fnmatch(r.Pattern, other) })
	sum.NoForcePush = sum.NoForcePush || !r.AllowsForcePushes
	sum.NoDeletion = sum.NoDeletion || !r.AllowsDeletions
	sum.NoMergeCommits = sum.NoMergeCommits || r.RequiresLinearHistory
	sum.Signatures = sum.Signatures || r.RequiresCommitSignatures
	sum.StaleApprovals = sum.StaleApprovals || r.DismissesStaleReviews
	sum.LastPush = sum.LastPush || r.RequireLastPushApproval
}

var (
	lastStars     = regexp.MustCompile(`\*{2,}$`)
	literalBraces = strings.NewReplacer("{", `\{`, "}", `\}`)
)

// fnmatch matches as Ruby's does for GitHub: only "**/" crosses a slash, and braces mean nothing.
func fnmatch(pattern, name string) bool {
	matches, _ := doublestar.Match(lastStars.ReplaceAllString(literalBraces.Replace(pattern), "*"), name) // a bad pattern matches only itself
	return matches || pattern == name
}
