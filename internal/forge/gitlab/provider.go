package gitlab

import (
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Kind is this forge's name in routes and stored rows.
const Kind forge.Kind = "gitlab"

const apiPath = "/api/v4"

// Provider describes GitLab.
var Provider = forge.Provider{
	Kind:    Kind,
	Name:    "GitLab",
	Connect: func(l forge.Login) (forge.Forge, error) { return New(Options{URL: l.Address, Token: l.Token}) },

	ServerLogin:    func(s config.Server) forge.Login { return forge.TokenLogin(s.GitLab) },
	AddressSetting: "HARNESS_GITLAB_URL",
	TokenSetting:   "HARNESS_GITLAB_TOKEN",
	TokenVariables: []string{"GITLAB_TOKEN"},

	HostWords:   []string{"gitlab"},
	SSHHosts:    map[string]string{"altssh.gitlab.com": "gitlab.com"},
	APIPath:     apiPath,
	NestedNames: true,

	CIGlobs:       []string{"**/*.gitlab-ci.{yml,yaml}", ".gitlab/ci/**"},
	PipelineFiles: []string{".gitlab-ci.yml"},
	BotIdent:      `\b(project|group)_?\d+_bot`,
}
