package gitlab

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/agentharness/agent-harness/internal/forge"
)

type discussion struct {
	ID    string `json:"id"`
	Notes []struct {
		note
		Resolvable bool `json:"resolvable"`
		Resolved   bool `json:"resolved"`
		Position   struct {
			Path    string `json:"new_path"`
			Line    int    `json:"new_line"`
			OldLine int    `json:"old_line"`
		} `json:"position"`
	} `json:"notes"`
}

func (c *client) OpenThreads(ctx context.Context, number int) ([]forge.Thread, error) {
	discussions, err := list[discussion](ctx, c, requestPath(number)+"/discussions")
	var threads []forge.Thread
	for _, d := range discussions {
		thread, open := forge.Thread{ID: d.ID}, false
		for _, n := range d.Notes {
			if n.System || n.Internal {
				continue
			}
			open = open || n.Resolvable && !n.Resolved
			thread.Path, thread.Line = cmp.Or(thread.Path, n.Position.Path), cmp.Or(thread.Line, n.Position.Line, n.Position.OldLine)
			thread.Comments = append(thread.Comments, n.neutral())
		}
		if open {
			threads = append(threads, thread)
		}
	}
	return threads, err
}

func (c *client) Reply(ctx context.Context, number int, thread, body string) error {
	_, _, err := send[note](ctx, c, http.MethodPost, requestPath(number)+"/discussions/"+url.PathEscape(thread)+"/notes", noteText{defuse(body)})
	return c.diagnose(ctx, err)
}
