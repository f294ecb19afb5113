package render

import (
	"fmt"
	"regexp"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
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
