package gitea

import (
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Kind is this forge's name in routes and stored rows.
const Kind forge.Kind = "gitea"

const apiPath = "api/v1"

// Provider describes Gitea and Forgejo.
var Provider = forge.Provider{
	Kind:    Kind,
	Name:    "Gitea",
	Connect: func(l forge.Login) (forge.Forge, error) { return New(Options{URL: l.Address, Token: l.Token}) },

	ServerLogin:    func(s config.Server) forge.Login { return forge.TokenLogin(s.Gitea) },
	AddressSetting: "HARNESS_GITEA_URL",
	TokenSetting:   "HARNESS_GITEA_TOKEN",
	TokenVariables: []string{"GITEA_TOKEN"},

	HostWords: []string{"gitea", "codeberg", "forgejo"},
	APIPath:   "/" + apiPath,

	CIGlobs:         []string{".gitea/workflows/**", ".forgejo/workflows/**"},
	WorkflowFolders: []string{".gitea/workflows", ".forgejo/workflows"},
	BotIdent:        `^(gitea|forgejo)[- ]actions\b`,
}
