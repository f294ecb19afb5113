package runner

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

func TestEachTaskIsOneCommitAndVerifyRunsOnceAtTheEnd(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.addTask()
		f.job.Context = "The spec says hello."
		f.verify("echo ran >> " + f.note("verified") + `; test -f a.txt && test -f b.txt`)
		f.script(
			scripted.On("Do the first task.", scripted.Write("a.txt", "a"), scripted.Use(100, 0.25)),
			scripted.On("Do the second task.", scripted.Run("git log -1 --format=%s > b.txt; git status --short -b >> b.txt"), scripted.Use(50, 0.5)),
		)
		result := f.succeed()

		assert.Equal(t, []string{"First task: a.txt", "Second task: b.txt"}, f.history(result))
		assert.Equal(t, "First task\n## 001-greet\n?? b.txt", f.file(result, "b.txt"), "the agent's git follows the harness's")
		assert.Equal(t, "harness <harness@example.com>", f.git("log", "-1", "--format=%an <%ae>", result.Head))
		assert.Equal(t, "ran\n", f.noted("verified"))
		assert.Equal(t, job.Verification{Commands: []string{f.job.Verify[0].Command}, Passed: true, Commit: result.Head, Attempts: 1}, result.Verify)
		assert.Equal(t, job.Usage{Tokens: 150, Dollars: 0.75}, result.Usage)
		require.Len(t, result.Tasks, 2)
		assert.Equal(t, job.Changed, result.Tasks[1].Outcome)
		assert.Equal(t, result.Tasks, f.progress[len(f.progress)-1].Tasks)
		assert.Contains(t, f.prompts()[1], "Do the second task.\n\nThe spec says hello.")
		assert.NoDirExists(t, result.Worktree.Path)
		assert.True(t, result.Worktree.RemovedAt.After(result.Worktree.CreatedAt))
	})
}

func TestWithoutChecksNothingIsCalledVerified(t *testing.T) {
	f := newFixture(t)
	f.do(scripted.Write("a.txt", "a"))
	assert.Zero(t, f.succeed().Verify)
}

func TestNoChangeNeededIsAnOutcome(t *testing.T) {
	f := newFixture(t)
	f.do(scripted.NoChangeNeeded("it exists"))
	result := f.succeed()
	assert.Equal(t, f.job.Base, result.Head)
	assert.Equal(t, job.NoChangeNeeded, result.Tasks[0].Outcome)
	assert.Equal(t, "it exists", result.Tasks[0].Reason)
}

func TestSilenceWithNoChangeStopsTheJob(t *testing.T) {
	f := newFixture(t)
	f.addTask()
	f.do(scripted.Write("only.ignored", "x"), scripted.Say("All done!"))
	result := f.stopFor(job.NothingChanged)
	assert.Equal(t, "All done!", result.Stop.Detail)
	require.Len(t, result.Tasks, 1)
	assert.Equal(t, job.Unfinished, result.Tasks[0].Outcome)
}

func TestEachStopNamesItselfAndKeepsTheWork(t *testing.T) {
	for name, c := range map[string]struct {
		then   []scripted.Action
		limits job.Limits
		cause  job.Cause
		detail string
	}{
		"needs a person": {then: []scripted.Action{scripted.NeedsPerson("which database?")}, cause: job.NeedsPerson, detail: "which database?"},
		"crash":          {then: []scripted.Action{scripted.Crash("out of luck")}, cause: job.AgentFailed, detail: "out of luck"},
		"broken JSON":    {then: []scripted.Action{scripted.BrokenJSON(), scripted.Hang()}, cause: job.AgentFailed, detail: "broken JSON"},
		"no key":         {then: []scripted.Action{scripted.Fail("Authentication required")}, cause: job.AgentFailed, detail: "can set ANTHROPIC_API_KEY"},
		"overflow":       {then: []scripted.Action{scripted.Overflow()}, cause: job.ContextOverflow, detail: "3 fresh starts"},
		"tokens":         {then: []scripted.Action{scripted.Use(900, 0), scripted.Hang()}, limits: job.Limits{Tokens: 500}, cause: job.TokenLimit, detail: "limit of 500 was reached, with 900 used"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.job.Limits = c.limits
			f.do(append([]scripted.Action{scripted.Write("half.txt", "half")}, c.then...)...)
			result := f.stopFor(c.cause)
			assert.Contains(t, result.Stop.Detail, c.detail)
			assert.Equal(t, []string{"First task (unfinished): half.txt"}, f.history(result))
			assert.Equal(t, job.Unfinished, result.Tasks[0].Outcome)
		})
	}
}

