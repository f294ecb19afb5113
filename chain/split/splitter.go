package split

import (
	"context"
	"errors"
	"slices"

	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/spec"
)

// splitter cuts one pull request. It stores nothing: what an earlier try has
// made is recognised on the forge, so a crash or a repeat makes nothing twice.
type splitter struct {
	*restack.Chains
	pull     forge.Pull
	asker    forge.User
	snapshot *repository.Snapshot
	// The chain starts from the commit base, and ends in the files of top.
	base string
	top  git.Commit
	// commits are those to cut, oldest first, without merges.
	commits  []git.Commit
	original Original
}

// ProposeFor says how a pull request's commits could be cut into a chain. It changes nothing.
func ProposeFor(ctx context.Context, c *restack.Chains, pull forge.Pull) (Grouping, error) {
	s, err := newSplitter(ctx, c, pull)
	if err != nil {
		return Grouping{}, err
	}
	return s.propose(ctx)
}

// Apply makes the chain that a grouping describes, or with none the one
// that would be proposed. It returns the pull requests from the bottom up.
func Apply(ctx context.Context, c *restack.Chains, pull forge.Pull, asker forge.User, text string) ([]forge.Pull, error) {
	s, err := newSplitter(ctx, c, pull)
	if err != nil {
		return nil, err
	}
	s.asker = asker
	if text == "" {
		proposed, err := s.propose(ctx)
		if err != nil {
			return nil, err
		}
		text = proposed.Text()
	}
	grouping, err := Parse(text, s.original)
	if err != nil {
		return nil, badGrouping(err)
	}
	pieces, err := s.build(ctx, grouping)
	if err != nil {
		return nil, err
	}
	if err := s.checkNames(ctx, pieces); err != nil {
		return nil, err
	}
	if err := s.pushPieces(ctx, pieces); err != nil {
		return nil, err
	}
	pulls, err := s.openPulls(ctx, pieces)
	if err != nil {
		return nil, err
	}
	return pulls, s.startPipelines(ctx, pieces)
}

func newSplitter(ctx context.Context, c *restack.Chains, pull forge.Pull) (*splitter, error) {
	switch {
	case pull.State != forge.Open:
		return nil, refusal.New("This pull request is " + string(pull.State) + ", so there is nothing to split.")
	case pull.Fork:
		return nil, refusal.New("This pull request comes from a fork, and a split would put its commits on branches of this repository, where CI has secrets. " +
			"Once you trust them, push them here and open a pull request from that branch.")
	}
	snapshot, err := c.Repo.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	if fault := snapshot.Misconfigured(); fault != nil {
		return nil, refusal.New(render.ConfigFault(fault))
	}
	for _, branch := range []string{pull.Branch, pull.Base} {
		if snapshot.Heads[branch] == "" {
			return nil, refusal.New(render.BranchGone(branch))
		}
	}
	s := &splitter{Chains: c, pull: pull, snapshot: snapshot, original: Original{Branch: pull.Branch, Title: pull.Title, Head: snapshot.Heads[pull.Branch]}}
	return s, s.readCommits(ctx)
}

// readCommits takes merges of the base out of the history, provided that nothing was resolved or changed in them.
func (s *splitter) readCommits(ctx context.Context) error {
	head, base := s.original.Head, s.snapshot.Heads[s.pull.Base]
	all, err := s.Repo.Mirror.Log(ctx, []string{head}, base)
	if err != nil {
		return err
	}
	s.commits = slicesx.Filter(all, func(c git.Commit) bool { return len(c.Parents) <= 1 })
	if len(s.commits) < 2 || len(s.commits) > MaxCommits {
		return refusal.New(wrongSize(len(s.commits)))
	}
	for _, c := range s.commits {
		if c.FirstParent() == "" {
			return refusal.New(notLinear(s.Remote, s.pull.Base))
		}
		s.original.Commits = append(s.original.Commits, Commit{ID: c.ID, Subject: restack.Describe(c).Subject, Message: render.AsWritten(c.Message)})
	}
	s.base, s.top = all[0].FirstParent(), all[len(all)-1]
	if len(all) == len(s.commits) {
		return nil
	}
	s.base, err = s.Repo.Mirror.MergeBase(ctx, head, base) // there is one, since no commit above the base is a root
	if err != nil {
		return err
	}
	_, err = s.arrange(ctx, s.original.Commits)
	if refusal.Is(err) {
		return refusal.New(notLinear(s.Remote, s.pull.Base))
	}
	return err
}

