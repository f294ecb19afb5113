package step_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
	"github.com/agentharness/agent-harness/runner/step"
)

func TestMain(m *testing.M) {
	scriptedtest.RunIfAgent()
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// countTo is a loop that adds one in each step.
func countTo(goal int) step.Loop[int] {
	return step.Loop[int]{
		Done: func(n int) bool { return n >= goal },
		Step: func(_ context.Context, turn *step.Turn[int]) (string, error) {
			*turn.State++
			return fmt.Sprint("counted ", turn.Number), nil
		},
	}
}

// listener is an agent that only notes its requests.
func listener(requests *[]agent.Request, usage agent.Usage) agent.Agent {
	return agent.Func(func(_ context.Context, req agent.Request) (agent.Result, error) {
		*requests = append(*requests, req)
		return agent.Result{Usage: usage}, nil
	})
}

func TestStepLimit(t *testing.T) {
	for goal, want := range map[int]error{0: nil, 3: nil, 4: step.ErrStepLimit} {
		loop := countTo(goal)
		loop.Constraints.MaxSteps = 3

		progress, err := loop.Run(t.Context())

		require.ErrorIs(t, err, want)
		assert.Equal(t, min(goal, 3), progress.Steps)
	}
}

func TestFailedStepStillCounts(t *testing.T) {
	broken := errors.New("broken")

	progress, err := step.Loop[int]{Step: func(_ context.Context, turn *step.Turn[int]) (string, error) {
		*turn.State = 7
		return "halfway", broken
	}}.Run(t.Context())

	require.ErrorIs(t, err, broken)
	assert.Equal(t, 7, progress.State)
	require.Len(t, progress.History, 1)
	assert.Equal(t, "halfway", progress.History[0].Summary)
	assert.Equal(t, "broken", progress.History[0].Error)
	assert.Equal(t, "[state: 0 -> 7]", fmt.Sprint(progress.History[0].Delta))
}

func TestLoopThatCannotWorkSaysWhy(t *testing.T) {
	_, err := step.Loop[int]{}.Run(t.Context())
	require.ErrorContains(t, err, "no Step")

	_, err = step.Loop[float64]{Step: func(_ context.Context, turn *step.Turn[float64]) (string, error) {
		*turn.State = math.NaN()
		return "", nil
	}}.Run(t.Context())
	require.ErrorContains(t, err, "encode the state")
}

func TestTimeoutCountsStepsAndNotWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var starts []time.Duration

		progress, err := step.Loop[int]{
			Every:       time.Hour,
			Constraints: step.Constraints{Timeout: 25 * time.Minute},
			Step: func(ctx context.Context, _ *step.Turn[int]) (string, error) {
				starts = append(starts, time.Since(began))
				select {
				case <-time.After(10 * time.Minute):
					return "", nil
				case <-ctx.Done():
					return "", errors.New("signal: killed")
				}
			},
		}.Run(t.Context())

		require.ErrorIs(t, err, step.ErrTimeLimit)
		assert.Equal(t, []time.Duration{0, time.Hour, 2 * time.Hour}, starts)
		assert.Equal(t, 25*time.Minute, progress.Elapsed)
	})
}

func TestCancellingEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reason := errors.New("shutting down")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Minute, reason)
		defer cancel()
		loop, began := countTo(5), time.Now()
		loop.Every = time.Hour

		progress, err := loop.Run(ctx)

		require.ErrorIs(t, err, reason)
		assert.Equal(t, 1, progress.Steps)
		assert.Equal(t, time.Minute, time.Since(began))
	})
}

func TestAgentsShareTheTokenLimit(t *testing.T) {
	var requests []agent.Request
	spender := listener(&requests, agent.Usage{Tokens: 40, Dollars: 0.5})

	progress, err := step.Loop[int]{
		Constraints: step.Constraints{MaxTokens: 100},
		Step: func(ctx context.Context, turn *step.Turn[int]) (string, error) {
			if _, err := turn.Agent(spender).Run(ctx, agent.Request{MaxTokens: 50}); err != nil {
				return "", err
			}
			_, err := turn.Agent(spender).Run(ctx, agent.Request{})
			return "", err
		},
	}.Run(t.Context())

	require.ErrorIs(t, err, agent.ErrTokenLimit)
	require.Len(t, requests, 3)
	assert.Equal(t, []int64{50, 60, 20}, []int64{requests[0].MaxTokens, requests[1].MaxTokens, requests[2].MaxTokens})
	assert.EqualValues(t, 120, progress.Tokens)
	assert.InDelta(t, 1.5, progress.Dollars, 0)
	assert.EqualValues(t, 80, progress.History[0].Tokens)
}

func TestCacheReadsCountAsATenth(t *testing.T) {
	var requests []agent.Request

	progress, err := step.Loop[int]{
		Constraints: step.Constraints{MaxTokens: 500},
		Step: func(ctx context.Context, turn *step.Turn[int]) (string, error) {
			_, err := turn.Agent(listener(&requests, agent.Usage{Tokens: 1100, CacheReads: 1000})).Run(ctx, agent.Request{})
			return "", err
		},
	}.Run(t.Context())

	require.ErrorIs(t, err, agent.ErrTokenLimit)
	assert.Len(t, requests, 3)
	assert.EqualValues(t, 600, progress.Tokens)
}

