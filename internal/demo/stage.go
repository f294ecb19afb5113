package demo

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/agentharness/agent-harness/app"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// Settings are those of a server that works with a stand-in forge, on a free port and without a sandbox.
func Settings(f *standin.Forge, dataDir string) config.Server {
	settings := config.Server{
		Listen: "127.0.0.1:0", DataDir: dataDir, Repos: []string{"**"}, SweepInterval: time.Hour, RunnerSlots: 2,
		Runner: config.Runner{Sandbox: "none", Environ: []string{"PATH=" + os.Getenv("PATH")}},
	}
	if f.Kind() == standin.GitLab {
		settings.GitLab = config.Forge{URL: f.URL, Token: f.Bot.Token, WebhookSecret: f.WebhookSecret}
	} else {
		settings.GitHub = config.GitHub{APIURL: f.APIURL, AppID: f.AppID, PrivateKey: string(f.PrivateKey), Token: f.Bot.Token, WebhookSecret: f.WebhookSecret}
	}
	return settings
}

// Settle waits until the forge has delivered all, and the server has done all that came of it.
func Settle(ctx context.Context, f *standin.Forge, server *app.Server) error {
	for {
		if err := f.Hooks.Wait(ctx); err != nil {
			return fmt.Errorf("wait for webhooks: %w", err)
		}
		sent := len(f.Hooks.Sent())
		idle, err := server.Idle(ctx)
		if err == nil && idle {
			err = f.Hooks.Wait(ctx)
			if err == nil && len(f.Hooks.Sent()) == sent {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("wait for the server: %w", err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
