package checkout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/repository"
)

// plan chooses the branches, and works out their new heads. It writes commits, but moves nothing.
func (s *submission) plan(ctx context.Context) (entries []*SubmittedBranch, err error) {
	here := s.currentNode()
	if here == nil || len(here.history) == 0 && here.ended == nil {
		return nil, refusal.Errorf("%s has no commit that the trunk lacks, so there is nothing to submit.", s.current)
	}
	if err := s.requireWholeHistory(ctx, here); err != nil {
		return nil, err
	}
	if err := s.findOwn(ctx, s.chainNodes()); err != nil {
		return nil, err
	}
	// A branch with nothing of its own stands for the one that has its commits, and one that went on after its merge for that too.
	pivot := here
	if here.parent != nil && (len(here.own) == 0 || here.parent.upstream == here.upstream) {
		pivot = here.parent
	}
	chosen := slices.DeleteFunc(append(pivot.parent.lineage(), s.withDescendants(pivot)...), func(n *node) bool { return n.kind != localBranch })
	for _, n := range chosen {
		s.entries[n] = &SubmittedBranch{Branch: n.name, Pull: n.pull, Note: s.reasonToSkip(n, here)}
		entries = append(entries, s.entries[n])
		if s.entries[n].Note == "" {
			s.selected = append(s.selected, n)
		}
	}
	for _, n := range s.selected {
		if err := s.requireReopened(ctx, n); err != nil {
			return nil, err
		}
		if err := s.requireRemoteSeen(ctx, n); err != nil {
			return nil, err
		}
	}
	store := s.Git.Store()
	defer store.Close()
	for _, n := range s.selected {
		if err := s.place(ctx, store, n); err != nil {
			return nil, err
		}
	}
	s.selected = slices.DeleteFunc(s.selected, func(n *node) bool { return len(n.own) == 0 })
	s.warnOfSiblings()
	return entries, nil
}

// warnOfSiblings tells of the branches that are not selected, and that fall behind.
func (s *submission) warnOfSiblings() {
	for _, n := range s.chainNodes() {
		base := n.base()
		if n.kind == localBranch && !n.backup && s.entries[n] == nil && len(n.own) > 0 && base != nil && !n.commits[base.next] && s.entries[base] != nil {
			s.warnf("%s also stands on %s, and is behind it. Submit from either to restack it.", n.name, base.name)
		}
	}
}

func (s *submission) requireWholeHistory(ctx context.Context, n *node) error {
	if len(n.history) == 0 {
		return nil
	}
	if fork, err := s.Git.MergeBase(ctx, n.head, s.trunks...); err != nil || fork != "" {
		return err
	}
	shallow, err := s.Git.IsShallow(ctx)
	switch {
	case err != nil:
		return err
	case shallow:
		return refusal.Errorf("This shallow clone lacks the commit where %s left the trunk. Nothing was changed. Get it with:\n  git fetch --unshallow %s", n.name, shellWords(s.Git.Remote))
	}
	return refusal.Errorf("%s shares no history with %s, so it can have no pull request.", n.name, s.Trunk)
}

func (s *submission) reasonToSkip(n, here *node) string {
	switch base := n.base(); {
	case n.isMerged():
		return n.ended.Link + " has merged"
	case len(n.own) == 0:
		return noCommits(n)
	case n.backup && n != here:
		return "it looks like a backup; submit from it if it is none"
	case n.isClosed() && !here.standsOn(n):
		return n.ended.Link + " was closed; submit from it to open another"
	case base != nil && s.entries[base] != nil && s.entries[base].Note != "":
		return "it stands on " + base.name
	}
	return ""
}

func noCommits(n *node) string {
	if n.pull != nil {
		return "it has no commits of its own, so close " + n.pull.Link
	}
	return "it has no commits of its own"
}

// requireReopened saves the reviews of a pull request that the forge closed when its merged parent's branch was deleted.
func (s *submission) requireReopened(ctx context.Context, n *node) error {
	if !n.isClosed() || n.ended.Branch != n.name {
		return nil
	}
	if parent := s.latestPull(false, n.ended.Base); parent == nil || parent.State != forge.Merged {
		return nil
	}
	if withBase, err := s.client.ClosedWithBase(ctx, n.ended.Number); !withBase || err != nil {
		return err
	}
	return refusal.Errorf("The forge closed %s when %s was deleted, and after a push it might stay closed. Nothing was changed. "+
		"For a new pull request, rename %s. To reopen it:\n  %s --pr %d\n  %s\n  %s",
		n.ended.Link, n.ended.Base, n.name, s.command("restack"), n.ended.Number, s.command("pull"), s.command("submit"))
}

