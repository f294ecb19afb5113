package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
	"github.com/agentharness/agent-harness/runner/step"
)

// maxFreshStarts is how often one task or repair may begin again after its context overflowed.
const maxFreshStarts = 3

// loopState is how far a job has come. Each step is one run of an agent, or one
// round of checks; the loop's history is how an agent learns of those before it.
type loopState struct {
	Task        int // the next, or len(Tasks)
	FreshStarts int
	Checks      int
	Revised     bool
	// Asked is set once an agent has been asked why it changed tests, which costs no round.
	Asked bool
	// Problem is what the checks or the reviewer found, until an agent has worked on it.
	Problem string
	// Repairs is the commit that repairs are made on top of, as one commit.
	Repairs string
	Done    bool
}

type turn = step.Turn[loopState]

func (e *execution) runSteps(ctx context.Context) error {
	_, err := step.Loop[loopState]{
		Initial:     loopState{Task: len(e.result.Tasks), Problem: e.unsentProblem()},
		Step:        e.step,
		Done:        func(p loopState) bool { return p.Done },
		Constraints: step.Constraints{MaxTokens: e.job.Limits.Tokens},
		Context:     step.Context{OmitState: true},
	}.Run(ctx)
	return err
}

func (e *execution) step(ctx context.Context, t *turn) (summary string, err error) {
	var next func(context.Context, *turn) (string, error)
	switch {
	case e.job.CheckOnly:
		return "", e.checkOnly(ctx, t)
	case t.State.Task < len(e.job.Tasks):
		next = e.doTask
	case e.job.Revision != "" && !t.State.Revised:
		next = func(ctx context.Context, t *turn) (string, error) { return e.revise(ctx, t, e.job.Revision) }
	case t.State.Problem != "":
		next = e.repair
	case e.hasNewSteer():
		next = e.followSteers
	case e.needsNoCommit():
		t.State.Done = true
		return "", nil
	default:
		return e.check(ctx, t)
	}
	if err := e.setUp(ctx); err != nil {
		return "", err
	}
	if err := e.restoreUnsent(ctx); err != nil {
		return "", err
	}
	summary, err = next(ctx, t)
	if !errors.Is(err, agent.ErrContextOverflow) {
		t.State.FreshStarts = 0
		return summary, err
	}
	t.State.FreshStarts++
	if t.State.FreshStarts > maxFreshStarts {
		return summary, stop(job.ContextOverflow, "the agent's context overflowed again after %d fresh starts; divide the task", maxFreshStarts)
	}
	return "An agent began this same work and ran out of context. Its changes are still in the files: go on from there, " +
		"read less than it did, and do not repeat what failed.\n\n" + summary, nil
}

func (e *execution) doTask(ctx context.Context, t *turn) (string, error) {
	task := e.job.Tasks[t.State.Task]
	if t.State.FreshStarts == 0 {
		e.result.Tasks = append(e.result.Tasks, job.TaskResult{ID: task.ID, Outcome: job.Unfinished, StartedAt: time.Now()})
		e.draft = &draft{parent: e.tree.Head(), message: cmp.Or(task.Message, task.ID)}
	}
	e.announce("Working on " + task.ID)
	work, changed, err := e.workOn(ctx, t, task)
	result := &e.result.Tasks[t.State.Task]
	switch {
	case err != nil:
		return handoverNotes(work), err
	case changed:
		result.Outcome = job.Changed
	case work.Outcome == agent.NoChangeNeeded:
		result.Outcome, result.Reason = job.NoChangeNeeded, e.sanitize(work.Reason, maxReason)
	case e.needsNoCommit() && strings.TrimSpace(work.Text) != "":
		result.Outcome = job.NoChangeNeeded
	case !e.repairCanFinish(ctx):
		return "", stop(job.NothingChanged, "%s", work.Text)
	}
	e.keepAnswer(t.State.Task, work)
	result.FinishedAt = time.Now()
	t.State.Task++
	e.reportProgress()
	return "An earlier task was finished.\n\n" + lastLines(work.Text, maxReason), e.checkpoint(ctx)
}

// keepAnswer puts an agent's closing words in the result of a task that wants them.
func (e *execution) keepAnswer(task int, work agent.Work) {
	if e.job.Tasks[task].WantsAnswer {
		e.result.Tasks[task].Answer = e.sanitize(lastLines(e.secrets.remove(work.Text), maxAnswer), maxAnswer)
	}
}