// On a busy machine a limit can pass before the agent has written. There is then no work
// to keep, so the job is tried again with twice the limit.
func TestALimitOfTimeNamesItselfAndKeepsTheWork(t *testing.T) {
	for cause, detail := range map[job.Cause]string{job.Stalled: "%s, the stall limit", job.TimeLimit: "time limit of %s"} {
		t.Run(string(cause), func(t *testing.T) {
			t.Parallel()
			for limit := time.Second; limit < patience; limit *= 2 {
				f := newFixture(t)
				f.job.Limits = map[job.Cause]job.Limits{job.Stalled: {Stall: limit}, job.TimeLimit: {Timeout: limit}}[cause]
				f.do(scripted.Write("half.txt", "half"), scripted.SavePrompt(f.shared("written")), scripted.Hang())
				result := f.stopFor(cause)
				assert.Contains(t, result.Stop.Detail, fmt.Sprintf(detail, limit))
				if _, err := os.Stat(f.shared("written")); err == nil {
					assert.Equal(t, []string{"First task (unfinished): half.txt"}, f.history(result))
					assert.Equal(t, job.Unfinished, result.Tasks[0].Outcome)
					return
				}
			}
			t.Error("the agent never wrote")
		})
	}
}

func TestTheTokenLimitSpansTasks(t *testing.T) {
	f := newFixture(t)
	f.addTask()
	f.job.Limits.Tokens = 500
	f.do(scripted.Run("echo x >> a.txt"), scripted.Use(300, 0))
	assert.EqualValues(t, 600, f.stopFor(job.TokenLimit).Usage.Tokens)
}

func TestCancellingKeepsTheWork(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		f.do(scripted.Write("half.txt", "half"), scripted.Run("sleep 600"))
		f.onProgress = func(p job.Progress) {
			if strings.Contains(p.Activity, "sleep 600") {
				cancel()
			}
		}
		result := f.executeIn(ctx)
		assert.Equal(t, &job.Stop{Cause: job.Cancelled}, result.Stop)
		assert.Equal(t, []string{"First task (unfinished): half.txt"}, f.history(result))
	})
}

func TestOverflowStartsAfreshWithTheNotes(t *testing.T) {
	f := newFixture(t)
	f.script(
		scripted.On("regex parsing failed", scripted.Write("b.txt", "b")),
		scripted.Always(scripted.Write("a.txt", "a"), scripted.Note("regex parsing failed"), scripted.Overflow()),
	)
	result := f.succeed()
	assert.Equal(t, []string{"First task: a.txt b.txt"}, f.history(result))
	assert.Len(t, result.Tasks, 1)
	assert.Contains(t, f.prompts()[1], "Do the first task.")
}

func TestAFailureGoesBackToTheAgent(t *testing.T) {
	f := newFixture(t)
	f.verify("test -f b.txt || { echo b.txt is missing; exit 3; }")
	f.script(scripted.On(repairing, scripted.Write("b.txt", "b")), scripted.Always(scripted.Write("a.txt", "a")))
	result := f.succeed()
	assert.Equal(t, []string{"First task: a.txt b.txt"}, f.history(result))
	assert.Equal(t, job.Verification{Commands: []string{f.job.Verify[0].Command}, Passed: true, Commit: result.Head, Attempts: 2}, result.Verify)
	assert.Contains(t, f.prompts()[1], "exit status 3. The end of its output:\n\n```\nb.txt is missing\n```")
}

func TestRepairsOfSeveralTasksMakeOneCommitAndKnowWhatWasTried(t *testing.T) {
	f := newFixture(t)
	f.addTask()
	f.verify("cat count.txt; grep -c x count.txt | grep -qx 4")
	f.script(scripted.On(repairing, scripted.Note("tried one more line"), scripted.Run("echo x >> count.txt")), scripted.Always(scripted.Run("echo x >> count.txt")))
	result := f.succeed()
	assert.Equal(t, []string{"First task: count.txt", "Second task: count.txt", job.RepairSubject + ": count.txt"}, f.history(result))
	assert.Contains(t, f.prompts()[3], "tried one more line")
}

func TestARepairThatUndoesTheTaskIsNoSuccess(t *testing.T) {
	f := newFixture(t)
	f.verify("test ! -f a.txt")
	f.script(scripted.On(repairing, scripted.Delete("a.txt")), scripted.Always(scripted.Write("a.txt", "a")))
	assert.Equal(t, f.job.Base, f.stopFor(job.NothingChanged).Head)
}

