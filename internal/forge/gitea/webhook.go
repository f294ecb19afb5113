package gitea

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/hook"
)

// Webhook implements forge.Forge.
func (f *Forge) Webhook(secret string, sink forge.Sink) http.Handler {
	return hook.Protocol{Verify: verify, Parse: parse}.Handler(secret, sink)
}

// payload unwraps a form-encoded delivery. Gitea signs the JSON within, not the body.
func payload(header http.Header, body []byte) []byte {
	if !strings.HasPrefix(header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		return body
	}
	form, _ := url.ParseQuery(string(body)) // what is lost here fails the signature
	return []byte(form.Get("payload"))
}

func verify(secret string, header http.Header, body []byte) error {
	if ok, err := sdk.VerifyWebhookSignature(secret, header.Get("X-Gitea-Signature"), payload(header, body)); err != nil || !ok {
		return hook.ErrForged
	}
	return nil
}

// delivery has the fields that the bot reads of each kind of event.
type delivery struct {
	Action     string           `json:"action"`
	Repository sdk.Repository   `json:"repository"`
	Pull       *sdk.PullRequest `json:"pull_request"`
	Issue      *sdk.Issue       `json:"issue"`
	Comment    *sdk.Comment     `json:"comment"`
	Context    string           `json:"context"`
	Commit     string           `json:"sha"`
	State      sdk.StatusState  `json:"state"`
	Ref        string           `json:"ref"`
	RefType    string           `json:"ref_type"`
	After      string           `json:"after"`
	Changes    struct {
		Ref struct {
			From string `json:"from"`
		} `json:"ref"`
	} `json:"changes"`
	// Run is Forgejo's, which sends no statuses. Such a delivery names its repository only here.
	Run struct {
		Repository sdk.Repository `json:"repository"`
		Commit     string         `json:"commit_sha"`
	} `json:"run"`
}

// mayHandOver cannot go by what has changed, since a delivery shows only the issue as it is.
func (d *delivery) mayHandOver() bool {
	if d.Issue == nil {
		return false
	}
	labelled := handOverState(d.Issue, forge.User{}).Labelled
	return d.Action == "assigned" || d.Action == "label_updated" && labelled || d.Action == "opened" && (labelled || len(d.Issue.Assignees) > 0)
}

func parse(header http.Header, body []byte) ([]forge.Event, error) {
	kind := header.Get("X-Gitea-Event")
	isReview := kind == "pull_request_approved" || kind == "pull_request_rejected" || kind == "pull_request_comment"
	isRun := strings.HasPrefix(kind, "action_run_")
	if !isReview && !isRun && !slices.Contains([]string{"push", "delete", "pull_request", "issue_comment", "issues", "status"}, kind) {
		return nil, nil
	}
	var d delivery
	if err := json.Unmarshal(payload(header, body), &d); err != nil {
		return nil, err
	}
	event := forge.Event{Repo: repoOf(&d.Repository), Delivery: header.Get("X-Gitea-Delivery")}
	switch {
	case kind == "push":
		event.Push = hook.Push(d.Ref, d.After)
	case kind == "delete" && d.RefType == "branch":
		event.Push = &forge.Push{Branch: strings.TrimPrefix(d.Ref, "refs/heads/")}
	case kind == "pull_request" && d.Pull != nil:
		event.Pull = &forge.PullChange{Pull: pullOf(d.Pull), FormerBase: d.Changes.Ref.From}
	case kind == "issue_comment" && d.Action == "created" && d.Comment != nil:
		event.Comment = new(commentOf(d.Comment))
		event.Comment.Edited = false
	case kind == "issues" && d.mayHandOver():
		event.Activity = &forge.Conversation{Issue: int(d.Issue.Index)}
	case kind == "status":
		event.Verdict = hook.Ended(d.Context, d.Commit, stateOf(d.State))
	case isRun:
		event.Repo, event.Verdict = repoOf(&d.Run.Repository), &forge.Verdict{Commit: d.Run.Commit}
	case isReview && d.Pull != nil:
		activity := event // the delivery has neither the review's id nor its line comments
		activity.Activity = &forge.Conversation{Pull: int(d.Pull.Index)}
		event.Verdict = &forge.Verdict{Commit: deref(d.Pull.Head).Sha, Pull: int(d.Pull.Index)}
		return []forge.Event{activity, event}, nil
	}
	return hook.NonEmpty(event), nil
}

var wantedEvents = []hook.EventName{{Name: "issues", Label: "Issues"}, {Name: "issue_label", Label: "Issue Labeled"}, {Name: "issue_assign", Label: "Issue Assigned"}}

// MissingEvents implements forge.Forge. Only an admin sees a webhook.
func (f *Forge) MissingEvents(ctx context.Context, repo forge.Repo) (forge.EventGap, error) {
	owner, name, _ := strings.Cut(repo.Name, "/")
	hooks, err := pages(func(page sdk.ListOptions) ([]*sdk.Hook, *sdk.Response, error) {
		return f.api(ctx).ListRepoHooks(owner, name, sdk.ListHooksOptions{ListOptions: page})
	}).All()
	sent := hook.Subscriptions{}
	for _, h := range hooks {
		sent.Add(h.Config["url"], h.Events...)
	}
	return sent.Gap(Kind, wantedEvents, "in the webhook's custom events, tick %s", err)
}
