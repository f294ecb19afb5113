package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
)

// neighbours is how many pull requests on each side a chain comment shows. In
// a long chain, one change then does not cost an edit of every comment.
const neighbours = 10

// Chain is the chain comment of one step's pull request.
func Chain(plan *graph.Plan, here *graph.Step) string {
	return Paragraphs("### Pull request chain", tree(plan, here), watchNote(here.PR.Watch), advice(plan, here, Forge), Cautions(cautionsAt(plan, here)), lastMove(here.PR))
}

// cautionsAt adds those of the children at the bottom of a chain, whose merge sets their restack off.
func cautionsAt(plan *graph.Plan, here *graph.Step) []graph.Caution {
	return cautionsOf(plan, func(step *graph.Step) bool { return step == here || here.Parent == nil && step.Parent == here.Node })
}

// cautionsOf leaves out those that a step's advice gives.
func cautionsOf(plan *graph.Plan, wanted func(*graph.Step) bool) (cautions []graph.Caution) {
	for _, step := range plan.Steps {
		if wanted(step) && step.Verdict != graph.Barred {
			cautions = append(cautions, step.Cautions...)
		}
	}
	return cautions
}

// ChainEnded replaces the chain comment of a pull request that is no longer open.
func ChainEnded(pull forge.Pull) string {
	if pull.State == forge.Merged {
		return Paragraphs("### Pull request chain", "Merged into "+Code(pull.Base)+".")
	}
	return Paragraphs("### Pull request chain", "Closed without merging.")
}

// Stranded warns that a pull request was merged into a dead branch.
func Stranded(pull, parent forge.Pull, target string) string {
	return Paragraphs("### Pull request chain",
		fmt.Sprintf("⚠️ **This work never reached %s.** It was merged into %s after %s had taken that branch into %s.",
			Code(target), Code(pull.Base), parent.Link, Code(parent.Base)),
		fmt.Sprintf("Open a new pull request to %s from commit %s. Any pull request that was built on this one keeps its commits.", Code(target), Short(pull.Head)))
}

// tree indents only where the chain forks, so that a long one stays narrow.
func tree(plan *graph.Plan, here *graph.Step) string {
	root := plan.Steps[0]
	lines := []string{"- " + Code(root.Onto)}
	for _, pull := range plan.Below {
		lines = append(lines, fmt.Sprintf("- %s %s · %s", pull.Link, Code(pull.Branch), pull.State))
	}
	at := slices.Index(plan.Steps, here)
	first, last := max(0, at-neighbours), min(len(plan.Steps)-1, at+neighbours)
	if here.PR.Deferred && here.Parent != nil && plan.Below != nil {
		first = at // each merge of a landing changes what lies below, and would cost an edit
	}
	if first > 0 {
		lines = []string{"- …"}
	}
	depths := map[*graph.Node]int{}
	previous := 0
	for i, step := range plan.Steps[:last+1] {
		if parent := step.Parent; parent != nil {
			depths[step.Node] = depths[parent]
			if len(parent.Children) > 1 || parent.Parent != nil && len(parent.Parent.Children) > 1 {
				depths[step.Node]++
			}
		}
		if i >= first {
			previous = min(depths[step.Node], previous+1) // Markdown cannot skip a level
			lines = append(lines, strings.Repeat("  ", previous)+"- "+treeLine(step, step == here))
		}
	}
	if last < len(plan.Steps)-1 {
		lines = append(lines, "- …")
	}
	return strings.Join(lines, "\n")
}

func treeLine(step *graph.Step, here bool) string {
	state := verdicts[step.Verdict].label
	if step.PR.Draft {
		state = "draft, " + state
	}
	if step.PR.Watch != nil {
		state += " · " + step.PR.Watch.Label
	}
	if here {
		return fmt.Sprintf("**%s %s · %s** 👈 you are here", step.PR.Link, Code(step.PR.Branch), state)
	}
	return fmt.Sprintf("%s %s · %s", step.PR.Link, Code(step.PR.Branch), state)
}

func lastMove(p *graph.PR) string {
	move := p.Moved
	if move == nil {
		return ""
	}
	heads := Short(move.From) + " → " + Short(move.To)
	update := Paragraphs("To update a local checkout, run this on the branch, or `harness pull` for the whole chain. A plain `git pull` would merge the old history back.",
		shell("git pull --rebase"))
	switch {
	case move.Undo:
		return Paragraphs("**The last restack was undone:** "+heads+".", update)
	case move.Absorbed:
		return Paragraphs("**Got its part of a repair:** "+heads+". `/harness undo` takes the whole repair back.", update)
	case move.Empty:
		return Paragraphs(fmt.Sprintf("**Added an empty commit, to start the CI for %s:** %s.", Code(move.Onto), heads),
			"To update a local checkout, run `git pull --rebase` on the branch.")
	case move.Merged:
		return Paragraphs(fmt.Sprintf("**Merged %s in:** %s. %s", Code(move.Onto), heads, diffNote(move)), leftOut(move), howChanged(move),
			"Nothing was rewritten. To update a local checkout, run `git pull --rebase` on the branch.")
	}
	return Paragraphs(fmt.Sprintf("**Restacked onto %s:** %s. %s `/harness undo` takes it back.", Code(move.Onto), heads, diffNote(move)), leftOut(move), howChanged(move), update)
}

func diffNote(move *graph.Move) string {
	if move.DiffChanged {
		return "Its diff changed."
	}
	return "Its diff is unchanged."
}

func leftOut(move *graph.Move) string {
	var parts []string
	if move.Dropped != nil {
		parts = append(parts, "Dropped, as asked:", Bullets(move.Dropped, CommitLine))
	}
	if move.Emptied != nil {
		parts = append(parts, "Left out, because the new base has all that they add:", Bullets(move.Emptied, CommitLine))
	}
	return Paragraphs(parts...)
}

// CommitLine shows a commit by its id and subject.
func CommitLine(c chain.Commit) string { return Short(c.ID) + " " + Code(c.Subject) }

// ChainBesidePipelines is the chain comment on a forge that gets no statuses. It says what
// the status would, and why the bot's last push got no working pipeline.
func ChainBesidePipelines(plan *graph.Plan, here *graph.Step) string {
	return Paragraphs(Chain(plan, here), pipelineFault(here.PR), notReady(ChainStatus(here)))
}

func notReady(status forge.Status) string {
	why := "**Not ready to merge:** " + strings.TrimPrefix(status.Description, "Not ready: ") + "."
	switch status.State {
	case forge.Pending:
		return "⏳ " + why
	case forge.Failure:
		return "❌ " + why
	default:
		return ""
	}
}

func pipelineFault(p *graph.PR) string {
	if p.Moved == nil || p.Moved.To != p.Head || p.Moved.PipelineFault == "" {
		return ""
	}
	return Paragraphs("⚠️ **That push got no working pipeline.**", Block(p.Moved.PipelineFault))
}
