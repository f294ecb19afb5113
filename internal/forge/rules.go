package forge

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
	// Hidden means that the bot may not read its rule.
	Hidden bool
	// Closed means that not every writer may push to it.
	Closed                                              bool
	NoForcePush, NoMergeCommits, NoCreation, NoDeletion bool
	// Secrets means that its CI gets protected secrets: those of Environment, if that is set.
	Secrets     bool
	Environment string
	// SecretsAssumed is set with Secrets where the bot may not look.
	SecretsAssumed bool

	Signatures bool
	// OwnCommitter wants the committer to be the account that pushes.
	OwnCommitter bool
	Patterns     []Pattern
	// NoBypass means that the forge holds every account to the rules on commits.
	NoBypass bool

	// These are for pull requests that are aimed at it. RetargetApprovals is for those that change their base.
	StaleApprovals, LastPush, RetargetApprovals bool
}

// Hide assumes the worst of a protected branch whose rule the bot may not read.
func (b *BranchRules) Hide() {
	b.Protected, b.Hidden, b.Trunk, b.Closed, b.Secrets = true, true, true, true, true
}

// Identity is how an account appears in commits.
type Identity struct {
	Name, Email string
	// Keyless means that no signing key can be registered for it.
	Keyless bool
}