// propose offers only what is known to apply.
func (s *splitter) propose(ctx context.Context) (Grouping, error) {
	if err := s.describeWork(ctx); err != nil {
		return Grouping{}, err
	}
	gathered := Propose(s.original, Gathered)
	_, err := s.arrange(ctx, gathered.Commits())
	if refusal.Is(err) {
		return Propose(s.original, AsCommitted), nil
	}
	return gathered, err
}

// describeWork gives each commit its paths, and the spec that it names or else the pull request's.
func (s *splitter) describeWork(ctx context.Context) error {
	commits := s.original.Commits
	hints := spec.Hints{Branch: s.pull.Branch}
	ids := slicesx.Map(commits, func(c Commit) string { return c.ID })
	changed, err := s.Repo.Mirror.PathsByCommit(ctx, ids)
	if err != nil {
		return err
	}
	for i := range commits {
		commits[i].Paths = changed[commits[i].ID]
		hints.ChangedPaths = append(hints.ChangedPaths, commits[i].Paths...)
	}
	files := s.Repo.Mirror.FS(ctx, s.top.ID)
	specs := map[string]*spec.Spec{}
	for i := range commits {
		hints.Spec = SpecNamed(render.AsWritten(commits[i].Message))
		if _, asked := specs[hints.Spec]; !asked {
			// Without a readable spec, the commits' own words must do.
			specs[hints.Spec], err = spec.LoadChosen(files, s.snapshot.Config.Branches, hints)
			if err != nil && !refusal.Is(err) {
				return err
			}
		}
		commits[i].Spec = specs[hints.Spec]
	}
	return nil
}

// arrange puts the commits in an order, and returns that history.
// Those below the first that moves keep their ids. Its top has the original's tree.
func (s *splitter) arrange(ctx context.Context, order []Commit) ([]git.Commit, error) {
	var history []git.Commit
	var picks []git.Pick
	tip := s.base
	for _, wanted := range order {
		c := slicesx.Find(s.commits, func(c git.Commit) bool { return c.ID == wanted.ID })
		if picks == nil && c.FirstParent() == tip {
			history, tip = append(history, c), c.ID
		} else {
			picks = append(picks, git.Pick{Commit: c})
		}
	}
	done, err := s.Repo.Replayer().Replay(ctx, tip, picks)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return nil, refusal.New(conflictInOrder(restack.Describe(conflict.Commit), conflict.Files))
	} else if err != nil {
		return nil, err
	}
	if done.Emptied != nil {
		return nil, refusal.New(emptiedInOrder(restack.Describe(done.Emptied[0])))
	}
	history = append(history, done.Copies...)
	history[len(history)-1], err = s.sameTree(ctx, history[len(history)-1])
	return history, err
}

// sameTree makes up for progress files, whose merges keep their meaning but not always their order.
func (s *splitter) sameTree(ctx context.Context, top git.Commit) (git.Commit, error) {
	if top.Tree == s.top.Tree {
		return top, nil
	}
	differing, err := s.Repo.Mirror.ChangedPaths(ctx, git.Span{From: s.top.ID, To: top.ID})
	if err != nil {
		return top, err
	}
	files := s.Repo.Mirror.FS(ctx, s.top.ID)
	differing = slices.DeleteFunc(differing, func(file string) bool { return spec.IsProgressFile(file, files) })
	if len(differing) > 0 {
		return top, refusal.New(differsInOrder(differing))
	}
	top.Tree = s.top.Tree
	return s.Repo.Mirror.WriteCommit(ctx, top, s.Repo.By)
}
