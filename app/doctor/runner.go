package doctor

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/runner"
	"github.com/agentharness/agent-harness/runner/profile"
)

// checkRunner uses a folder of its own, since a runner may hold the real one.
func checkRunner(ctx context.Context, settings config.Runner) []Finding {
	dir, err := os.MkdirTemp("", "harness-doctor-")
	if err != nil {
		return []Finding{{"sandbox", Failed, err.Error(), "set TMPDIR to a folder that this user can write"}}
	}
	defer os.RemoveAll(dir)
	r, err := runner.New(settings, dir, zerolog.Nop())
	if err != nil {
		return []Finding{badSettings(err)}
	}
	defer r.Close()

	sandbox := Finding{Check: "sandbox", Status: OK, Detail: "bubblewrap works"}
	if !settings.Sandboxed() {
		sandbox = Finding{"sandbox", Warning, "there is none, so agents can read and do all that this user can", "install bubblewrap and unset HARNESS_SANDBOX"}
	} else if err := r.CheckSandbox(ctx); err != nil {
		// The agents can still be looked for on the host.
		settings.Sandbox = "none"
		return append([]Finding{explained("sandbox", Failed, err)}, checkRunner(ctx, settings)[1:]...)
	}
	return slices.Concat([]Finding{sandbox}, checkAgents(ctx, r, settings), checkMCPServers(ctx, r))
}

func checkMCPServers(ctx context.Context, r *runner.Runner) (findings []Finding) {
	faults := r.CheckMCPServers(ctx)
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		found := Finding{Check: "MCP server " + name, Status: OK, Detail: "it answers"}
		if err := faults[name]; err != nil {
			found = explained(found.Check, Failed, err)
		}
		findings = append(findings, found)
	}
	return findings
}

func checkAgents(ctx context.Context, r *runner.Runner, settings config.Runner) (findings []Finding) {
	configured, _ := profile.Commands(settings) // the runner has accepted them
	names := slicesx.AppendNew(profile.Names(), slices.Sorted(maps.Keys(configured))...)
	installed := false
	for _, name := range names {
		if err := r.CheckAgent(ctx, name); err == nil {
			installed = true
			findings = append(findings, checkCredential(name, settings))
		} else if configured[name] != nil {
			findings = append(findings, explained("agent "+name, Failed, err))
		} else {
			findings = append(findings, explained("agent "+name, Warning, err))
		}
	}
	if !installed {
		findings = append(findings, Finding{"agents", Failed, "none can be started", "apply one of the fixes above, or set HARNESS_RUNNER_SLOTS=0 if this host does no runs"})
	}
	return findings
}

// checkCredential sends nothing to a provider.
func checkCredential(name string, settings config.Runner) Finding {
	models, _ := profile.ReadProviders(settings) // the runner has accepted them
	found := Finding{Check: "agent " + name, Status: OK}
	api, hasOwn := map[string]profile.Provider{
		profile.Claude: models.Anthropic, profile.Gemini: models.Gemini, profile.Codex: models.OpenAI,
	}[name]
	hasLogin := slices.ContainsFunc(slices.Collect(maps.Keys(settings.Logins)), func(agent string) bool { return profile.Name(agent) == name })
	switch {
	case api.Subscription:
		found.Detail = "installed, with a subscription token"
	case api.Key != "":
		found.Detail = "installed, with a key for " + api.URL.Host
	case hasLogin:
		found.Detail = "installed, with a subscription login, which the agent can read"
	case hasOwn:
		found.Status, found.Detail = Warning, "installed, but has no key or login"
		found.Fix = "set " + profile.For(name).API.KeyVariable + ", or name a login in HARNESS_LOGINS"
	case models.Gemini.Key != "" || models.OpenAI.Key != "" || models.Anthropic.Key != "" && !models.Anthropic.Subscription:
		found.Detail = "installed, and may call each provider that has a key"
	default:
		found.Status, found.Detail = Warning, "installed, but no provider has a key"
		found.Fix = "set ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENAI_API_KEY, or pass the agent's own variables with HARNESS_PASS_ENV"
	}
	return found
}

// explained uses the fix that an error carries.
func explained(check string, status Status, err error) Finding {
	var advice interface{ Explain() (cause, fix string) }
	if !errors.As(err, &advice) {
		return Finding{check, status, err.Error(), "mend that, and run `harness doctor` again"}
	}
	cause, fix := advice.Explain()
	return Finding{check, status, cause, fix}
}