func TestTokenLimitStopsARunningAgent(t *testing.T) {
	program := agent.Program{Command: scriptedtest.Command(t,
		scripted.On("# Step 2", scripted.Use(60, 0), scripted.Hang()),
		scripted.Always(scripted.Use(60, 0)),
	)}

	progress, err := step.Loop[int]{
		Constraints: step.Constraints{MaxTokens: 100, Timeout: time.Minute},
		Step: func(ctx context.Context, turn *step.Turn[int]) (string, error) {
			_, err := turn.Agent(program).Run(ctx, agent.Request{})
			return "", err
		},
	}.Run(t.Context())

	require.ErrorIs(t, err, agent.ErrTokenLimit)
	require.ErrorContains(t, err, "120 used of 100")
	assert.EqualValues(t, 120, progress.Tokens)
}

// lastPrompt runs a loop whose step n says summary(n), and returns what its last agent was told.
func lastPrompt(t require.TestingT, loop step.Loop[string], summary func(n int) string) string {
	var requests []agent.Request
	loop.Step = func(ctx context.Context, turn *step.Turn[string]) (string, error) {
		_, err := turn.Agent(listener(&requests, agent.Usage{})).Run(ctx, agent.Request{Prompt: "Work."})
		*turn.State += "é"
		return summary(turn.Number), err
	}
	_, err := loop.Run(context.Background())
	require.ErrorIs(t, err, step.ErrStepLimit)
	return requests[len(requests)-1].Prompt
}

func TestAgentIsToldWhereTheLoopStands(t *testing.T) {
	loop := step.Loop[string]{Constraints: step.Constraints{MaxSteps: 4, Rules: []string{"Be brief.", "No new files."}}, Context: step.Context{Steps: 2}}
	summary := func(n int) string { return fmt.Sprint("try ", n) }

	assert.Equal(t, `Work.

# Step 4 of at most 4

## Rules

- Be brief.
- No new files.

## State

"ééé"

## Earlier steps

### Step 2

try 2
- state: "é" -> "éé"

### Step 3

try 3
- state: "éé" -> "ééé"
`, lastPrompt(t, loop, summary))

	loop.Context.OmitState = true
	assert.NotContains(t, lastPrompt(t, loop, summary), "é")
}

func TestContextStaysWithinItsBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const headings = 80
		loop := step.Loop[string]{
			Initial:     strings.Repeat("é", rapid.IntRange(0, 3000).Draw(t, "state")),
			Constraints: step.Constraints{MaxSteps: rapid.IntRange(2, 15).Draw(t, "steps")},
			Context:     step.Context{Bytes: rapid.IntRange(1, 5000).Draw(t, "bytes")},
		}

		prompt := lastPrompt(t, loop, func(int) string { return strings.Repeat("界", rapid.IntRange(0, 4000).Draw(t, "summary")) })

		require.LessOrEqual(t, len(prompt), loop.Context.Bytes+headings)
		require.True(t, utf8.ValidString(prompt))
		if loop.Context.Bytes >= 100 {
			require.Contains(t, prompt, fmt.Sprint("### Step ", loop.Constraints.MaxSteps-1), "the newest step is always shown")
		}
	})
}

func TestHistoryIsBounded(t *testing.T) {
	progress, err := countTo(250).Run(t.Context())

	require.NoError(t, err)
	assert.Equal(t, 250, progress.Steps)
	require.Len(t, progress.History, 100)
	assert.Equal(t, "counted 151", progress.History[0].Summary)
}

func TestDeltaNamesEachChangedValue(t *testing.T) {
	type state struct {
		Same  string
		Large int64
		Files map[string]int
		List  []string
		Later []int
	}

	progress, _ := step.Loop[state]{
		Initial:     state{Same: "s", Large: math.MaxInt64, Files: map[string]int{"a/b~": 1, "gone": 2}, List: []string{"x", "y"}},
		Constraints: step.Constraints{MaxSteps: 1},
		Step: func(_ context.Context, turn *step.Turn[state]) (string, error) {
			s := turn.State
			s.Large--
			s.Files["a/b~"], s.Files["new"] = 5, 6
			delete(s.Files, "gone")
			s.List, s.Later = s.List[:1], []int{}
			return "", nil
		},
	}.Run(t.Context())

	var changes []string
	for _, change := range progress.History[0].Delta {
		changes = append(changes, change.String())
	}
	assert.Equal(t, []string{
		"/Files/a~1b~0: 1 -> 5",
		"/Files/gone: 2 -> nothing",
		"/Files/new: nothing -> 6",
		"/Large: 9223372036854775807 -> 9223372036854775806",
		"/Later: null -> []",
		`/List/1: "y" -> nothing`,
	}, changes)
}
