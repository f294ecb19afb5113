package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
)

// Refusal words the refusal within err. One with no wording of its own comes from a spec's files.
func Refusal(err error) string {
	if refused, ok := refusal.From(err); ok && refused.Comment != "" {
		return refused.Comment
	}
	return Paragraphs("The spec does not allow this:", Block(err.Error()))
}

// ConfigFault explains a fault in the repository's settings.
func ConfigFault(err error) string {
	return Paragraphs("`"+config.RepoFile+"` on the default branch has a fault:", Block(err.Error()))
}

// NotApplied says why finished work could not be put into a checkout.
func NotApplied(why error) string {
	return Paragraphs("**The work is finished, but cannot be put on this branch as the checkout is now.**", Block(why.Error()))
}

// NoRunner refuses a run that no runner could take.
func NoRunner(why error) string {
	return Paragraphs("This server runs no agents at present. Its operator can change that:", Block(why.Error()))
}

// TooManyRuns refuses a command that would start one more.
func TooManyRuns(login string, limit int) string {
	return fmt.Sprintf("%s has reached the limit of %d unfinished runs for one person, in all repositories together, so this one was not queued. "+
		"Give the command again when one has ended, or end one with `/harness cancel`.", Code(login), limit)
}

// TooManyCommands refuses all of a person's latest commands in one conversation.
func TooManyCommands(login string, refused, limit int) string {
	return fmt.Sprintf("%s has reached the limit of %d commands that wait in one repository, so the last %d here were not carried out. "+
		"Give them again once the others are answered.", Code(login), limit, refused)
}

// dataFolder finds the server's data folder in an error, by what is kept in it.
var dataFolder = regexp.MustCompile(`(^|[\s'"(=])/[^":\n]*?/(mirrors|bundles|harness\.db)\b`)

// Delayed says that work is owed and why it is not done yet.
func Delayed(what string, why error) string {
	return Paragraphs("⏳ **"+what+" is delayed.** Nothing is lost, and the bot keeps trying. The cause:",
		Block(dataFolder.ReplaceAllString(why.Error(), "$1<data>/$2")))
}

const (
	// CommandWithdrawn replaces the notice that a command is delayed.
	CommandWithdrawn = "This command was not carried out, since its comment has been edited or deleted. Give it again in a new comment, if you still want it."
	// LostInRestore replaces the comment of a run or a landing that the database does not have.
	LostInRestore = "⚠️ **This does not go on.** The server's database was restored from a backup, or replaced, and has no record of it. " +
		"What was pushed or merged stays so. For the rest, give the command again."
	// EndedBeforeRestore is for the page of a run whose true end the database does not have.
	EndedBeforeRestore = "The database was restored from a backup that was made during this run. Its comment tells how it really ended."
)

// AlreadyStacked answers a command whose tasks all have their pull request, or will.
func AlreadyStacked(holders []*run.Run) string {
	return Paragraphs("Nothing was started: an earlier command has these tasks already.", Bullets(holders, func(r *run.Run) string {
		if r.Unopened() {
			return Code(r.Layer.Title) + " is under way in run " + Code(r.Layer.Stack)
		}
		return r.Pull.Link + " " + Code(r.Layer.Title)
	}), "To go on from one of its pull requests, comment there. To have one done afresh, close it and delete its branch.")
}

// TakenElsewhere answers a command some of whose tasks were asked for in another conversation.
func TakenElsewhere(claims []run.Claim) string {
	return Paragraphs("**Nothing was started:** some of these tasks were asked for elsewhere, and would get a second pull request.",
		Bullets(claims, func(c run.Claim) string {
			tasks := Code(clip(strings.Join(c.Tasks, ", "), 80))
			if c.Run.Unopened() {
				return tasks + ": under way in run " + Code(c.Run.Layer.Stack) + ". " + c.Run.Layer.Origin
			}
			return tasks + ": in " + c.Run.Pull.Link
		}),
		"To build on that work, comment on its pull request. Otherwise name only the other tasks, or give `/harness run` with `--force` to have them done a second time.")
}

// StackTooLong refuses a stack that would make its chain too long to restack.
func StackTooLong(size int) string {
	return fmt.Sprintf("That would be %s, and a chain may have %d in all. Run fewer tasks, or stack them by phase.", english.Plural(size, "pull request", ""), graph.MaxSize)
}

// ClosedBelow says why nothing is built on a chain.
func ClosedBelow(closed forge.Pull) string {
	return "**" + closed.Link + " was closed without being merged,** and this work is built on it. Reopen it first."
}

// PullEnded says why a run's work is not pushed. It may be read on an issue, or on another pull request.
func PullEnded(pull forge.Pull) string {
	text := fmt.Sprintf("The pull request %s is %s, so the bot adds no commit to it.", pull.Link, pull.State)
	if pull.State == forge.Closed {
		text += " To go on, reopen it first."
	}
	return text
}

// BranchGone says that a branch was deleted.
func BranchGone(branch string) string { return "The branch " + Code(branch) + " no longer exists." }

// BranchTaken says why a branch cannot be made. holder is the pull request of the one in its way, or nil.
func BranchTaken(name, existing string, holder *forge.Pull) string {
	text := "**The branch name " + Code(name) + " is taken"
	if existing != name {
		text += ", since git cannot have it beside " + Code(existing)
	}
	text += ".** "
	switch {
	case holder == nil:
		return text + "The bot overwrites no branch: rename or delete that one first."
	case holder.State == forge.Open:
		return text + "It belongs to " + holder.Link + ". Go on from there, or close that and delete its branch."
	case holder.State == forge.Closed:
		return text + "It belongs to " + holder.Link + ", which was closed. Reopen that, or delete its branch to have the work done afresh."
	}
	return text + "It is left over from " + holder.Link + ", which was merged. Delete it first."
}

// BranchIsTrunk says why a branch is not made.
func BranchIsTrunk(name string) string {
	return "**The new branch " + Code(name) + " would be a trunk,** and the bot never pushes to one. Change `chain.trunks` or `branches.subPattern`."
}

// PullRefused says why a layer got no pull request.
func PullRefused(why error) string {
	return Paragraphs("**The forge refused to open the pull request.**", Block(why.Error()))
}
