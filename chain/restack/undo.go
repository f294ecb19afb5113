package restack

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// undoRefs keep replaced heads in the mirror. Each is named after its commit, so
// that a move which is only intended takes nothing from the last one that happened.
const undoRefs = "refs/harness/undo/"

// Undo takes back the last restack that moved a pull request, throughout its
// chain, and pauses the chain. It returns the pull requests that it moved.
// Repeating it with the same key changes nothing more. at is when it was asked for.
func (c *Chains) Undo(ctx context.Context, pull forge.Pull, key string, at time.Time) ([]*graph.PR, error) {
	c.Graph.Add(pull)
	if err := c.Observe(ctx); err != nil {
		return nil, err
	}
	n := c.Graph.Find(pull.Number)
	switch {
	case n == nil || n.PR.Moved == nil:
		return nil, refusal.New("There is nothing to undo: the bot has not restacked this pull request.")
	case n.PR.Moved.Batch == key:
	case n.PR.Moved.Undo:
		return nil, refusal.New("The last restack of this pull request is undone already.")
	case slices.Contains(n.PR.Undos, key):
		return nil, refusal.New("That restack was undone, and the chain has been restacked again since.")
	case n.PR.Moved.At.After(at):
		return nil, refusal.New("Nothing was undone: this pull request was restacked after that command was written. Give it again to undo that restack.")
	}
	members := n.Root().Walk()
	if !n.PR.Moved.Undo {
		moves, err := c.planUndo(ctx, members, n.PR.Moved.Batch, key)
		if err != nil {
			return nil, err
		}
		if err := c.applyUndo(ctx, members, moves); err != nil {
			return nil, err
		}
	}
	var undone []*graph.PR
	for _, member := range members {
		if member.PR.Moved != nil && member.PR.Moved.Batch == key {
			undone = append(undone, member.PR)
		}
	}
	_, err := c.converge(ctx)
	return undone, err
}

func (c *Chains) planUndo(ctx context.Context, members []*graph.Node, batch, key string) ([]*graph.Step, error) {
	var moves []*graph.Step
	for _, n := range members {
		p := n.PR
		if p.Moved == nil || p.Moved.Batch != batch {
			continue
		}
		if p.Head != p.Moved.To {
			newer, err := c.Repo.Mirror.ReadCommit(ctx, p.Head)
			if err != nil {
				return nil, err
			}
			return nil, refusal.New(render.UndoOvertaken(p, Describe(newer)))
		}
		if hold := n.Hold(c.Branches, c.queued[p.Number]); hold != "" && hold != graph.Paused {
			return nil, render.UndoHeld(p, hold)
		}
		if c.Branches.RulesOf(p.Branch).NoForcePush {
			return nil, refusal.New(render.UndoForbidden(p))
		}
		if has, err := c.Repo.Obtain(ctx, p.Moved.From, ""); err != nil {
			return nil, err
		} else if !has {
			return nil, refusal.New(render.UndoLost(p))
		}
		moves = append(moves, &graph.Step{Node: n, Number: p.Number, Move: &graph.Move{Batch: key, From: p.Head, To: p.Moved.From, Undo: true}})
	}
	return moves, nil
}

// applyUndo pauses first, so that a crash cannot leave the old heads to be restacked again.
func (c *Chains) applyUndo(ctx context.Context, members []*graph.Node, moves []*graph.Step) error {
	for _, n := range members {
		n.PR.Paused, n.PR.Recheck = true, true
	}
	if err := c.storeIntents(ctx, moves); err != nil {
		return err
	}
	err := c.push(ctx, moves)
	moved := false
	for _, step := range moves {
		moved = moved || step.PR.Intent == nil
		if p := step.PR; p.Rejection != nil && p.Intent != nil {
			err, p.Rejection = refusal.New(render.UndoRefused(p)), nil
		}
	}
	if !moved && (refusal.Is(err) || errors.Is(err, ErrReplan)) {
		for _, n := range members {
			n.PR.Paused = false
		}
	}
	return errors.Join(err, c.Save(ctx))
}

// releaseHeads lets go of the replaced heads that no move in the graph names.
func (c *Chains) releaseHeads(ctx context.Context) error {
	stale := map[string]string{}
	for _, ref := range c.Repo.Pinned(undoRefs) {
		stale[ref] = ""
	}
	for _, p := range c.Graph {
		for _, move := range []*graph.Move{p.Moved, p.Intent} {
			if move != nil {
				delete(stale, undoRefs+move.From)
			}
		}
	}
	return c.Repo.PinRefs(ctx, stale)
}
