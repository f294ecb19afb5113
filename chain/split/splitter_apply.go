package split

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// piece is a part with its branch's head.
type piece struct {
	Part
	base, head string
	// pushed and pull are set if an earlier try got that far.
	pushed bool
	pull   *forge.Pull
}

// build finds each part's head. Copies get new ids each time that they are made,
// so a branch that an earlier try pushed is known by its commits' trees and messages.
func (s *splitter) build(ctx context.Context, grouping Grouping) ([]*piece, error) {
	history, err := s.arrange(ctx, grouping.Commits())
	if err != nil {
		return nil, err
	}
	var pieces []*piece
	base, tip := s.pull.Base, s.base
	for _, part := range grouping.Parts {
		own := history[:len(part.Commits)]
		history = history[len(own):]
		p := &piece{Part: part, base: base, head: s.snapshot.Heads[part.Branch]}
		p.pushed = p.head != ""
		switch {
		case p.Branch == s.pull.Branch:
			err = badName(p.Branch, nameOfOriginal)
		case s.snapshot.IsTrunk(p.Branch):
			err = badName(p.Branch, nameOfTrunk)
		case p.pushed:
			err = s.checkSame(ctx, p, tip, own)
		default:
			p.head, err = s.stack(ctx, tip, own)
		}
		if err != nil {
			return nil, err
		}
		pieces, base, tip = append(pieces, p), p.Branch, p.head
	}
	return pieces, nil
}

// stack puts commits on a tip that has the tree of their parent.
func (s *splitter) stack(ctx context.Context, tip string, commits []git.Commit) (_ string, err error) {
	for _, c := range commits {
		if c.FirstParent() != tip {
			c.Parents = []string{tip}
			c, err = s.Repo.Mirror.WriteCommit(ctx, c, s.Repo.By)
			if err != nil {
				return "", err
			}
		}
		tip = c.ID
	}
	return tip, nil
}

func (s *splitter) checkSame(ctx context.Context, p *piece, below string, want []git.Commit) error {
	taken := badName(p.Branch, nameTaken)
	at := p.head
	for _, c := range slices.Backward(want) {
		have, err := s.Repo.Mirror.ReadCommit(ctx, at)
		if err != nil {
			return err
		}
		if have.Tree != c.Tree || have.Message != c.Message || have.Author() != c.Author() || len(have.Parents) != 1 {
			return taken
		}
		at = have.FirstParent()
	}
	if at != below {
		return taken
	}
	return nil
}

