package schedule

import (
	"context"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/stack"
)

// drafts readies the pull requests that the bot opened as drafts.
type drafts struct {
	scope
	pulls  PullReader
	author Author
}

func (d drafts) followParent(ctx context.Context, r *run.Run) (err error) {
	on, held := stack.WaitsFor(r, d.chains.Graph)
	switch {
	case held && on == r.Layer.On:
		return nil
	case held:
		err = d.renote(ctx, r.Pull.Number, d.chains.Graph[on].Pull)
	case d.chains.Graph[r.Pull.Number] != nil: // otherwise it ended long ago
		err = d.ready(ctx, r.Pull.Number, render.WithoutDependsOn)
	}
	if err := unlessFutile(ctx, r, err); err != nil {
		return err
	}
	r.Layer.On, r.Layer.Held = on, held
	return d.lease.SaveRun(ctx, r)
}

// renote has a draft's note name another parent, unless a person has taken the note out.
func (d drafts) renote(ctx context.Context, number int, parent forge.Pull) error {
	pull, err := d.pulls.Pull(ctx, number)
	body, noted := render.WithoutDependsOn(pull.Body)
	if err != nil || !noted {
		return err
	}
	return d.author.SetBody(ctx, number, render.DependsOn(parent)+"\n\n"+body)
}

// ready drops the note last. Without it, a draft is a person's doing.
func (d drafts) ready(ctx context.Context, number int, withoutNote func(body string) (string, bool)) error {
	pull, err := d.pulls.Pull(ctx, number)
	body, noted := withoutNote(pull.Body)
	if err != nil || !noted {
		return err
	}
	if pull.Draft && pull.State == forge.Open {
		if err := d.author.SetDraft(ctx, pull.Number, false); err != nil {
			return err
		}
	}
	return d.author.SetBody(ctx, pull.Number, body)
}
