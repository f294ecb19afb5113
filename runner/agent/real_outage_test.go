package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
)

const appendOnce = "echo once >> log"

// impatient makes an agent give up on its model at once, by the agent's own settings.
func (a realAgent) impatient(t *testing.T, model *scriptedtest.Model) agent.Program {
	program := a.using(t, model)
	program.Model = a.model
	program.Env = append(program.Env, "CLAUDE_CODE_MAX_RETRIES=0")
	for _, variable := range program.Env {
		home, isHome := strings.CutPrefix(variable, "HOME=")
		switch {
		case isHome && a == codex:
			writeFiles(t, home, map[string]string{".codex/config.toml": readFile(t, home, ".codex/config.toml") + "request_max_retries = 0\nstream_max_retries = 0\n"})
		case isHome && a == gemini:
			settings := strings.Replace(readFile(t, home, ".gemini/settings.json"), `"general": {`, `"general": {"maxAttempts": 1, `, 1)
			require.NoError(t, os.WriteFile(filepath.Join(home, ".gemini/settings.json"), []byte(settings), 0o644))
		}
	}
	return program
}

// The model fails the first prompt, and then the answer after the tool call.
func TestRealAgentIsPromptedAgainAfterAnOutage(t *testing.T) {
	forEach(t, []realAgent{claude, gemini, codex}, func(t *testing.T, a realAgent) {
		var waits atomic.Int32
		model := scriptedtest.NewModelFunc(t, func(string) scriptedtest.Answer {
			answer := scriptedtest.Answer{Shell: appendOnce, CacheReads: 50_000}
			switch waits.Load() {
			case 0:
				answer.Fault = scriptedtest.Overloaded
			case 1:
				answer.LateFault = scriptedtest.RateLimited
			}
			return answer
		})
		req := inRepository(t, nil)
		req.OnEvent = func(event agent.Event) {
			if _, ok := event.(agent.Waiting); ok {
				waits.Add(1)
			}
		}

		result, err := a.impatient(t, model).Run(t.Context(), req)

		require.NoError(t, err)
		assert.EqualValues(t, 2, waits.Load())
		assert.Equal(t, "Done.", result.Text)
		assert.Equal(t, "once\n", readFile(t, req.Dir, "log"))
		assert.EqualValues(t, 2*(tokensPerAnswer+50_000), result.Usage.Tokens)
		remembers := false
		for _, request := range model.Requests() {
			remembers = remembers || strings.Count(request.Prompt, req.Prompt) == 1 && strings.Contains(request.Prompt, scripted.AfterOutage)
		}
		assert.True(t, remembers, "the model still has the request, once")
	})
}

func TestRealAgentRetriesByItselfAndReadsFromTheCache(t *testing.T) {
	forEach(t, []realAgent{claude, gemini, codex}, func(t *testing.T, a realAgent) {
		var waited atomic.Bool
		model := scriptedtest.NewModelFunc(t, func(string) scriptedtest.Answer {
			answer := scriptedtest.Answer{Shell: appendOnce, CacheReads: 50_000}
			if !waited.Load() {
				answer.LateFault = scriptedtest.RateLimited
			}
			return answer
		})
		req := inRepository(t, nil)
		req.MaxTokens = 60_000 // only claude tells whether its first answer came from the cache
		var seen events
		req.OnEvent = func(event agent.Event) {
			seen.add(event)
			waited.Store(len(only[agent.Waiting](seen)) > 0)
		}
		program := a.using(t, model)
		program.Model = a.model

		result, err := program.Run(t.Context(), req)

		require.NoError(t, err)
		assert.Regexp(t, "429|quota", only[agent.Waiting](seen)[0].Reason)
		assert.Len(t, only[agent.Resumed](seen), 1)
		assert.False(t, model.Saw(scripted.AfterOutage))
		assert.EqualValues(t, 2*(tokensPerAnswer+50_000), result.Usage.Tokens)
		assert.EqualValues(t, 2*(tokensPerAnswer+5000), result.Usage.Weighted())
	})
}

func TestRealAgentDoesNotWaitForCredit(t *testing.T) {
	forEach(t, []realAgent{claude, gemini, codex}, func(t *testing.T, a realAgent) {
		program := a.using(t, scriptedtest.NewModel(t, scriptedtest.Answer{Fault: scriptedtest.NoCredit}))
		program.Model = a.model

		reason, err := runUntilWaiting(t, program)

		assert.Empty(t, reason)
		require.Error(t, err)
		assert.Regexp(t, "(?i)credit|quota", err.Error())
	})
}

func TestRealClaudeDoesNotRetryAWrongKeyForLong(t *testing.T) {
	forEach(t, []realAgent{claude}, func(t *testing.T, a realAgent) {
		reason, err := runUntilWaiting(t, a.using(t, scriptedtest.NewModel(t, scriptedtest.Answer{Fault: scriptedtest.WrongKey})))

		assert.Empty(t, reason)
		requireOnly(t, err, nil, "status 401, authentication failed")
	})
}

func TestRealAgentIsBlockedAfterAChange(t *testing.T) {
	forEach(t, []realAgent{claude, gemini, codex}, func(t *testing.T, a realAgent) {
		model := scriptedtest.NewModel(t, scriptedtest.Answer{Shell: appendOnce, LateFault: scriptedtest.Blocked})
		program := a.impatient(t, model)
		if a == gemini { // only its retries tell why
			program = a.using(t, model)
			program.Model = a.model
		}
		req := inRepository(t, nil)

		_, err := program.Run(t.Context(), req)

		require.ErrorIs(t, err, agent.ErrRefused)
		assert.Equal(t, "once\n", readFile(t, req.Dir, "log"))
	})
}

func TestRealAgentWithoutClosingWordsIsAsked(t *testing.T) {
	forEach(t, []realAgent{claude, gemini, codex}, func(t *testing.T, a realAgent) {
		for _, answersWhenAsked := range []bool{true, false} {
			model := scriptedtest.NewModelFunc(t, func(prompt string) scriptedtest.Answer {
				if answersWhenAsked && strings.Contains(prompt, "Your last answer was empty") {
					return scriptedtest.Answer{}
				}
				return scriptedtest.Answer{Shell: appendOnce, LateFault: scriptedtest.Empty}
			})

			result, err := a.impatient(t, model).Run(t.Context(), inRepository(t, nil))

			if answersWhenAsked {
				require.NoError(t, err)
				assert.Contains(t, result.Text, "Done.")
			} else {
				requireOnly(t, err, nil, "empty or incomplete")
			}
		}
	})
}
