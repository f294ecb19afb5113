package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// A stub is a branch for an agent's work that is made ahead of it, at a commit that the forge has already.
// It is noted under stubRefs first, and snapshots leave it out, so after a crash the work finds its name free.
const stubRefs = ownRefs + "stubs/"

// hideStubs goes by the mirror's own refs.
func (r *Repository) hideStubs(s *Snapshot) {
	r.stubs = map[string]string{}
	for ref, commit := range r.own {
		if branch, isStub := strings.CutPrefix(ref, stubRefs); isStub && commit != "" && s.Heads[branch] == commit {
			r.stubs[branch] = commit
			delete(s.Heads, branch)
		}
	}
}

// create pushes an agent's work to a new branch.
func (r *Repository) create(ctx context.Context, branch, work string) error {
	if err := r.probe(ctx, branch, work); err != nil {
		return asRefused(branch, r.explain(err))
	}
	push := func() error {
		return r.send(ctx, forge.ForAgentWork, git.Update{Branch: branch, From: r.stubs[branch], To: work})
	}
	err := push()
	if _, rule := r.refusedBy(err); rule == forge.RuleWorkflows || rule == forge.RuleTimeout {
		// All workflow files of a new branch count as its own, also those that it only inherits. Of an update, only changes do.
		err = r.stubAtBase(ctx, branch, work)
		if err == nil {
			err = push()
		}
	}
	refused, rule := r.refusedBy(err)
	switch {
	case err == nil:
		return r.forgetStub(ctx, branch)
	case refused == nil || rule == forge.RuleTimeout:
		return r.explain(err)
	}
	if err := r.deleteStub(ctx, branch); err != nil {
		return err
	}
	if rule == forge.RuleWorkflows {
		return causedBy(refused, refusal.New(render.OutdatedBase))
	}
	return r.explain(err)
}

// probe finds out with a stub whether a branch gets secrets, where the forge tells that only of one that exists.
func (r *Repository) probe(ctx context.Context, branch, work string) error {
	rules, err := r.Rules(ctx)
	if err != nil || !rules.BlindToSecrets || r.stubs[branch] != "" {
		return err
	}
	reviewed, err := r.Mirror.MergeBase(ctx, work, branchRefs+r.info.DefaultBranch)
	if err != nil {
		return err
	}
	if err := r.stub(ctx, branch, cmp.Or(reviewed, branchRefs+r.info.DefaultBranch)); err != nil {
		return err
	}
	r.rules = nil
	return r.CheckBranch(ctx, forge.ForAgentWork, branch, false)
}

func (r *Repository) stubAtBase(ctx context.Context, branch, work string) error {
	commits, err := r.unpushed(ctx, work)
	if err != nil {
		return err
	}
	if len(commits) > 0 {
		work = commits[0].FirstParent()
	}
	return r.stub(ctx, branch, work)
}

// stub makes or moves a stub. That adds no commit, so it may use the credentials that can change workflows.
func (r *Repository) stub(ctx context.Context, branch, at string) error {
	commit, err := r.Mirror.ReadCommit(ctx, at)
	if err != nil {
		return fmt.Errorf("find the base of %s: %w", branch, err)
	}
	if r.stubs[branch] == commit.ID {
		return nil
	}
	if err := r.PinRefs(ctx, map[string]string{stubRefs + branch: commit.ID}); err != nil {
		return err
	}
	if err := r.send(ctx, forge.ForRestack, git.Update{Branch: branch, From: r.stubs[branch], To: commit.ID}); err != nil {
		return err
	}
	r.stubs[branch] = commit.ID
	if r.snapshot != nil {
		delete(r.snapshot.Heads, branch)
	}
	return nil
}

// deleteStub leaves a stub that a rule keeps.
func (r *Repository) deleteStub(ctx context.Context, branch string) error {
	if at := r.stubs[branch]; at != "" {
		err := r.Push(ctx, forge.ForRestack, git.Update{Branch: branch, From: at})
		if _, refused := errors.AsType[*git.RefusedError](err); refused {
			return nil
		} else if err != nil {
			return err
		}
	}
	return r.forgetStub(ctx, branch)
}

func (r *Repository) forgetStub(ctx context.Context, branch string) error {
	delete(r.stubs, branch)
	if r.own[stubRefs+branch] == "" {
		return nil
	}
	return r.PinRefs(ctx, map[string]string{stubRefs + branch: ""})
}