func TestTheStepLimit(t *testing.T) {
	f := newFixture(t)
	f.job.Limits.Steps = 3
	f.verify(`test ! -f count.txt || { echo "$(grep -c x count.txt) failed"; false; }`)
	f.do(scripted.Run("echo x >> count.txt"))
	result := f.stopFor(job.StepLimit)
	assert.Contains(t, result.Stop.Detail, "step limit of 3")
	assert.Equal(t, job.Verification{Commands: []string{f.job.Verify[0].Command}, Commit: result.Head, Attempts: 3, Output: "3 failed\n"}, result.Verify)
	assert.Len(t, f.prompts(), 3)
	assert.Equal(t, "x\nx\nx", f.file(result, "count.txt"))
}

func TestTheSameFailureTwiceStopsEarlyAndSaysThatItFailedBefore(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.verify(`echo "FAIL in $(mktemp) after 0.$$s"; false`)
		f.do(scripted.Run("echo x >> count.txt"))
		result := f.stopFor(job.SameFailure)
		assert.Equal(t, 2, result.Verify.Attempts)
		assert.True(t, result.Verify.FailedBefore)
		assert.Equal(t, "x\nx", f.file(result, "count.txt"))
	})
}

func TestChecksRunForTheirPathsOnly(t *testing.T) {
	f := newFixture(t)
	f.job.Verify = []job.Check{
		{Paths: []string{"web/**"}, Command: "false"},
		{Paths: []string{"docs/**", "api/**/*.go"}, Command: "echo glob"},
		{Paths: []string{"./api/"}, Command: "echo folder"},
		{Command: "echo always"},
	}
	f.do(scripted.Write("api/v1/a.go", "a"))
	assert.Equal(t, []string{"echo glob", "echo folder", "echo always"}, f.succeed().Verify.Commands)
}

func TestAScriptFailsWithAnyOfItsLines(t *testing.T) {
	f := newFixture(t)
	f.job.Tasks, f.job.Limits.Steps = nil, 1
	f.verify("false\ntrue\n")
	assert.True(t, f.stopFor(job.StepLimit).Verify.FailedBefore)
}

func TestAJobWithoutTasksVerifiesEarlierWork(t *testing.T) {
	f := newFixture(t)
	base := f.job.Base
	f.commit(map[string]string{"a.txt": "a"})
	f.job.Base, f.job.Tasks = base, nil
	f.verify("test -f a.txt")
	result := f.succeed()
	assert.Equal(t, f.job.Start, result.Head)
	assert.True(t, result.Verify.Passed)
}

func TestARejectionGoesBackToTheAgent(t *testing.T) {
	f := newFixture(t)
	f.job.Review = true
	f.verify("true")
	f.script(
		scripted.Rule{When: []string{scripted.Reviewing, "tried a repair"}, Do: []scripted.Action{scripted.Write("late.txt", "x"), scripted.Accept("it has a test now")}},
		scripted.On(scripted.Reviewing, scripted.Write("scribble.txt", "x"), scripted.Reject("a test is missing")),
		scripted.On("a test is missing", scripted.Write("test.txt", "t")),
		scripted.Always(scripted.Write("a.txt", "a")),
	)
	result := f.succeed()
	assert.Equal(t, "it has a test now", result.Verdict)
	assert.Equal(t, []string{"First task: a.txt test.txt"}, f.history(result), "a reviewer's edits are not work")
	assert.Equal(t, 2, result.Verify.Attempts)
}

func TestAReviewWithoutAVerdictIsNoAcceptance(t *testing.T) {
	f := newFixture(t)
	f.job.Review = true
	f.script(scripted.On(scripted.Reviewing, scripted.Say("Looks fine.")), scripted.Always(scripted.Write("a.txt", "a")))
	assert.Equal(t, []string{"First task: a.txt"}, f.history(f.stopFor(job.ReviewFailed)))
}

func TestAFailedSetupStopsBeforeTheAgent(t *testing.T) {
	f := newFixture(t)
	f.job.Setup = "touch junk; echo no such package >&2; exit 4"
	f.do(scripted.Write("a.txt", "a"))
	result := f.stopFor(job.SetupFailed)
	assert.Equal(t, "no such package\n\n(exit status 4)", result.Stop.Detail)
	assert.Equal(t, f.job.Base, result.Head)
	assert.Empty(t, result.Tasks)
}

func TestAMissingAgentComesWithItsFix(t *testing.T) {
	f := newFixture(t)
	f.job.Agent = "My_Agent"
	assert.Contains(t, f.stopFor(job.AgentMissing).Stop.Detail, "set HARNESS_AGENT_MY_AGENT")

	f = newFixture(t)
	f.job.Setup = "touch " + f.shared("set-up")
	f.settings.Environ = append(f.settings.Environ, "HARNESS_AGENT_CLAUDE='no such program' --acp")
	assert.Equal(t, "the program no such program was not found: correct HARNESS_AGENT_CLAUDE", f.stopFor(job.AgentMissing).Stop.Detail)
	assert.NoFileExists(t, f.shared("set-up"))
}
