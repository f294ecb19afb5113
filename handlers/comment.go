package handlers

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/schedule"
)

// slashCommand is a command's grammar, help and handler.
type slashCommand struct {
	command.Definition
	// onIssues lets it be given on a plain issue too.
	onIssues bool
	// passive is for a command that only shows or stops something, and so gives a watch no further repairs.
	passive bool
	// instructsAgent is for a command that has an agent act on a review's words, so that a watch does not repair that review too.
	instructsAgent bool
	do             handler
}

// handler carries out a command. It returns the reply, or nothing if a run's comment takes its place.
type handler = func(context.Context, request) (string, error)

// slashCommands lists every command, in the order of the help.
func slashCommands() []slashCommand {
	return []slashCommand{
		doCommand, askCommand, runCommand, orOnMission(steerCommand), orOnMission(cancelCommand), orOnMission(retryCommand), doneCommand, orOnMission(statusCommand),
		syncCommand, restackCommand, undoCommand, changesCommand, splitCommand, landCommand, watchCommand,
		fixCommand, resolveCommand, planCommand, answerCommand, reviseCommand, approveCommand, helpCommand(),
	}
}

// AgentCommands names the commands that instruct an agent, for watches.
func AgentCommands() (names watch.CommandNames) {
	for _, known := range slashCommands() {
		if known.instructsAgent {
			names = append(names, known.Name)
		}
	}
	return names
}

// request is one command of a writer.
type request struct {
	Repository
	command.Call
	id      string
	comment forge.Comment
	// pull is zero on an issue.
	pull forge.Pull
}

// once keeps a command that is repeated after a crash from starting its run again.
func once(start handler) handler {
	return func(ctx context.Context, req request) (string, error) {
		if started, err := req.Runs.Exists(ctx, req.comment.Conversation, req.id); started || err != nil {
			return "", err
		}
		return start(ctx, req)
	}
}

// queue adds runs in the name of the command's writer.
func (r request) queue(ctx context.Context, runs ...*run.Run) error {
	return r.Runs.Add(ctx, r.comment.Author, r.comment.CreatedAt, runs...)
}

// requireRoom refuses as queue would, for a command that writes to the forge before it adds its runs.
func (r request) requireRoom(ctx context.Context) error { return r.queue(ctx) }

// writtenBy is a time at which the command had been written. Forges round theirs down to the second.
func (r request) writtenBy() time.Time { return r.comment.CreatedAt.Add(time.Second) }

// Comment carries out the command in a comment, and answers it with one comment.
func (r Repository) Comment(ctx context.Context, c forge.Comment) error {
	reply, err := r.answer(ctx, c)
	if refusal.Is(err) {
		reply = render.Refusal(err)
	} else if push, refused := errors.AsType[*git.RefusedError](err); refused && !push.Stale {
		reply = render.PushRefused(push)
	} else if err != nil {
		return err
	}
	if reply == "" {
		return nil
	}
	id := schedule.ReplyID(c)
	started := false
	if err != nil { // it may have been refused after it began its run, which is not over for that
		started, err = r.Runs.Exists(ctx, c.Conversation, id)
		if err != nil {
			return err
		}
	}
	return r.Board.PutAtStage(ctx, c.Conversation, schedule.ReplyKey(id), comment.StageOf(started), reply)
}

func (r Repository) answer(ctx context.Context, c forge.Comment) (string, error) {
	self, err := r.Forge.Self(ctx)
	if err != nil {
		return "", err
	}
	lines := command.In(c, self.Login)
	if lines == nil {
		return "", nil
	}
	if canWrite, err := r.Forge.CanWrite(ctx, c.Author); err != nil {
		return "", err
	} else if !canWrite {
		return r.refuseStranger(ctx, c)
	}
	if len(lines) > 1 {
		return "This comment has more than one command, so none was carried out. Give each its own comment.", nil
	}
	byName := map[string]slashCommand{}
	var definitions []command.Definition
	for _, known := range slashCommands() {
		byName[known.Name], definitions = known, append(definitions, known.Definition)
	}
	call, err := command.Parse(lines[0], definitions)
	if err != nil {
		return "", err
	}
	zerolog.Ctx(ctx).Info().Int(c.LogField()).Str("by", c.Author.Login).Str("command", call.Name).Msg("Carrying out a command")
	if err := r.Forge.Acknowledge(ctx, c); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Int(c.LogField()).Msg("Cannot react to the comment") // the reply is what counts
	}
	req := request{Repository: r, Call: call, id: schedule.ReplyID(c), comment: c}
	if !byName[call.Name].passive {
		if err := r.Watches.NoteCommand(ctx, req.id, c.Pull); err != nil {
			return "", err
		}
	}
	return byName[call.Name].execute(ctx, req)
}

// refuseStranger answers only a stranger's slash command. A mention may be meant
// for a person who shares the bot's account, and a label may come from a template.
func (r Repository) refuseStranger(ctx context.Context, c forge.Comment) (string, error) {
	reply := "Only people with write access to this repository can give commands, and " + render.Code(c.Author.Login) + " has none. Nothing was done."
	if command.Find(c.Body) != nil {
		return reply, nil
	}
	return "", r.Board.Update(ctx, c.Conversation, schedule.ReplyKey(schedule.ReplyID(c)), reply) // in place of a notice of delay
}

// execute first reads the pull request or issue that the command was given on.
func (s slashCommand) execute(ctx context.Context, req request) (reply string, err error) {
	if req.comment.IsIssue() && !s.onIssues {
		return "`/harness " + s.Name + "` works on a pull request, and this is an issue.", nil
	}
	if !req.comment.IsIssue() {
		req.pull, err = req.Forge.Pull(ctx, req.comment.Pull)
		if err != nil {
			return "", err
		}
	}
	return s.do(ctx, req)
}
