package github

import (
	"context"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/hook"
)

var wantedEvents = []hook.EventName{{Name: "issues", Label: "Issues"}, {Name: "pull_request_review_comment", Label: "Pull request review comment"}}

// MissingEvents implements forge.Forge. With a token, only an admin sees a webhook.
func (f *Forge) MissingEvents(ctx context.Context, repo forge.Repo) (forge.EventGap, error) {
	return f.account.missingEvents(ctx, repo)
}

func (a *app) missingEvents(ctx context.Context, _ forge.Repo) (forge.EventGap, error) {
	if a.polled {
		return forge.EventGap{}, nil
	}
	settings, _, err := a.sdk.Apps.Get(ctx, "")
	if err != nil {
		return forge.EventGap{}, err
	}
	return hook.Gap(wantedEvents, settings.Events, `under "Permissions & events" in the App's settings, subscribe to %s`), nil
}

func (p *person) missingEvents(ctx context.Context, repo forge.Repo) (forge.EventGap, error) {
	owner, name, _ := strings.Cut(repo.Name, "/")
	hooks, err := pages(func(page gh.ListOptions) ([]*gh.Hook, *gh.Response, error) {
		return p.sdk.Repositories.ListHooks(ctx, owner, name, &page)
	}).All()
	sent := hook.Subscriptions{}
	for _, h := range hooks {
		sent.Add(h.GetConfig().GetURL(), h.Events...)
	}
	return sent.Gap(Kind, wantedEvents, "in the webhook's settings, tick %s", err)
}
