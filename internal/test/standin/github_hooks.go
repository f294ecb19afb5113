package standin

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
)

var githubActions = map[changeKind]string{
	opened: "opened", synchronized: "synchronize", retargeted: "edited", described: "edited", closed: "closed", merged: "closed",
	reopened: "reopened", labeled: "labeled", unlabeled: "unlabeled", drafted: "converted_to_draft",
	readied: "ready_for_review", enqueued: "enqueued", dequeued: "dequeued", stacked: "stacked",
	commented: "created", commentEdited: "edited", installed: "added", reviewed: "submitted", issueLabeled: "labeled", issueAssigned: "assigned",
}

// githubEventNeeds is the permission without which an App is not sent an event.
var githubEventNeeds = map[string]string{
	"push": "contents", "pull_request": "pull_requests", "issue_comment": "issues", "installation_repositories": "metadata",
	"pull_request_review": "pull_requests", "status": "statuses", "check_run": "checks", "pull_request_review_comment": "pull_requests", "issues": "issues",
}

func (g github) announce(c change) []Delivery {
	url := g.Hooks.address()
	if url == "" || c.what == installed && !g.opts.App {
		return nil
	}
	event, payload := g.payload(c)
	payload["sender"] = g.user(c.by)
	if c.what != installed {
		payload["repository"] = g.repository(c.repo)
	}
	if action := githubActions[c.what]; action != "" {
		payload["action"] = action
	}
	if g.opts.App {
		if !g.permissions.allow(githubEventNeeds[event], "read") || slices.Contains(g.unsubscribed, event) {
			return nil
		}
		payload["installation"] = object{"id": InstallationID, "node_id": nodeID(InstallationID)}
	}
	body := encode(payload)
	mac := hmac.New(sha256.New, []byte(g.WebhookSecret))
	mac.Write(body)
	header := http.Header{}
	header.Set("Content-Type", "application/json")
	header.Set("X-GitHub-Event", event)
	header.Set("X-GitHub-Delivery", rand.Text())
	header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	return []Delivery{{Event: event, URL: url, Header: header, Body: body}}
}

func (g github) payload(c change) (event string, payload object) {
	switch c.what {
	case installed:
		added := object{"id": c.repo.ID, "node_id": nodeID(c.repo.ID), "name": path.Base(c.repo.name), "full_name": c.repo.name, "private": false}
		return "installation_repositories", object{"repository_selection": "selected", "repositories_added": []object{added}, "repositories_removed": []object{}}
	case pushed:
		from, to := c.move.From, c.move.To
		return "push", object{
			"ref": "refs/heads/" + c.move.Branch, "before": cmp.Or(from, noCommit), "after": cmp.Or(to, noCommit),
			"created": from == "", "deleted": to == "", "forced": from != "" && to != "" && !g.history.contains(to, from),
			"pusher": object{"name": c.by.Login}, "commits": []object{},
		}
	case reported:
		return "status", with(g.status(c.repo, c.status), object{"sha": c.status.Commit, "name": c.repo.name})
	case checked:
		action := "completed"
		if c.check.State == forge.Pending {
			action = "created"
		}
		return "check_run", object{"action": action, "check_run": g.checkRun(c.repo, c.check)}
	case reviewed, commented, commentEdited:
		return g.commentPayload(c)
	case issueLabeled:
		return "issues", object{"issue": g.issue(c.pull), "label": g.label(c.label)}
	case issueAssigned:
		return "issues", object{"issue": g.issue(c.pull), "assignee": g.user(c.assignee)}
	default:
		return "pull_request", with(object{"number": c.pull.Number, "pull_request": g.wholePull(c.pull)}, g.pullChanges(c))
	}
}

func (g github) pullChanges(c change) object {
	switch c.what {
	case synchronized:
		return object{"before": c.former, "after": c.pull.Head}
	case retargeted:
		return object{"changes": object{"base": object{"ref": object{"from": c.former}, "sha": object{"from": c.repo.branches[c.former]}}}}
	case labeled, unlabeled:
		return object{"label": g.label(c.label)}
	default:
		return nil
	}
}

func (g github) commentPayload(c change) (event string, payload object) {
	switch {
	case c.review != nil:
		review := with(g.review(*c.review), object{"state": strings.ToLower(githubVerdicts[c.review.Verdict])})
		return "pull_request_review", object{"pull_request": g.pullRenderer()(c.pull), "review": review}
	case c.comment.thread != nil:
		return "pull_request_review_comment", object{"pull_request": g.pullRenderer()(c.pull), "comment": g.reviewComment(c.comment)}
	}
	return "issue_comment", object{"comment": g.issueComment(c.comment), "issue": g.issue(c.pull)}
}