// revise may change nothing: the work that it starts from is whole already.
func (e *execution) revise(ctx context.Context, t *turn, prompt string) (string, error) {
	e.draft = &draft{parent: e.tree.Head(), message: cmp.Or(e.job.RevisionMessage, job.RevisionSubject)}
	e.announce("Revising")
	work, err := e.runCoder(ctx, t, prompt)
	if err != nil {
		return handoverNotes(work), err
	}
	t.State.Revised = true
	changed, err := e.commit(ctx)
	if changed {
		e.result.Revised, t.State.Repairs = e.tree.Head(), "" // later repairs go on top of it
	}
	return "An agent revised the work.\n\n" + handoverNotes(work), err
}

// repair has an agent mend the Problem.
func (e *execution) repair(ctx context.Context, t *turn) (string, error) {
	e.draftRepair(t)
	e.announce("Repairing")
	work, err := e.runCoder(ctx, t, e.repairPrompt(t.State.Problem))
	if err != nil {
		return handoverNotes(work), err
	}
	t.State.Problem = ""
	return "An agent tried a repair. If the checks failed after it, do not repeat its approach.\n\n" + handoverNotes(work),
		e.commitRepair(ctx, "the repair undid the whole task. "+work.Text)
}

// amendsTask reports whether the job's only task takes the repairs into its own commit.
func (e *execution) amendsTask() bool { return len(e.job.Tasks) == 1 && e.result.Revised == "" }

// draftRepair makes one commit of all repairs, however many there are.
func (e *execution) draftRepair(t *turn) {
	if e.amendsTask() {
		e.draft = &draft{parent: e.job.Start, message: cmp.Or(e.job.Tasks[0].Message, e.job.Tasks[0].ID)}
		return
	}
	t.State.Repairs = cmp.Or(t.State.Repairs, e.tree.Head())
	e.draft = &draft{parent: t.State.Repairs, message: cmp.Or(e.job.RepairMessage, job.RepairSubject)}
}

func (e *execution) commitRepair(ctx context.Context, ifUndone string) error {
	changed, err := e.commit(ctx)
	if !changed || !e.amendsTask() {
		return err
	}
	if e.tree.Head() == e.job.Start {
		return cmp.Or(err, stop(job.NothingChanged, "%s", ifUndone))
	}
	e.result.Tasks[0].Outcome, e.result.Tasks[0].Reason = job.Changed, ""
	return err
}

// runCoder runs the coding agent.
func (e *execution) runCoder(ctx context.Context, t *turn, prompt string) (agent.Work, error) {
	request := e.request(prompt)
	request.Prompt += e.rules()
	work, err := agent.Code(ctx, t.Agent(agent.Func(e.runSteered)), request)
	e.readDeclaration()
	switch {
	case err != nil:
		return work, e.withCause(ctx, job.AgentFailed, err)
	case work.Outcome == agent.NeedsPerson:
		return work, stop(job.NeedsPerson, "%s", work.Reason)
	}
	e.result.SteersFollowed = e.steersGiven
	return work, nil
}

// handoverNotes is what a successor learns of an agent's run.
func handoverNotes(work agent.Work) string {
	return fmt.Sprintf("Its notes:\n%s\n\nIts last words:\n%s", cmp.Or(work.Notes, "(none)"), cmp.Or(lastLines(work.Text, maxReason), "(none)"))
}

// answer has an agent answer a question of a read-only job. With no draft, nothing that it writes is committed.
func (e *execution) answer(ctx context.Context, t *turn, question string) (agent.Work, error) {
	result, err := t.Agent(agent.Func(e.runSteered)).Run(ctx, e.request(question))
	work := agent.Work{Result: result}
	switch {
	case err != nil:
		return work, e.withCause(ctx, job.AgentFailed, err)
	case strings.TrimSpace(work.Text) == "":
		return work, stop(job.AgentFailed, "it gave no answer")
	}
	e.result.SteersFollowed = e.steersGiven
	return work, nil
}

// workOn has an agent work on a task, and reports whether that made a commit.
func (e *execution) workOn(ctx context.Context, t *turn, task job.Task) (work agent.Work, changed bool, err error) {
	if e.job.ReadOnly {
		e.draft = nil
		work, err = e.answer(ctx, t, task.Prompt)
		return work, false, err
	}
	work, err = e.runCoder(ctx, t, task.Prompt)
	if err == nil {
		changed, err = e.commitWork(ctx)
	}
	return work, changed, err
}

// needsNoCommit reports whether the job has no commit, and needs none.
func (e *execution) needsNoCommit() bool {
	return (e.job.ReadOnly || e.job.MayAnswer) && e.tree.Head() == e.job.Base
}
