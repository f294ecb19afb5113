package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
	"github.com/agentharness/agent-harness/runner/profile"
)

// runAgent runs the job's agent once, in its box.
func (e *execution) runAgent(ctx context.Context, req agent.Request) (result agent.Result, err error) {
	if login := e.runner.loginFor(e.job.Agent); login != nil {
		takeBack, err := e.lendLogin(login)
		if err != nil {
			return result, fmt.Errorf("lend the login: %w", err)
		}
		defer takeBack()
	}
	hidden, err := hideSettings(e.tree.Dir, profile.For(e.job.Agent).Hide)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, hidden.restore()) }()
	req.Prompt += e.worktreeNotes(hidden.paths)

	before := e.result.Usage
	count := func(used agent.Usage) {
		e.result.Usage = before.Add(job.Usage{Tokens: min(used.Weighted(), maxTokens), Dollars: min(used.Dollars, maxDollars)})
		e.reportProgress()
	}
	req.Outages = e.outages
	outage := outageReport{execution: e}
	req.OnEvent = func(event agent.Event) {
		switch event := event.(type) {
		case agent.Usage:
			count(event)
		case agent.Start:
			return // until the agent is at work, a spare room would slow it
		case agent.Steered:
			e.noteSteer()
		case agent.ToolCall:
			e.leftovers.noteEdit(event, e.tree.Dir, e.workDir)
		}
		if e.draft != nil {
			e.prepareSpare(ctx)
		}
		outage.follow(event)
		e.showEvent(event)
	}
	program := agent.Program{
		Name: e.job.Agent, Command: e.runner.commands[e.job.Agent], Model: e.job.Model,
		Env: e.agentEnv, Launch: e.launcher(e.secrets),
	}
	defer e.lendMCP(&program)()
	result, err = e.runRecorded(ctx, program, req)
	count(result.Usage)
	return result, err
}

// These keep the sums of an agent's absurd figures finite.
const (
	maxTokens  = 1 << 40
	maxDollars = 1 << 30
)

func (e *execution) lendLogin(l *login) (takeBack func(), err error) {
	home, err := os.OpenRoot(e.path(homeFolder))
	if err != nil {
		return nil, err
	}
	lent, err := l.lend(home, e.runner.owner)
	if err != nil {
		home.Close()
		return nil, err
	}
	e.addSecrets(tokensIn(lent))
	return func() {
		defer home.Close()
		renewed, err := l.takeBack(home, lent)
		e.addSecrets(tokensIn(renewed))
		if err != nil {
			e.runner.log.Warn().Err(err).Msg("A renewed login could not be saved, so the next job may have to do without")
		}
	}, nil
}

func (e *execution) addSecrets(values []string) {
	e.secrets = e.secrets.with(values...)
	e.transcript.redactor.secrets = e.secrets
}

// logEvent puts what an agent says and does in the log, the activity and the trace.
func (e *execution) logEvent(event agent.Event) {
	switch event := event.(type) {
	case agent.Text:
		e.transcript.add(event.Text)
	case agent.ToolCall:
		if event.Title != "" {
			e.setActivity(event.Title)
		}
	case agent.ToolResult:
		e.transcript.add(event.Output)
	}
	e.traceEvent(event)
}

// announce begins a stage of the job.
func (e *execution) announce(stage string) {
	e.setActivity(stage)
	e.trace.add(job.Step{Kind: job.StageBegan, Title: e.activity})
}

// setActivity says what the job is doing now.
func (e *execution) setActivity(activity string) {
	e.transcript.add("\n== " + activity + "\n")
	e.activity = firstBytes(excerpt.OneLine(e.sanitize(activity, maxDetail)), maxActivity)
	e.reportProgress()
}

func (e *execution) reportProgress() {
	if e.observer.Progress != nil {
		e.observer.Progress(job.Progress{Tasks: slices.Clone(e.result.Tasks), Activity: e.activity, Usage: e.result.Usage, Steers: e.steersGiven})
	}
}
