package schedule

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/briefing"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

// Branches finds the branch that work goes on, and refuses one that the bot may not add to.
type Branches struct {
	scope
	pulls pullLookup
}

// Base is the branch that work is built on.
type Base struct {
	Branch, Head string
	// Parent is that branch's open pull request, or zero.
	Parent   forge.Pull
	Snapshot *repository.Snapshot
}

var errFork = refusal.New("This pull request comes from a fork, so the bot runs no agent on it and adds no commit to it. Push its branch to this repository first.")

// Head returns the head of a pull request's branch, if the bot may add commits to it.
func (b Branches) Head(ctx context.Context, pull forge.Pull) (string, *repository.Snapshot, error) {
	if pull.Fork {
		return "", nil, errFork
	}
	snapshot, err := b.repo.Snapshot(ctx)
	switch {
	case err != nil:
		return "", nil, err
	case pull.State != forge.Open:
		return "", nil, refusal.New(render.PullEnded(pull))
	case snapshot.Misconfigured() != nil:
		return "", nil, refusal.New(render.ConfigFault(snapshot.Misconfigured()))
	case snapshot.Heads[pull.Branch] == "":
		return "", nil, refusal.New(render.BranchGone(pull.Branch))
	case snapshot.IsTrunk(pull.Branch):
		return "", nil, refusal.New(render.Code(pull.Branch) + " is a trunk, and the bot never pushes to one.")
	}
	if err := b.repo.CheckBranch(ctx, forge.ForRestack, pull.Branch, false); err != nil {
		return "", nil, err
	}
	return snapshot.Heads[pull.Branch], snapshot, nil
}

// HeadToRead returns the commit that an agent reads for a pull request, even one that has ended. For a zero one, it is the default branch's.
func (b Branches) HeadToRead(ctx context.Context, pull forge.Pull) (string, *repository.Snapshot, error) {
	if pull.Fork {
		return "", nil, errFork
	}
	trunk, err := b.Base(ctx, 0)
	if err != nil || pull.Number == 0 {
		return trunk.Head, trunk.Snapshot, err
	}
	head, err := b.repo.HeadOf(ctx, pull)
	return head, trunk.Snapshot, err
}

// Base finds where a pull request's work is now: on its branch, or wherever that was merged to. With 0, it is the default branch.
func (b Branches) Base(ctx context.Context, number int) (base Base, err error) {
	merged := false
	for seen := []int{0}; !slices.Contains(seen, number); {
		seen = append(seen, number)
		pull, err := b.readParent(ctx, number)
		if err != nil {
			return base, err
		}
		if pull.State == forge.Open {
			base.Branch, base.Parent = pull.Branch, pull
			break
		}
		base.Branch, merged = pull.Base, true
		number, err = b.receiver(ctx, pull)
		if err != nil {
			return base, err
		}
	}
	if merged { // perhaps since this pass fetched
		if _, err := b.repo.Fetch(ctx); err != nil {
			return base, err
		}
	}
	base.Snapshot, err = b.repo.Snapshot(ctx)
	if err != nil {
		return base, err
	}
	base.Branch = cmp.Or(base.Branch, base.Snapshot.Default)
	base.Head = base.Snapshot.Heads[base.Branch]
	if base.Head == "" {
		return base, refusal.New(render.BranchGone(base.Branch))
	}
	if fault := base.Snapshot.Misconfigured(); fault != nil {
		return base, refusal.New(render.ConfigFault(fault))
	}
	return base, nil
}

// readParent refuses a pull request that cannot be built on.
func (b Branches) readParent(ctx context.Context, number int) (forge.Pull, error) {
	pull, err := b.pulls.read(ctx, number)
	p := b.chains.Graph[number]
	if err == nil && pull.State == forge.Closed && p != nil && p.IsOpen() {
		// The forge may have closed it along with its merged parent's branch, which a restack mends.
		_, err = b.chains.Converge(ctx)
		if err == nil {
			pull, err = b.pulls.read(ctx, number)
		}
	}
	switch {
	case err != nil:
		return pull, err
	case pull.State == forge.Closed:
		return pull, refusal.New(render.ClosedBelow(pull))
	case pull.Fork:
		return pull, errFork
	}
	if n := b.chains.Graph.Find(number); n != nil {
		if _, below := b.chains.Graph.Target(n.Root().PR); below != nil && !below.IsOpen() {
			return pull, refuseEnded(below)
		}
	}
	return pull, nil
}

// refuseEnded is for a pull request that ended without a merge, and that work is built on.
func refuseEnded(p *graph.PR) error {
	if restack.Deleted(p) {
		return refusal.New(render.Deleted(p.Conversation()))
	}
	return refusal.New(render.ClosedBelow(p.Pull))
}

// receiver returns the pull request that took in a merged one, or 0.
func (b Branches) receiver(ctx context.Context, merged forge.Pull) (int, error) {
	snapshot, err := b.repo.Snapshot(ctx)
	if err != nil || snapshot.IsTrunk(merged.Base) {
		return 0, err
	}
	pulls, err := b.pulls.PullsFrom(ctx, merged.Base)
	number := 0
	for _, pull := range pulls {
		if pull.State == forge.Open {
			return pull.Number, err
		} else if pull.State == forge.Merged && !pull.MergedAt.Before(merged.MergedAt) {
			number = pull.Number
		}
	}
	return number, err
}

// aim aims a layer that has no branch yet at its base, and checks that it may make that branch.
func (b Branches) aim(ctx context.Context, r *run.Run) (Base, error) {
	base, err := b.Base(ctx, r.Layer.On)
	if err != nil {
		return base, err
	}
	r.Pull.Base = base.Branch
	name := r.Pull.Branch
	if base.Snapshot.IsTrunk(name) {
		return base, refusal.New(render.BranchIsTrunk(name))
	}
	for _, branch := range slices.Sorted(maps.Keys(base.Snapshot.Heads)) {
		if base.Snapshot.Heads[branch] != "" && (branch == name || git.Nested(branch, name)) {
			return base, refusal.New(render.BranchTaken(name, branch, b.pullOf(branch)))
		}
	}
	return base, b.repo.CheckBranch(ctx, forge.ForAgentWork, name, true)
}

// pullOf returns a branch's open pull request, else its latest that is remembered, else nil.
func (b Branches) pullOf(branch string) (pull *forge.Pull) {
	for _, p := range b.chains.Graph.All() {
		if !p.Fork && p.Branch == branch && (pull == nil || pull.State != forge.Open) {
			pull = &p.Pull
		}
	}
	return pull
}

// onto returns the commit that a run's work goes on, when its branch is at head.
func onto(ctx context.Context, site kinds.Site, r *run.Run, head string) (string, error) {
	if err := checkRepair(ctx, site.Reviews, r, head); err != nil {
		return "", err
	}
	if onto := kinds.Of(r).Onto; onto != nil {
		return onto(ctx, site, r, head)
	}
	return head, nil
}

// checkRepair refuses a watch's repair whose branch has moved or is to be left alone, or whose asker can no longer write.
func checkRepair(ctx context.Context, people briefing.Permissions, r *run.Run, head string) error {
	if repair := r.Request.Repair; !repair.GoesOn(head) {
		return refusal.New(render.RepairOvertaken)
	} else if repair == nil || repair.Head == "" {
		return nil
	}
	if slices.Contains(r.Pull.Labels, graph.SkipLabel) {
		return refusal.New(render.RepairSkipped)
	}
	if canWrite, err := people.CanWrite(ctx, r.Request.By); canWrite || err != nil {
		return err
	}
	return refusal.New(render.RepairUnauthorized)
}
