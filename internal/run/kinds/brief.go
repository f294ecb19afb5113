package kinds

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Job makes the current phase's job by its run's recipe, and adds the briefing that all kinds share. It may be nil.
func Job(ctx context.Context, in Input) (*job.Job, error) {
	j, err := Of(in.Run).Job(ctx, in)
	if j == nil || err != nil {
		return nil, err
	}
	if in.Run.ReadOnly {
		j.ReadOnly = true
		skipChecks(j)
	}
	if in.Run.Unopened() && len(j.Tasks) > 0 {
		last := &j.Tasks[len(j.Tasks)-1]
		last.Prompt, last.WantsAnswer = render.Paragraphs(last.Prompt, descriptionPrompt(j.Base, in.Template)), true
	}
	return j, brief(ctx, in, j)
}

// brief spends on the briefing what the recipe's own words leave of the budget.
func brief(ctx context.Context, in Input, j *job.Job) error {
	r, recipe := in.Run, Of(in.Run)
	facts := in.Facts.Excluding(r, func(c forge.Comment) bool { return c.Thread != "" && (recipe.QuotesThreads || c.Thread == r.InThread) })
	unseen := attachImages(ctx, in, j)
	input := spec.ContextInput{Instructions: r.Request.Instructions}
	request := render.Paragraphs(r.Request.Instructions, j.Context)
	for _, task := range j.Tasks {
		input.Spent, request = max(input.Spent, len(task.Prompt)), render.Paragraphs(request, task.Prompt)
	}
	input.Spent += len(j.Context) + len(unseen)
	change, err := briefing.ChangeOf(ctx, in.Git, in.BaseHead, in.Head)
	if err != nil {
		return err
	}
	if err := facts.Fill(ctx, &input, in.Git, change, request); err != nil {
		return err
	}
	input.Git, err = briefing.History(ctx, in.Git, r.Pull.Branch, in.Work.Head)
	if err != nil {
		return err
	}
	briefed, err := contextOf(ctx, in, input, change)
	if err != nil {
		return err
	}
	j.Context = render.Paragraphs(j.Context, unseen, briefed.Shared())
	r.Briefing = run.Briefing{Commits: len(briefed.Git.RecentCommits), Pulls: len(briefed.VCS.OpenPRs)}
	return nil
}

// attachImages gives a job the images of the request and the facts, and returns the words that name the others.
func attachImages(ctx context.Context, in Input, j *job.Job) (leftOut string) {
	r := in.Run
	said := []string{r.Request.Text, r.Request.Lead, r.Request.Instructions}
	if issue := r.Request.Issue; issue != nil {
		said = append(said, issue.Text)
	}
	if thread := r.Request.Thread; thread != nil {
		for _, remark := range slices.Backward(thread.Remarks) {
			said = append(said, remark.Text)
		}
	}
	for _, c := range in.Facts.Comments {
		if c.Thread != "" && Of(r).QuotesThreads {
			said = append(said, c.Body)
		}
	}
	var unseen []briefing.Unseen
	j.Images, unseen = in.Facts.Images(ctx, []forge.Comment{{Conversation: r.Conversation(), Body: render.Paragraphs(said...)}})
	for _, image := range unseen {
		note := imageLeftOut(image.Name, image.Why)
		leftOut = render.Paragraphs(leftOut, note)
		if !image.Elsewhere {
			r.Note(note)
		}
	}
	return leftOut
}

func contextOf(ctx context.Context, in Input, input spec.ContextInput, change briefing.Change) (*spec.AgentContext, error) {
	load := Of(in.Run).Spec
	if load == nil {
		return contextOfBranch(ctx, in, input, change)
	}
	s, err := load(ctx, in)
	if err != nil {
		return nil, err
	}
	for _, planned := range in.Run.Current().Tasks {
		if task, err := s.Task(planned.ID); err == nil && !planned.Unlisted {
			input.Tasks = append(input.Tasks, task)
		}
	}
	return s.Context(input)
}

// contextOfBranch has the spec that the branch works on, if that is one spec and can be read.
func contextOfBranch(ctx context.Context, in Input, input spec.ContextInput, change briefing.Change) (*spec.AgentContext, error) {
	files, branch := in.Git.FS(ctx, in.Work.Head), in.Run.Pull.Branch
	s, err := spec.LoadChosen(files, in.Config.Branches, spec.Hints{Branch: branch, ChangedPaths: change.Paths()})
	if err == nil && s.WorksOn(in.Config.Branches, branch, change.Paths()) {
		return s.Context(input)
	} else if err != nil && !refusal.Is(err) {
		return nil, err
	}
	return spec.ContextWithoutSpec(files, input)
}

// descriptionPrompt asks the agent that ends a job for the description of its pull request.
func descriptionPrompt(base, template string) string {
	task := render.Paragraphs("## The pull request's description",
		"If a file has changed, your last message becomes the description of a pull request, for all that `git diff "+base+"` shows. "+
			"Write it in Markdown, for a reviewer: what changed and why, and what to look at. Claim only what you know. "+
			"The harness adds who asked, the issue, and what its checks found.")
	if template == "" {
		return task
	}
	return render.Paragraphs(task, "Fill in the repository's template. Keep its headings, drop its comments, and tick a box only if it is true:", excerpt.Quoted(render.Plain(template)))
}

// imageLeftOut names an image that an agent is not given, to that agent and to people.
func imageLeftOut(name, why string) string {
	return "The image " + render.Code(name) + " was left out: " + why + "."
}