// checkNames also finds the pull requests that are open already.
func (s *splitter) checkNames(ctx context.Context, pieces []*piece) error {
	names := slices.Collect(maps.Keys(s.snapshot.Heads))
	for _, p := range pieces {
		valid, err := s.Repo.Mirror.IsBranchName(ctx, p.Branch)
		_, ofQueue := s.Forge.Pulls.QueuedPull(p.Branch)
		switch {
		case err != nil:
			return err
		case !valid || ofQueue:
			return badName(p.Branch, nameInvalid)
		}
		if i := slices.IndexFunc(names, func(other string) bool { return git.Nested(other, p.Branch) }); i >= 0 {
			return nestedName(p.Branch, names[i])
		}
		names = append(names, p.Branch)
		if err := s.findPull(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// findPull refuses a name that any other pull request has had: a repeat after
// the chain was merged or closed, and its branches deleted, would make it again.
func (s *splitter) findPull(ctx context.Context, p *piece) error {
	pulls, err := s.Forge.Pulls.PullsFrom(ctx, p.Branch)
	for _, pull := range pulls {
		if !p.pushed || pull.State != forge.Open || pull.Base != p.base {
			return usedName(pull)
		}
		p.pull = &pull
	}
	return err
}

// pushPieces makes all the branches or none, where the forge takes so many at once.
func (s *splitter) pushPieces(ctx context.Context, pieces []*piece) error {
	var updates []git.Update
	for _, p := range pieces {
		if !p.pushed {
			updates = append(updates, git.Update{Branch: p.Branch, To: p.head})
		}
	}
	top, err := s.Repo.Mirror.ReadCommit(ctx, pieces[len(pieces)-1].head)
	switch {
	case err != nil || updates == nil:
		return err
	case top.Tree != s.top.Tree:
		return fmt.Errorf("the top of the split has the tree %s, not %s", top.Tree, s.top.Tree)
	}
	if err := s.checkRules(ctx, updates); err != nil {
		return err
	}
	err = s.Repo.Push(ctx, forge.ForRestack, updates...)
	refused, isRefusal := errors.AsType[*git.RefusedError](err)
	if !errors.Is(err, git.ErrNotAtomic) && (!isRefusal || s.Repo.Forge.RefusedBy(refused.Output) != forge.RuleRefLimit) {
		return err
	}
	for _, update := range updates {
		if err := s.Repo.Push(ctx, forge.ForRestack, update); err != nil {
			return err
		}
	}
	return nil
}

// checkRules refuses the whole split if a rule forbids one of its branches, or the copies on one.
func (s *splitter) checkRules(ctx context.Context, updates []git.Update) error {
	rules, err := s.Repo.Rules(ctx)
	if err != nil {
		return err
	}
	purpose := forge.ForRestack
	if n := s.Graph.Find(s.pull.Number); n != nil && n.HasAgentWork() {
		purpose = forge.ForAgentWork
	}
	for _, u := range updates {
		if err := s.Repo.CheckBranch(ctx, purpose, u.Branch, true); err != nil {
			return err
		}
		copies, err := s.Repo.Mirror.Log(ctx, []string{u.To}, s.original.Head)
		if err == nil && len(copies) > 0 {
			err = s.Repo.CheckCommits(ctx, u.Branch, rules.Of(u.Branch), copies...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) openPulls(ctx context.Context, pieces []*piece) ([]forge.Pull, error) {
	var pulls []forge.Pull
	for i, p := range pieces {
		if p.pull == nil {
			pull, err := s.Forge.Editor.OpenPull(ctx, forge.NewPull{Branch: p.Branch, Base: p.base, Title: pullTitle(p.Part), Draft: s.pull.Draft,
				Body: pullBody(s.pull, p.Part, i+1, len(pieces))})
			if forge.Refused(err) && !errors.Is(err, forge.ErrPullExists) {
				return nil, refusal.New(interrupted(p.Branch, err))
			} else if err != nil {
				return nil, fmt.Errorf("open a pull request from %s: %w", p.Branch, err)
			}
			p.pull = &pull
		}
		part, original := s.Graph.Add(*p.pull), s.Graph.Add(s.pull)
		part.SawHead(p.head)
		part.AgentWork, part.Askers = original.AgentWork, append([]forge.User{s.asker, s.pull.Author}, original.Askers...)
		original.Parts = slicesx.AppendNew(original.Parts, p.pull.Number)
		if err := s.Save(ctx); err != nil {
			return nil, err
		}
		pulls = append(pulls, *p.pull)
	}
	return pulls, nil
}

// startPipelines starts the pipelines that the forge skipped in the push of a split. Git sends new branches in the order given.
func (s *splitter) startPipelines(ctx context.Context, pieces []*piece) error {
	if s.Forge.Pipelines == nil {
		return nil
	}
	branches := slicesx.Map(pieces, func(p *piece) string { return p.Branch })
	skipped := s.Forge.Pipelines.Skipped(branches)
	for _, p := range pieces {
		if !slices.Contains(skipped, p.Branch) {
			continue
		}
		if err := s.Forge.Pipelines.StartSkipped(ctx, p.pull.Number, p.head); forge.Refused(err) {
			zerolog.Ctx(ctx).Warn().Err(err).Int("pr", p.pull.Number).Msg("The forge does not start the pipeline of a part")
		} else if err != nil {
			return fmt.Errorf("start the pipeline of %s: %w", p.pull.Link, err)
		}
	}
	return nil
}
