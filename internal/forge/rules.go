package forge

import (
	"regexp"
	"strings"
)

// Rule is a kind of rule that a push can break or set off. The values are stored.
type Rule string

// The rules that refuse a push.
const (
	RuleUnknown Rule = "unknown"
	// RuleProtection forbids force-pushes, and RuleClosed any push by an ordinary writer.
	RuleProtection Rule = "protection"
	RuleClosed     Rule = "closed"
	RuleCreation   Rule = "creation"
	RuleLinear     Rule = "linear-history"
	RuleSignatures Rule = "signatures"
	RuleSignOff    Rule = "sign-off"
	RuleCommitter  Rule = "committer"
	RuleAuthor     Rule = "author"
	RuleMessage    Rule = "message"
	RuleBranchName Rule = "branch-name"
	RuleFiles      Rule = "files"
	RuleWorkflows  Rule = "workflows"
	RuleMergeQueue Rule = "merge-queue"
	RuleRefLimit   Rule = "ref-limit"
	// RuleTimeout is none at all: the forge ran out of time while it checked the push, which may pass later.
	RuleTimeout Rule = "timeout"
)

// The rules that cost a pull request its approvals.
const (
	RuleStaleApprovals Rule = "stale-approvals"
	RuleLastPush       Rule = "last-push"
	RuleRetarget       Rule = "retarget"
)

// Rules is what a repository's rules ask, at one time.
type Rules struct {
	// Of makes no request.
	Of func(branch string) BranchRules
	// Unread says what the bot would need to read the rules that it could not, if there are such.
	Unread string
	// BlindToSecrets means that a new branch may turn out to get protected secrets once it is there.
	BlindToSecrets bool
}

// BranchRules is what binds an ordinary writer on one branch, whatever the bot's own account may do.
type BranchRules struct {
	// Protected is set if any rule names or matches the branch.
	Protected bool
	// Trunk is set if a rule singles it out: by its name, or by closing it with a pattern that is not for all branches.
	Trunk bool
	// Hidden means that the bot may not read its rule. It then counts as a Trunk, Closed, and with Secrets.
	Hidden bool
	// Closed means that not every writer may push to it.
	Closed                                              bool
	NoForcePush, NoMergeCommits, NoCreation, NoDeletion bool
	// Secrets means that its CI gets protected secrets: those of Environment, if that is set.
	Secrets     bool
	Environment string

	Signatures, SignOff bool
	// OwnCommitter wants the committer to be the account that pushes.
	OwnCommitter bool
	Patterns     []Pattern
	// NoBypass means that the forge holds every account to the rules on commits.
	NoBypass bool

	// OnApprovals are the rules for pull requests that are aimed at the branch.
	OnApprovals []Rule
}

// HiddenRules stand for those of a protected branch that the bot may not read.
func HiddenRules() BranchRules {
	return BranchRules{Protected: true, Trunk: true, Hidden: true, Closed: true, Secrets: true}
}

// Pattern is a regular expression that the text which Rule is about must match, or must not.
type Pattern struct {
	Rule      Rule   `json:"rule"`
	Regexp    string `json:"regexp,omitempty"`
	Forbidden bool   `json:"forbidden,omitempty"`
}

// Allows leaves to the forge what it cannot be sure of: a pattern that it
// cannot read, and whether a message's last line break counts.
func (p Pattern) Allows(text string) bool {
	re, err := regexp.Compile(p.Regexp)
	return err != nil || re.MatchString(text) != p.Forbidden || re.MatchString(strings.TrimSpace(text)) != p.Forbidden
}

// Identity is how an account appears in commits.
type Identity struct {
	Name, Email string
	// Keyless means that no signing key can be registered for it.
	Keyless bool
}
