package checkout

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/internal/spec"
)

// StatusReport is where a spec stands.
type StatusReport struct {
	spec.Summary
	// FromForge is false if the pull requests are as last recorded.
	FromForge bool `json:"live"`
	askErr    error
}

// Status changes nothing, and works without a token.
func (c *Checkout) Status(ctx context.Context, specFlag string) (StatusReport, error) {
	s, err := c.openSpec(ctx, specFlag, "")
	if err != nil {
		return StatusReport{}, err
	}
	onForge := c.askAboutPulls(ctx, s)
	return StatusReport{Summary: s.Summary(onForge.Pulls), FromForge: onForge.askErr == nil, askErr: onForge.askErr}, ctx.Err()
}

func (r StatusReport) print(p *printer) {
	p.linef("%s: %s", r.Spec.Name, r.Headline)
	if !r.LastActive.IsZero() {
		p.linef("Last active %s.", ago(r.LastActive))
	}
	section(p, "Blocked", r.Blockers, func(t spec.TaskState) []string {
		reason, _, _ := strings.Cut(t.BlockedReason, "\n")
		return []string{t.ID, shortTitle(t.Title) + ": " + cmp.Or(reason, "no reason was given")}
	})
	section(p, "In progress", r.InProgress, func(t spec.TaskState) []string {
		cells := []string{t.ID, shortTitle(t.Title), t.AssignedTo}
		if !t.StartedAt.IsZero() {
			cells = append(cells, "started "+ago(t.StartedAt))
		}
		return cells
	})
	if len(r.Phases) > 1 {
		section(p, "Phases", r.Phases, func(phase spec.PhaseCounts) []string {
			return []string{fmt.Sprintf("%d/%d", phase.Completed, phase.Total), shortTitle(cmp.Or(phase.Title, phase.Phase))}
		})
	}
	section(p, "Pull requests", r.Pulls, func(pull spec.PullSummary) []string {
		state := string(pull.Status)
		if pull.Draft {
			state += ", draft"
		}
		if pull.Review != "" {
			state += ", " + string(pull.Review)
		}
		return []string{pull.Link, state, pull.Branch + " → " + pull.BaseBranch, shortTitle(pull.Title)}
	})
	section(p, "Worktrees", r.Worktrees, func(w spec.Worktree) []string { return []string{w.Branch, w.Path} })
	section(p, "Operations left open", r.OpenOps, func(op spec.Operation) []string { return []string{op.ID, op.Data.Type(), string(op.State)} })
	p.headingf("Next: %s", r.Next.Text)
	if r.Next.Command != "" {
		p.linef("  harness %s", r.Next.Command)
	}
	if r.askErr != nil && len(r.Pulls) > 0 {
		p.headingf("Pull requests are as last recorded, with no reviews: %v.", r.askErr)
	}
}
