// Package kinds turns each kind of run into jobs, and their results into progress.
package kinds

import (
	"slices"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Input is what each kind of run makes its job from.
type Input struct {
	Git    *git.Repo
	Config config.Repo
	By     git.Committer
	// RepoName is the runner's name for the repository.
	RepoName string
	Run      *run.Run
	// Work is the branch's head as its Base, and any earlier work on top of that.
	Work run.Work
	// Head is the head of the run's branch, and BaseHead the head of the branch that it is aimed at. Either may be empty.
	Head, BaseHead string
	Facts          briefing.Facts
	// Template is the repository's for pull requests.
	Template string
	// Spent is the tokens that count towards the run's limit, besides its own.
	Spent int64
	// Waiting adds to a spec the progress that the branch lacks.
	Waiting func(*spec.Spec) error
	// Protects reports whether only a person may change a path.
	Protects func(path string) bool
	// Site is empty in a checkout.
	Site Site
}

func (in Input) commits() render.Commits {
	return render.Commits{Commits: in.Config.Commits, Author: in.By}
}

const revisionPrompt = "# Revise the work\n\nAn earlier attempt did work in this checkout, and then stopped. " +
	"The person who asked for it has since added to the instructions below. Change that work so that it follows them, if it does not already."

// newJob fills in what does not depend on the kind of run.
func newJob(in Input) job.Job {
	settings, phase := in.Config.Run, in.Run.Current()
	j := job.Job{
		ID: job.NewID(), Repo: in.RepoName, Branch: in.Run.Pull.Branch, Ref: in.Run.Ref(),
		Base: in.Work.Base, Start: in.Work.Head, RootImage: settings.Image,
		Agent: in.Run.Request.Agent, Model: settings.Model, Install: job.Install(settings.Install), Setup: settings.Setup, Review: settings.Review,
		Limits: job.Limits{Timeout: settings.Timeout, Stall: settings.Stall, Steps: settings.MaxSteps},
		Author: job.Author{Name: in.By.Name, Email: in.By.Email},

		NoCrossCheck: !settings.CrossCheck, TestPaths: settings.TestPaths, Declared: phase.Declared, SteersFollowed: in.Run.Steering.Followed, MCP: settings.MCP,
	}
	in.Run.Model, in.Run.CommitStyle = settings.Model, in.Config.Commits.Style
	j.RevisionMessage, j.RepairMessage = in.commits().Work(in.Run, job.RevisionSubject), in.commits().Work(in.Run, job.RepairSubject)
	if settings.MaxTokens > 0 {
		j.Limits.Tokens = max(1, settings.MaxTokens-in.Spent-in.Run.Usage.Tokens)
	}
	if !in.Run.Request.NoVerify {
		for _, check := range settings.Verify {
			j.Verify = append(j.Verify, job.Check(check))
		}
	}
	// An open task has the instructions in its prompt. Finished ones did not.
	if in.Run.NewInstructions && (len(phase.Tasks) == 0 || slices.ContainsFunc(phase.Tasks, run.Task.Finished)) {
		j.Revision = revisionPrompt
	}
	in.Run.Limits, in.Run.Protected = j.Limits, settings.ProtectedPaths
	in.Run.Limits.Tokens = settings.MaxTokens
	return j
}

// skipChecks is for a job that keeps nothing which setup, the checks or a review could see.
func skipChecks(j *job.Job) {
	j.Install, j.Setup, j.Verify, j.Review = job.Install{}, "", nil, false
}

// Warmup is what a runner may fill a repository's shared cache with, given its default branch's head and settings.
func Warmup(head string, settings config.Run) *job.Warmup {
	warmup := &job.Warmup{Commit: head, Install: job.Install(settings.Install), Setup: settings.Setup}
	for _, check := range settings.Verify {
		warmup.Commands = append(warmup.Commands, check.Command)
	}
	if warmup.Setup == "" && warmup.Commands == nil {
		return nil
	}
	return warmup
}
