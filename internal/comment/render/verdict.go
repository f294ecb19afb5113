package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
)

// JoinSubject marks the commit through which a restack by hand merges its new base.
const JoinSubject = "Join the new base"

// verdicts has each verdict's short form and the state of its status.
var verdicts = map[graph.Verdict]struct {
	label string
	state forge.StatusState
}{
	graph.UpToDate:      {"up to date", forge.Success},
	graph.Moves:         {"up to date", forge.Success},
	graph.Behind:        {"behind its parent", forge.Pending},
	graph.Orphaned:      {"its parent was closed", forge.Pending},
	graph.DeadBase:      {"aimed at a merged branch", forge.Success},
	graph.RulesHidden:   {"aimed at a branch whose rules are hidden", forge.Success},
	graph.TrunkConflict: {"in conflict with its trunk", forge.Failure},
	graph.Ahead:         {"built on a newer trunk than its parent", forge.Pending},
	graph.Waiting:       {"waiting for its parent", forge.Pending},
	graph.Deferred:      {"waiting for its turn to land", forge.Pending},
	graph.Conflict:      {"in conflict", forge.Failure},
	graph.InDoubt:       {"has commits in doubt", forge.Failure},
	graph.Emptied:       {"has nothing left to add", forge.Failure},
	graph.Refused:       {"the forge refused its restack", forge.Failure},
	graph.Barred:        {"a rule forbids its restack", forge.Failure},
	graph.BaseGone:      {"its base is gone", forge.Failure},
	graph.Cyclic:        {"in a cycle of bases", forge.Failure},
	graph.TooLong:       {"in a chain that is too long", forge.Failure},
	graph.Misconfigured: {"stopped by a fault in " + config.RepoFile, forge.Failure},
	graph.Native:        {"left to the forge's own stack", forge.Success},
	graph.Skipped:       {"left alone by its label", forge.Success},
	graph.Queued:        {"in the merge queue", forge.Success},
	graph.Forked:        {"behind, in a fork", forge.Pending},
	graph.Shared:        {"behind, on a shared branch", forge.Pending},
	graph.Untrusted:     {"behind, until a writer asks", forge.Pending},
	graph.Protected:     {"behind, on a protected branch", forge.Pending},
	graph.Secrets:       {"behind, on a branch with secrets", forge.Pending},
	graph.Paused:        {"paused", forge.Pending},
}

// ChainStatus says whether a pull request is ready to merge, as far as its chain goes.
func ChainStatus(step *graph.Step) forge.Status {
	w := verdicts[step.Verdict]
	if step.Hold == graph.Native || step.Hold == graph.Skipped {
		w = verdicts[step.Hold]
	}
	status := forge.Status{Name: forge.ChainStatus, State: w.state, Description: "Not ready: " + w.label}
	if w.state == forge.Success {
		status.Description = "Ready: " + w.label
	}
	return status
}

// RestackingStatus marks a head that is about to be replaced.
func RestackingStatus() forge.Status {
	return forge.Status{Name: forge.ChainStatus, State: forge.Pending, Description: "Not ready: being restacked"}
}

