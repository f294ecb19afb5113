package render

import (
	"fmt"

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
