package profile

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/secret"
	"github.com/agentharness/agent-harness/internal/lib/weburl"
)

// Commands returns the command lines that the operator set, by the agent's
// name. A name is in lower case, with "-" where its variable has "_".
func Commands(settings config.Runner) (map[string][]string, error) {
	lines := map[string]string{}
	for _, entry := range settings.Environ {
		variable, line, _ := strings.Cut(entry, "=")
		if name, ok := strings.CutPrefix(variable, "HARNESS_AGENT_"); ok {
			lines[Name(name)] = line
		}
	}
	for name, line := range settings.AgentCommand {
		lines[Name(name)] = line
	}
	commands := map[string][]string{}
	for name, line := range lines {
		words, err := shellquote.Split(strings.TrimSpace(line))
		if err != nil {
			return nil, fmt.Errorf("the command line of the agent %s: %w", name, err)
		}
		if len(words) > 0 {
			commands[name] = words
		}
	}
	return commands, nil
}

// Name gives the spelling under which Commands lists a name.
func Name(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}

// Provider is one model API's address and the operator's credential for it.
type Provider struct {
	URL *url.URL
	Key string // empty if there is none
	// Subscription says that Key is an OAuth token.
	Subscription bool
}

// Providers are those that a runner can add a key for.
type Providers struct {
	Anthropic, Gemini, OpenAI Provider
}

// ReadProviders reads the key files and checks the addresses.
func ReadProviders(settings config.Runner) (Providers, error) {
	var problems []error
	read := func(agent, key, file, address string) Provider {
		api := For(agent).API
		key, keyErr := secret.Read(api.KeyVariable, key, file)
		upstream, urlErr := upstreamURL(address, api.DefaultURL)
		problems = append(problems, keyErr, urlErr)
		return Provider{URL: upstream, Key: key}
	}
	all := Providers{
		Anthropic: read(Claude, settings.AnthropicKey, settings.AnthropicKeyFile, settings.AnthropicURL),
		Gemini:    read(Gemini, settings.GeminiKey, settings.GeminiKeyFile, settings.GeminiURL),
		OpenAI:    read(Codex, settings.OpenAIKey, settings.OpenAIKeyFile, settings.OpenAIURL),
	}
	if all.Anthropic.Key == "" {
		token, err := secret.Read(For(Claude).Login.Variable, settings.ClaudeToken, settings.ClaudeTokenFile)
		problems = append(problems, err)
		all.Anthropic.Key, all.Anthropic.Subscription = token, token != ""
	}
	return all, errors.Join(problems...)
}

func upstreamURL(address, usual string) (*url.URL, error) {
	address = cmp.Or(strings.TrimSpace(address), usual)
	parsed, ok := weburl.Parse(strings.TrimRight(address, "/"))
	if !ok {
		return nil, fmt.Errorf("the base URL set in place of %s must start with http:// or https:// and name a host", usual)
	}
	return parsed, nil
}
