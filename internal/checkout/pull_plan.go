package checkout

import (
	"context"
	"errors"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/repository"
)

// pullPlanner works out where branches go. It writes commits, but moves nothing.
type pullPlanner struct {
	*Checkout
	store   *git.Repo
	current string
	trunks  []string
}

// place sets b.next. below holds the branches that are placed already.
func (p pullPlanner) place(ctx context.Context, b *branch, below []*branch) error {
	if b.remote == "" {
		b.published = nonEmpty(b.before)
		return p.followParent(ctx, b, below)
	}
	former, err := p.Git.FormerHeads(ctx, p.Git.RemotePrefix()+b.upstream)
	b.published = nonEmpty(append(former, b.before, b.remote)...)
	if err != nil {
		return err
	}
	if ahead, err := p.Git.Holds(ctx, b.head, b.remote); ahead || err != nil {
		return err
	}
	if behind, err := p.Git.Holds(ctx, b.remote, b.head); behind || err != nil {
		b.next = b.remote
		return err
	}
	// Its own commits are those that the remote has never had.
	own, err := p.Git.Log(ctx, []string{b.head}, slices.Concat(b.published, p.trunks)...)
	if err != nil {
		return err
	}
	b.note, err = p.reasonToStay(ctx, b, own)
	if b.note != "" || err != nil {
		return err
	}
	return p.followRewritten(ctx, b, own, below)
}

// followRewritten is for a branch that differs from the remote's in both directions.
func (p pullPlanner) followRewritten(ctx context.Context, b *branch, own []git.Commit, below []*branch) error {
	beneath, err := p.baseOfAmended(ctx, b, own)
	if err != nil {
		return err
	}
	// parent is the nearest branch whose unpushed commits it stands on.
	var parent *branch
	for _, other := range below {
		if hasCommit(own, other.head) {
			parent = other
		}
	}
	if beneath == "" || parent != nil && !parent.amends {
		return p.followRemote(ctx, b, own, below)
	}
	if parent != nil {
		beneath, own = parent.next, without(own, parent.commits)
	}
	b.amends = true
	return p.replay(ctx, b, beneath, nil, own)
}

// baseOfAmended is for a branch that the user rewrote while the bot restacked it. If the remote's
// last commits are mere copies of those that own replaces, it returns the commit below them.
func (p pullPlanner) baseOfAmended(ctx context.Context, b *branch, own []git.Commit) (string, error) {
	i := slices.IndexFunc(b.published, b.hasBeenAt)
	if i < 0 || len(own) == 0 {
		return "", nil
	}
	replaced, err := p.Git.Log(ctx, b.published[i:i+1], append([]string{b.head}, p.trunks...)...)
	if err != nil || len(replaced) == 0 || replaced[0].FirstParent() != own[0].FirstParent() {
		return "", err
	}
	copies, err := p.Git.Recent(ctx, b.remote, len(replaced))
	slices.Reverse(copies)
	if err != nil || hasMerge(slices.Concat(replaced, copies, own)) {
		return "", err
	}
	changes, err := p.patchIDs(ctx, slices.Concat(replaced, copies), 0)
	if err != nil || !slices.EqualFunc(replaced, copies, func(old, c git.Commit) bool {
		return old.Message == c.Message && old.Author() == c.Author() && changes[old.ID] == changes[c.ID]
	}) {
		return "", err
	}
	// Where the user's versions change nothing, as after a rebase by hand, the remote's will do.
	if fresh, err := p.withoutCopied(ctx, slices.Clone(own), b); len(fresh) == 0 || err != nil {
		return "", err
	}
	return copies[0].FirstParent(), nil
}

// reasonToStay spots a branch that the user rewrote after seeing all that the remote has.
func (p pullPlanner) reasonToStay(ctx context.Context, b *branch, own []git.Commit) (string, error) {
	if p.IsTrunk(b.name) && p.trunks != nil {
		return "it has commits that " + p.Git.Remote + " lacks", nil
	}
	if len(own) == 0 {
		return "", nil
	}
	// After an undo, the remote is back at a head that was seen, but the branch stands on a later one.
	later, err := p.Git.CommitIDs(ctx, []string{b.head}, slices.Concat([]string{b.remote}, p.trunks)...)
	if err != nil || len(later) > len(own) {
		return "", err
	}
	unseen, err := p.unseenCommits(ctx, b)
	if err != nil || len(unseen) > 0 {
		return "", err
	}
	return "you have rewritten it, and " + p.Git.Remote + " has nothing new", nil
}

