package providers

import (
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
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
func Connect(settings config.Server) (accounts []Account, err error) {
	for _, p := range All {
		login := p.ServerLogin(settings)
		if login == (forge.Login{}) {
			continue
		}
		account := Account{WebhookSecret: login.WebhookSecret, AddressSetting: p.AddressSetting, KeySetting: p.TokenSetting, IsApp: login.AppID != 0}
		if account.IsApp {
			account.KeySetting = p.Kind.Setting("APP_ID") + " and " + p.Kind.Setting("PRIVATE_KEY")
		}
		account.Forge, err = p.Connect(login)
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, account)
	}
	return accounts, nil
}
