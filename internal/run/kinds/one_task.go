package kinds

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
)

// oneTaskJob begins the job of a run that belongs to no spec. The progress
// files of all specs are reserved, but for those that the work is about.
func oneTaskJob(ctx context.Context, in Input, about []string, briefing string) (*job.Job, error) {
	j := newJob(in)
	j.Context = briefing
	reserved, err := otherSpecsProgress(ctx, in, "")
	j.Reserved = slices.DeleteFunc(reserved, func(file string) bool { return slices.Contains(about, file) })
	return &j, err
}

// otherSpecsProgress lists the progress files and the notes of each spec but the one at own.
func otherSpecsProgress(ctx context.Context, in Input, own string) (files []string, err error) {
	folders, err := spec.Find(in.Git.FS(ctx, in.Work.Head), in.Config.Branches)
	for _, folder := range folders {
		if folder.Path != own {
			files = append(files, folder.ProgressPaths()...)
		}
	}
	return files, err
}

// reserveForTasks leaves an agent only the list of another spec that one of its tasks names.
func reserveForTasks(ctx context.Context, in Input, s *spec.Spec, assignments []spec.Assignment) ([]string, error) {
	others, err := otherSpecsProgress(ctx, in, s.Path)
	return append(s.Reserved(), slices.DeleteFunc(others, func(file string) bool {
		return slices.ContainsFunc(assignments, func(a spec.Assignment) bool { return namesList(a.Prompt, file) })
	})...), err
}

// namesList reports whether a reserved file is a task list or a plan, and words name it.
func namesList(words, file string) bool {
	return (path.Base(file) == spec.TasksFile || !spec.IsProgressFile(file)) && strings.Contains(words, file)
}

// assign gives a job and its phase their one task, whose answers people will read.
func assign(j *job.Job, in Input, title, subject, prompt string) {
	setOnlyTask(in.Run, title)
	j.Revision, j.Tasks = "", []job.Task{{ID: string(in.Run.Kind), Prompt: prompt, Message: in.commits().Work(in.Run, subject), WantsAnswer: true}}
}

func setOnlyTask(r *run.Run, title string) {
	r.Current().Tasks = []run.Task{{TaskResult: job.TaskResult{ID: string(r.Kind)}, Title: title}}
}

// onlyTask is zero until one has been assigned.
func onlyTask(r *run.Run) run.Task {
	if tasks := r.Phases[0].Tasks; len(tasks) > 0 {
		return tasks[0]
	}
	return run.Task{}
}
