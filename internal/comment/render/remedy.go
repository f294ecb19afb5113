package render

import (
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Remedy says, in Markdown, how to go on from a run that stopped.
func Remedy(r *run.Run) string {
	m := mediumOf(r)
	retry := m.Command("retry")
	switch {
	case cannotRetry(r) && r.Kept != nil && r.Kept.Branch != "":
		return "The work so far is kept on " + Code(r.Kept.Branch) + "."
	case cannotRetry(r):
		return ""
	case r.ReadOnly:
		return "To try again, ask again."
	case r.Kept == nil:
		return retry + " tries again."
	case r.Kept.Branch == "":
		return "The forge did not take a branch for the work so far, so it is kept on the server. " + retry + " goes on from it."
	}
	return "The work so far is kept on " + Code(r.Kept.Branch) + ". " + retry + " goes on from there" + m.either(", with any lines after it as instructions.", ".")
}

// howToAnswer follows an agent's question.
func howToAnswer(r *run.Run) string {
	switch {
	case r.Stop.Cause != job.NeedsPerson:
		return ""
	case r.InCheckout():
		return "To answer, run `harness retry -m \"YOUR ANSWER\"`."
	case r.Request.Bot != "":
		return answerByMention(r)
	}
	return Paragraphs("To answer, comment here, with your answer on the lines below the command:", Block("/harness retry\nYOUR ANSWER"))
}

// protectedPatch shows a change that only a person may make, and where to make it.
func protectedPatch(r *run.Run) string {
	if r.Patch == nil {
		return ""
	}
	text := Paragraphs("Only a person may change these paths, so their change was left out:", Bullets(r.Patch.Paths, Code))
	if r.Patch.Text == "" {
		return Paragraphs(text, "It is too long to show here, or was taken back by a later commit. If it is needed, make it yourself, "+whereToCommit(r))
	}
	// What is shown must be what is applied, so nothing invisible stays in it.
	return Paragraphs(text, excerpt.Block("diff", strings.TrimSuffix(Plain(r.Patch.Text), "\n")),
		"Read it. If it is right, apply it with `git apply`, "+whereToCommit(r))
}

func whereToCommit(r *run.Run) string {
	const otherwise = " Without that commit, a retry asks an agent to do without the change."
	switch {
	case r.InCheckout():
		return "commit it to " + Code(r.Pull.Branch) + ", and then " + Terminal.order("retry") + "." + otherwise
	case r.Unopened():
		return "and commit it to " + Code(r.Pull.Base) + ", which this work is built on: the work has no branch of its own yet. " +
			"Push it there, or have it reviewed and merged as you would any change, and then comment `/harness retry` here." + otherwise
	}
	return "commit it to " + Code(r.Pull.Branch) + ", push, and then comment `/harness retry` here." + otherwise
}

// RemedyFromPage is Remedy for someone who is not reading the run's comment.
func RemedyFromPage(r *run.Run) string {
	switch {
	case r.Stop.Cause == job.NeedsPerson:
		return "To answer, comment `/harness retry` where the run was asked for, with your answer on the lines below the command."
	case r.Patch != nil:
		return "The run's comment shows the change to protected paths, and where to commit it before `/harness retry`."
	}
	return Remedy(r)
}
