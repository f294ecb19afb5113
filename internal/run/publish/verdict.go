package publish

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// unproven catches a report of success that does not bear itself out.
func unproven(r *run.Run, d Delivery, work run.Work) *job.Stop {
	verify := d.Result.Verify
	mustVerify := slices.ContainsFunc(d.Job.Verify, func(c job.Check) bool { return len(c.Paths) == 0 })
	if d.Job.MayAnswer && work.Head == work.Base {
		mustVerify = false
	}
	claimsChange := slices.ContainsFunc(d.Result.Tasks, func(t job.TaskResult) bool { return t.Outcome == job.Changed })
	var lacks string
	switch {
	case slices.ContainsFunc(r.Current().Tasks, func(t run.Task) bool { return !t.Finished() }):
		lacks = "finishing each task"
	case r.Steering.Owed():
		lacks = "giving each steer to the agent"
	case !verify.Passed && (mustVerify || len(verify.Commands) > 0):
		lacks = "a check that passed"
	case claimsChange && work.Head == d.Job.Start:
		lacks = "the commits that it speaks of"
	case verify.Passed && verify.Commit != work.Head:
		lacks = "checking its last commit in a fresh checkout"
	case verify.OnlyWithChangedTests() && verify.Reason == "":
		lacks = "a reason for the tests that were changed"
	case len(d.Result.Filtered) > 0:
		lacks = "committing all files"
	default:
		return nil
	}
	return &job.Stop{Cause: job.RunnerFailed, Detail: "it reported success without " + lacks}
}

// concludeAnswer ends a read-only run. Any commits that its runner hands in are not even read.
func concludeAnswer(r *run.Run, stop *job.Stop) {
	switch {
	case stop != nil:
		r.End(stop)
	case r.Current().Tasks[0].Answer == "":
		r.End(&job.Stop{Cause: job.RunnerFailed, Detail: "it reported success without an answer"})
	default:
		r.Current().Tasks[0].Outcome = job.NoChangeNeeded
		r.SkipPhase()
	}
}

// withoutFiltered takes files out of each commit, since their filter may have been named only after they were committed.
func (p *Publisher) withoutFiltered(ctx context.Context, phase *run.Phase, work run.Work, files []string) (run.Work, error) {
	if len(files) == 0 {
		return work, nil
	}
	touched, err := p.touchedBy(ctx, work)
	touched = slices.DeleteFunc(touched, func(file string) bool { return !slices.Contains(files, file) })
	if len(touched) == 0 || err != nil {
		return work, err
	}
	for i, task := range phase.Tasks {
		if slices.ContainsFunc(task.Paths, func(file string) bool { return slices.Contains(touched, file) }) {
			phase.Tasks[i].Reopen()
		}
	}
	return p.without(ctx, work, touched)
}

// join gives a phase whose tests must fail the tasks that follow it. With none, it leaves that to a retry.
func (p *Publisher) join(ctx context.Context, r *run.Run, stop *job.Stop) (joined bool, err error) {
	if r.Patch != nil || !r.Current().WaitsForLater(stop) {
		return false, nil
	}
	joined = r.JoinNext()
	if !joined && p.JoinLayer != nil && r.Layer != nil {
		joined, err = p.JoinLayer(ctx, r)
	}
	r.Current().AwaitsLater = !joined && stop.Cause == job.TestsFirst
	return joined, err
}

// noteChangedTests keeps what shows later whether a pull request still holds them.
func (p *Publisher) noteChangedTests(ctx context.Context, phase *run.Phase, work run.Work) error {
	phase.ChangedTests = nil
	if !phase.Verify.OnlyWithChangedTests() {
		return nil
	}
	for _, file := range phase.Verify.Altered[:min(len(phase.Verify.Altered), job.MaxNamed)] {
		versions, err := p.Git.Versions(ctx, file, work.Base, work.Head)
		if err != nil {
			return err
		}
		phase.ChangedTests = append(phase.ChangedTests, run.ChangedTest{Path: file, Old: versions[0], New: versions[1]})
	}
	return nil
}
