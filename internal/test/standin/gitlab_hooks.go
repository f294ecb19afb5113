package standin

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

const (
	signingPrefix = "whsec_"
	// pushHookLimit is the most refs that a push can have and still be announced.
	pushHookLimit = 3
)

// Webhook is a GitLab project's own webhook. Hooks.SendTo stands for a group's.
type Webhook struct {
	Name          string `json:"name"`
	URL           string `json:"url"`
	Token         string `json:"token"`
	SigningToken  string `json:"signing_token"`
	Pushes        bool   `json:"push_events"`
	MergeRequests bool   `json:"merge_requests_events"`
	Notes         bool   `json:"note_events"`
	Issues        bool   `json:"issues_events"`
	Pipelines     bool   `json:"pipeline_events"`
	BranchFilter  string `json:"push_events_branch_filter"`
	// Disabled is what GitLab makes of a webhook that keeps failing.
	Disabled bool `json:"-"`

	id int64
}

// AddWebhook gives the project a webhook, as its settings page does.
func (r *Repo) AddWebhook(w Webhook) {
	defer r.forge.lock()()
	w.id = r.forge.nextID()
	r.webhooks = append(r.webhooks, &w)
}

// Webhooks returns the project's own webhooks.
func (r *Repo) Webhooks() []Webhook {
	defer r.forge.lock()()
	return copies(r.webhooks)
}

func (w *Webhook) render() object {
	health := "executable"
	if w.Disabled {
		health = "disabled"
	}
	return object{
		"id": w.id, "name": w.Name, "url": w.URL, "alert_status": health, "token_present": w.Token != "", "signing_token_present": w.SigningToken != "",
		"push_events": w.Pushes, "merge_requests_events": w.MergeRequests, "note_events": w.Notes, "issues_events": w.Issues, "pipeline_events": w.Pipelines, "push_events_branch_filter": w.BranchFilter,
	}
}

func (g gitlab) listHooks(c *call) reply { return ok(page(c, c.repo.webhooks, (*Webhook).render)) }

func (c *call) webhook() *Webhook {
	return find(c.repo.webhooks, func(w *Webhook) bool { return w.id == c.number("hook") })
}

// saveHook creates a webhook, or changes the one that the path names.
func (g gitlab) saveHook(c *call) reply {
	w, status := c.webhook(), http.StatusOK
	if c.Method == http.MethodPost {
		w, status = &Webhook{id: g.nextID(), Pushes: true}, http.StatusCreated
	}
	switch {
	case w == nil:
		return gitlabNotFound
	case !c.decode(w):
		return gitlabBadJSON
	case !strings.HasPrefix(w.URL, "http"):
		return reply{http.StatusUnprocessableEntity, object{"error": "Invalid url given"}}
	case status == http.StatusCreated:
		c.repo.webhooks = append(c.repo.webhooks, w)
	}
	if !g.opts.SignHooks {
		w.SigningToken = ""
	}
	return reply{status, w.render()}
}

// testHook does not wait for the answer, as GitLab would.
func (g gitlab) testHook(c *call) reply {
	w := c.webhook()
	if w == nil {
		return gitlabNotFound
	}
	tip := c.repo.branches[DefaultBranch]
	w.Disabled = false
	g.Hooks.add([]Delivery{w.sign(g.payload(change{what: pushed, repo: c.repo, by: c.caller.user, move: Move{DefaultBranch, tip, tip}}))})
	return created(object{"message": "201 Created"})
}

func (g gitlab) announce(c change) (deliveries []Delivery) {
	group := &Webhook{URL: g.Hooks.address(), Token: g.WebhookSecret, Pushes: true, MergeRequests: true, Notes: true, Issues: true, Pipelines: true}
	if g.opts.SignHooks {
		group.Token, group.SigningToken = "", g.WebhookSecret
	}
	for _, w := range append([]*Webhook{group}, c.repo.webhooks...) {
		if w.URL != "" && !w.Disabled && w.wants(c) {
			deliveries = append(deliveries, w.sign(g.payload(c)))
		}
	}
	return deliveries
}

func (w *Webhook) wants(c change) bool {
	switch c.what {
	case installed, reported:
		return false
	case pushed:
		return w.Pushes && c.pushSize <= pushHookLimit && (w.BranchFilter == "" || matches([]string{w.BranchFilter}, c.move.Branch))
	case commented, commentEdited:
		return w.Notes
	case issueLabeled, issueAssigned:
		return w.Issues
	case pipelineChanged:
		return w.Pipelines
	default:
		return w.MergeRequests
	}
}

