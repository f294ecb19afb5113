package runner

import (
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/runner/profile"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// A provider is a model API, under the name of the built-in agent that calls it.
type provider struct {
	profile.Provider
	agent string
	// liteLLM is the address's variable for that library, which aider uses, and what follows the address there.
	liteLLM, liteLLMPath string
}

// providersFor lists the APIs that an agent may call: a built-in one its own,
// any other each that has a key. A subscription is only for its own agent.
func (r *Runner) providersFor(agent string) []provider {
	all := []provider{
		{r.models.Anthropic, profile.Claude, "ANTHROPIC_API_BASE", ""},
		{r.models.Gemini, profile.Gemini, "GEMINI_API_BASE", "/v1beta"},
		{r.models.OpenAI, profile.Codex, "OPENAI_API_BASE", ""},
	}
	hasOwn := profile.For(agent).API != profile.API{}
	return slices.DeleteFunc(all, func(p provider) bool {
		return p.Key == "" || p.agent != agent && (hasOwn || p.Subscription)
	})
}

// loginFor returns the login that an agent uses for want of a key, or nil.
func (r *Runner) loginFor(agent string) *login {
	if r.local || len(r.providersFor(agent)) > 0 {
		return nil
	}
	return r.logins[agent]
}

// serveProxy leads to no model without an agent's name.
func (r *Runner) serveProxy(box *sandbox.Box, agent string, outages modelOutages) (*sandbox.Proxy, error) {
	if agent == "" {
		return sandbox.ServeProxy(box.Listener, r.route, r.allowed, nil), nil
	}
	var models []sandbox.Model
	for _, p := range r.providersFor(agent) {
		models = append(models, sandbox.Model{Name: p.agent, Upstream: p.URL, Key: p.Key, OnFailure: outages.report})
	}
	allowed := r.allowed
	if r.loginFor(agent) != nil {
		hosts, err := sandbox.ParseAllowlist(profile.For(agent).Login.Hosts)
		if err != nil {
			return nil, err
		}
		allowed = slices.Concat(allowed, hosts)
	}
	return sandbox.ServeProxy(box.Listener, r.route, allowed, models), nil
}

// agentHome returns the files and variables that lead an agent to the proxy.
func (r *Runner) agentHome(agent string, proxy *sandbox.Proxy) profile.Home {
	agentProfile := profile.For(agent)
	var own profile.Endpoint
	var env []string
	for _, p := range r.providersFor(agent) {
		api, address := profile.For(p.agent).API, proxy.URL+"/"+p.agent
		switch {
		case p.Subscription:
			env = append(env, api.URLVariable+"="+address, agentProfile.Login.Variable+"="+proxy.DummyKey)
		case p.agent == agent:
			own = profile.Endpoint{URL: address, Key: proxy.DummyKey}
		default:
			env = append(env, api.URLVariable+"="+address, api.KeyVariable+"="+proxy.DummyKey, p.liteLLM+"="+address+p.liteLLMPath)
		}
	}
	home := agentProfile.Home(own)
	home.Env = append(home.Env, env...)
	return home
}

// keyHint names the likely cause when an agent that has no credential fails.
func (r *Runner) keyHint(agent string) string {
	variable := profile.For(agent).API.KeyVariable
	if r.local || variable == "" || len(r.providersFor(agent)) > 0 || r.logins[agent] != nil {
		return ""
	}
	return fmt.Sprintf("\n\nThe runner has no key or login for %s. Its operator can set %s.", agent, variable)
}
