package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/testset"
)

// Tests on code that they were not written for can hang. Once the main
// check has passed, a trial gets so many times as long as that took.
const (
	trialTimeFactor = 5
	minTrialTime    = time.Minute
)

var (
	errTrialOverLimit = errors.New("it took the job over one of its limits")
	errTestsDeleted   = errors.New("a file was deleted with the tests in it")
	errTooSlow        = errors.New("it took far longer than the checks took on the work itself")
)

// A trial runs the checks on a mix of old and new files, in a clean room of its own.
type trial struct {
	room, title string
	commit      string
	// decisive is unset for a trial that only informs.
	decisive bool

	cancel context.CancelCauseFunc
	done   chan struct{} // nil until it starts
	// opened is closed once it has its room, which may take an install.
	opened  chan struct{}
	attempt attempt
	err     error
}

func (t *trial) result() job.Trial {
	switch {
	case t == nil:
		return ""
	case t.err != nil || t.attempt.inSetup:
		return job.Inconclusive
	case t.attempt.failed():
		return job.Failed
	}
	return job.Passed
}

// A crossCheck holds the work's code against the old tests, and its tests against the old code. Either trial may be nil.
type crossCheck struct {
	execution          *execution
	checks             []string
	change             testset.Change
	versions           []string
	oldTests, newTests *trial

	// mu guards the start of a trial against the job's watcher, which ends trials.
	mu     sync.Mutex
	trials []*trial
}

// compareTests tells what the work's last commit did to the tests. versions has a digest of each altered file there.
func (e *execution) compareTests(ctx context.Context) (change testset.Change, versions []string, err error) {
	w := testset.Work{Globs: e.job.TestPaths, Exempt: e.job.Conflicts, Read: func(id string) ([]byte, error) { return e.tree.Blob(ctx, id) }}
	for _, check := range e.job.Verify {
		w.Commands = append(w.Commands, check.Command)
	}
	w.Old, err = e.tree.List(ctx, e.job.Base)
	if err != nil {
		return change, nil, err
	}
	w.New, err = e.tree.List(ctx, e.tree.Head())
	if err != nil {
		return change, nil, err
	}
	change, err = testset.Compare(w)
	for _, file := range change.Altered {
		versions = append(versions, fmt.Sprintf("%.8x", sha256.Sum256([]byte(file+w.New[file].ID))))
	}
	return change, versions, err
}

func (e *execution) planCrossCheck(ctx context.Context, checks []string, pushed string) (*crossCheck, error) {
	c := &crossCheck{execution: e, checks: checks}
	if e.job.NoCrossCheck {
		return c, nil
	}
	change, versions, err := e.compareTests(ctx)
	if err != nil {
		return nil, err
	}
	c.change, c.versions = change, versions
	if change.Dropped {
		c.oldTests = &trial{err: errTestsDeleted}
	} else if change.Altered != nil {
		c.oldTests = &trial{room: "old-tests", title: "The old tests on the new code", decisive: true}
		err = c.add(ctx, c.oldTests, pushed, change.OldSet)
	}
	if change.NewSet != nil && e.job.Conflicts == nil && err == nil {
		c.newTests = &trial{room: "new-tests", title: "Seeing whether the new tests fail on the old code"}
		err = c.add(ctx, c.newTests, e.job.Base, change.NewSet)
	}
	return c, err
}

func (c *crossCheck) add(ctx context.Context, t *trial, commit string, edits []git.Edit) (err error) {
	c.trials = append(c.trials, t)
	t.commit, err = c.execution.tree.Variant(ctx, commit, t.title, edits)
	return err
}

// startInParallel starts the trials, where they can run beside the main check.
func (c *crossCheck) startInParallel(ctx context.Context) {
	e := c.execution
	if e.runner.settings.Sandboxed() && runtime.GOMAXPROCS(0) > 1 && !e.trialsHitLimit.Load() {
		for _, t := range c.trials {
			c.start(ctx, t, t.room)
		}
	}
}

