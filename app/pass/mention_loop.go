package pass

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
)

// maxRounds is how often in a row one account may mention the bot after the bot has written.
// Another program on a writer's account cannot be told from a person in any other way.
const maxRounds = 20

// rounds counts how often a mention's author has answered the bot with one,
// since anyone else last spoke or a slash command was given. It is zero for any other command.
func rounds(history comment.History, mention forge.Comment, self forge.User) (count int) {
	answered := false
	for _, c := range history.Comments {
		switch lines := command.In(c, self.Login); {
		case comment.IsOurs(c.Body):
			answered = true
		case c.Author.ID != mention.Author.ID || lines != nil && !lines[0].Mention:
			count, answered = 0, false
		case lines != nil && answered:
			count, answered = count+1, false
		}
		if c.Ref() == mention.Ref() {
			break
		}
	}
	return count
}

// breakLoop says why once. Only silence ends a loop.
func (p pass) breakLoop(ctx context.Context, event store.Event, rounds int) error {
	c := *event.Comment
	zerolog.Ctx(ctx).Warn().Int(c.LogField()).Str("by", c.Author.Login).Msg("Ignored a mention that may be part of a loop between two programs")
	if rounds > maxRounds {
		return nil
	}
	if err := p.Board.RouteToThread(ctx, replyKey(event), c); err != nil {
		return err
	}
	return p.Board.Put(ctx, c.Conversation, replyKey(event), render.LoopSuspected(c.Author.Login, rounds))
}
