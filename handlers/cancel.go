package handlers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run/schedule"
)

var cancelCommand = slashCommand{
	Definition: command.Definition{Name: "cancel", Help: "Stops the runs that were asked for here, and keeps their work. It ends a watch and a landing too."},
	onIssues:   true,
	passive:    true,
	do:         cancel,
}

// cancel leaves alone what was asked for after it, so it is safe to repeat at any later time.
func cancel(ctx context.Context, req request) (string, error) {
	watched, err := req.Watches.Cancel(ctx, req.comment)
	if err != nil {
		return "", err
	}
	landing, err := cancelEarlierLanding(ctx, req)
	if err != nil {
		return "", err
	}
	ended := strings.TrimSpace(watched + " " + landing)
	active, err := req.Runs.Active(ctx, req.comment.Conversation)
	if err != nil {
		return "", err
	}
	var ids []string
	for _, r := range active {
		if schedule.AskedAfter(r, req.comment) {
			continue
		}
		if err := req.Runs.Cancel(ctx, r); err != nil {
			return "", err
		}
		ids = append(ids, render.Code(r.CommandID()))
	}
	if ids == nil {
		return cmp.Or(ended, "No run is under way here, and no landing."), nil
	}
	return strings.TrimSpace("Stopping run " + strings.Join(slices.Compact(ids), " and ") + ". " + ended), nil
}

// cancelEarlierLanding stops the landing that this pull request is part of. The reply is empty if there is none.
func cancelEarlierLanding(ctx context.Context, req request) (string, error) {
	open, err := req.Landings.Ledger.OpenLandings(ctx)
	isLater := func(l *land.Landing) bool { return l.Has(req.pull.Number) && req.comment.Before(l.Order) }
	if err != nil || slices.ContainsFunc(open, isLater) {
		return "", err
	}
	cancelled, err := req.Landings.Cancel(ctx, req.id, req.comment.Author, req.pull.Number)
	if cancelled == nil || err != nil {
		return "", err
	}
	return land.CancelReply(cancelled), nil
}

// Reapply is for a command that has its answer already. Only a cancel and a steer need it: they are answered
// while their run goes on, so a database from a backup may have the run and not them.
func (r Repository) Reapply(ctx context.Context, c forge.Comment) error {
	return errors.Join(r.reapply(ctx, c, cancelCommand), r.reapply(ctx, c, steerCommand))
}

func (r Repository) reapply(ctx context.Context, c forge.Comment, kind slashCommand) error {
	call, isKind := soleCall(c, kind.Definition)
	if !isKind {
		return nil
	}
	if canWrite, err := r.Forge.CanWrite(ctx, c.Author); err != nil || !canWrite {
		return err
	}
	_, err := orOnMission(kind).execute(ctx, request{Repository: r, Call: call, id: schedule.ReplyID(c), comment: c})
	if refusal.Is(err) {
		return nil
	}
	return err
}

// soleCall reports whether a comment has just one command, and that is well formed and of this kind.
func soleCall(c forge.Comment, kind command.Definition) (command.Call, bool) {
	lines := command.In(c, "")
	if len(lines) != 1 {
		return command.Call{}, false
	}
	call, err := command.Parse(lines[0], []command.Definition{kind})
	return call, err == nil && call.Name == kind.Name
}
