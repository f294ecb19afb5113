package standin

import (
	"cmp"
	"fmt"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Thread is a review thread at one moment.
type Thread struct {
	ID       int64 // that of its first comment
	Path     string
	Line     int
	Resolved bool
	Comments []Comment
}

type thread struct {
	path        string
	first, line int
	resolved    bool
	comments    []*Comment
}

func (t *thread) id() int64 { return t.comments[0].ID }

// StartThread remarks on a line of a pull request's changes, and returns the thread's id. On GitLab, path may be empty.
func (r *Repo) StartThread(by *User, number int, path string, line int, body string) (id int64, err error) {
	err = r.act(number, func(p *pull) error {
		id = p.reply(by, p.newThread(LineComment{Path: path, Line: line}), body).ID
		return nil
	})
	return id, err
}

// Reply answers in a thread.
func (r *Repo) Reply(by *User, number int, id int64, body string) error {
	return r.actOnThread(number, id, func(p *pull, t *thread) { p.reply(by, t, body) })
}

// ReplyToComment answers a plain comment, which GitLab thereby makes the start of a thread.
func (r *Repo) ReplyToComment(by *User, id int64, body string) error {
	return r.actOnComment(id, func(c *Comment) {
		r.comments = without(r.comments, c)
		c.thread = c.pull.newThread(LineComment{})
		c.thread.comments = []*Comment{c}
		c.pull.reply(by, c.thread, body)
	})
}

// Resolve marks a thread as resolved.
func (r *Repo) Resolve(number int, id int64) error {
	return r.actOnThread(number, id, func(_ *pull, t *thread) { t.resolved = true })
}

// Threads returns a pull request's threads, oldest first.
func (r *Repo) Threads(number int) []Thread {
	defer r.forge.lock()()
	p := cmp.Or(r.pull(number), &pull{}) // a missing pull request has none
	return slicesx.Map(p.threads, func(t *thread) Thread {
		return Thread{ID: t.id(), Path: t.path, Line: t.line, Resolved: t.resolved, Comments: copies(t.comments)}
	})
}

func (r *Repo) actOnThread(number int, id int64, do func(*pull, *thread)) error {
	return r.act(number, func(p *pull) error {
		t := p.thread(id)
		if t == nil {
			return fmt.Errorf("there is no thread %d", id)
		}
		do(p, t)
		return nil
	})
}

func (p *pull) thread(id int64) *thread {
	return find(p.threads, func(t *thread) bool { return t.id() == id })
}

func (p *pull) newThread(at LineComment) *thread {
	t := &thread{path: at.Path, first: at.First, line: at.Line}
	p.threads = append(p.threads, t)
	return t
}

// reply publishes a comment at once. GitHub makes it a review of its own.
func (p *pull) reply(by *User, t *thread, body string) *Comment {
	c := p.addToThread(by, t, body)
	c.review = p.newMinorReview(by)
	p.changed(change{what: commented, by: by, comment: c})
	if p.repo.forge.Kind() == GitHub {
		p.changed(change{what: reviewed, by: by, review: c.review})
	}
	return c
}

// published leaves out the threads of pending reviews.
func (p *pull) published() []*thread {
	return slicesx.Filter(p.threads, func(t *thread) bool { return !t.comments[0].isDraft() })
}

func (p *pull) addToThread(by *User, t *thread, body string) *Comment {
	now := time.Now()
	c := &Comment{ID: p.repo.forge.nextID(), Author: by, Body: body, pull: p, thread: t, created: now, updated: now}
	t.comments = append(t.comments, c)
	return c
}

func (p *pull) threadComments() (all []*Comment) {
	for _, t := range p.threads {
		all = append(all, t.comments...)
	}
	return all
}
