package runner

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
)

const waitingForModel = "Waiting for the model: API Error: 529 Overloaded."

func TestOutageCostsNoRoundAndNoWork(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.job.Review, f.job.Limits.Steps = true, 1
	f.verify("test -f a.txt && test -f b.txt")
	f.script(
		scripted.Rule{When: []string{scripted.Reviewing, scripted.AfterOutage}, Do: []scripted.Action{scripted.Accept("It greets.")}},
		scripted.On(scripted.Reviewing, scripted.Run("true"), scripted.Overloaded()),
		scripted.On(scripted.AfterOutage, scripted.Write("b.txt", "b"), scripted.Use(50, 0)),
		scripted.Always(scripted.Use(100, 0), scripted.Write("a.txt", "a"), scripted.Overloaded()),
	)

	result := f.succeed()

	assert.Equal(t, []string{"First task: a.txt b.txt"}, f.history(result))
	assert.Equal(t, "It greets.", result.Verdict)
	assert.EqualValues(t, 150, result.Usage.Tokens)
	assert.Regexp(t, `(?s)(== `+waitingForModel+`\nThe next try is in .*== Going on, after waiting \d+s for the model.*){2}`, f.transcript())
}

// On a busy machine the limit can pass before the agent has failed, so it is doubled until it does not.
func TestOutageUntilTheTimeLimitIsNamed(t *testing.T) {
	t.Parallel()
	for limit := 2 * time.Second; limit < time.Minute; limit *= 2 {
		f := newFixture(t)
		f.job.Limits.Timeout = limit
		f.script(scripted.On(scripted.AfterOutage, scripted.Overloaded()), scripted.Always(scripted.Write("a.txt", "a"), scripted.Overloaded()))

		result := f.execute()

		if strings.Contains(f.transcript(), waitingForModel) {
			assert.Equal(t, job.ModelUnavailable, result.Stop.Cause)
			assert.Contains(t, result.Stop.Detail, "529 Overloaded")
			assert.Equal(t, "a", f.file(result, "a.txt"))
			return
		}
	}
	t.Error("the job never waited")
}

func TestCancelEndsTheWaitForTheModel(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.do(scripted.Write("a.txt", "a"), scripted.Overloaded())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.onProgress = func(p job.Progress) {
		if p.Activity == waitingForModel {
			cancel()
		}
	}

	result := f.executeIn(ctx)

	assert.Equal(t, &job.Stop{Cause: job.Cancelled}, result.Stop)
	assert.Equal(t, "a", f.file(result, "a.txt"))
	assert.Equal(t, 1, strings.Count(f.transcript(), waitingForModel))
}

func TestSilentRetriesAreSeenByTheProxy(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.settings.AnthropicKey = modelKey
	f.settings.AnthropicURL = scriptedtest.NewModel(t, scriptedtest.Answer{Fault: scriptedtest.Overloaded}).URL
	f.do(scripted.Run(`for try in 1 2 3; do sleep 0.1; curl -s -d {} -H "X-Api-Key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL/v1/messages"; done > a.txt`))

	f.succeed()

	assert.Contains(t, f.transcript(), "== Waiting for the model: status 529: Overloaded\n")
}

func TestJobsTokensWeighCacheReads(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.job.Limits.Tokens = 14_000
	f.do(scripted.Use(10_000, 0), scripted.Write("a.txt", "a"), scripted.Use(11_000, 0), scripted.Run("true"), scripted.Use(12_000, 0), scripted.Hang())

	result := f.stopFor(job.TokenLimit)

	assert.EqualValues(t, 10_000+(1000+1000)+(1100+1000), result.Usage.Tokens)
}
