package standin

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Actions is GitHub Actions in one repository. It starts runs from the workflow files, and
// they go on only when they are told to.
type Actions struct {
	repo     *Repo
	runs     []*workflowRun
	disabled []string
	gated    bool
}

type workflowRun struct {
	workflow
	id               int64
	event            string
	commit, branch   string
	base             string // at the time of the event, like draft
	draft, byLabel   bool
	conclusion       string // empty until it ends
	created, updated time.Time
	jobs             []*Check // those that were queued
}

// EnableActions makes later pushes and changes of pull requests start workflows.
func (r *Repo) EnableActions() *Actions {
	defer r.forge.lock()()
	r.actions = &Actions{repo: r}
	return r.actions
}

// Disable switches off the workflow at a path.
func (a *Actions) Disable(path string) {
	defer a.repo.forge.lock()()
	a.disabled = append(a.disabled, path)
}

// RequireApproval holds later runs, as for a stranger's pull request.
func (a *Actions) RequireApproval() {
	defer a.repo.forge.lock()()
	a.gated = true
}

// Started lists the runs of a commit, each as "ci.yml on push".
func (a *Actions) Started(commit string) (runs []string) {
	defer a.repo.forge.lock()()
	for _, run := range a.runs {
		if run.commit == commit {
			runs = append(runs, run.file+" on "+run.event)
		}
	}
	return runs
}

// EndJobs ends the jobs that are under way. Those with these names fail. A job that
// needs one of them has no check run until Proceed, and their runs stay in progress.
func (a *Actions) EndJobs(failing ...string) {
	defer a.repo.forge.lock()()
	a.endJobs(func(job string) forge.StatusState {
		if slices.Contains(failing, job) {
			return forge.Failure
		}
		return forge.Success
	})
}

// Cancel ends the jobs that are under way as cancelled, and their runs too.
func (a *Actions) Cancel() {
	defer a.repo.forge.lock()()
	a.endJobs(func(string) forge.StatusState { return "cancelled" })
	for _, run := range a.runs {
		run.conclusion = cmp.Or(run.conclusion, "cancelled")
	}
}

func (a *Actions) endJobs(verdict func(job string) forge.StatusState) {
	for _, run := range a.runs {
		for _, job := range slicesx.Filter(run.jobs, isRunning) {
			job.State = verdict(job.Name)
			a.repo.emit(change{what: checked, by: a.repo.forge.Bot, check: job})
		}
	}
}

// Proceed queues the next jobs of each run, or ends it.
func (a *Actions) Proceed() {
	defer a.repo.forge.lock()()
	for _, run := range a.runs {
		a.proceed(run)
	}
}

// Work is EndJobs and Proceed.
func (a *Actions) Work(failing ...string) {
	a.EndJobs(failing...)
	a.Proceed()
}

func isRunning(job *Check) bool { return job.State == forge.Pending }

func (a *Actions) start(run workflowRun) {
	if slices.Contains(a.disabled, workflowFolder+"/"+run.file) {
		return
	}
	run.id, run.created, run.updated = a.repo.forge.nextID(), time.Now(), time.Now()
	switch {
	case len(run.Jobs) == 0:
		run.conclusion = "startup_failure"
	case a.gated:
		run.conclusion = "action_required"
	}
	a.runs = append(a.runs, &run)
	a.proceed(&run)
}

func (a *Actions) proceed(run *workflowRun) {
	for run.conclusion == "" && !slices.ContainsFunc(run.jobs, isRunning) {
		run.updated = time.Now()
		ready := run.readyJobs()
		for _, name := range ready {
			job := &Check{id: a.repo.forge.nextID(), log: "The output of " + name + "\n"}
			job.Status = forge.Status{Commit: run.commit, Name: name, State: run.firstState(name)}
			run.jobs, a.repo.checks = append(run.jobs, job), append(a.repo.checks, job)
		}
		if ready == nil {
			run.conclude()
			a.startFollowers(run)
		}
	}
}

func (run *workflowRun) stateOf(name string) forge.StatusState {
	if job := find(run.jobs, func(job *Check) bool { return job.Name == name }); job != nil {
		return job.State
	}
	return ""
}

func (run *workflowRun) readyJobs() (ready []string) {
	unqueued := func(name string) bool { return run.stateOf(name) == "" }
	for name, job := range run.Jobs {
		if unqueued(name) && !slices.ContainsFunc(job.Needs, unqueued) {
			ready = append(ready, name)
		}
	}
	slices.Sort(ready)
	return ready
}

// firstState knows a few conditions, as they are written, and takes any other for false.
func (run *workflowRun) firstState(name string) forge.StatusState {
	job := run.Jobs[name]
	holds := map[string]bool{
		"": true, "github.base_ref == '" + run.base + "'": true,
		"github.event.pull_request.draft == false": !run.draft, "github.event.action != 'labeled'": !run.byLabel,
	}
	if !holds[job.If] || slices.ContainsFunc(job.Needs, func(need string) bool { return run.stateOf(need) != forge.Success }) {
		return "skipped"
	}
	return forge.Pending
}

func (run *workflowRun) conclude() {
	run.conclusion = "skipped"
	for _, job := range run.jobs {
		if job.State != "skipped" && run.conclusion != "failure" {
			run.conclusion = string(job.State)
		}
	}
}