func (c *crossCheck) start(ctx context.Context, t *trial, name string) {
	e := c.execution
	e.space.watcher.onBreach(func() bool { return c.endAll(errTrialOverLimit) })
	ctx, cancel := context.WithCancelCause(ctx)
	done, opened := make(chan struct{}), make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	t.cancel, t.done, t.opened = cancel, done, opened
	go func() {
		defer close(done)
		defer cancel(nil)
		room, err := e.openCleanRoom(ctx, name, t.commit, installQuietly(e.secrets))
		close(opened)
		if err == nil {
			defer room.close()
			t.attempt, err = room.try(e.job.Setup, c.checks, func(command string, isSetup bool) (outcome, error) {
				return room.shell(ctx, command, isSetup, e.secrets, io.Discard)
			})
		}
		if err != nil && ended(ctx) {
			err = context.Cause(ctx)
		}
		t.err = err
	}()
}

// endAll reports whether any trial was running.
func (c *crossCheck) endAll(why error) (running bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.trials {
		if t.done != nil && !isClosed(t.done) {
			t.cancel(why)
			running = true
		}
	}
	for _, t := range c.trials {
		if t.done != nil {
			<-t.done
		}
	}
	if running && errors.Is(why, errTrialOverLimit) {
		c.execution.trialsHitLimit.Store(true)
	}
	return running
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (c *crossCheck) stop() {
	c.endAll(context.Canceled)
	c.execution.space.watcher.onBreach(nil)
}

// finish waits for the trials that run, and then runs alone each that has not, or that met a limit.
func (c *crossCheck) finish(ctx context.Context, mainTook time.Duration) error {
	maxWait := max(minTrialTime, trialTimeFactor*mainTook)
	for _, t := range c.trials {
		if t.done != nil {
			c.await(ctx, t, maxWait)
		}
	}
	for _, t := range c.trials {
		if t.done == nil || errors.Is(t.err, errTrialOverLimit) {
			c.start(ctx, t, mainRoom)
			c.await(ctx, t, maxWait)
		}
		if ended(ctx) {
			return context.Cause(ctx)
		}
		if t.decisive && t.err != nil && !errors.Is(t.err, errTrialOverLimit) && !errors.Is(t.err, errTooSlow) {
			return t.err
		}
	}
	return nil
}

func (c *crossCheck) await(ctx context.Context, t *trial, maxWait time.Duration) {
	e := c.execution
	if deadline, ok := ctx.Deadline(); ok && !t.decisive {
		defer time.AfterFunc(time.Until(deadline)/2, func() { t.cancel(errTooSlow) }).Stop()
	}
	e.announce(t.title)
	<-t.opened
	defer time.AfterFunc(maxWait, func() { t.cancel(errTooSlow) }).Stop()
	<-t.done
	output := t.attempt.output
	if t.err != nil {
		output += "\nThis was stopped: " + e.secrets.remove(t.err.Error())
	} else if !t.attempt.inSetup {
		output += "\nThe check " + string(t.result()) + " there.\n"
	}
	e.transcript.add(output)
	e.trace.add(job.Step{Kind: job.CommandEnded, Failed: t.decisive && t.result() != job.Passed, Text: lastLines(output, maxDetail)})
}

// judgeCrossCheck adds the trials to the verdict on work whose main check has passed.
func (e *execution) judgeCrossCheck(c *crossCheck) *finding {
	v := &e.result.Verify
	v.OldTests, v.NewTests, v.Altered = c.oldTests.result(), c.newTests.result(), e.fileList(c.change.Altered)
	v.MoreAltered = len(c.change.Altered) - len(v.Altered)
	v.Conflicted = e.fileList(c.change.Exempted)
	v.Passed, v.Output = true, ""
	if !v.OnlyWithChangedTests() {
		return nil
	}
	if e.isDeclared(c.versions) {
		v.Reason = e.result.Declared.Reason
		return nil
	}
	old := c.oldTests
	how := e.briefFailure(old.attempt)
	if old.err != nil {
		how = "the check did not pass, since " + old.err.Error()
	}
	v.Passed, v.Output = false, lastLines(old.attempt.output, maxDetail)
	return &finding{
		identity: how + strings.Join(c.change.Altered, "\n"),
		problem: fmt.Sprintf("Your work passes the check only with your changes to these tests, or to what defines the check:\n\n%s\n\n"+
			"With them as they were, %s. %s\n\n%s", excerpt.Quoted(strings.Join(v.Altered, "\n")), how, old.attempt.quoted(), e.declarationPrompt()),
		brief:      "with the old tests put back, " + how + ", and the agent did not say why they had to change",
		undeclared: true,
	}
}
