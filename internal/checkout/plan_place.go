package checkout

import (
	"context"
	"fmt"

	"github.com/agentharness/agent-harness/internal/spec"
)

// hints name a spec outright if --spec or the current folder does.
func (p *Planner) hints(ctx context.Context) (hints spec.Hints, err error) {
	if p.Request.Spec != "" {
		folder, err := p.Choose(ctx, p.Request.Spec, "")
		return spec.Hints{Spec: folder.Path}, err
	}
	folders, err := p.findSpecs(ctx)
	if here, inSpec := p.folderHere(folders); inSpec || err != nil {
		return spec.Hints{Spec: here.Path}, err
	}
	hints.Branch, err = p.Git.Branch(ctx)
	if err == nil {
		hints.ChangedPaths, err = p.changedPaths(ctx, folders...)
	}
	return hints, err
}

// mission loads the spec that is meant, which has a mission.
func (p *Planner) mission(ctx context.Context) (_ *spec.Spec, err error) {
	defer func() { p.blameSparseness(ctx, err) }()
	if p.folder.Path == "" {
		hints, err := p.hints(ctx)
		if err != nil {
			return nil, err
		}
		p.folder, err = spec.ChooseMission(p.indexed(ctx), p.Config.Branches, hints)
		if err != nil {
			return nil, err
		}
	}
	s, err := p.Load(p.folder)
	if err == nil {
		_, err = s.RequireMission()
	}
	return s, err
}

// makeRoom finds the folder for a new plan. One that is new gets its branch, unless another than a trunk is checked out.
func (p *Planner) makeRoom(ctx context.Context, objective string) error {
	branch, _, err := p.lastStopped(ctx)
	if err != nil {
		return err
	}
	hints, err := p.hints(ctx)
	if err != nil {
		return err
	}
	p.folder, err = spec.ChooseToPlan(p.indexed(ctx), p.Config.Branches, hints)
	if p.folder.Path != "" || err != nil {
		return err
	}
	unlock, err := p.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	heads, err := p.freshHeads(ctx)
	if err != nil {
		return err
	}
	numbering, _, err := p.numbering(ctx, heads)
	p.folder = numbering.Next(spec.MissionSlug(objective))
	if err != nil || !p.IsTrunk(branch) {
		return err
	}
	own := p.folder.Branch(p.Config.Branches)
	if err := p.switchToNew(ctx, own, heads.local[branch]); err != nil {
		return err
	}
	fmt.Fprintf(p.notes, "Switched to the new branch %s.\n", own)
	return nil
}