// requireRemoteSeen refuses to replace what somebody else has pushed. The push's lease then holds the remote to what is checked here.
func (s *submission) requireRemoteSeen(ctx context.Context, n *node) error {
	if n.remote == "" || n.remote == n.head {
		return nil
	}
	unseen, err := s.unseenCommits(ctx, n.branch)
	if err != nil || len(unseen) == 0 {
		return err
	}
	theirs, err := s.Git.Log(ctx, []string{n.remote}, s.trunks...)
	if err != nil {
		return err
	}
	top, err := s.Git.ReadCommit(ctx, n.remote)
	if err != nil {
		return err
	}
	if len(n.reflog) == 0 {
		return refusal.Errorf("%s/%s has commits that %s lacks, up to %s by %s, and git keeps no reflog to tell whether it once held them. Nothing was changed. "+
			"If they are somebody else's, take them in with %s. If you have rewritten them, replace them:\n  %s\nTo have git keep reflogs:\n  git config core.logAllRefUpdates true",
			s.Git.Remote, n.upstream, n.name, commitName(top), top.Author(), s.command("pull"),
			shellWords("git", "push", "--force-with-lease="+n.upstream+":"+n.remote, s.Git.Remote, n.name+":"+n.upstream))
	}
	text := fmt.Sprintf("%s/%s has commits that %s has never held, up to %s by %s. Nothing was changed.", s.Git.Remote, n.upstream, n.name, commitName(top), top.Author())
	if n.tracked != n.upstream && !slices.ContainsFunc(n.published, n.hasBeenAt) && !slices.ContainsFunc(theirs, n.hasVersionOf) {
		return refusal.Errorf("%s If that is other work under the same name, rename yours with git branch -m. Otherwise take it in with %s.", text, s.command("pull"))
	}
	return refusal.Errorf("%s Take them in first:\n  %s\n  %s", text, s.command("pull"), s.command("submit"))
}

// place sets n.next. Those below it are placed already.
func (s *submission) place(ctx context.Context, store *git.Repo, n *node) (err error) {
	entry := s.entries[n]
	entry.Base, err = s.baseName(ctx, n)
	if err != nil {
		return err
	}
	onto := s.tips.remote[entry.Base]
	if base := n.base(); base != nil {
		onto = base.next
	}
	if err := s.requireNoDoubts(ctx, n); err != nil {
		return err
	}
	s.warnOfOthersCommits(n, entry.Base)
	if needed, err := s.needsRestack(ctx, n); !needed || err != nil {
		return err
	}
	if err := s.requireNotAhead(ctx, n); err != nil {
		return err
	}
	user, err := s.Git.User(ctx)
	if err != nil {
		return err
	}
	head, err := s.restack(ctx, repository.Replayer(store, user), n, onto)
	if conflict, ok := errors.AsType[*git.ConflictError](err); ok {
		return refusal.Errorf("On %s, commit %s conflicts with %s in %s. Nothing was changed. Resolve it by hand:\n%s",
			n.name, commitName(conflict.Commit), entry.Base, document.Some(conflict.Files), s.remedy(ctx, n, n.own))
	} else if err != nil {
		return err
	}
	if head == onto { // a push of that would have the forge close its pull request for good
		n.own, entry.Note = nil, noCommits(n)
		return nil
	}
	n.next, entry.Restacked = head, true
	return nil
}

// warnOfOthersCommits tells of others' commits that go into n's pull request: unpushed ones of the trunk, and those that a parent was reset from.
func (s *submission) warnOfOthersCommits(n *node, base string) {
	if n.base() == nil && n.commits[s.tips.local[base]] && n.remote == "" {
		s.warnf("%s has commits that are not pushed, and they are part of %s", base, n.name)
	}
	if p := n.parent; p != nil && p.kind == localBranch && hasCommit(n.own, p.remote) {
		s.warnf("%s no longer has %s, which is now part of %s", p.name, commitName(n.own[0]), n.name)
	}
}

// requireNotAhead refuses to undo a rebase onto a newer trunk that left the parent out.
func (s *submission) requireNotAhead(ctx context.Context, n *node) error {
	base := n.base()
	if base == nil {
		return nil
	}
	trunk, err := s.trunkOf(ctx, n)
	if err != nil {
		return err
	}
	beyond, err := s.Git.CommitIDs(ctx, []string{n.head}, base.next, base.head)
	if err != nil || !slices.ContainsFunc(beyond, func(id string) bool { return !n.commits[id] }) {
		return err
	}
	// If the parent itself went back to an older trunk, its child is to follow.
	for _, entry := range base.reflog {
		if n.commits[entry.To] && n.own[0].FirstParent() == entry.To && !hasMerge(n.own) {
			return nil
		}
	}
	bottom := base
	for bottom.base() != nil {
		bottom = bottom.base()
	}
	text := fmt.Sprintf("%s has commits of %s that its parent %s lacks, and would lose them. Nothing was changed.", n.name, trunk, base.name)
	if bottom.kind != localBranch {
		return refusal.Errorf("%s %s must be brought onto %s first.", text, bottom.name, trunk)
	}
	return refusal.Errorf("%s Bring the bottom of the chain there first:\n%s", text, s.remedy(ctx, bottom, bottom.own))
}
