package runner

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

const french = "/say it in French"

// steerAt sends a steer when the job first turns to an activity.
func (f *fixture) steerAt(activity string) {
	f.onProgress = func(p job.Progress) {
		if strings.HasPrefix(p.Activity, activity) {
			f.steers.update([]string{french})
		}
	}
}

func TestASteerIsFollowedAndVerifiedWheneverItComes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(*fixture)
		history []string
		checks  int
	}{
		"before the job":      {func(f *fixture) { f.job.Steers = []string{french} }, []string{"First task: a.txt"}, 1},
		"while it is at work": {func(f *fixture) { f.steerAt("Write a.txt") }, []string{"First task: a.txt"}, 1},
		"during the check":    {func(f *fixture) { f.steerAt("Verifying") }, []string{"First task: a.txt"}, 2},
		"during the review":   {func(f *fixture) { f.job.Review = true; f.steerAt("Reviewing") }, []string{"First task: a.txt"}, 2},
		"during a last check that fails": {func(f *fixture) {
			f.job.Limits.Steps = 1
			f.verify("grep bonjour a.txt")
			f.steerAt("Verifying")
		}, []string{"First task: a.txt"}, 2},
		"between tasks": {func(f *fixture) { f.addTask(); f.steerAt("Working on T002") }, []string{"First task: a.txt", "Second task: a.txt"}, 1},
		"during the check of two tasks": {func(f *fixture) { f.addTask(); f.steerAt("Verifying") },
			[]string{"First task: a.txt", "Second task: b.txt", job.RevisionSubject + ": a.txt"}, 2},
		"after the tasks of a runner that was lost": {func(f *fixture) {
			f.job.Steers = []string{french}
			f.job.Resume = &job.Checkpoint{Head: f.job.Base, Tasks: []job.TaskResult{{ID: "T001", Outcome: job.NoChangeNeeded}}}
		}, []string{"First task: a.txt"}, 1},
		"after an earlier job": {func(f *fixture) { f.job.Tasks, f.job.Steers = nil, []string{french} }, []string{job.RevisionSubject + ": a.txt"}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.verify("test -f a.txt")
			f.script(
				scripted.On(scripted.Reviewing, scripted.Accept("fine")),
				scripted.On(french, scripted.Write("a.txt", "bonjour")),
				scripted.On("Do the second task.", scripted.Write("b.txt", "b")),
				scripted.Always(scripted.Write("a.txt", "hello")))
			c.prepare(f)

			result := f.succeed()

			assert.Equal(t, "bonjour", f.file(result, "a.txt"))
			assert.Equal(t, c.history, f.history(result))
			assert.Equal(t, 1, result.SteersFollowed)
			assert.Equal(t, result.Head, result.Verify.Commit)
			assert.Equal(t, c.checks, result.Verify.Attempts)
			assert.Equal(t, 1, f.progress[len(f.progress)-1].Steers)
		})
	}
}

func TestASteerThatWasFollowedStartsNoAgent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.job.Tasks, f.job.Steers, f.job.SteersFollowed = nil, []string{french}, 1
	f.do(scripted.Crash("no agent is needed"))
	assert.Equal(t, 1, f.succeed().SteersFollowed)
}

func TestASteerThatBreaksTheCheckIsNotAccepted(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.verify("grep hello a.txt")
	f.script(scripted.On(french, scripted.Write("a.txt", "bonjour")), scripted.Always(scripted.Write("a.txt", "hello")))
	f.steerAt("Verifying")
	assert.False(t, f.stopFor(job.SameFailure).Verify.Passed)
}

func TestASteerChangesAnAnswer(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.job.ReadOnly, f.job.Tasks[0].WantsAnswer = true, true
	f.script(scripted.On(french, scripted.Say("Oui.")), scripted.Always(scripted.Say("Yes.")))
	f.onProgress = func(p job.Progress) {
		if len(p.Tasks) > 0 && p.Tasks[0].Answer != "" {
			f.steers.update([]string{french})
		}
	}
	result := f.succeed()
	assert.Equal(t, "Oui.", result.Tasks[0].Answer)
	assert.Equal(t, 1, result.SteersFollowed)
}

func TestHeartbeatsBringEachSteerOnceAndInOrder(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.steers.update([]string{"Be brief.", french})
	f.job.Steers = []string{"Be brief."}
	f.script(scripted.On(french, scripted.Write("a.txt", "bonjour")), scripted.Always(f.awaiting("gate")))
	d := newDispatcher(f)
	wait := d.serve(t.Context(), Server{Once: true})
	require.Eventually(t, func() bool { return d.heartbeats.Load() > 1 }, patience, 10*time.Millisecond)
	writeFile(f, f.shared("gate"), "")

	require.NoError(t, wait())
	assert.Equal(t, 2, (<-d.results).SteersFollowed)
	last := f.prompts()[len(f.prompts())-1]
	assert.Regexp(t, `(?s)Be brief\..*`+french, last)
	assert.Equal(t, 1, strings.Count(last, "Be brief."))
	assert.Equal(t, 1, strings.Count(last, french))
}
