package land

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Follow takes in merges and the bot's own restacks. It returns a stop if the
// chain has changed in any other way: it is then no longer what was ordered.
func (l *Landing) Follow(g graph.Graph, defaultBranch string, now time.Time) *Stop {
	var first *Stop
	var below *graph.PR
	for _, s := range l.Steps {
		if s.Merged {
			continue
		}
		stop := s.stop(Closed, "") // so long ago that it is forgotten
		if p := g[s.Number]; p != nil {
			s.follow(p)
			if p.State == forge.Merged {
				stop = l.takeMerge(s, p, now)
			} else {
				stop, below = l.checkOpen(g, s, below, defaultBranch), p
			}
		}
		if first == nil {
			first = stop
		}
	}
	if l.Next() == nil {
		return nil
	}
	return first
}

func (s *Step) follow(p *graph.PR) {
	if move := p.Moved; move != nil && !move.Undo && move.To == p.Head {
		if move.From == s.Head && move.Dropped == nil && !move.Absorbed { // those are changes, which nobody has ordered to land
			s.Head, s.Rewritten = move.To, true
		}
		s.expectChecks(move.At)
	}
}

func (l *Landing) takeMerge(s *Step, p *graph.PR, now time.Time) *Stop {
	if p.Base != l.Trunk || p.Stranded {
		return s.stop(MergedAside, p.Base)
	}
	s.Merged, l.TurnAt = true, now
	if next := l.Next(); next != nil {
		next.expectChecks(now) // a new base can start checks too
	}
	// A forge may rebase what it was asked to merge.
	if p.Head != s.Head && !s.Asked {
		return s.stop(Pushed, p.Head)
	}
	return nil
}

func (l *Landing) checkOpen(g graph.Graph, s *Step, below *graph.PR, defaultBranch string) *Stop {
	p := g[s.Number]
	target, parent := g.Target(p)
	switch {
	case !p.IsOpen():
		return s.stop(Closed, "")
	case p.Paused:
		return s.notRestacked(graph.Paused)
	case slices.Contains(p.Labels, graph.SkipLabel):
		return s.notRestacked(graph.Skipped)
	case p.Head != s.Head:
		return s.stop(Pushed, p.Head)
	case below == nil && parent != nil && !parent.IsOpen():
		return &Stop{Cause: Closed, Link: parent.Link}
	case parent != below, below == nil && target != l.Trunk:
		return s.stop(Retargeted, p.Base)
	case below == nil && l.Trunk != defaultBranch:
		return l.checkTrunk(g, s)
	}
	return nil
}

// checkTrunk trusts no rule or setting that makes a branch a trunk: what is merged into the
// branch of a pull request becomes a part of that one. Only the default branch is spared,
// or anyone could end all landings by opening a pull request from it.
func (l *Landing) checkTrunk(g graph.Graph, s *Step) *Stop {
	for _, p := range g.All() {
		if p.IsOpen() && !p.Fork && p.Branch == l.Trunk {
			return s.stop(OpenBase, p.Link)
		}
	}
	return nil
}

// Restacked reports whether the next step is aimed at the trunk and is rid of
// its parent's commits. If it never will be without a person, there is a stop.
func (l *Landing) Restacked(g graph.Graph) (bool, *Stop) {
	s := l.Next()
	p := g[s.Number]
	switch {
	case p.Recheck || p.Intent != nil || slices.Contains([]graph.Verdict{graph.Deferred, graph.Waiting, graph.Behind}, p.Verdict):
		return false, nil
	case p.Verdict.Stops():
		return false, s.notRestacked(p.Verdict)
	}
	return p.State == forge.Open && p.Base == l.Trunk, nil
}

// DeferRestacks puts off the restacks in the chains of people's active landings, and lets all others go on.
// It reports whether one that was put off is now due.
func DeferRestacks(g graph.Graph, landings []*Landing) (released bool) {
	held, toLand := map[int]bool{}, map[int]bool{}
	for _, l := range landings {
		if !l.Active() || l.Watched {
			continue
		}
		if top := g.Find(l.Order.Pull); top != nil {
			for _, n := range top.Root().Walk() {
				l.Held = append(l.Held, n.PR.Number)
			}
		}
		l.Held = slicesx.Union(l.Held)
		for _, number := range l.Held {
			held[number], toLand[number] = true, toLand[number] || l.Has(number)
		}
	}
	for number, p := range g {
		// A child that is owed no restack still has its whole chain to show again.
		if p.Deferred && (p.Due > graph.NotDue || p.Parent != 0) && !held[number] && p.IsOpen() {
			p.Recheck, released = true, true
		}
		p.Deferred, p.ToLand = held[number], toLand[number]
	}
	return released
}
