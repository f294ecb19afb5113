package kinds

import (
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/run"
)

// Do is the kind of run that changes a pull request as a person says, or opens the one that closes an issue.
const Do run.Kind = "do"

var doRecipe = changeRecipe(doPrompt)

func doPrompt(r *run.Run) string {
	heading, task := "# Change this pull request", "A reviewer or its author asks for the following. Its branch is checked out."
	switch {
	case r.Request.Issue != nil:
		heading, task = "# Resolve this issue", "Your work becomes one pull request, which closes the issue. Resolve all of it, with tests where the project has them. "+
			"Put no plan, notes or task list into the project."
	case r.InCheckout():
		heading, task = "# Change this branch", "A person who works on it asks for the following."
	}
	var mayAnswer string
	if r.Request.Mention {
		mayAnswer = "It may be a question or a remark, and no request for a change. In that case leave no file changed, declare nothing, and answer it in your last message."
	}
	return render.Paragraphs(heading, task, mayAnswer)
}
