package kinds

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Fix is the kind of run that mends failing checks and does what reviewers ask.
const Fix run.Kind = "fix"

var fixRecipe = Recipe{Job: fixJob, QuotesThreads: true, Adopt: rewordFix, Finish: answerThreads}

// These bound what one run takes on. A thread is given whole or not at all, since it is answered.
const (
	maxChecks       = 20
	maxThreads      = 30
	maxThreadsBytes = 48 << 10
)

// Feedback is what an agent may be told of the checks and reviews of a pull request.
type Feedback struct {
	Checks  []forge.FailedCheck
	Threads []forge.Thread
	LeftOut render.LeftOut
}

// Subject is empty if there is nothing to fix.
func (f Feedback) Subject() string { return render.FixSubject(len(f.Checks), len(f.Threads)) }

// Reviews is where a fix reads what is held against a pull request, and answers it.
type Reviews interface {
	briefing.Permissions
	Self(ctx context.Context) (forge.User, error)
	FailedChecks(ctx context.Context, number int, commit string) ([]forge.FailedCheck, error)
	OpenThreads(ctx context.Context, number int) ([]forge.Thread, error)
	Reply(ctx context.Context, in forge.Conversation, thread, body string) (id int64, err error)
}

// ReadFeedback asks the forge about a run's pull request, whose branch is at head.
// Threads that have their answer come up again only for a run with instructions.
func ReadFeedback(ctx context.Context, client Reviews, r *run.Run, head string, bots []string) (Feedback, error) {
	var f Feedback
	checks, err := client.FailedChecks(ctx, r.Pull.Number, head)
	if err != nil {
		return f, err
	}
	scope := r.Request.Repair
	checks = slices.DeleteFunc(checks, func(check forge.FailedCheck) bool { return !scope.HasCheck(check.Name) })
	for _, check := range checks[:min(len(checks), maxChecks)] {
		check.Summary = comment.Visible(check.Summary)
		f.Checks = append(f.Checks, check)
	}
	f.LeftOut.Checks = len(checks) - len(f.Checks)
	threads, self, err := openThreads(ctx, client, r.Pull.Number)
	if err != nil {
		return f, err
	}
	threads = append(summaryThreads(scope), slices.DeleteFunc(threads, func(thread forge.Thread) bool { return !scope.HasThread(thread.ID) })...)
	audience := briefing.Audience{Forge: client, Bots: bots, Self: self.Login}
	room := maxThreadsBytes
	for _, thread := range threads {
		readable := thread
		readable.Comments, err = audience.Readable(ctx, thread.Comments)
		if err != nil {
			return f, err
		}
		switch size := len(quoteThread(readable)); {
		case !audience.AnyWords(thread.Comments):
		case readable.Comments == nil:
			f.LeftOut.Untrusted++
		case r.Request.Instructions == "" && comment.Answered(thread, self, lastRead(readable)):
			f.LeftOut.Answered++
		case size > room || len(f.Threads) == maxThreads:
			f.LeftOut.Excess++
		default:
			f.Threads, room = append(f.Threads, readable), room-size
		}
	}
	return f, nil
}

// summaryThreads makes a thread with no id of what each review says of the whole pull request.
func summaryThreads(scope *run.Repair) (threads []forge.Thread) {
	for _, summary := range cmp.Or(scope, &run.Repair{}).Summaries {
		threads = append(threads, forge.Thread{Comments: []forge.Comment{{Author: summary.By, Body: cmp.Or(summary.Text, noSummary)}}})
	}
	return threads
}

func openThreads(ctx context.Context, client Reviews, pull int) ([]forge.Thread, forge.User, error) {
	self, err := client.Self(ctx)
	if err != nil {
		return nil, self, err
	}
	threads, err := client.OpenThreads(ctx, pull)
	return threads, self, err
}

func lastRead(thread forge.Thread) int64 { return thread.Comments[len(thread.Comments)-1].ID }

// fixDetails is what a fix run keeps: the checks and threads of its task, in the order of their labels.
type fixDetails struct {
	Checks  []string       `json:"checks,omitempty"`
	Threads []fixThread    `json:"threads,omitempty"`
	LeftOut render.LeftOut `json:"leftOut"`
}

type fixThread struct {
	ID   string `json:"id"`
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	UpTo int64  `json:"upTo"`
}

func (g fixDetails) paths() []string {
	return slicesx.Map(g.Threads, func(thread fixThread) string { return thread.Path })
}

func fixJob(ctx context.Context, in Input) (*job.Job, error) {
	r := in.Run
	if task := onlyTask(r); task.Finished() { // its work is only verified again
		g, err := Details[fixDetails](r)
		if err != nil {
			return nil, err
		}
		return oneTaskJob(ctx, in, g.paths(), fixedAlready(task.Title, task.Answer))
	}
	f, err := ReadFeedback(ctx, in.Site.Reviews, r, in.Work.Base, in.Config.Run.TrustedBots)
	if err != nil {
		return nil, err
	}
	g := fixDetails{LeftOut: f.LeftOut}
	for _, check := range f.Checks {
		g.Checks = append(g.Checks, check.Name)
	}
	for _, thread := range f.Threads {
		g.Threads = append(g.Threads, fixThread{ID: thread.ID, Path: thread.Path, Line: thread.Line, UpTo: lastRead(thread)})
	}
	if err := SetDetails(r, g); err != nil {
		return nil, err
	}
	switch {
	case f.Subject() == "" && in.Work.Head != in.Work.Base:
		return nil, refusal.New(render.NothingToFix(in.Work.Base, f.LeftOut))
	case f.Subject() == "":
		r.Current().Tasks = nil
		return nil, nil
	}
	j, err := oneTaskJob(ctx, in, g.paths(), quoteFeedback(f.Checks, f.Threads))
	r.Subject, j.MayAnswer = f.Subject(), r.Request.Repair != nil // what a watch has picked may need no change
	assign(j, in, f.Subject(), render.FixTally{Checks: len(f.Checks), Threads: len(f.Threads)}.Whole().Message(), fixPrompt())
	return j, err
}
