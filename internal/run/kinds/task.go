package kinds

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// Tasks is the kind of run that works through a spec's task list.
const Tasks run.Kind = "tasks"

var taskRecipe = Recipe{Job: taskJob, Spec: taskSpec, Record: recordTasks, SpecFile: listFile}

func listFile(s *spec.Spec) string {
	if s.Mission() != nil {
		return spec.MissionFile
	}
	return spec.TasksFile
}

// SelectTasks chooses the tasks that a request comes to.
func SelectTasks(s *spec.Spec, what string, request run.Request) (tasklist.Selection, error) {
	if request.Again {
		return s.SelectAgain(what, request.Force)
	}
	return s.Select(what, request.Force)
}

// Selected returns a new run of the tasks that were selected.
func Selected(id string, pull forge.Pull, request run.Request, selection tasklist.Selection) *run.Run {
	r := New(id, Tasks, pull, request)
	r.Phases = TaskPhases(selection)
	return r
}

// TaskPhases is the work of a run over a task list.
func TaskPhases(selection tasklist.Selection) []run.Phase {
	var phases []run.Phase
	for _, selected := range selection.Phases {
		phase := run.Phase{Name: selected.Title}
		for _, task := range selected.Tasks {
			phase.Tasks = append(phase.Tasks, run.Task{TaskResult: job.TaskResult{ID: task.ID}, Title: task.Title, Anchor: task.Anchor})
		}
		phases = append(phases, phase)
	}
	return phases
}

func taskSpec(ctx context.Context, in Input) (*spec.Spec, error) {
	s, err := spec.Load(in.Git.FS(ctx, in.Work.Head), spec.FolderAt(in.Run.Request.Spec))
	if err != nil {
		return nil, err
	}
	return s, errors.Join(in.Waiting(s), checkApproved(s, in.Run.Request))
}

// taskJob makes the job for the run's current phase. Tasks that were ticked
// since it was asked for leave the phase. If that leaves nothing to do or to
// verify, there is no job.
func taskJob(ctx context.Context, in Input) (*job.Job, error) {
	s, err := taskSpec(ctx, in)
	if err != nil {
		return nil, err
	}
	phase := in.Run.Current()
	if err := followList(s, phase); err != nil {
		return nil, err
	}
	joinAwaited(s, phase)
	var tasks []tasklist.Task
	var kept, listed []run.Task
	for _, planned := range phase.Tasks {
		if planned.Unlisted {
			kept = append(kept, planned)
			continue
		}
		task, err := s.Task(planned.ID)
		if err != nil {
			return nil, err
		}
		if planned.Finished() || !task.Status.Finished() || in.Run.Request.Again && task.Status == tasklist.Completed {
			tasks, kept, listed = append(tasks, task), append(kept, planned), append(listed, planned)
		}
	}
	phase.Tasks = kept
	if kept == nil && in.Work.Head == in.Work.Base {
		return nil, nil
	}
	if err := checkDependencies(s, listed, in.Run.Request.Force); err != nil {
		return nil, err
	}
	assignments, err := s.Assignments(tasks, spec.DefaultBudget)
	if err != nil {
		return nil, err
	}
	j := newJob(in)
	expectFailure(&j, s, phase, tasks)
	j.Reserved, err = reserveForTasks(ctx, in, s, assignments)
	if err != nil {
		return nil, err
	}
	for i, assignment := range assignments {
		if listed[i].Finished() {
			// Its work is in the job's start. An agent that repairs or reviews it must know what was asked.
			j.Context = fmt.Sprintf("Already done in this checkout: task %s, %s\n\n%s", assignment.ID, render.Subject(assignment.Title), j.Context)
			continue
		}
		j.Tasks = append(j.Tasks, job.Task{ID: assignment.ID, Prompt: assignment.Prompt + againNote(tasks[i]) + withheldNote(listed[i]),
			Message: taskMessage(in, s, assignment)})
	}
	return &j, addFeatureRules(&j, s, in.Run, assignments)
}

func taskMessage(in Input, s *spec.Spec, task spec.Assignment) string {
	commits := in.commits()
	return commits.Work(in.Run, commits.TaskSubject(task.ID, task.Title), render.Trailer{Key: "Spec", Value: s.Name}, render.Trailer{Key: "Task", Value: task.ID})
}

func againNote(task tasklist.Task) string {
	if task.Status != tasklist.Completed {
		return ""
	}
	return "\n\nThis task was done before, and a maintainer asks for it to be done again, though its box is ticked. " +
		"Hold the earlier work, which is in the files, against the task and any extra instructions, and redo what falls short."
}