// advice explains a verdict and gives the remedy.
func advice(plan *graph.Plan, step *graph.Step, m Medium) string {
	onto := Code(step.Onto)
	switch step.Verdict {
	case graph.DeadBase:
		return fmt.Sprintf("⚠️ **%s was merged by %s before this pull request was opened,** so work that is merged into it goes no further. "+
			"%s to aim this where that went. If it is a long-lived branch, name it in `chain.trunks`.", onto, step.Detail, m.Order("restack"))
	case graph.RulesHidden:
		return fmt.Sprintf("⚠️ **%s is protected by a rule that the bot may not read,** so it counts as a trunk, and this pull request does not follow it. "+
			"If it is one, name it in `chain.trunks`. If not, %s, and %s.", onto, plan.Unread, m.order("restack"))
	case graph.Barred:
		return Paragraphs("⚠️ **This branch was not moved, because a rule forbids the commits that its restack writes.**", cautionList(step.Cautions),
			"Then "+m.order("restack")+".", byHand(plan, step))
	case graph.Secrets:
		problem, advice := Secrets(step.PR.Branch, step.Rules, plan.Unread)
		return Paragraphs("**This branch was not moved, because an agent has worked below it.** "+problem+" It follows once that work is merged. "+advice, byHand(plan, step))
	case graph.Ahead:
		return fmt.Sprintf("**This branch was not moved:** it has commits of %s that its parent lacks, and would lose them. %s to bring the whole chain onto %[1]s.", Code(step.Root().Onto), m.Order("restack --trunk"))
	case graph.TrunkConflict:
		return trunkConflict(plan, step, m)
	case graph.Behind:
		if step.Parent == nil {
			return "⚠️ **This branch holds commits of a parent that has been merged,** perhaps after a push from a stale checkout. " + m.Order("restack") + " to take them out."
		}
		return onto + " has moved on. " + m.Order("restack") + " to bring this pull request onto it."
	case graph.Orphaned:
		return fmt.Sprintf("⚠️ **%s was closed without merging.** This branch is untouched and still holds its commits. Reopen it, or change this pull request's base.", closedParent(plan, step))
	case graph.Waiting:
		return fmt.Sprintf("This branch is untouched. It follows once %s has been restacked.", step.Parent.PR.Link)
	case graph.Conflict:
		return Paragraphs(fmt.Sprintf("⚠️ **This branch conflicts with %s, and was not moved.** Commit %s does not apply in:", onto, CommitLine(step.Culprit)),
			Bullets(step.Conflicts, Code), m.either("Comment `/harness resolve` to have an agent resolve it.", ""), byHand(plan, step), "Those above it follow by themselves after that push.")
	case graph.InDoubt:
		return Paragraphs("⚠️ **This branch was not moved, because these commits are in doubt.** Each came from its parent, or is a changed copy of one that did, and the parent does not have it now:",
			Bullets(step.Doubts, CommitLine),
			m.Order("restack --keep")+" if they belong in this pull request, or "+m.Command("restack --drop")+" if they were removed on purpose.")
	case graph.Emptied:
		return "⚠️ **Nothing would be left of this pull request:** " + onto + " has all that it adds. It was not pushed, because the forge would close it for good. Close it, or push a commit."
	case graph.Refused:
		return Paragraphs("⚠️ **The forge refused this pull request's restack.** "+ruleAdvice(step.PR.Rejection.Rule), Block(step.PR.Rejection.Output),
			"The bot tries again after a push to this branch, or on "+m.Command("restack")+".")
	case graph.BaseGone:
		return "⚠️ **The branch " + onto + " no longer exists.** Change this pull request's base."
	case graph.Cyclic:
		return fmt.Sprintf("⚠️ **The bases form a cycle:** this pull request is aimed at %s, which is built on it. No branch was moved. Aim one of them at a trunk.", step.Detail)
	case graph.TooLong:
		return fmt.Sprintf("⚠️ **This chain has more than %d open pull requests.** No branch was moved. Split it, or name its bottom branch in `chain.trunks`.", graph.MaxSize)
	case graph.Misconfigured:
		return Paragraphs("⚠️ **No branch was moved, because `"+config.RepoFile+"` on the default branch has a fault.** The bot goes on once it is mended.", Block(step.Detail))
	case graph.Forked:
		return Paragraphs("**The bot cannot push to a fork.** Its author can restack it, with `upstream` as the remote of this repository and `origin` as the fork.", byHand(plan, step))
	case graph.Protected:
		if step.Rules.Hidden {
			return Paragraphs(BranchProtected(step.PR.Branch, step.Rules, plan.Unread)+" Then "+m.order("restack")+".", byHand(plan, step))
		}
		return Paragraphs("**This branch is protected, so the bot does not push to it.** Lift the branch protection and "+m.order("restack")+", or do it by hand.", byHand(plan, step))
	case graph.Deferred:
		return "This chain is being landed. This branch is restacked when its turn comes, or when the landing ends."
	case graph.UpToDate, graph.Moves:
		if step.Parent == nil && len(plan.Below) > 0 && plan.Below[0].State == forge.Closed {
			return closedParent(plan, step) + " was closed without merging. Any of its commits that this branch holds are now part of this pull request."
		}
		return ""
	default:
		return "**This pull request is left alone:** " + Hold(step.Verdict, m)
	}
}

