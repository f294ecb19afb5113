package graph

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Caution is a rule of a branch that a restack trips.
type Caution struct {
	forge.Breach
	Branch string `json:"branch,omitempty"`
	// InCheckout is set if a person restacks, and not the server.
	InCheckout bool `json:"inCheckout,omitempty"`
}

// Cautions makes a caution of each breach.
func Cautions(branch string, breaches ...forge.Breach) (cautions []Caution) {
	for _, breach := range breaches {
		cautions = append(cautions, Caution{Breach: breach, Branch: branch})
	}
	return cautions
}

// caution makes the Caution of a rule that has no pattern.
func caution(branch string, rule forge.Rule) Caution {
	return Caution{Breach: forge.Breach{Pattern: forge.Pattern{Rule: rule}}, Branch: branch}
}

// Unread is the caution that there may be others. missing is what the bot needs to read them.
func Unread(missing string) Caution {
	return Caution{Breach: forge.Breach{Pattern: forge.Pattern{Rule: forge.RuleUnknown}, Value: missing}}
}

// OnApprovals lists the rules of a base by which a restack can cost a pull request its approvals.
func OnApprovals(base string, rules forge.BranchRules) (cautions []Caution) {
	if rules.StaleApprovals {
		cautions = append(cautions, caution(base, forge.RuleStaleApprovals))
	}
	if rules.LastPush {
		cautions = append(cautions, caution(base, forge.RuleLastPush))
	}
	if rules.RetargetApprovals {
		cautions = append(cautions, caution(base, forge.RuleRetarget))
	}
	return cautions
}

// Distinct keeps the first caution for each rule, which many branches may share.
func Distinct(cautions []Caution) (distinct []Caution) {
	for _, c := range cautions {
		if !slices.ContainsFunc(distinct, func(seen Caution) bool { return seen.Pattern == c.Pattern }) {
			distinct = append(distinct, c)
		}
	}
	return distinct
}
