package kinds

import (
	"context"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// changeRecipe is for a kind that makes one commit of one prompt, verifies it and pushes it. Its runs come from Asked.
// The person's words and the rules for the agent's last message follow the prompt.
func changeRecipe(prompt func(*run.Run) string) Recipe {
	return Recipe{
		Job:   func(ctx context.Context, in Input) (*job.Job, error) { return changeJob(ctx, in, prompt(in.Run)) },
		Check: requireChange, Adopt: nameCommit, Finish: accountForChange, PostsQuestion: true, Wording: render.AskedWording,
	}
}

// changeDetails is what such a run keeps.
type changeDetails struct {
	// Provisional is the subject that its commit was given before the work.
	Provisional string `json:"provisional"`
}

func changeJob(ctx context.Context, in Input, prompt string) (*job.Job, error) {
	r := in.Run
	task := onlyTask(r)
	switch {
	case task.Finished() && in.Work.Head != in.Work.Base: // its work is only verified again
		return requestJob(ctx, in, changedAlready(r, task.Answer))
	case task.Outcome == job.NoChangeNeeded && !r.NewInstructions && !r.Steering.Owed(): // an answer stands, though the branch has moved
		return nil, nil
	}
	j, err := requestJob(ctx, in, "")
	if err != nil {
		return nil, err
	}
	j.MayAnswer = true
	assign(j, in, task.Title, task.Title, changePrompt(r, prompt)+withheldNote(task))
	subject, _, _ := strings.Cut(j.Tasks[0].Message, "\n")
	return j, SetDetails(r, changeDetails{Provisional: subject})
}

// requestJob leaves an agent the progress file that its thread is on, and the task lists that its request names.
func requestJob(ctx context.Context, in Input, briefing string) (*job.Job, error) {
	request := in.Run.Request
	var about []string
	if request.Thread != nil {
		about = []string{request.Thread.Lines.Path}
	}
	j, err := oneTaskJob(ctx, in, about, briefing)
	j.Reserved = slices.DeleteFunc(j.Reserved, func(file string) bool { return namesList(request.Text+"\n"+request.Instructions, file) })
	return j, err
}

// requireChange takes words alone only from an agent that was spoken to, or that declared why nothing had to change.
func requireChange(_ context.Context, _ *git.Repo, r *run.Run, work run.Work) (*job.Stop, error) {
	task := onlyTask(r)
	if work.Head != work.Base || task.Outcome != job.NoChangeNeeded || task.Reason != "" || r.Request.Mention {
		return nil, nil
	}
	return &job.Stop{Cause: job.NothingChanged, Detail: task.Answer}, nil
}

// nameCommit puts the agent's subject in place of the request's words, since "rename this" says nothing in a log.
func nameCommit(ctx context.Context, repo *git.Repo, by git.Committer, r *run.Run, work run.Work) (run.Work, *job.Stop, error) {
	d, err := Details[changeDetails](r)
	subject, _ := render.CutCommitSubject(onlyTask(r).Answer)
	if err != nil || subject == "" {
		return work, nil, err
	}
	work, err = reword(ctx, repo, by, work, func(c git.Commit) string {
		message, _ := job.UnmarkUnfinished(c.Message)
		if !strings.HasPrefix(message, d.Provisional+"\n") {
			return c.Message
		}
		return render.WorkSubject(r, subject) + strings.TrimPrefix(c.Message, d.Provisional)
	})
	return work, nil, err
}

func accountForChange(_ context.Context, _ Site, r *run.Run) error {
	r.Account = render.DoAccount(r)
	return nil
}

// reword writes work anew with other messages, and the same files.
func reword(ctx context.Context, repo *git.Repo, by git.Committer, work run.Work, message func(git.Commit) string) (run.Work, error) {
	commits, err := repo.Log(ctx, []string{work.Head}, work.Base)
	if err != nil {
		return work, err
	}
	head := work.Base
	for _, c := range commits {
		c.Parents, c.Message = []string{head}, message(c)
		c, err = repo.WriteCommit(ctx, c, by)
		if err != nil {
			return work, err
		}
		head = c.ID
	}
	work.Head = head
	return work, nil
}

// changePrompt adds to a kind's prompt what the person wants changed, and how the agent is to end.
func changePrompt(r *run.Run, prompt string) string {
	return render.Paragraphs(prompt, quoteRequest(r.Request), "## When you are through",
		"If a wrong guess would waste the work, first do what does not depend on it, and then declare that this needs a person, with your question as the reason. "+
			"What you have done is kept, and you get the answer. If an earlier attempt has left nothing to do, declare that no change is needed.",
		"People read your last message. Say in a few sentences of Markdown what you changed and why, and what you left undone. "+
			"If you changed a file, add a line `Commit: SUBJECT`, with a subject for the commit of at most 72 characters.")
}

// changedAlready briefs an agent that repairs, revises or reviews what another has done for a request.
func changedAlready(r *run.Run, answer string) string {
	return render.Paragraphs("Already done in this checkout is the work on the following.", quoteRequest(r.Request), "## What the agent that did it said", render.Block(answer))
}
