package standin

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Comment is a comment on a pull request at one moment.
type Comment struct {
	ID        int64
	Author    *User
	Body      string
	Edits     int
	Reactions []Reaction

	pull             *pull
	thread           *thread // nil in the conversation
	review           *Review
	editor           *User // nil unless it was edited
	system           bool  // GitLab wrote it
	created, updated time.Time
}

// Reaction is an emoji on a comment, such as "eyes".
type Reaction struct {
	By   *User
	Name string

	id int64
}

// Status is a commit status as someone set it.
type Status struct {
	forge.Status
	By *User

	id       int64
	at       time.Time
	log, url string
}

// Check is a GitHub check run.
type Check struct {
	forge.Check

	id  int64
	log string
}

// Comment is CommentIn for a pull request.
func (r *Repo) Comment(by *User, number int, body string) (int64, error) {
	return r.CommentIn(by, forge.Conversation{Pull: number}, body)
}

// CommentIn comments on a pull request or an issue and returns the comment's id, which is
// zero if GitLab found nothing in it but quick actions.
func (r *Repo) CommentIn(by *User, in forge.Conversation, body string) (id int64, err error) {
	err = r.actIn(in, func(p *pull) error {
		if text := r.forge.protocol.runQuickActions(p, by, body); text != "" {
			id = p.comment(by, text).ID
		}
		return nil
	})
	return id, err
}

func (p *pull) comment(by *User, body string) *Comment {
	now := time.Now()
	c := &Comment{ID: p.repo.forge.nextID(), Author: by, Body: body, pull: p, created: now, updated: now}
	p.repo.comments = append(p.repo.comments, c)
	p.changed(change{what: commented, by: by, comment: c})
	return c
}

// EditComment replaces a comment's text, which need not be the editor's own.
func (r *Repo) EditComment(by *User, id int64, body string) error {
	return r.actOnComment(id, func(c *Comment) { c.edit(by, body) })
}

func (c *Comment) edit(by *User, body string) {
	c.Body, c.editor, c.updated = body, by, time.Now()
	c.Edits++
	// Only its time shows an edit, and people do not make one within a second.
	if earliest := c.created.Add(time.Second); c.updated.Before(earliest) {
		c.updated = earliest
	}
	if c.isSummary() {
		c.pull.changed(change{what: commentEdited, by: by, review: c.review})
	} else {
		c.pull.changed(change{what: commentEdited, by: by, comment: c})
	}
}

// TouchComment moves a comment's time of change, and nothing else. On GitLab an emoji
// does that, and GitHub now and then gives a new comment two times that are a second apart.
func (r *Repo) TouchComment(id int64) error {
	return r.actOnComment(id, func(c *Comment) { c.updated = c.updated.Add(time.Second) })
}

// DeleteComment removes a comment.
func (r *Repo) DeleteComment(id int64) error {
	return r.actOnComment(id, func(c *Comment) { r.comments = without(r.comments, c) })
}

func (r *Repo) actOnComment(id int64, do func(*Comment)) error {
	defer r.forge.lock()()
	c := r.comment(id)
	if c == nil {
		return fmt.Errorf("%s has no comment %d", r.name, id)
	}
	do(c)
	return nil
}

// comment prefers the conversation's, where several have the id.
func (r *Repo) comment(id int64) *Comment { return withID(r.allComments(), id) }

func withID(comments []*Comment, id int64) *Comment {
	return find(comments, func(c *Comment) bool { return c.ID == id })
}

// react adds to the reactions of a comment or an issue.
func (f *Forge) react(to *[]Reaction, by *User, name string) (reaction Reaction, isNew bool) {
	for _, reaction := range *to {
		if reaction.By == by && reaction.Name == name {
			return reaction, false
		}
	}
	reaction = Reaction{By: by, Name: name, id: f.nextID()}
	*to = append(slices.Clip(*to), reaction)
	return reaction, true
}

// reactions are those of the comment that the path names, or else of its issue.
func (c *call) reactions() *[]Reaction {
	if c.comment != nil {
		return &c.comment.Reactions
	}
	return &c.pull.reactions
}

// Comments is CommentsIn for a pull request.
func (r *Repo) Comments(number int) []Comment { return r.CommentsIn(forge.Conversation{Pull: number}) }

// CommentsIn returns the comments on a pull request or an issue, oldest first.
func (r *Repo) CommentsIn(in forge.Conversation) []Comment {
	defer r.forge.lock()()
	return copies(r.commentsOn(r.conversation(in)))
}

func (r *Repo) commentsOn(p *pull) []*Comment {
	return slicesx.Filter(r.comments, func(c *Comment) bool { return c.pull == p })
}

// Statuses returns every status that was set on a commit, oldest first.
func (r *Repo) Statuses(commit string) []Status {
	defer r.forge.lock()()
	return slicesx.Filter(r.statuses, func(s Status) bool { return s.Commit == commit })
}

// Status returns the status of that name that a commit shows, or the zero value.
func (r *Repo) Status(commit, name string) Status {
	defer r.forge.lock()()
	return r.status(commit, name)
}

func (r *Repo) status(commit, name string) Status {
	for _, s := range slices.Backward(r.statuses) {
		if s.Commit == commit && s.Name == name {
			return s
		}
	}
	return Status{}
}

func (r *Repo) addStatus(s Status) Status {
	s.id, s.at = r.forge.nextID(), time.Now()
	r.statuses = append(r.statuses, s)
	return s
}

// Checks returns the check runs of a commit, oldest first.
func (r *Repo) Checks(commit string) []Check {
	defer r.forge.lock()()
	return copies(slicesx.Filter(r.checks, func(c *Check) bool { return c.Commit == commit }))
}

func (r *Repo) hasCommit(id string) bool { return r.forge.history[id].height > 0 }
