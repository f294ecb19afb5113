package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrCannotTell means that the forge does not say whether a comment was edited.
var ErrCannotTell = errors.New("the forge does not tell an edit from a reaction")

// Series is a range of ids. Within one they grow with time, and two may have the same.
type Series string

// A forge has only those series that it counts apart from its comments.
const (
	CommentSeries Series = ""
	LineSeries    Series = "line"
	ReviewSeries  Series = "review"
	EventSeries   Series = "event"
)

// Comment is what someone has said on a pull request or an issue: in
// its conversation, in a review's summary, in a thread, or by a hand-over.
type Comment struct {
	Conversation
	Series Series `json:"series,omitempty"`
	ID     int64  `json:"id"`
	Author User   `json:"author"`
	Body   string `json:"body"`
	// CreatedAt is, for a part of a review, no earlier than that was submitted.
	CreatedAt time.Time `json:"createdAt"`
	// Edited is set if its time of change is not that of its creation, which need not mean an edit.
	Edited bool `json:"edited,omitempty"`
	// Thread is the id of the thread that it is in, for Reply. An event may lack it.
	Thread string `json:"thread,omitempty"`
	// Review is the id of the review that it is part of, where ReviewComments can tell.
	Review int64 `json:"-"`
	// Lines is the place in the changes that its thread is about.
	Lines Lines `json:"lines,omitzero"`
	// HandOver is set if it stands for one. It then has no Body.
	HandOver HandOver `json:"handOver,omitempty"`
}

// Ref tells a comment from all others of its repository.
func (c Comment) Ref() string { return fmt.Sprint(string(c.Series), c.ID) }

// Before reports whether it is known to be older than another. Times are exact only to the second, so ids decide where they can.
func (c Comment) Before(other Comment) bool {
	if c.Series == other.Series {
		return c.ID < other.ID
	}
	return c.CreatedAt.Before(other.CreatedAt)
}

// OldestFirst sorts comments of any series.
func OldestFirst(a, b Comment) int {
	if a.Series == b.Series {
		return cmp.Compare(a.ID, b.ID)
	}
	return a.CreatedAt.Compare(b.CreatedAt)
}

// MaxHunkBytes is how much of the end of a hunk is kept.
const MaxHunkBytes = 2 << 10

// Lines is a place in a pull request's changes.
type Lines struct {
	Path string `json:"path"`
	// First and Last are as the reviewer saw them or where the forge has moved them since, and zero for a whole file.
	First int `json:"first,omitempty"`
	Last  int `json:"last,omitempty"`
	// Old is set if they count the lines of the file before the changes.
	Old bool `json:"old,omitempty"`
	// Hunk is the diff that the reviewer saw, down to Last, where the forge tells it.
	Hunk string `json:"hunk,omitempty"`
}

// A Download fails with one of these, or with what went wrong on the way.
var (
	ErrNoUpload = errors.New("it is not one of this repository's uploads")
	ErrTooLarge = errors.New("it is too large")
)

// Download fetches a file of at most limit bytes that was uploaded to the forge, by the address
// that a text has for it. No address leads it to another host, and no credential goes to one.
type Download func(ctx context.Context, address string, limit int) ([]byte, error)