func withheldNote(task run.Task) string {
	if len(task.Withheld) == 0 {
		return ""
	}
	paths := slices.Sorted(maps.Keys(task.Withheld))
	return "\n\nAn earlier attempt changed these paths, which only a person may change, so that was left out: " + strings.Join(paths[:min(len(paths), 10)], ", ") +
		". If they are as the task needs them by now, go on. If not, do without changing them, or declare that this needs a person."
}

// checkDependencies catches a phase that counted on an earlier run, which then stopped.
func checkDependencies(s *spec.Spec, tasks []run.Task, force bool) error {
	ids := slicesx.Map(tasks, func(task run.Task) string { return task.ID })
	if force || ids == nil {
		return nil
	}
	_, err := s.Select(strings.Join(ids, ","), false)
	return err
}

// recordTasks writes what became of a phase into its spec: completed, or
// blocked for a reason. It is safe to repeat.
func recordTasks(s *spec.Spec, r *run.Run, phase *run.Phase, blocked string, at time.Time) error {
	for i, task := range locate(s, phase.Tasks, tasklist.Reworded) {
		result := &phase.Tasks[i]
		result.Renumbered, result.Unlisted = "", task == nil
		if task != nil && task.ID != result.ID {
			result.Renumbered = task.ID
		}
		if result.StartedAt.IsZero() {
			continue
		}
		unwanted := replanned(s, r, task)
		if unwanted && blocked == "" {
			return errReplanned
		}
		// A person may have removed or ticked it meanwhile.
		if unwanted || task == nil || task.Status.Finished() {
			continue
		}
		err := s.Start(task.ID, r.Request.Agent, result.StartedAt)
		if blocked == "" {
			err = errors.Join(err, s.Complete(task.ID, at))
		} else {
			err = errors.Join(err, s.Block(task.ID, blocked, at))
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(recordSessions(s, r, phase), recordLayer(s, r))
}

func recordSessions(s *spec.Spec, r *run.Run, phase *run.Phase) error {
	for i, session := range phase.Sessions {
		tree := session.Worktree
		if tree.Path == "" {
			continue
		}
		// The journal is committed, so it has a name for the worktree, and not its place on a host.
		tree.Path = "jobs/" + session.Job
		inject := spec.Begin(spec.ContextInject{Agent: r.Request.Agent, SpecPath: s.Path,
			Commits: spec.Count(session.Briefing.Commits), PRs: spec.Count(session.Briefing.Pulls)}, tree.CreatedAt)
		last := i == len(phase.Sessions)-1
		if last && r.Stop != nil && slices.Contains([]job.Cause{job.AgentMissing, job.ImageFailed, job.InstallFailed, job.SetupFailed, job.MCPFailed}, r.Stop.Cause) {
			inject = inject.Failed(tree.RemovedAt, "the agent did not start: "+string(r.Stop.Cause))
		} else {
			inject = inject.Completed(tree.CreatedAt)
		}
		for n, op := range []spec.Operation{
			spec.Begin(spec.WorktreeCreate{Branch: r.Pull.Branch, Path: tree.Path, FromRemote: r.Pull.Number != 0}, tree.CreatedAt).Completed(tree.CreatedAt),
			inject,
			spec.Begin(spec.WorktreeDelete{Path: tree.Path, Force: true}, tree.RemovedAt).Completed(tree.RemovedAt),
		} {
			op.ID = fmt.Sprintf("op-%s-%d", session.Job, n+1)
			if err := s.Record(op); err != nil {
				return err
			}
		}
	}
	return nil
}

// recordLayer journals the branch and the pull request that a run has just made.
func recordLayer(s *spec.Spec, r *run.Run) error {
	if r.Layer == nil || !r.Layer.Recording {
		return nil
	}
	record := func(name string, data spec.Payload) error {
		op := spec.Begin(data, r.Layer.OpenedAt).Completed(r.Layer.OpenedAt)
		op.ID = "op-" + r.ID + "-" + name
		return s.Record(op)
	}
	var err error
	if r.Layer.Chain != nil {
		err = record("chain", spec.PRChainInit{Branches: r.Layer.Chain, BaseRef: r.Pull.Base})
	}
	return errors.Join(err,
		record("branch", spec.BranchCreate{Branch: r.Pull.Branch, From: r.Pull.Base}),
		record("pr", spec.PRCreate{Branch: r.Pull.Branch, Base: r.Pull.Base, Title: r.Pull.Title, Draft: r.Pull.Draft}))
}
