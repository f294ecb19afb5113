package checkout

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/internal/spec"
)

// hints name a spec outright if --spec or the current folder does.
func (p *Planner) hints(ctx context.Context) (spec.Hints, error) {
	if p.Request.Spec != "" {
		folder, err := p.chooseSpec(ctx, p.Request.Spec, "")
		return spec.Hints{Spec: folder.Path}, err
	}
	folders, err := p.findSpecs(ctx)
	if err != nil {
		return spec.Hints{}, err
	}
	here := p.relative(p.absolute(".")) + "/"
	if i := slices.IndexFunc(folders, func(f spec.Folder) bool { return f.Holds(here) }); i >= 0 {
		return spec.Hints{Spec: folders[i].Path}, nil
	}
	return p.branchHints(ctx, folders)
}

// mission loads the spec that is meant, which has a mission.
func (p *Planner) mission(ctx context.Context) (_ *spec.Spec, err error) {
	defer func() { p.warnIfSparse(ctx, err) }()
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
	s, err := p.loadSpec(p.folder)
	if err == nil {
		_, err = s.RequireMission()
	}
	return s, err
}

// chooseFolder finds the folder for a new plan. One that is new gets its branch, unless another than a trunk is checked out.
func (p *Planner) chooseFolder(ctx context.Context, objective string) error {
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
	unlock, err := p.lock(ctx)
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
