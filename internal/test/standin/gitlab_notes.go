package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func (g gitlab) issue(p *pull, format func(time.Time) *string) object {
	return object{
		"id": p.id, "iid": p.Number, "project_id": p.repo.ID, "title": p.Title, "description": p.Body, "state": gitlabState(p), "confidential": p.confidential,
		"author": g.user(p.Author), "web_url": fmt.Sprintf("%s/-/issues/%d", p.repo.webURL(), p.Number),
		"labels": append([]string{}, p.Labels...), "assignees": each(p.assigned, g.user), "created_at": format(p.created), "updated_at": format(p.updated),
	}
}

// listIssues has only the open ones, with the last changed first.
func (g gitlab) listIssues(c *call) reply {
	return ok(page(c, openByUpdate(c.repo.issues), func(p *pull) object { return g.issue(p, gitlabTime) }))
}

func (g gitlab) listLabelEvents(c *call) reply {
	return ok(page(c, slicesx.Filter(c.pull.timeline, func(e timelineEvent) bool { return e.label != "" }), func(e timelineEvent) object {
		return object{
			"id": e.id, "user": g.user(e.by), "created_at": gitlabTime(e.at), "resource_type": "Issue", "resource_id": c.pull.id,
			"label": object{"name": e.label}, "action": map[string]string{"labeled": "add", "unlabeled": "remove"}[e.name],
		}
	}))
}

func noteType(c *Comment) *string {
	switch {
	case c.thread == nil:
		return nil
	case c.thread.path == "":
		return new("DiscussionNote")
	}
	return new("DiffNote")
}

func noteableType(p *pull) string {
	if p.isIssue {
		return "Issue"
	}
	return "MergeRequest"
}

func (g gitlab) note(c *Comment) object {
	note := object{
		"id": c.ID, "type": noteType(c), "body": c.Body, "author": g.user(c.Author), "system": c.system, "internal": false, "resolvable": false,
		"noteable_type": noteableType(c.pull), "noteable_id": c.pull.id, "noteable_iid": c.pull.Number, "project_id": c.pull.repo.ID,
		"created_at": gitlabTime(c.created), "updated_at": gitlabTime(c.updated),
	}
	t := c.thread
	if t != nil {
		note["resolvable"], note["resolved"] = true, t.resolved
	}
	if t != nil && t.path != "" {
		note["position"] = object{
			"position_type": "text", "old_path": t.path, "new_path": t.path, "old_line": nil, "new_line": t.line,
			"line_range": object{"start": object{"old_line": nil, "new_line": cmp.Or(t.first, t.line)}, "end": object{"old_line": nil, "new_line": t.line}},
		}
	}
	return note
}

// systemNotes word the events that a client may look for. They name no real branch.
var systemNotes = map[string]string{
	"approved":                        "approved this merge request",
	"changes requested":               "requested changes",
	"base_ref_changed":                "changed target branch from `old` to `new`",
	"renamed":                         "changed title from **old** to **new**",
	"described":                       "changed the description",
	"ready_for_review":                "marked this merge request as **ready**",
	"automatic_base_change_succeeded": "deleted the `old` branch. This merge request now targets the `new` branch",
}

// listNotes mixes GitLab's own notes on what happened with those of people.
func (g gitlab) listNotes(c *call) reply {
	notes := append(c.repo.commentsOn(c.pull), slicesx.Filter(c.pull.threadComments(), func(c *Comment) bool { return !c.isDraft() })...)
	for _, e := range slicesx.Filter(c.pull.timeline, func(e timelineEvent) bool { return e.label == "" }) {
		if e.assignee != nil {
			e.name = "assigned to @" + e.assignee.Login
		}
		notes = append(notes, &Comment{ID: e.id, Author: e.by, Body: cmp.Or(systemNotes[e.name], e.name), system: true, pull: c.pull, created: e.at, updated: e.at})
	}
	slices.SortFunc(notes, byID)
	return ok(page(c, newestFirstUnlessAsked(c, notes), g.note))
}

// listEvents has only the events of comments.
func (g gitlab) listEvents(c *call) reply {
	comments := slicesx.Filter(c.repo.allComments(), func(comment *Comment) bool {
		return cmp.Or(c.query("action"), "commented") == "commented" && !comment.isSummary() && !comment.isDraft()
	})
	slices.SortFunc(comments, byID)
	return ok(page(c, newestFirstUnlessAsked(c, comments), func(comment *Comment) object {
		return object{
			"id": comment.ID, "project_id": c.repo.ID, "action_name": "commented on", "target_type": "Note", "target_id": comment.ID,
			"author": g.user(comment.Author), "created_at": gitlabTime(comment.created), "note": g.note(comment),
		}
	}))
}

