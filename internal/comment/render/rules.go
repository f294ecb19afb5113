package render

import (
	"fmt"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Cautions warns of the rules that a restack trips. It is empty if there are none.
func Cautions(cautions []graph.Caution) string {
	if len(cautions) == 0 {
		return ""
	}
	return Paragraphs("⚠️ **Rules that a restack meets:**", cautionList(cautions))
}

func cautionList(cautions []graph.Caution) string {
	return Bullets(graph.Distinct(cautions), func(c graph.Caution) string {
		problem, advice := Caution(c)
		return problem + " " + advice
	})
}

// Caution words a rule that a restack trips, with what to do about it.
func Caution(c graph.Caution) (problem, advice string) {
	branch, value := Code(c.Branch), Code(c.Value)
	match := "match " + Code(c.Regexp)
	if c.Forbidden {
		match = "not " + match
	}
	switch c.Rule {
	case forge.RuleUnknown:
		return "There may be rules that the bot cannot read.", "For that, " + c.Value + "."
	case forge.RuleSignatures:
		problem = branch + " requires signed commits, and those that the bot writes have no signature that the forge can verify."
	case forge.RuleCommitter:
		problem = fmt.Sprintf("On %s, a committer's address must %s, unlike %s.", branch, match, value)
		if c.Regexp == "" {
			problem = fmt.Sprintf("On %s, a committer's address must be the pusher's own, and %s is not the one that the account commits with.", branch, value)
		}
	case forge.RuleAuthor:
		problem = fmt.Sprintf("On %s, an author's address must %s, unlike %s.", branch, match, value)
	case forge.RuleMessage:
		problem = fmt.Sprintf("On %s, a commit's message must %s, unlike that of %s.", branch, match, value)
	case forge.RuleSignOff:
		problem = fmt.Sprintf("On %s, each commit needs a `Signed-off-by` line, which %s lacks.", branch, value)
	case forge.RuleBranchName:
		problem = fmt.Sprintf("A branch's name must %s, unlike %s.", match, value)
	case forge.RuleLinear:
		problem = branch + " forbids merge commits, and bringing it up to date takes one."
	case forge.RuleStaleApprovals:
		problem = branch + " dismisses stale approvals, so a restack can void them."
	case forge.RuleLastPush:
		problem = branch + " wants the last push approved, and a restack is a push."
	case forge.RuleRetarget:
		problem = "Changing a merge request's target deletes its approvals in this project, as does a push that changes its diff."
	default:
	}
	if advice, differs := inCheckout[c.Rule]; differs && c.InCheckout {
		return problem, advice
	}
	return problem, remedies[c.Rule]
}

var inCheckout = map[forge.Rule]string{
	forge.RuleSignatures: "A restack in a checkout signs nothing. Leave it to a server that has a key, or rebase by hand.",
	forge.RuleCommitter:  "Set git's `user.email` to an address that the rule takes.",
}

const approveLater = "Approve each pull request when it is at the bottom of its chain, or be ready to approve it again there."

// remedies hold both before a rule is met and after.
var remedies = map[forge.Rule]string{
	forge.RuleProtection: "Let writers force-push to this branch, or set `chain.strategy: merge`.",
	forge.RuleClosed:     "Narrow the rule, so that writers may push to the branches of pull requests.",
	forge.RuleCreation:   "Narrow the rule, so that writers may create this branch.",
	forge.RuleLinear:     "Allow merge commits on it, or allow force-pushes and keep `chain.strategy` at `rebase`.",
	forge.RuleSignatures: "Give the server an SSH key with `HARNESS_SIGNING_KEY_FILE`, and register that as a signing key of the committer's account. " +
		"A GitHub App cannot hold a key: register it with an ordinary account, and set `HARNESS_COMMITTER_EMAIL` to an address of that.",
	forge.RuleCommitter:  "Leave `HARNESS_COMMITTER_NAME` and `HARNESS_COMMITTER_EMAIL` unset to commit as the bot's account, or set them to what the rule takes.",
	forge.RuleAuthor:     "A restack keeps each author, so amend a person's commit. For the bot's own, set `HARNESS_COMMITTER_EMAIL`, or widen the rule.",
	forge.RuleMessage:    "A restack keeps each message, so reword a person's commit. For the bot's own, set `commits.style` or `commits.signOff`, or widen the rule.",
	forge.RuleSignOff:    "A restack keeps each message, so add the line to a person's commits with `git rebase --signoff`. For the bot's own, set `commits.signOff`.",
	forge.RuleBranchName: "Widen the rule to take the bot's branches, or choose another name.",
	forge.RuleFiles:      "Change the rule, or have someone whom it does not bind push this.",
	forge.RuleWorkflows:  "Grant the bot the `workflows` permission.",
	forge.RuleMergeQueue: "Take it out of the queue first.",
	forge.RuleRefLimit:   "Raise the cap.",

	forge.RuleStaleApprovals: approveLater,
	forge.RuleLastPush:       approveLater,
	forge.RuleRetarget:       approveLater,
}

// violations names the rule behind a refused push.
var violations = map[forge.Rule]string{
	forge.RuleProtection: "A rule forbids force-pushes.",
	forge.RuleClosed:     "A rule does not let writers push to the branch.",
	forge.RuleCreation:   "A rule does not let writers create the branch.",
	forge.RuleLinear:     "A rule of the branch forbids merge commits.",
	forge.RuleSignatures: "A rule requires signed commits.",
	forge.RuleCommitter:  "A rule does not take the committer.",
	forge.RuleAuthor:     "A rule does not take the author of a commit.",
	forge.RuleMessage:    "A rule does not take the message of a commit.",
	forge.RuleSignOff:    "A rule wants a `Signed-off-by` line in each commit.",
	forge.RuleBranchName: "A rule does not take the name of the branch.",
	forge.RuleFiles:      "A rule does not take a file that the push changes.",
	forge.RuleWorkflows:  "The push changes a workflow file.",
	forge.RuleMergeQueue: "The branch is in the merge queue.",
	forge.RuleRefLimit:   "A push policy caps the number of branches in a push.",
}

func ruleAdvice(rule forge.Rule) string {
	if violations[rule] == "" {
		return "It gave this reason:"
	}
	return violations[rule] + " " + remedies[rule]
}

// RefusedByRule explains what the forge printed for a push that it refused.
func RefusedByRule(rule forge.Rule, output string) string {
	return Paragraphs("**The forge refused the push.** "+ruleAdvice(rule), Block(output))
}

// OutdatedBase explains the refusal of a new branch for workflow files that it only inherits.
const OutdatedBase = "**The forge refused the new branch, because the workflow files have changed since the commit that it is built on.** " +
	"The work changes none of them. A retry carries it onto the present base."

// Forbidden says why the bot does not try a push.
func Forbidden(cautions []graph.Caution) string {
	return Paragraphs("**Nothing was pushed, because a rule forbids it.**", cautionList(cautions))
}

// BranchForbidden says why the bot does not do to a branch what a rule keeps writers from doing.
func BranchForbidden(branch string, rule forge.Rule) string {
	return "**Nothing was pushed to " + Code(branch) + ".** " + ruleAdvice(rule)
}

// BranchProtected says why the bot pushes nothing at all to a branch.
func BranchProtected(branch string, rules forge.BranchRules, missing string) string {
	switch {
	case rules.Hidden:
		return Code(branch) + " is protected by a rule that the bot may not read, so it pushes nothing there. For that, " + missing + "."
	case rules.Trunk:
		return Code(branch) + " is protected, and the bot never pushes to such a branch."
	}
	return Code(branch) + " is protected. " + ruleAdvice(forge.RuleClosed)
}

// Secrets says why no work of an agent goes to a branch, and the remedy.
func Secrets(branch string, rules forge.BranchRules, missing string) (problem, advice string) {
	problem = "CI on " + Code(branch) + " gets protected secrets, so an agent's work does not go there."
	switch {
	case rules.Environment != "":
		return problem, "Limit the environment " + Code(rules.Environment) + " to the branches that deploy, or give it required reviewers."
	case rules.SecretsAssumed:
		return "CI on " + Code(branch) + " may get protected secrets, so an agent's work does not go there.", "To let the bot tell, " + missing + "."
	}
	return problem, "Narrow the rule that protects it, so that it leaves out the branches that agents work on."
}
