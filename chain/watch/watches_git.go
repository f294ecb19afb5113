package watch

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Mirror is the Branches of a pass.
type Mirror struct {
	Chains *restack.Chains
	// WakeAgain asks for the pass that does what an observation finds owed.
	WakeAgain func(context.Context) error
}

// Graph implements Branches.
func (m Mirror) Graph() graph.Graph { return m.Chains.Graph }

// Save implements Branches.
func (m Mirror) Save(ctx context.Context) error { return m.Chains.Save(ctx) }

// Observe implements Branches.
func (m Mirror) Observe(ctx context.Context) (config.Repo, error) {
	if err := m.Chains.ObserveOnce(ctx, m.WakeAgain); err != nil {
		return config.Repo{}, err
	}
	return m.Chains.Snapshot.Config, nil
}

// Position implements Branches.
func (m Mirror) Position(ctx context.Context, n *graph.Node, last Position) (Position, error) {
	c, p := m.Chains, n.PR
	at := Position{Change: Change{Head: p.Head}, Base: p.Base, Onto: c.Snapshot.Heads[p.Base], Hold: n.Hold(c.Branches, false)}
	if c.Snapshot.Misconfigured() != nil {
		at.Hold = graph.Misconfigured
	}
	if last.Head == at.Head && last.Onto == at.Onto && last.Fork != "" {
		at.Fork, at.Conflicts, at.ByPerson = last.Fork, last.Conflicts, last.ByPerson
		return at, nil
	}
	if has, err := c.Repo.Obtain(ctx, p.Head, p.HeadRef); !has || at.Onto == "" {
		return at, err
	}
	author, committer, err := c.Repo.Mirror.MadeBy(ctx, p.Head)
	if err != nil {
		return at, err
	}
	at.ByPerson = isPersons(author, committer, c.Repo.By) && (p.Moved == nil || p.Moved.To != p.Head)
	at.Fork, err = c.Repo.Mirror.MergeBase(ctx, p.Head, at.Onto)
	if at.Fork == "" {
		return at, err
	}
	files, mendable, err := c.TrunkConflicts(ctx, p) // a landing mends what conflicts in progress files alone
	at.Conflicts = len(files) > 0 && !mendable
	return at, err
}

// botIdent matches the names and addresses that forges give to apps, to their CI and to access tokens.
var botIdent = regexp.MustCompile(providers.BotIdents())

// isPersons judges a commit by its committer, or by its author if GitHub made it on request, as it does for a formatter's app.
func isPersons(author, committer string, own git.Committer) bool {
	by := committer
	if committer == "GitHub <noreply@github.com>" {
		by = author
	}
	return !strings.HasPrefix(by, own.Name+" <") && !botIdent.MatchString(by)
}

// ForkOf leaves out all that any parent of the pull request has had. If it errs, the diff is smaller than the one
// that was shown, so nothing unread passes for read. It cannot tell for a head from before a person changed the base.
func (m Mirror) ForkOf(ctx context.Context, n *graph.Node, head string) (string, error) {
	c, p := m.Chains, n.PR
	onto := c.Snapshot.Heads[p.Base]
	sameBase := p.RetargetedHead == "" || p.HadSinceRetarget(head) || head == p.Head && head != p.RetargetedHead
	if !sameBase && len(c.Graph.MergedParents(p)) == 0 {
		return "", nil
	}
	if has, err := c.Repo.Obtain(ctx, head, ""); !has || onto == "" {
		return "", err
	}
	commits, err := c.Repo.Mirror.Log(ctx, []string{head}, onto)
	if err != nil {
		return "", err
	}
	below, parents := []string{onto}, slices.Concat(c.Graph.Parents(p), c.Graph.Ancestors(n))
	for _, commit := range commits {
		if slices.ContainsFunc(parents, func(parent *graph.PR) bool { return parent.Head == commit.ID || parent.OnceHad(commit.ID) }) {
			below = append(below, commit.ID)
		}
	}
	return c.Repo.Mirror.MergeBase(ctx, head, below...)
}

// SameChange replays one change, since two diffs with the same lines may have them in other places.
func (m Mirror) SameChange(ctx context.Context, from, to Change) (bool, error) {
	repo := m.Chains.Repo
	if has, err := repo.Obtain(ctx, from.Head, ""); !has {
		return false, err
	}
	diff, err := repo.Replayer().Interdiff(ctx, git.Span{From: from.Fork, To: from.Head}, git.Span{From: to.Fork, To: to.Head})
	if err != nil {
		return false, err
	}
	differing, err := repo.Mirror.ChangedPaths(ctx, diff.Edits)
	differing = append(differing, diff.Conflicts...)
	if err != nil || len(differing) == 0 {
		return err == nil, err
	}
	// The specs are those of the approved commit, so that a later one cannot declare a file to be progress.
	folders, err := spec.Find(repo.Mirror.FS(ctx, from.Head), m.Chains.Snapshot.Config.Branches)
	for _, folder := range folders {
		differing = slices.DeleteFunc(differing, func(path string) bool { return slices.Contains(folder.ProgressPaths(), path) })
	}
	return err == nil && len(differing) == 0, err
}