// saveNote creates a note, or edits the one that the path names.
func (g gitlab) saveNote(c *call) reply {
	var asked struct{ Body string }
	by := c.caller.user
	switch {
	case !c.decode(&asked):
		return gitlabBadJSON
	case strings.TrimSpace(asked.Body) == "":
		return gitlabError(http.StatusBadRequest, `400 Bad request - Note {:note=>["can't be blank"]}`)
	case c.comment != nil && c.comment.Author != by && c.repo.roleOf(by) < Admin:
		return gitlabForbidden
	}
	text := g.runQuickActions(c.pull, by, asked.Body)
	switch {
	case text == "":
		return reply{http.StatusAccepted, object{"commands_changes": object{}, "summary": []string{}}}
	case c.comment == nil:
		return created(g.note(c.pull.comment(by, text)))
	}
	c.comment.edit(by, text)
	return ok(g.note(c.comment))
}

func (g gitlab) awardEmoji(c *call) reply {
	var asked struct{ Name string }
	if !c.decode(&asked) {
		return gitlabBadJSON
	}
	reaction, isNew := g.react(c.reactions(), c.caller.user, asked.Name)
	if !isNew {
		return gitlabError(http.StatusNotFound, "404 Award Emoji Name has already been taken Not Found")
	}
	award := object{"id": reaction.id, "name": reaction.Name, "user": g.user(reaction.By), "awardable_type": "Issue", "awardable_id": c.pull.id}
	if c.comment == nil {
		return created(award)
	}
	if now := time.Now(); now.After(c.comment.updated) {
		c.comment.updated = now
	}
	return created(with(award, object{"awardable_type": "Note", "awardable_id": c.comment.ID}))
}

// quickAction also matches a code block, to skip it. As in older GitLabs, which
// run the most, that ends at the first line of three backticks however it began.
var quickAction = regexp.MustCompile("(?mi)^```(?s:.+?)\n```$|^/(merge|approve|close|reopen|draft|ready|label|target_branch|title|request_review)(?: (.*))?[ \t]*(?:\n|$)")

func (g gitlab) runQuickActions(p *pull, by *User, body string) string {
	rest := quickAction.ReplaceAllStringFunc(strings.ReplaceAll(body, "\r", ""), func(found string) string {
		if !strings.HasPrefix(found, "/") {
			return found
		}
		action, argument, _ := strings.Cut(strings.TrimSpace(found), " ")
		action = strings.ToLower(action)
		p.QuickActions = append(slices.Clip(p.QuickActions), action)
		if p.repo.roleOf(by) >= Writer && !p.isIssue {
			_ = p.perform(by, action, argument) // GitLab drops an action that does not apply
		}
		return ""
	})
	return strings.TrimRight(rest, " \t\n")
}

func (p *pull) perform(by *User, action, argument string) error {
	if p.State != forge.Open && action != "/reopen" {
		return errNotOpen
	}
	switch action {
	case "/merge":
		return p.merge(by, MergeCommit, p.repo.rules.AutoDelete)
	case "/reopen":
		return p.reopen(by)
	case "/target_branch":
		return p.retarget(by, argument)
	case "/approve":
		p.review(by, forge.Approved)
	case "/close":
		p.close(by)
	case "/draft", "/ready":
		p.setDraft(by, action == "/draft")
	case "/label":
		p.setLabel(by, strings.Trim(argument, `~"`), labeled)
	case "/request_review":
		p.Reviewers = adding(p.Reviewers, strings.TrimPrefix(argument, "@"))
	case "/title":
		p.Title = argument
	}
	return nil
}

func (g gitlab) listDiscussions(c *call) reply {
	discussion := func(notes ...*Comment) object {
		return object{"id": fmt.Sprintf("%040x", notes[0].ID), "individual_note": notes[0].thread == nil, "notes": each(notes, g.note)}
	}
	all := each(c.repo.commentsOn(c.pull), func(note *Comment) object { return discussion(note) })
	for _, t := range c.pull.published() {
		all = append(all, discussion(t.comments...))
	}
	return ok(pageOf(c, all))
}

func (g gitlab) createReply(c *call) reply {
	var asked struct{ Body string }
	id, _ := strconv.ParseInt(c.PathValue("thread"), 16, 64)
	t := c.pull.thread(id)
	switch {
	case t == nil:
		return gitlabError(http.StatusNotFound, "404 Discussion Not Found")
	case !c.decode(&asked):
		return gitlabBadJSON
	}
	return created(g.note(c.pull.reply(c.caller.user, t, g.runQuickActions(c.pull, c.caller.user, asked.Body))))
}
