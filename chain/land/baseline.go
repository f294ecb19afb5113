package land

import (
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// BaselineCommits are the commits whose checks tell of an outside CI.
type BaselineCommits struct {
	Trunk string
	// Merged is the head of the pull request that was last merged into the trunk, if one is remembered.
	Merged string
	// Related are former heads of the next step, and the head of its merged parent.
	Related []string
}

// All lists each of them once.
func (commits BaselineCommits) All() []string {
	return slices.DeleteFunc(slicesx.Union(commits.Related, []string{commits.Trunk, commits.Merged}), func(commit string) bool { return commit == "" })
}

// BaselineCommits picks few, since each costs requests. next is the readiness of the next step.
func (l *Landing) BaselineCommits(g graph.Graph, trunkHead string, next forge.Readiness) BaselineCommits {
	commits, p := BaselineCommits{Trunk: trunkHead}, g[l.Next().Number]
	var last time.Time
	for _, other := range g.All() {
		if other.State == forge.Merged && other.Base == l.Trunk && !other.MergedAt.Before(last) {
			commits.Merged, last = other.Head, other.MergedAt
		}
	}
	if parents := g.MergedParents(p); len(parents) > 0 {
		commits.Related = append(commits.Related, parents[0].Head)
	}
	if former := formerHead(p); former != "" && forge.OutsideNames(next.Checks) == nil {
		commits.Related = append(commits.Related, former)
	}
	return commits
}

// formerHead is the head that the bot or a person last replaced or, failing that, the commit below the head.
func formerHead(p *graph.PR) string {
	if p.Moved != nil && p.Moved.To == p.Head {
		return p.Moved.From
	}
	built := map[string]bool{p.Head: true}
	for _, c := range p.Had {
		for _, parent := range c.Parents {
			built[parent] = true
		}
	}
	for _, c := range slices.Backward(p.Had) {
		if !built[c.ID] {
			return c.ID
		}
	}
	if i := slices.IndexFunc(p.Had, func(c chain.Commit) bool { return c.ID == p.Head }); i > 0 {
		return p.Had[i-1].ID
	}
	return ""
}

// RecordBaseline takes in the readiness of each step that is not merged, and the outside checks of each of the commits.
func (l *Landing) RecordBaseline(steps []forge.Readiness, commits BaselineCommits, outside map[string][]string) {
	first := len(l.Steps) - len(steps)
	for i, s := range l.Steps {
		// A landing that was stored without a baseline has the names of the forge's own jobs here too.
		s.Checks, s.Final = nil, nil
		if i >= first {
			r := steps[i-first]
			s.note(r)
			// A pipeline is judged whole, and its jobs may differ from head to head.
			s.Red = slicesx.Union(s.Red, checkNames(slices.DeleteFunc(r.ChecksIn(forge.Failure), func(c forge.CheckResult) bool {
				return r.Workflows == nil && (c.Source == forge.FromJob || c.Source == forge.FromRun)
			})))
		}
	}
	next := l.Next()
	for _, commit := range commits.Related {
		next.Checks = slicesx.Union(next.Checks, outside[commit])
	}
	l.Baseline = &Baseline{OnTrunk: outside[commits.Trunk], OnMerged: outside[commits.Merged], HasMerged: commits.Merged != ""}
}

// CheckMethod returns a stop if the readiness of the next step shows that the trunk forbids the method.
func (l *Landing) CheckMethod(next forge.Readiness) *Stop {
	if next.State != forge.Open || next.Base != l.Trunk || next.Forbids(l.Method) == nil {
		return nil
	}
	return &Stop{Cause: NoMethod, Link: l.Next().Link, Methods: next.Methods}
}

// Observe remembers what the next step's facts will no longer show at a later look.
func (l *Landing) Observe(f Facts) {
	s := l.Next()
	s.Queued = s.Queued || f.Queued
	if f.State != forge.Open || f.Head != s.Head {
		return
	}
	s.note(f.Readiness)
	running := slices.ContainsFunc(f.ChecksIn(forge.Pending), func(c forge.CheckResult) bool { return c.Source != "" && !forge.OwnStatus(c.Name) })
	if running || s.Busy {
		s.BusyAt = f.Now
	}
	s.Busy = running
	s.expectChecks(f.ReadiedAt)
	if l.Wait.Draft {
		s.expectChecks(f.Now)
	}
}

func (s *Step) note(r forge.Readiness) {
	s.Final = forge.OutsideNames(r.Checks)
	s.Checks = slicesx.Union(s.Checks, s.Final)
	s.WasDraft = s.WasDraft || r.Draft
}

// Pushes is what the stored graph tells of how the next step came by its head.
type Pushes struct {
	// OwnHead means that the bot pushed it, with the pull request aimed at the trunk.
	OwnHead bool
	// Retargeted means that nobody is known to have pushed since its parent was merged, or its base was changed.
	Retargeted bool
	// ReadiedAt is when it stopped being a draft, unless it is known to have been pushed to since.
	ReadiedAt time.Time
}

// Pushes tells how the next step came by its head.
func (l *Landing) Pushes(g graph.Graph) Pushes {
	p := g[l.Next().Number]
	own := p.Moved != nil && p.Moved.To == p.Head && p.Moved.Onto == l.Trunk && !p.Moved.Undo
	parents := g.MergedParents(p)
	byMerge := len(parents) > 0 && !p.PushedAt.After(parents[0].MergedAt)
	pushes := Pushes{OwnHead: own, Retargeted: !own && (byMerge || p.RetargetedHead == p.Head)}
	if !p.ReadiedAt.Before(p.HeadSince) {
		pushes.ReadiedAt = p.ReadiedAt
	}
	return pushes
}
