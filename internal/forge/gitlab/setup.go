package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/hook"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// hookName lets the bot's webhook be found again after the server's address changed.
const hookName = "harness"

// projectHook is a webhook as GitLab reports it, which is without its secrets.
type projectHook struct {
	ID     int    `json:"id"`
	Name   string `json:"name"`
	URL    string `json:"url"`
	Health string `json:"alert_status"`
	Issues bool   `json:"issues_events"`
	Signs  bool   `json:"signing_token_present"`
}

// hookSettings has no field that may be left out: each undoes a way to break the webhook.
type hookSettings struct {
	Name           string `json:"name"`
	URL            string `json:"url"`
	Token          string `json:"token"`
	SigningToken   string `json:"signing_token,omitempty"`
	Pushes         bool   `json:"push_events"`
	MergeRequests  bool   `json:"merge_requests_events"`
	Notes          bool   `json:"note_events"`
	Issues         bool   `json:"issues_events"`
	Pipelines      bool   `json:"pipeline_events"`
	BranchFilter   string `json:"push_events_branch_filter"`
	FilterStrategy string `json:"branch_filter_strategy"`
	Template       string `json:"custom_webhook_template"`
}

// WebhookSetup is what SetUpWebhook did.
type WebhookSetup struct {
	Created bool // or else repaired
	Signed  bool // or else GitLab repeats the secret in each delivery
}

// SetUpWebhook creates or repairs the webhook that sends a project's events to
// url. The token needs the Maintainer role for this alone.
func (f *Forge) SetUpWebhook(ctx context.Context, repo forge.Repo, url, secret string) (WebhookSetup, error) {
	c := f.client(int(repo.ID))
	setup, err := c.setUpWebhook(ctx, url, secret)
	if e, ok := errors.AsType[*rest.Error](err); ok {
		switch {
		case e.Status == http.StatusForbidden && e.Says("forbidden"):
			e.Advice = "managing webhooks takes the Maintainer role; run this once with such a token"
		case e.Says("invalid url"):
			e.Advice = "GitLab refuses this address; an administrator must allow webhooks to a private network"
		}
	}
	return setup, c.diagnose(ctx, err)
}

func (c *client) setUpWebhook(ctx context.Context, url, secret string) (WebhookSetup, error) {
	hooks, err := list[projectHook](ctx, c, "hooks")
	if err != nil {
		return WebhookSetup{}, err
	}
	ours := slices.IndexFunc(hooks, func(h projectHook) bool { return h.URL == url })
	if ours < 0 {
		ours = slices.IndexFunc(hooks, func(h projectHook) bool { return h.Name == hookName })
	}
	var saved projectHook
	if ours >= 0 {
		saved = hooks[ours]
	}
	save := func(settings hookSettings) (err error) {
		method, path := http.MethodPost, "hooks"
		if saved.ID != 0 {
			method, path = http.MethodPut, "hooks/"+strconv.Itoa(saved.ID)
		}
		saved, _, err = send[projectHook](ctx, c, method, path, settings)
		return err
	}

	settings := hookSettings{Name: hookName, URL: url, Pushes: true, MergeRequests: true, Notes: true, Issues: true, Pipelines: true, FilterStrategy: "all_branches"}
	key, signs := signingKey(secret)
	signs = signs && len(key) == signingKeyBytes
	if signs {
		signed := settings
		signed.SigningToken = secret
		if err := save(signed); err != nil {
			return WebhookSetup{}, err
		}
		signs = saved.Signs // a GitLab that cannot sign ignores the key
	}
	if !signs {
		settings.Token = secret
		if err := save(settings); err != nil {
			return WebhookSetup{}, err
		}
	}
	return WebhookSetup{Created: ours < 0, Signed: signs}, c.reenable(ctx, saved)
}

// signingKeyBytes is the only length of key that GitLab takes.
const signingKeyBytes = 32

// reenable turns on a webhook that failed too often, which only a test delivery does.
func (c *client) reenable(ctx context.Context, h projectHook) error {
	if h.Health == "" || h.Health == "executable" {
		return nil
	}
	if _, _, err := send[struct{}](ctx, c, http.MethodPost, fmt.Sprintf("hooks/%d/test/push_events", h.ID), struct{}{}); err != nil {
		return fmt.Errorf("GitLab turned the webhook off, and a test delivery failed; start the server at %s and try again: %w", h.URL, err)
	}
	return nil
}

// MissingEvents implements forge.Forge. Only a Maintainer sees a webhook.
func (f *Forge) MissingEvents(ctx context.Context, repo forge.Repo) (forge.EventGap, error) {
	issues := hook.EventName{Name: "issues", Label: "Issues events"}
	hooks, err := list[projectHook](ctx, f.client(int(repo.ID)), "hooks")
	sent := hook.Subscriptions{}
	for _, h := range hooks {
		sent.Add(h.URL)
		if h.Issues {
			sent.Add(h.URL, issues.Name)
		}
	}
	return sent.Gap(Kind, []hook.EventName{issues}, "run `harness setup gitlab` again, or tick %s in the webhook's settings", err)
}
