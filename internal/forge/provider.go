package forge

import "github.com/agentharness/agent-harness/config"

// Provider is all that the program knows of a kind of forge before it connects to one.
// Each adapter has one, and package providers lists them.
type Provider struct {
	Kind Kind
	// Name is as its makers write it.
	Name string
	// Connect checks the login, and makes no request.
	Connect func(Login) (Forge, error)

	// ServerLogin picks its part of the server's settings. It is zero if they do not name this forge.
	ServerLogin func(config.Server) Login
	// AddressSetting and TokenSetting are the server's variables. A checkout reads them too.
	AddressSetting, TokenSetting string
	// TokenVariables are where people keep their own token, the most usual first.
	TokenVariables []string

	// HostWords are parts of the names of its usual hosts.
	HostWords []string
	// SSHHosts gives the web host for a host that serves only SSH.
	SSHHosts map[string]string
	// APIPath leads from its web address to its API.
	APIPath string
	// LoginAtAPI is set if a Login's address must be that of the API.
	LoginAtAPI bool
	// HasAPIHost, if it is set, reports whether a host's API is at api.HOST, and not under APIPath.
	HasAPIHost func(host string) bool
	// NestedNames is set if a repository's name can have more than two parts.
	NestedNames bool

	// CIGlobs match each file that can define its CI. No agent may change one, on any forge.
	CIGlobs []string
	// WorkflowFolders and PipelineFiles are in a repository only if it uses this forge's CI.
	WorkflowFolders, PipelineFiles []string
	// BotIdent is a regular expression for "Name <address>" in the commits of its CI and its access tokens.
	BotIdent string
}

// Login is where a forge is, and how the bot or a person gets in: with a token, or as an App.
type Login struct {
	Address, Token string
	AppID          int64
	PrivateKey     string
	// WebhookSecret is empty where no webhook comes.
	WebhookSecret string
}

// TokenLogin is the ServerLogin of a forge that takes only a token.
func TokenLogin(settings config.Forge) Login {
	if settings.URL == "" && settings.Token == "" {
		return Login{}
	}
	return Login{Address: settings.URL, Token: settings.Token, WebhookSecret: settings.WebhookSecret}
}
