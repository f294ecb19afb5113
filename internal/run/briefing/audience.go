package briefing

import (
	"context"
	"slices"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/forge"
)

// Permissions tells writers from strangers.
type Permissions interface {
	CanWrite(ctx context.Context, user forge.User) (bool, error)
}

// Audience picks the comments that an agent may read. It asks about each author once.
type Audience struct {
	Forge Permissions
	Bots  []string

	trusted map[forge.User]bool
}

// Readable returns what writers and the listed bots have said, as a reader sees
// it, without commands and the bot's own comments.
func (a *Audience) Readable(ctx context.Context, comments []forge.Comment) ([]forge.Comment, error) {
	return a.heard(ctx, slices.DeleteFunc(slices.Clone(comments), func(c forge.Comment) bool { return comment.IsOurs(c.Body) || command.Find(c.Body) != nil }))
}

func (a *Audience) heard(ctx context.Context, comments []forge.Comment) (kept []forge.Comment, err error) {
	if a.trusted == nil {
		a.trusted = map[forge.User]bool{}
	}
	for _, c := range comments {
		if _, asked := a.trusted[c.Author]; !asked {
			a.trusted[c.Author], err = mayInstruct(ctx, a.Forge, c.Author, a.Bots)
			if err != nil {
				return nil, err
			}
		}
		if !a.trusted[c.Author] {
			continue
		}
		c.Body = comment.Visible(c.Body)
		if c.Body != "" {
			kept = append(kept, c)
		}
	}
	return kept, nil
}
