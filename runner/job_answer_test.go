package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

func TestAReadOnlyJobKeepsOnlyTheAnswer(t *testing.T) {
	f := newFixture(t)
	f.job.ReadOnly, f.job.Tasks[0].WantsAnswer = true, true
	f.do(scripted.Say("Let me look."), scripted.Write("README.md", "scribbled"), scripted.Say("It greets."))
	result := f.succeed()
	assert.Equal(t, f.job.Base, result.Head)
	assert.Equal(t, "It greets.", result.Tasks[0].Answer)
	assert.NotContains(t, f.prompts()[0], scripted.Coding)
}

func TestAReadOnlyJobWithNoAnswerStopsAndKeepsNothing(t *testing.T) {
	f := newFixture(t)
	f.job.ReadOnly = true
	f.do(scripted.Write("README.md", "scribbled"))
	assert.Equal(t, f.job.Base, f.stopFor(job.AgentFailed).Head)
}

func TestAnAnswerIsNotCheckedAndAChangeIs(t *testing.T) {
	f := newFixture(t)
	f.job.MayAnswer, f.job.Limits.Steps = true, 1
	f.verify("false")
	f.script(scripted.On("Why?", scripted.Say("Because.")), scripted.Always(scripted.Write("a.txt", "a"), scripted.Say("Done.")))
	f.stopFor(job.StepLimit)

	f.job.Tasks[0].Prompt = "Why?"
	result := f.succeed()
	assert.Equal(t, job.NoChangeNeeded, result.Tasks[0].Outcome)
	assert.Zero(t, result.Verify)
}
