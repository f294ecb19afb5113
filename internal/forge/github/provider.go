package github

import (
	"strings"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Kind is this forge's name in routes and stored rows.
const Kind forge.Kind = "github"

const (
	apiPath        = "/api/v3"
	workflowFolder = ".github/workflows"
)

// Provider describes GitHub.
var Provider = forge.Provider{
	Kind: Kind,
	Name: "GitHub",
	Connect: func(l forge.Login) (forge.Forge, error) {
		return New(Options{APIURL: l.Address, Token: l.Token, AppID: l.AppID, PrivateKey: []byte(l.PrivateKey), Polled: l.WebhookSecret == ""})
	},

	ServerLogin:    serverLogin,
	AddressSetting: "HARNESS_GITHUB_API_URL",
	TokenSetting:   "HARNESS_GITHUB_TOKEN",
	TokenVariables: []string{"GITHUB_TOKEN", "GH_TOKEN"},

	HostWords:  []string{"github", ".ghe.com"},
	SSHHosts:   map[string]string{"ssh.github.com": "github.com"},
	APIPath:    apiPath,
	LoginAtAPI: true,
	HasAPIHost: isHosted,

	CIGlobs:         []string{".github/workflows/**", ".github/actions/**"},
	WorkflowFolders: []string{workflowFolder},
	BotIdent:        `\[bot\]|^github[- ]actions?\b`,
}

// serverLogin takes the address for no sign that GitHub is wanted, since that has a default.
func serverLogin(s config.Server) forge.Login {
	hub := s.GitHub
	if hub.AppID == 0 && hub.PrivateKey == "" && hub.Token == "" {
		return forge.Login{}
	}
	return forge.Login{Address: hub.APIURL, Token: hub.Token, AppID: hub.AppID, PrivateKey: hub.PrivateKey, WebhookSecret: hub.WebhookSecret}
}

// isHosted reports whether GitHub itself runs the site at a web host.
func isHosted(host string) bool { return host == "github.com" || strings.HasSuffix(host, ".ghe.com") }
