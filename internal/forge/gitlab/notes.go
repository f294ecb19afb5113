package gitlab

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// note is a note in a reply, and the part of one that a webhook has too.
type note struct {
	ID        int64     `json:"id"`
	Type      string    `json:"type"`
	Body      string    `json:"body"`
	Author    user      `json:"author"`
	System    bool      `json:"system"`
	Internal  bool      `json:"internal"`
	On        string    `json:"noteable_type"`
	Number    int       `json:"noteable_iid"`
	CreatedAt timestamp `json:"created_at"`
	UpdatedAt timestamp `json:"updated_at"`
}

// isPublic leaves out GitLab's own notes, and internal ones, whose words the bot must not repeat in public.
func (n note) isPublic() bool { return !n.System && !n.Internal }

// isComment leaves out notes on commits and snippets too.
func (n note) isComment() bool { return (n.On == "MergeRequest" || n.On == "Issue") && n.isPublic() }

// inConversation leaves out notes on the diff too.
func (n note) inConversation() bool {
	return n.isComment() && (n.Type == "" || n.Type == "DiscussionNote")
}

func (n note) neutral() forge.Comment {
	in := forge.Conversation{Pull: n.Number}
	if n.On == "Issue" {
		in = forge.Conversation{Issue: n.Number}
	}
	return forge.Comment{
		ID: n.ID, Conversation: in, Author: n.Author.neutral(), Body: n.Body, CreatedAt: n.CreatedAt.Time,
		// The API has no time of the last edit, so an emoji or a resolved thread counts as one too.
		Edited: n.UpdatedAt.Sub(n.CreatedAt.Time) >= time.Second,
	}
}

func conversation(notes []note) []forge.Comment {
	var comments []forge.Comment
	for _, n := range notes {
		if n.inConversation() {
			comments = append(comments, n.neutral())
		}
	}
	return rest.Distinct(comments, rest.CommentID)
}

func conversationPath(in forge.Conversation) string {
	if in.IsIssue() {
		return issuePath(in.Issue)
	}
	return requestPath(in.Pull)
}

func notesPath(in forge.Conversation) string { return conversationPath(in) + "/notes" }

func notePath(in forge.Conversation, id int64) string {
	return notesPath(in) + "/" + strconv.FormatInt(id, 10)
}

type noteText struct {
	Body string `json:"body"`
}

func (c *client) notes(ctx context.Context, in forge.Conversation) ([]note, error) {
	return pages(func(page gl.ListOptions) ([]note, *gl.Response, error) {
		return send[[]note](ctx, c, http.MethodGet, notesPath(in), &gl.ListMergeRequestNotesOptions{ListOptions: page, Sort: new("asc")})
	}).All()
}

func (c *client) Comments(ctx context.Context, in forge.Conversation) ([]forge.Comment, error) {
	notes, err := c.notes(ctx, in)
	if slices.ContainsFunc(notes, func(n note) bool { return n.Type == "DiscussionNote" }) {
		return c.commentsByDiscussion(ctx, in, note.inConversation)
	}
	return conversation(notes), err
}

// CommentsSince reads the project's activity, which is the only list of notes across conversations.
func (c *client) CommentsSince(ctx context.Context, since time.Time) ([]forge.Comment, error) {
	type event struct {
		CreatedAt time.Time `json:"created_at"`
		Note      note      `json:"note"`
	}
	since = since.Truncate(time.Second)
	events, err := pages(func(page gl.ListOptions) ([]event, *gl.Response, error) {
		return send[[]event](ctx, c, http.MethodGet, "events",
			&gl.ListProjectVisibleEventsOptions{ListOptions: page, Action: new(gl.CommentedEventType), Sort: new("desc")})
	}).While(func(e event) bool { return !e.CreatedAt.Before(since) })
	var notes []note
	for _, e := range events {
		if !e.Note.CreatedAt.Before(since) {
			notes = append(notes, e.Note)
		}
	}
	return conversation(notes), err
}

func (c *client) CreateComment(ctx context.Context, in forge.Conversation, body string) (int64, error) {
	created, _, err := send[note](ctx, c, http.MethodPost, notesPath(in), noteText{defuse(body)})
	return created.ID, c.diagnose(ctx, err)
}

func (c *client) EditComment(ctx context.Context, in forge.Conversation, id int64, body string) error {
	_, _, err := send[note](ctx, c, http.MethodPut, notePath(in, id), noteText{defuse(body)})
	return c.diagnose(ctx, err)
}

func (c *client) Acknowledge(ctx context.Context, comment forge.Comment) error {
	path := notePath(comment.Conversation, comment.ID)
	if comment.HandOver != "" {
		path = issuePath(comment.Issue)
	}
	_, _, err := send[struct{}](ctx, c, http.MethodPost, path+"/award_emoji", &gl.CreateAwardEmojiOptions{Name: "eyes"})
	if rest.Answered(err, http.StatusNotFound, "already been taken") {
		return nil
	}
	return c.diagnose(ctx, err)
}
