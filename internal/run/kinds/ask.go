package kinds

import (
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run"
)

// Ask is the kind of run that answers a question from the code.
const Ask run.Kind = "ask"

var askRecipe = answerRecipe(askPrompt)

func askPrompt(r *run.Run) string {
	checkedOut := "the pull request's head"
	switch {
	case r.Request.Issue != nil:
		checkedOut = "the default branch"
	case r.InCheckout():
		checkedOut = "the person's last commit"
	}
	return render.Paragraphs("# Answer this question",
		"You work unattended in the current folder, which has "+checkedOut+". Read the code and its history before you answer, and change nothing: no edit is kept.",
		"Your last message is shown as the answer, and nothing before it. Write it in Markdown, for a colleague: the answer first, then the files and lines that bear it out. "+
			"Say what you could not find out. If you are asked for a change, say how it could be made.")
}
