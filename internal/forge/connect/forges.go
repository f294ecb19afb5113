// Package connect connects to the forges that the server's settings name.
package connect

import (
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitea"
	"github.com/agentharness/agent-harness/internal/forge/github"
	"github.com/agentharness/agent-harness/internal/forge/gitlab"
)

// Account is the bot on one forge.
type Account struct {
	forge.Forge
	WebhookSecret string
	// AddressSetting and KeySetting name the variables for an operator to check.
	AddressSetting, KeySetting string
	// IsApp means that one webhook serves all its repositories.
	IsApp bool
}

// Connect takes resolved settings. It makes no request.
func Connect(s config.Server) ([]Account, error) {
	var accounts []Account
	if hub := s.GitHub; hub.AppID != 0 || hub.PrivateKey != "" || hub.Token != "" {
		connected, err := github.New(github.Options{APIURL: hub.APIURL, AppID: hub.AppID, PrivateKey: []byte(hub.PrivateKey), Token: hub.Token, Polled: hub.WebhookSecret == ""})
		if err != nil {
			return nil, err
		}
		key := "HARNESS_GITHUB_TOKEN"
		if hub.Token == "" {
			key = "HARNESS_GITHUB_APP_ID and HARNESS_GITHUB_PRIVATE_KEY"
		}
		accounts = append(accounts, Account{connected, hub.WebhookSecret, "HARNESS_GITHUB_API_URL", key, hub.Token == ""})
	}
	if lab := s.GitLab; lab.Token != "" || lab.URL != "" {
		connected, err := gitlab.New(gitlab.Options{URL: lab.URL, Token: lab.Token})
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, Account{connected, lab.WebhookSecret, "HARNESS_GITLAB_URL", "HARNESS_GITLAB_TOKEN", false})
	}
	if tea := s.Gitea; tea.Token != "" || tea.URL != "" {
		connected, err := gitea.New(gitea.Options{URL: tea.URL, Token: tea.Token})
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, Account{connected, tea.WebhookSecret, "HARNESS_GITEA_URL", "HARNESS_GITEA_TOKEN", false})
	}
	return accounts, nil
}
