package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
	"github.com/agentharness/agent-harness/runner/sandbox"
	"github.com/agentharness/agent-harness/runner/step"
)

// These bound a result's texts, so that it always fits in job.MaxMessageBytes.
const (
	maxDetail   = 8 << 10
	maxAnswer   = 32 << 10
	maxReason   = 1 << 10
	maxActivity = 200
)

// stopError ends a job for a cause that is already known.
type stopError job.Stop

func (e *stopError) Error() string { return e.Detail }

func stop(cause job.Cause, format string, args ...any) error {
	return &stopError{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// stopFor turns the error that ended a job into its Stop.
func (e *execution) stopFor(ctx context.Context, err error) *job.Stop {
	cause, detail := e.classify(ctx, err)
	return &job.Stop{Cause: cause, Detail: e.sanitize(detail, maxDetail)}
}

func (e *execution) classify(ctx context.Context, err error) (job.Cause, string) {
	limits := e.job.Limits
	known, isKnown := errors.AsType[*stopError](err)
	_, noSandbox := errors.AsType[*sandbox.UnavailableError](err)
	_, noAgent := errors.AsType[*missingAgentError](err)
	_, unstageable := errors.AsType[*git.UnstageableError](err)
	breach := breachIn(ctx)
	switch {
	case breach != nil:
		return breach.Cause, fmt.Sprintf("%s. Last activity: %s", breach.Detail, e.activity)
	case errors.Is(err, agent.ErrUnavailable):
		return job.ModelUnavailable, err.Error() + e.refusalHint()
	// The end of the context makes what was running fail in other ways, which are not the reason.
	case errors.Is(context.Cause(ctx), step.ErrTimeLimit):
		return job.TimeLimit, fmt.Sprintf("the time limit of %s was reached. Last activity: %s", limits.Timeout, e.activity)
	case errors.Is(ctx.Err(), context.Canceled):
		return job.Cancelled, ""
	case isKnown:
		return known.Cause, known.Detail
	case errors.Is(err, agent.ErrTokenLimit):
		return job.TokenLimit, fmt.Sprintf("the token limit of %d was reached, with %d used", limits.Tokens, e.result.Usage.Tokens)
	case errors.Is(err, agent.ErrStalled):
		return job.Stalled, fmt.Sprintf("the agent was silent for %s, the stall limit. Last activity: %s", limits.Stall, e.activity)
	case noSandbox:
		return job.NoSandbox, err.Error()
	case noAgent:
		return job.AgentMissing, err.Error()
	case unstageable:
		return job.AgentFailed, err.Error()
	default:
		return job.RunnerFailed, err.Error()
	}
}

// withCause gives an agent's error its cause, unless it is a limit, or an overflow that a fresh start may get past.
func (e *execution) withCause(ctx context.Context, cause job.Cause, err error) error {
	canStartAfresh := cause == job.AgentFailed && errors.Is(err, agent.ErrContextOverflow)
	if ctx.Err() != nil || canStartAfresh || errors.Is(err, agent.ErrTokenLimit) || errors.Is(err, agent.ErrStalled) || errors.Is(err, agent.ErrUnavailable) {
		return err
	}
	if errors.Is(err, agent.ErrNoMCP) {
		return stop(job.MCPFailed, "The agent %s does not support MCP servers over HTTP. Choose another with --agent, or remove run.mcp.", e.job.Agent)
	}
	isMissing := errors.Is(err, agent.ErrMissing)
	if isMissing || e.space.image != nil {
		if advice := e.findAgent(ctx); advice != nil {
			return advice
		}
	}
	if isMissing {
		return stop(job.AgentMissing, "%v", err)
	}
	return stop(cause, "%v%s%s", err, e.runner.keyHint(e.job.Agent), e.refusalHint())
}

// refusalHint names the hosts that the proxy lately refused: programs rarely show its answer.
func (r *room) refusalHint() string {
	if r.proxy == nil {
		return ""
	}
	var hint string
	if denied := r.proxy.Denied(); denied != "" {
		hint = "\n\nA connection failed: " + denied + "."
	}
	hosts := r.proxy.Refused()
	if len(hosts) == 0 {
		return hint
	}
	return hint + fmt.Sprintf("\n\nThe sandbox refused connections to %s. The runner's operator can allow them in HARNESS_ALLOWED_HOSTS.", strings.Join(hosts, ", "))
}

// sanitize makes a text fit to leave the runner.
func (e *execution) sanitize(text string, limit int) string {
	return firstBytes(strings.TrimSpace(e.withoutHostPaths(e.secrets.remove(text))), limit)
}