func trunkConflict(plan *graph.Plan, step *graph.Step, m Medium) string {
	problem := Paragraphs(fmt.Sprintf("⚠️ **This branch conflicts with %s** in:", Code(step.Onto)), Bullets(step.Conflicts, Code))
	switch {
	case step.Hold != "" && step.Hold != graph.Forked && step.Hold != graph.Protected:
		return Paragraphs(problem, "The bot leaves it alone: "+Hold(step.Hold, m))
	case step.Hold == "" && step.Mendable:
		return Paragraphs(problem, "These are progress files. "+m.Order("restack --trunk")+" to have them merged.")
	}
	var byAgent, afterwards string
	if step.Hold == "" {
		byAgent = m.either("Comment `/harness resolve` to have an agent resolve it.", "")
	}
	if step.Children != nil {
		afterwards = "After that push, " + m.order("restack") + " to have those above it follow."
	}
	return Paragraphs(problem, byAgent, byHand(plan, step), afterwards)
}

// Hold says why a pull request is left alone, or is empty if the verdict is no hold.
func Hold(verdict graph.Verdict, m Medium) string {
	switch verdict {
	case graph.Untrusted:
		return "its author has no write access. Someone who has can " + m.order("restack") + " here."
	case graph.Paused:
		return "its chain has been paused since " + m.Command("undo") + ". " + m.Order("restack") + " to go on."
	default:
		return holds[verdict]
	}
}

var holds = map[graph.Verdict]string{
	graph.Native:    "it is in a stack that the forge restacks itself.",
	graph.Skipped:   "it has the label `" + graph.SkipLabel + "`. Remove that to have it restacked.",
	graph.Queued:    "it is in the merge queue.",
	graph.Forked:    "its branch is in a fork.",
	graph.Protected: "its branch is protected.",
	graph.Secrets:   "CI on its branch gets protected secrets, and an agent has worked below it.",
	graph.Shared:    "its branch heads another open pull request too. Close one of them to have it restacked.",
}

func closedParent(plan *graph.Plan, step *graph.Step) string {
	for _, pull := range plan.Below {
		if pull.State == forge.Closed {
			return pull.Link
		}
	}
	return "The pull request of " + Code(step.Onto)
}

// byHand gives the commands for a restack. A plain merge of the base would take
// the parent's old commits for this branch's own, so the merge goes through a
// commit that has the base's files and counts those commits as merged.
func byHand(plan *graph.Plan, step *graph.Step) string {
	remote := cmp.Or(plan.Remote, "origin")
	own := ShellWord(remote)
	if step.PR.Fork {
		remote, own = "upstream", "origin"
	}
	branch, base := ShellWord(step.PR.Branch), remote+"/"+step.Onto
	begin := []string{"git fetch " + ShellWord(remote), "git switch " + branch, "git pull --rebase " + own + " " + branch}
	restack, finish, push := "git rebase --onto "+ShellWord(base)+" "+step.Upstream, "git rebase --continue", "git push --force-with-lease "+own+" "+branch
	if step.ByMerge {
		parents := strings.Join(append([]string{ShellWord(base)}, step.Bases...), " -p ")
		restack = fmt.Sprintf(`git merge --no-edit "$(git commit-tree %s -p %s -m '%s')"`, ShellWord(base+"^{tree}"), parents, JoinSubject)
		if step.Verdict == graph.TrunkConflict { // it holds no parent's commits
			restack = "git merge --no-edit " + ShellWord(base)
		}
		finish, push = "git merge --continue", "git push "+own+" "+branch
	}
	return Paragraphs("To restack it by hand:", shell(append(begin, restack)...),
		"Where git stops, mend the files, `git add` them and run `"+finish+"`. Then:", shell(push))
}

// VerdictLabel is a verdict in a few words, with the state of its status.
func VerdictLabel(verdict graph.Verdict) (string, forge.StatusState) {
	return verdicts[verdict].label, verdicts[verdict].state
}
