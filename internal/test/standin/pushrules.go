package standin

import (
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// pushRefusal is a rule that a push breaks. The whole push is then refused.
type pushRefusal struct {
	rule   forge.Rule
	repo   *Repo
	move   Move
	detail string // the workflow file, or the unsigned commit
	words  string // what the forge prints, if the rule has words of its own
}

func (r *Repo) checkPush(c *credential, push pushRequest) (*pushRefusal, error) {
	if limit := r.rules.MaxRefs; r.forge.quirks.githubFeatures && limit > 0 && len(push.moves) > limit {
		return &pushRefusal{rule: forge.RuleRefLimit, repo: r, move: push.moves[0]}, nil
	}
	if r.rules.WorkflowTimeouts > 0 && len(push.moves) > 0 {
		r.rules.WorkflowTimeouts--
		return &pushRefusal{rule: forge.RuleTimeout, repo: r, move: push.moves[0]}, nil
	}
	unpacked := len(push.pack) == 0
	for _, move := range push.moves {
		if slices.ContainsFunc(r.pulls, func(p *pull) bool { return p.queueBranch != "" && p.source == r && p.Branch == move.Branch }) {
			return &pushRefusal{rule: forge.RuleMergeQueue, repo: r, move: move}, nil
		}
		checks := r.checksFor(c, move)
		if len(checks) > 0 && !unpacked {
			if _, err := r.git(string(push.pack), "unpack-objects", "-q"); err != nil {
				return nil, err
			}
			unpacked = true
		}
		for _, check := range checks {
			if detail, err := check.find(move); err != nil || detail != "" {
				refusal := &pushRefusal{rule: check.rule, repo: r, move: move, detail: detail}
				if check.rule == forge.RuleUnknown {
					refusal.words = detail
				}
				return refusal, err
			}
		}
	}
	return nil, nil
}

// commitCheck is a rule that needs the pushed commits.
type commitCheck struct {
	rule forge.Rule
	// find returns what breaks the rule, or "". For RuleUnknown it returns the forge's words.
	find func(Move) (string, error)
}

func (r *Repo) checksFor(c *credential, move Move) (checks []commitCheck) {
	if move.From != "" && (matches(r.rules.Protected, move.Branch) || move.To != "" && matches(r.rules.NoForcePush, move.Branch)) {
		checks = append(checks, commitCheck{forge.RuleProtection, r.lostCommit})
	}
	if len(r.rules.Protections) > 0 || r.rules.PushRule != (PushRule{}) {
		checks = append(checks, commitCheck{forge.RuleUnknown, func(move Move) (string, error) { return r.violation(c.user, move) }})
	}
	if move.To != "" && matches(r.rules.Signed, move.Branch) {
		checks = append(checks, commitCheck{forge.RuleSignatures, r.unsignedCommit})
	}
	if move.To != "" && r.forge.quirks.githubFeatures && !r.forge.permits(c, "workflows", "write") {
		checks = append(checks, commitCheck{forge.RuleWorkflows, r.changedWorkflow})
	}
	return checks
}

func (r *Repo) lostCommit(move Move) (string, error) {
	if move.To == "" {
		return move.From, nil
	}
	return r.git("", "rev-list", "-1", move.To+".."+move.From)
}

func (r *Repo) unsignedCommit(move Move) (string, error) {
	commits, err := r.newCommits(move)
	return find(commits, func(c pushedCommit) bool { return !c.signed }).id, err
}

const workflowFolder = ".github/workflows"

// changedWorkflow compares the tips, so a rebase counts even if only the base changed a workflow.
func (r *Repo) changedWorkflow(move Move) (string, error) {
	if move.From == "" {
		return r.unknownWorkflow(move.To)
	}
	out, err := r.git("", "diff-tree", "-r", "--name-only", move.From, move.To, "--", workflowFolder)
	first, _, _ := strings.Cut(out, "\n")
	return first, err
}

// unknownWorkflow finds a workflow file of a new branch that no branch has as it is, be it only outdated.
func (r *Repo) unknownWorkflow(commit string) (string, error) {
	out, err := r.git("", "ls-tree", "-r", commit, "--", workflowFolder)
	unknown := strings.FieldsFunc(out, func(c rune) bool { return c == '\n' })
	for _, tip := range r.branches {
		if err != nil || len(unknown) == 0 {
			break
		}
		out, err = r.git("", "ls-tree", "-r", tip, "--", workflowFolder)
		unknown = slicesx.Filter(unknown, func(entry string) bool { return !slices.Contains(strings.Split(out, "\n"), entry) })
	}
	if len(unknown) == 0 {
		return "", err
	}
	_, name, _ := strings.Cut(unknown[0], "\t")
	return name, err
}
