package github

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// ruleset is read whole, since only its conditions tell a branch that it names from one that it matches.
type ruleset struct {
	ID          int64  `json:"id"`
	Target      string `json:"target"`
	Enforcement string `json:"enforcement"`
	UpdatedAt   string `json:"updated_at"`
	Conditions  struct {
		Refs struct {
			Include []string `json:"include"`
			Exclude []string `json:"exclude"`
		} `json:"ref_name"`
	} `json:"conditions"`
	Rules []pushRule `json:"rules"`
	// hidden is set for one that is listed, and cannot be read.
	hidden bool
}

// pushRule has the parameters of a rule that bear on a push.
type pushRule struct {
	Type       string `json:"type"`
	Parameters struct {
		Stale    bool   `json:"dismiss_stale_reviews_on_push"`
		LastPush bool   `json:"require_last_push_approval"`
		Operator string `json:"operator"`
		Pattern  string `json:"pattern"`
		Negate   bool   `json:"negate"`
	} `json:"parameters"`
}

// lacksRulesets knows the answers of older servers, and of the free plan's private repositories.
func lacksRulesets(err error) bool {
	return rest.Answered(err, http.StatusNotFound, "") || rest.Answered(err, http.StatusForbidden, "upgrade to")
}

// rulesets returns the active rulesets for branches, its owner's too. It reads only those that differ from the known ones.
func (c *client) rulesets(ctx context.Context, known []ruleset) ([]ruleset, error) {
	sets, err := list[ruleset](ctx, c, "rulesets?includes_parents=true")
	if lacksRulesets(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	sets = slices.DeleteFunc(sets, func(set ruleset) bool {
		return set.Enforcement != "active" || set.Target != "" && set.Target != "branch"
	})
	var reads errgroup.Group
	reads.SetLimit(forge.ParallelReads)
	for i, set := range sets {
		same := slices.IndexFunc(known, func(old ruleset) bool { return old.ID == set.ID && old.UpdatedAt == set.UpdatedAt })
		if same >= 0 && set.UpdatedAt != "" {
			sets[i] = known[same]
			continue
		}
		reads.Go(func() (err error) {
			sets[i], err = get[ruleset](ctx, c, fmt.Sprint("rulesets/", set.ID))
			if rest.Hidden(err) {
				sets[i], err = ruleset{hidden: true}, nil
			}
			return err
		})
	}
	return sets, reads.Wait()
}

func (set ruleset) covers(branch, defaultBranch string) bool {
	fits := func(pattern string) bool {
		return pattern == "~ALL" || pattern == "~DEFAULT_BRANCH" && branch == defaultBranch || fnmatch(pattern, "refs/heads/"+branch)
	}
	return slices.ContainsFunc(set.Conditions.Refs.Include, fits) && !slices.ContainsFunc(set.Conditions.Refs.Exclude, fits)
}

// closingRules let a commit onto a branch only by a pull request, or after checks elsewhere.
var closingRules = []string{"update", "pull_request", "merge_queue", "required_status_checks", "required_deployments", "workflows", "code_scanning"}

var patternRules = map[string]forge.Rule{
	"commit_message_pattern": forge.RuleMessage, "commit_author_email_pattern": forge.RuleAuthor,
	"committer_email_pattern": forge.RuleCommitter, "branch_name_pattern": forge.RuleBranchName,
}

func (set ruleset) addTo(sum *forge.BranchRules, branch, defaultBranch string) {
	if !set.covers(branch, defaultBranch) {
		return
	}
	has := func(types ...string) bool {
		return slices.ContainsFunc(set.Rules, func(r pushRule) bool { return slices.Contains(types, r.Type) })
	}
	refs := set.Conditions.Refs
	// Where a closing rule spares the branches that people work on, the rest are long-lived.
	spares := slices.ContainsFunc(refs.Exclude, func(pattern string) bool { return strings.Contains(pattern, "*") })
	rest.AddRule(sum, slices.Contains(refs.Include, "refs/heads/"+branch), has(closingRules...),
		func(other string) bool { return !spares && set.covers(other, defaultBranch) })
	sum.NoForcePush = sum.NoForcePush || has("non_fast_forward")
	sum.NoMergeCommits = sum.NoMergeCommits || has("required_linear_history")
	sum.NoCreation = sum.NoCreation || has("creation")
	sum.NoDeletion = sum.NoDeletion || has("deletion")
	sum.Signatures = sum.Signatures || has("required_signatures")
	for _, r := range set.Rules {
		sum.StaleApprovals = sum.StaleApprovals || r.Parameters.Stale
		sum.LastPush = sum.LastPush || r.Parameters.LastPush
		if kind, isPattern := patternRules[r.Type]; isPattern {
			sum.Patterns = append(sum.Patterns, forge.Pattern{Rule: kind, Regexp: r.regexp(), Forbidden: r.Parameters.Negate})
		}
	}
}

func (r pushRule) regexp() string {
	literal := regexp.QuoteMeta(r.Parameters.Pattern)
	switch r.Parameters.Operator {
	case "starts_with":
		return "^" + literal
	case "ends_with":
		return literal + "$"
	case "contains":
		return literal
	}
	return r.Parameters.Pattern
}
