package render

import (
	"fmt"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Replies to a request that starts no run.
const (
	NothingToDo  = "Say what should change, as in `/harness do Rename fetchAll to listOrders`. For failing checks and open review threads, there is `/harness fix`."
	NothingAsked = "Say what you want to know, as in `/harness ask Why is this needed?`."
	NoAnswer     = "The agent waits for an answer to its question. Put that after the mention."
	IssueClosed  = "This issue is closed, so nothing was started. Reopen it, and ask again."
	// IssueConfidential is for an issue whose text the forge's adapter holds back.
	IssueConfidential = "This issue is confidential, so the bot passes on none of its text. Say what is to be done, in words that its pull request may show: `/harness do TEXT`."
)

// IssueUnread goes with an answer that the agent gave without the issue's text.
const IssueUnread = "The agent is not given this issue's text, since its author has no write access. Quote what matters in your question."

// MentionAfterEnd answers a mention on a pull request that can no longer be changed.
func MentionAfterEnd(pull forge.Pull) string {
	return PullEnded(pull) + " `/harness ask TEXT` still answers a question."
}

// IssueUnderWay answers a hand-over of an issue that a run is at work on.
func IssueUnderWay(r *run.Run) string {
	return "Run " + Code(r.ID) + " has this issue already, so nothing was started. `/harness steer TEXT` gives its agent more to go on, and `/harness cancel` stops it."
}

// IssueHasPull answers a hand-over of an issue whose pull request is open.
func IssueHasPull(pull forge.Pull) string {
	return pull.Link + " is open for this issue, so nothing was started. To have it changed or explained, comment there. To have the work done afresh, close it and hand the issue over again."
}

// AskedWording is that of a run whose task is a person's words.
var AskedWording = Wording{Result: answerResult, NoChecklist: true}

func answerResult(r *run.Run) string {
	if answer := Answer(r); answer != "" {
		return Paragraphs(Markdown(answer), r.Notice)
	}
	return ""
}

// Answer is all that the agent said, if words are what such a run came to. It is not yet safe to show on a forge.
func Answer(r *run.Run) string {
	task := r.Phases[0].Tasks[0]
	switch {
	case r.State != run.Done || pushedBy(r) != nil || task.Outcome != job.NoChangeNeeded:
		return ""
	case task.Reason == "":
		return task.Answer
	}
	return Paragraphs("No change was needed: "+task.Reason, task.Answer)
}

// DoAccount takes the place of a checklist, once the run has ended.
func DoAccount(r *run.Run) string {
	phase := &r.Phases[0]
	_, words := CutCommitSubject(phase.Tasks[0].Answer)
	switch {
	case !phase.Published:
		return omittedNote(phase)
	case r.Layer != nil: // its pull request has the agent's words
		return verifiedNote(r, phase)
	case r.InCheckout():
		return Paragraphs(words, verifiedNote(r, phase))
	}
	return Paragraphs(Markdown(words), verifiedNote(r, phase))
}

// AgentAsks is a comment of its own, since nobody is notified of an edit.
func AgentAsks(r *run.Run) string {
	heading := "The agent has a question."
	if r.Request.By.Login != "" {
		heading = "The agent has a question for you, @" + r.Request.By.Login + ":"
	}
	return Paragraphs(heading, Markdown(r.Stop.Detail), howToAnswer(r))
}

// answerByMention follows the question of a run that knows the bot's name.
func answerByMention(r *run.Run) string {
	return Paragraphs("To answer, reply here, and begin with a mention of the bot:", Block("@"+r.Request.Bot+" YOUR ANSWER"))
}

// HandOverAgain refuses an issue whose author is no writer, and whose words nobody has vouched for.
func HandOverAgain(author string) string {
	return "Nothing was done: this issue may have been edited since it was handed over, and its author, " + Code(author) + ", has no write access. " +
		"Read its title and text as they are now, and hand it over again with `/harness do`."
}

// LoopSuspected is the last answer to a long exchange of mentions.
func LoopSuspected(login string, rounds int) string {
	return fmt.Sprintf("Nothing was done: %s and the bot have answered each other %d times in a row, as two programs in a loop would. "+
		"Its mentions here count again after a command such as `/harness do`, or after anyone else's comment.", Code(login), rounds)
}
