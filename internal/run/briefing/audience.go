package briefing

import (
	"context"
	"slices"
	"strings"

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
	// Self is the bot's login. Without it, a mention is no command.
	Self string

	trusted map[forge.User]bool
}

// Readable returns what writers and the listed bots have said, as a reader sees it, without the
// bot's own comments. A comment ends at its first command, since what follows belongs to that.
func (a *Audience) Readable(ctx context.Context, comments []forge.Comment) (kept []forge.Comment, err error) {
	for _, c := range comments {
		c.Body = a.words(c)
		if c.Body == "" {
			continue
		}
		if trusted, err := a.trusts(ctx, c.Author); err != nil {
			return nil, err
		} else if trusted {
			kept = append(kept, c)
		}
	}
	return kept, nil
}

// AnyWords reports whether anyone, trusted or not, has said more than commands and the bot's answers.
func (a *Audience) AnyWords(comments []forge.Comment) bool {
	return slices.ContainsFunc(comments, func(c forge.Comment) bool { return a.words(c) != "" })
}

func (a *Audience) words(c forge.Comment) string {
	if comment.IsOurs(c.Body) {
		return ""
	}
	return comment.Visible(command.Before(c.Body, a.Self))
}

func (a *Audience) trusts(ctx context.Context, user forge.User) (trusted bool, err error) {
	trusted, asked := a.trusted[user]
	if asked {
		return trusted, nil
	}
	trusted = IsListed(user, a.Bots)
	if !trusted && !user.Bot {
		trusted, err = a.Forge.CanWrite(ctx, user)
		if err != nil {
			return false, err
		}
	}
	if a.trusted == nil {
		a.trusted = map[forge.User]bool{}
	}
	a.trusted[user] = trusted
	return trusted, nil
}

// IsListed reports whether a user is one of the bots of run.trustedBots.
func IsListed(user forge.User, bots []string) bool {
	return slices.ContainsFunc(bots, func(login string) bool {
		return strings.EqualFold(login, user.Login) || user.Bot && strings.EqualFold(login+"[bot]", user.Login)
	})
}
