package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	gh "github.com/google/go-github/v60/github"
	"github.com/palantir/go-githubapp/githubapp"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/hook"
)

// Webhook implements forge.Forge. The dispatcher's default scheduler is the
// synchronous one, so an event is stored before it is answered.
func (f *Forge) Webhook(secret string, sink forge.Sink) http.Handler {
	return hook.Guard(secret, githubapp.NewEventDispatcher(
		[]githubapp.EventHandler{receiver(sink)}, secret, githubapp.WithErrorCallback(fail)))
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	if invalid, ok := errors.AsType[githubapp.ValidationError](err); ok {
		err = fmt.Errorf("%w: %w", hook.ErrForged, invalid.Cause)
	}
	hook.Fail(w, r, err)
}

// receiver implements githubapp.EventHandler.
type receiver forge.Sink

func (receiver) Handles() []string {
	return []string{"pull_request", "issue_comment", "push", "check_run", "status", "pull_request_review", "pull_request_review_comment", "issues",
		"installation", "installation_repositories"}
}

func (sink receiver) Handle(ctx context.Context, eventType, id string, payload []byte) error {
	var d delivery
	// Most of a delivery is skipped, which this decoder does in a third of the time of encoding/json.
	if err := json.Unmarshal(payload, &d, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil {
		return hook.Malformed(err)
	}
	return hook.Store(ctx, forge.Sink(sink), d.events(eventType, id))
}

// delivery has the fields that the bot reads of each kind of event.
type delivery struct {
	Action       string        `json:"action"`
	Repository   repositoryRef `json:"repository"`
	Installation struct {
		ID int64 `json:"id"`
	} `json:"installation"`

	Repositories []repositoryRef `json:"repositories"`
	Added        []repositoryRef `json:"repositories_added"`

	Ref    string `json:"ref"`
	Before string `json:"before"`
	After  string `json:"after"`

	Pull    *pull `json:"pull_request"`
	Changes struct {
		Base struct {
			Ref struct {
				From string `json:"from"`
			} `json:"ref"`
		} `json:"base"`
	} `json:"changes"`

	// Comment may be one of the conversation, whose fields are among those of a line comment.
	Comment *gh.PullRequestComment `json:"comment"`
	Review  *gh.PullRequestReview  `json:"review"`
	Label   *gh.Label              `json:"label"`
	Issue   struct {
		Number int       `json:"number"`
		Pull   *struct{} `json:"pull_request"`
	} `json:"issue"`

	CheckRun struct {
		Name       string `json:"name"`
		Commit     string `json:"head_sha"`
		Conclusion string `json:"conclusion"`
	} `json:"check_run"`
	Context string `json:"context"`
	Commit  string `json:"sha"`
	State   string `json:"state"`
}

type repositoryRef struct {
	ID   int64  `json:"id"`
	Name string `json:"full_name"`
}

func (d *delivery) events(eventType, id string) []forge.Event {
	event := forge.Event{Repo: d.repo(d.Repository), Delivery: id}
	switch eventType {
	case "pull_request":
		if d.Pull != nil {
			event.Pull = &forge.PullChange{
				Pull: d.Pull.neutral(), FormerHead: d.Before, FormerBase: d.Changes.Base.Ref.From, Dequeued: d.Action == "dequeued",
			}
		}
	case "issue_comment":
		if d.Action == "created" && d.Comment != nil {
			event.Comment = &forge.Comment{Conversation: forge.Conversation{Pull: d.Issue.Number},
				ID: d.Comment.GetID(), Author: userOf(d.Comment.User), Body: d.Comment.GetBody(), CreatedAt: d.Comment.GetCreatedAt().Time}
			if d.Issue.Pull == nil {
				event.Comment.Conversation = forge.Conversation{Issue: d.Issue.Number}
			}
		}
	case "pull_request_review_comment":
		if d.Action == "created" && d.Comment != nil && d.Pull != nil {
			event.Comment = new(lineCommentOf(d.Comment, d.Pull.Number))
			event.Comment.Edited = false
		}
	case "issues":
		if d.Action == "assigned" || d.Action == "labeled" && (d.Label == nil || forge.IsHandOverLabel(d.Label.GetName())) {
			event.Activity = &forge.Conversation{Issue: d.Issue.Number}
		}
	case "push":
		event.Push = hook.Push(d.Ref, d.After)
	case "check_run":
		event.Verdict = hook.Ended(d.CheckRun.Name, d.CheckRun.Commit, stateOf(d.CheckRun.Conclusion))
	case "status":
		event.Verdict = hook.Ended(d.Context, d.Commit, stateOf(d.State))
	case "pull_request_review":
		return d.reviewEvents(event)
	default:
		return d.announcements(id)
	}
	return hook.NonEmpty(event)
}

// reviewEvents has the summary first, so that a landing which the verdict wakes sees a cancel in it.
func (d *delivery) reviewEvents(event forge.Event) (events []forge.Event) {
	if d.Pull == nil {
		return nil
	}
	if d.Action == "submitted" && d.Review.GetBody() != "" {
		summary := event
		summary.Comment = new(summaryOf(d.Review, d.Pull.Number))
		events = append(events, summary)
	}
	event.Verdict = &forge.Verdict{Commit: d.Pull.Head.SHA, Pull: d.Pull.Number}
	return append(events, event)
}

func (d *delivery) announcements(id string) []forge.Event {
	if d.Action == "deleted" || d.Action == "suspend" {
		return nil
	}
	var events []forge.Event
	for _, repo := range append(d.Repositories, d.Added...) {
		event := forge.Event{Repo: d.repo(repo)}
		if id != "" {
			event.Delivery = fmt.Sprintf("%s/%d", id, repo.ID)
		}
		events = append(events, event)
	}
	return events
}

func (d *delivery) repo(ref repositoryRef) forge.Repo {
	return forge.Repo{Forge: Kind, ID: ref.ID, Name: ref.Name, Installation: d.Installation.ID}
}
