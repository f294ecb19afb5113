package kinds

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// MaxRequestBytes lets a request reach the agent whole.
const MaxRequestBytes = 32 << 10

// CheckLength refuses a request that would have to be cut.
func CheckLength(words string) error {
	if len(words) > MaxRequestBytes {
		return refusal.Errorf("That is over %d KiB of text. Commit the details as a file, and name it.", MaxRequestBytes>>10)
	}
	return nil
}

// Asked returns a run whose one task is a request in a person's words, which may be none.
func Asked(id string, kind run.Kind, pull forge.Pull, request run.Request) *run.Run {
	r := New(id, kind, pull, request)
	firstLine, _, _ := strings.Cut(strings.TrimSpace(request.Text), "\n")
	title := cmp.Or(render.Subject(firstLine), string(kind))
	if issue := request.Issue; issue != nil && !r.ReadOnly() {
		title = cmp.Or(issue.Title, fmt.Sprint("Resolve issue ", issue.Number))
	}
	r.Subject = render.Code(title)
	setOnlyTask(r, title)
	return r
}

// answerRecipe is for a read-only kind, whose comment is the agent's answer to one prompt. Its runs come from Asked.
// The person's words follow the prompt.
func answerRecipe(prompt func(*run.Run) string) Recipe {
	answerJob := func(_ context.Context, in Input) (*job.Job, error) {
		j := newJob(in)
		assign(&j, in, onlyTask(in.Run).Title, "", render.Paragraphs(prompt(in.Run), render.RequestQuoted(in.Run.Request)))
		return &j, nil
	}
	return Recipe{ReadOnly: true, Job: answerJob, Wording: render.AskedWording}
}
