package gitlab

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// position is where a note is in the diff. A removed line has only an old number.
type position struct {
	linePair
	Path  string `json:"new_path"`
	Range struct {
		Start linePair `json:"start"`
	} `json:"line_range"`
}

type linePair struct {
	New int `json:"new_line"`
	Old int `json:"old_line"`
}

func (p position) neutral() forge.Lines {
	if p.New == 0 && p.Old != 0 {
		return forge.Lines{Path: p.Path, First: cmp.Or(p.Range.Start.Old, p.Old), Last: p.Old, Old: true}
	}
	return forge.Lines{Path: p.Path, First: min(cmp.Or(p.Range.Start.New, p.New), p.New), Last: p.New}
}

type discussion struct {
	ID    string `json:"id"`
	Alone bool   `json:"individual_note"`
	Notes []struct {
		note
		Resolvable bool     `json:"resolvable"`
		Resolved   bool     `json:"resolved"`
		Position   position `json:"position"`
	} `json:"notes"`
}

// comments returns the notes that are wanted, with their thread and its lines.
func (d discussion) comments(wanted func(note) bool) (comments []forge.Comment) {
	for _, n := range d.Notes {
		if !wanted(n.note) {
			continue
		}
		comment := n.neutral()
		if !d.Alone {
			comment.Thread, comment.Lines = d.ID, d.Notes[0].Position.neutral()
		}
		comments = append(comments, comment)
	}
	return comments
}

// commentsByDiscussion lists notes by their discussions, the only list that names threads.
func (c *client) commentsByDiscussion(ctx context.Context, in forge.Conversation, wanted func(note) bool) ([]forge.Comment, error) {
	discussions, err := list[discussion](ctx, c, conversationPath(in)+"/discussions")
	var comments []forge.Comment
	for _, d := range discussions {
		for _, comment := range d.comments(wanted) {
			comment.Conversation = in // this list may leave the number null
			comments = append(comments, comment)
		}
	}
	return rest.Distinct(comments, rest.CommentID), err
}

// ReviewComments has no summaries, which are plain notes. Those of a pending review are drafts, and in no list of notes.
func (c *client) ReviewComments(ctx context.Context, number int) ([]forge.Comment, error) {
	return c.commentsByDiscussion(ctx, forge.Conversation{Pull: number}, func(n note) bool { return n.isComment() && !n.inConversation() })
}

func (c *client) OpenThreads(ctx context.Context, number int) ([]forge.Thread, error) {
	discussions, err := list[discussion](ctx, c, requestPath(number)+"/discussions")
	var threads []forge.Thread
	for _, d := range discussions {
		open := false
		for _, n := range d.Notes {
			open = open || n.isPublic() && n.Resolvable && !n.Resolved
		}
		if comments := d.comments(note.isPublic); open {
			threads = append(threads, forge.Thread{ID: d.ID, Path: comments[0].Lines.Path, Line: comments[0].Lines.Last, Comments: comments})
		}
	}
	return threads, err
}

func (c *client) Reply(ctx context.Context, in forge.Conversation, thread, body string) (int64, error) {
	created, _, err := send[note](ctx, c, http.MethodPost, conversationPath(in)+"/discussions/"+url.PathEscape(thread)+"/notes", noteText{defuse(body)})
	return created.ID, c.diagnose(ctx, err)
}

func (c *client) EditReply(ctx context.Context, in forge.Conversation, id int64, body string) error {
	return c.EditComment(ctx, in, id, body)
}