func (w *Webhook) sign(event string, payload object) Delivery {
	id, now, body := rand.Text(), fmt.Sprint(time.Now().Unix()), encode(payload)
	header := http.Header{}
	header.Set("Content-Type", "application/json")
	header.Set("X-Gitlab-Event", event)
	header.Set("Idempotency-Key", id)
	if w.Token != "" {
		header.Set("X-Gitlab-Token", w.Token)
	}
	if key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(w.SigningToken, signingPrefix)); err == nil && len(key) > 0 {
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
		header.Set("Webhook-Id", id)
		header.Set("Webhook-Timestamp", now)
		header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return Delivery{Event: event, URL: w.URL, Header: header, Body: body}
}

func hookTime(t time.Time) *string { return timestamp(t, "2006-01-02 15:04:05 UTC") }

func (g gitlab) payload(c change) (event string, payload object) {
	r := c.repo
	payload = object{"project_id": r.ID, "project": object{
		"id": r.ID, "name": path.Base(r.name), "path_with_namespace": r.name, "default_branch": DefaultBranch,
		"web_url": r.webURL(), "git_http_url": r.webURL() + ".git",
	}}
	switch c.what {
	case pushed:
		return "Push Hook", with(payload, object{
			"object_kind": "push", "ref": "refs/heads/" + c.move.Branch, "before": cmp.Or(c.move.From, noCommit), "after": cmp.Or(c.move.To, noCommit),
			"checkout_sha": nullable(c.move.To), "user_id": c.by.ID, "user_username": c.by.Login, "commits": []object{},
		})
	case pipelineChanged:
		return "Pipeline Hook", with(payload, g.pipelineHook(c.pipeline))
	case issueLabeled, issueAssigned:
		return "Issue Hook", with(payload, g.issueHook(c))
	case commented, commentEdited:
		note, action := c.comment, "create"
		if c.what == commentEdited {
			action = "update"
		}
		if c.pull.isIssue {
			payload["issue"] = g.issue(c.pull, hookTime)
		} else {
			payload["merge_request"] = g.requestCore(c.pull, hookTime)
		}
		// Even for an edit by someone else, user is the author.
		return "Note Hook", with(payload, object{
			"object_kind": "note", "user": g.user(note.Author),
			"object_attributes": object{
				"id": note.ID, "note": note.Body, "action": action, "author_id": note.Author.ID, "noteable_type": noteableType(c.pull),
				"type": noteType(note), "system": false, "created_at": hookTime(note.created), "updated_at": hookTime(note.updated),
			},
		})
	default:
		// A retarget leaves no trace under changes.
		return "Merge Request Hook", with(payload, object{
			"object_kind": "merge_request", "user": g.user(c.by), "object_attributes": g.requestAttributes(c), "changes": object{},
			"labels": each(c.pull.Labels, func(label string) object { return object{"title": label} }),
		})
	}
}

// issueHook leaves out what each field was before.
func (g gitlab) issueHook(c change) object {
	hook := object{
		"object_kind": "issue", "user": g.user(c.by), "object_attributes": with(g.issue(c.pull, hookTime), object{"action": "update"}),
		"labels": each(c.pull.Labels, func(label string) object { return object{"title": label} }), "assignees": each(c.pull.assigned, g.user),
	}
	field := map[changeKind]string{issueLabeled: "labels", issueAssigned: "assignees"}[c.what]
	return with(hook, object{"changes": object{field: object{"current": hook[field]}}})
}

func (g gitlab) requestAttributes(c change) object {
	p := c.pull
	action := map[changeKind]string{opened: "open", closed: "close", merged: "merge", reopened: "reopen"}[c.what]
	if c.what == reviewed && p.Reviews[len(p.Reviews)-1].Verdict == forge.Approved {
		action = "approved"
	}
	attributes := with(g.requestCore(p, hookTime), object{
		"action": cmp.Or(action, "update"), "author_id": p.Author.ID, "url": g.requestURL(p), "last_commit": object{"id": p.Head},
	})
	if c.what == synchronized {
		attributes["oldrev"] = c.former
	}
	return attributes
}