// followRemote puts a branch's own commits on its new head at the remote. If it
// stood on unpushed commits of its parent, it stands on their copies.
func (p pullPlanner) followRemote(ctx context.Context, b *branch, own []git.Commit, below []*branch) error {
	onto := b.remote
	var carried []git.Commit
	for _, parent := range slices.Backward(below) {
		if !parent.moves() || parent.kept == 0 || !b.commits[parent.head] {
			continue
		}
		stacked, err := p.Git.Holds(ctx, b.remote, parent.remote)
		if err == nil && stacked {
			onto, own = parent.next, without(own, parent.commits)
			carried, err = p.Git.Log(ctx, []string{b.remote}, parent.remote)
		}
		if err != nil {
			return err
		}
		break
	}
	own, err := p.withoutCopied(ctx, own, b)
	if err != nil {
		return err
	}
	return p.replay(ctx, b, onto, carried, own)
}

// withoutCopied drops commits whose very change the remote's branch has, under another id.
func (p pullPlanner) withoutCopied(ctx context.Context, own []git.Commit, b *branch) ([]git.Commit, error) {
	if len(own) == 0 {
		return nil, nil
	}
	theirs, err := p.Git.Log(ctx, []string{b.remote}, b.head)
	if err != nil {
		return nil, err
	}
	// A copy keeps its author and date. The same change made again is the user's own.
	twins := map[string]string{}
	var spans []git.Span
	for _, mine := range own {
		i := slices.IndexFunc(theirs, func(c git.Commit) bool {
			return c.Author() == mine.Author() && c.AuthorDate().Equal(mine.AuthorDate()) && c.Subject() == mine.Subject()
		})
		if i >= 0 {
			twins[mine.ID], spans = theirs[i].ID, append(spans, git.Span{To: mine.ID}, git.Span{To: theirs[i].ID})
		}
	}
	changes, err := p.Git.PatchIDs(ctx, spans, 0)
	return slices.DeleteFunc(own, func(c git.Commit) bool { return twins[c.ID] != "" && changes[c.ID] == changes[twins[c.ID]] }), err
}

// followParent moves a branch that the remote lacks with the branch that it stands on.
func (p pullPlanner) followParent(ctx context.Context, b *branch, below []*branch) error {
	var parent *branch
	var own []git.Commit
	for _, candidate := range below {
		tips := append([]string{candidate.head}, candidate.published...)
		if !slices.ContainsFunc(tips, func(id string) bool { return b.commits[id] }) {
			continue
		}
		above, err := p.Git.Log(ctx, []string{b.head}, slices.Concat(tips, p.trunks)...)
		if err != nil {
			return err
		}
		if parent == nil || len(above) < len(own) {
			parent, own = candidate, above
		}
	}
	// With no commits of its own it is a bookmark, or a branch that was merged.
	if parent == nil || !parent.moves() || (len(own) == 0 && (b.name != p.current || b.head != parent.head)) {
		return nil
	}
	if intact, err := p.Git.Holds(ctx, parent.next, parent.head); intact || err != nil {
		return err
	}
	return p.replay(ctx, b, parent.next, nil, own)
}

func (p pullPlanner) replay(ctx context.Context, b *branch, onto string, carried, own []git.Commit) error {
	commits := slices.Concat(carried, own)
	if len(commits) == 0 {
		b.next = onto
		return nil
	}
	if i := slices.IndexFunc(commits, isMerge); i >= 0 {
		return refusal.Errorf("%s has the merge commit %.7s, which a copy could lose work of. No branch was moved. Update it by hand:\n%s",
			b.name, commits[i].ID, p.byHand(b, onto, own, " --rebase-merges"))
	}
	user, err := p.Git.User(ctx)
	if err != nil {
		return err
	}
	replayed, err := repository.Replayer(p.store, user).Replay(ctx, onto, git.Picks(commits))
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return refusal.Errorf("On %s, commit %s conflicts with %s in %s. No branch was moved. Resolve it by hand:\n%s",
			b.name, commitName(conflict.Commit), p.Git.Remote, document.Some(conflict.Files), p.byHand(b, onto, own, ""))
	}
	b.next, b.kept = replayed.Head, max(len(replayed.Copies)-len(carried), 0)
	return err
}

// byHand gives the commands that move one branch, and stop at what needs a person.
func (p pullPlanner) byHand(b *branch, onto string, own []git.Commit, options string) string {
	if b.remote != "" {
		onto = p.Git.Remote + "/" + b.upstream
	}
	fork := b.head
	if len(own) > 0 && len(own[0].Parents) > 0 {
		fork = own[0].Parents[0]
	}
	return "  git rebase" + options + " --onto " + shellWords(onto, fork[:12], b.name) + "\n  " + p.command("pull")
}
