// Package briefing asks a forge what a spec's summary and an agent's context need from it.
package briefing

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/spec"
)

const (
	// recentComments is how many of a conversation's readable comments an agent is told of.
	recentComments = 20
	// maxAuthors ends the search for them, since each author costs a request.
	maxAuthors = 100
)

// PullReader is what Pulls asks.
type PullReader interface {
	Pull(ctx context.Context, number int) (forge.Pull, error)
	Review(ctx context.Context, number int) (forge.Review, error)
}

// Pulls returns known, and each other pull request that the spec records and
// the forge still has, with the reviews of the open ones.
func Pulls(ctx context.Context, client PullReader, s *spec.Spec, known ...forge.Pull) ([]spec.LivePull, error) {
	for _, recorded := range s.State().PullRequests {
		if recorded.Status == forge.Merged || slices.ContainsFunc(known, func(p forge.Pull) bool { return p.Number == recorded.Number }) {
			continue
		}
		if pull, err := client.Pull(ctx, recorded.Number); err == nil {
			known = append(known, pull)
		} else if !errors.Is(err, forge.ErrNotFound) {
			return nil, err
		}
	}
	pulls := make([]spec.LivePull, len(known))
	for i, pull := range known {
		pulls[i].Pull = pull
		if pull.State != forge.Open {
			continue
		}
		var err error
		pulls[i].Review, err = client.Review(ctx, pull.Number)
		if err != nil {
			return nil, err
		}
	}
	return pulls, nil
}

// CommentReader is what Comments asks.
type CommentReader interface {
	Permissions
	Comments(ctx context.Context, in forge.Conversation) ([]forge.Comment, error)
	Issue(ctx context.Context, number int) (forge.Issue, error)
}

// Comments returns what writers and the listed bots have said of late, as a
// reader sees it, without commands and the bot's own comments. An issue's own text comes first.
func Comments(ctx context.Context, client CommentReader, in forge.Conversation, bots []string) ([]forge.Comment, error) {
	comments, err := client.Comments(ctx, in)
	if err != nil {
		return nil, err
	}
	audience := Audience{Forge: client, Bots: bots}
	var kept []forge.Comment
	for i := len(comments); i > 0 && len(kept) < recentComments && len(audience.trusted) < maxAuthors; i-- {
		readable, err := audience.Readable(ctx, comments[i-1:i])
		if err != nil {
			return nil, err
		}
		kept = append(readable, kept...)
	}
	if !in.IsIssue() {
		return kept, nil
	}
	issue, err := client.Issue(ctx, in.Issue)
	if err != nil {
		return nil, err
	}
	opening, err := audience.heard(ctx, []forge.Comment{{Conversation: in, Author: issue.Author, Body: strings.TrimSpace(issue.Title + "\n\n" + issue.Body)}})
	return append(opening, kept...), err
}

func mayInstruct(ctx context.Context, client Permissions, user forge.User, bots []string) (bool, error) {
	listed := slices.ContainsFunc(bots, func(login string) bool {
		return strings.EqualFold(login, user.Login) || user.Bot && strings.EqualFold(login+"[bot]", user.Login)
	})
	if listed || user.Bot {
		return listed, nil
	}
	return client.CanWrite(ctx, user)
}
