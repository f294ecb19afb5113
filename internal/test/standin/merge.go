package standin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Method is a way to merge.
type Method string

// The ways to merge.
const (
	MergeCommit Method = "merge"
	Squash      Method = "squash"
	// SquashAndMerge is GitLab's default squash: one commit, and a merge commit above it.
	SquashAndMerge Method = "squash-and-merge"
	// Rebase lands copies of the commits, and leaves the branch as it is.
	Rebase      Method = "rebase"
	FastForward Method = "fast-forward"
)

// Merge merges a pull request. Its branch stays, unless Rules.AutoDelete is set.
func (r *Repo) Merge(by *User, number int, method Method) error {
	return r.act(number, func(p *pull) error { return p.merge(by, method, r.rules.AutoDelete) })
}

func (p *pull) merge(by *User, method Method, deleteBranch bool) error {
	r := p.repo
	base := r.branches[p.Base]
	switch {
	case p.State != forge.Open:
		return errNotOpen
	case p.Draft || base == "":
		return errUnmergeable
	}
	landed, err := p.land(base, method)
	if err != nil {
		return err
	}
	move := Move{p.Base, base, landed}
	if err := r.write(move); err != nil {
		return err
	}
	if err := r.readHistory(landed); err != nil {
		return err
	}
	p.markMerged(by, method, landed)
	if err := r.applyMoves(by, []Move{move}); err != nil {
		return err
	}
	if err := p.dequeue(by); err != nil {
		return err
	}
	if err := p.restackAbove(by); err != nil {
		return err
	}
	if deleteBranch && p.source == r && r.mayDelete(p.Branch) {
		return p.deleteBranch(by, r.forge.quirks.retargetLimit)
	}
	return nil
}

func (p *pull) markMerged(by *User, method Method, landed string) {
	p.State, p.Landed, p.method, p.mergedBy, p.ended = forge.Merged, landed, method, by, time.Now()
	p.record("merged", by)
	p.record("closed", by)
	p.changed(change{what: merged, by: by})
}

// land makes the commit that merging would leave at the tip of the base.
func (p *pull) land(base string, method Method) (string, error) {
	r := p.repo
	author := []string{"GIT_AUTHOR_NAME=" + p.Author.Login, "GIT_AUTHOR_EMAIL=" + p.Author.email()}
	mergeMessage := fmt.Sprintf("Merge pull request #%d from %s\n\n%s\n", p.Number, p.Branch, p.Title)
	switch method {
	case FastForward:
		if !r.forge.history.contains(p.Head, base) {
			return "", errUnmergeable
		}
		return p.Head, nil
	case Rebase:
		return r.replay(base, base, p.Head)
	case MergeCommit:
		tree, err := r.mergeTrees(base, p.Head)
		if err != nil {
			return "", err
		}
		return r.gitWith(author, mergeMessage, "commit-tree", "-p", base, "-p", p.Head, tree)
	case Squash, SquashAndMerge:
		tree, err := r.mergeTrees(base, p.Head)
		if err != nil {
			return "", err
		}
		squashed, err := r.gitWith(author, fmt.Sprintf("%s (#%d)\n", p.Title, p.Number), "commit-tree", "-p", base, tree)
		if err != nil || method == Squash {
			return squashed, err
		}
		return r.gitWith(author, mergeMessage, "commit-tree", "-p", base, "-p", squashed, tree)
	}
	return "", fmt.Errorf("there is no merge method %q", method)
}

func (r *Repo) mergeTrees(ours, theirs string) (string, error) {
	tree, err := r.git("", "merge-tree", "--write-tree", "--no-messages", ours, theirs)
	if err != nil {
		return "", fmt.Errorf("%w: %w", errUnmergeable, err)
	}
	return tree, nil
}

// replay copies the commits of upstream..head onto tip, but for merges and those that change nothing there.
func (r *Repo) replay(tip, upstream, head string) (string, error) {
	out, err := r.git("", "log", "-z", "--reverse", "--topo-order", "--no-merges", "--date=raw",
		"--format=%H%x00%an%x00%ae%x00%ad%x00%B", upstream+".."+head)
	if err != nil {
		return "", err
	}
	tree, err := r.git("", "rev-parse", tip+"^{tree}")
	if err != nil || out == "" {
		return tip, err
	}
	for c := range slices.Chunk(strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), 5) {
		// With the commit's own parent below our tree, that parent is the merge base.
		ours, err := r.git("replay", "commit-tree", "-p", c[0]+"^", tree)
		if err != nil {
			return "", err
		}
		next, err := r.mergeTrees(ours, c[0])
		if err != nil {
			return "", err
		}
		if next == tree {
			continue
		}
		tree = next
		author := []string{"GIT_AUTHOR_NAME=" + c[1], "GIT_AUTHOR_EMAIL=" + c[2], "GIT_AUTHOR_DATE=@" + c[3]}
		tip, err = r.gitWith(author, c[4], "commit-tree", "-p", tip, tree)
		if err != nil {
			return "", err
		}
	}
	return tip, nil
}

// PressDelete deletes a merged pull request's branch with the button on its page.
func (r *Repo) PressDelete(by *User, number int) error {
	return r.act(number, func(p *pull) error {
		if p.State != forge.Merged || p.source != r || r.branches[p.Branch] == "" {
			return errNoBranch
		}
		if r.forge.quirks.buttonRetargets {
			return p.deleteBranch(by, r.forge.quirks.retargetLimit)
		}
		return p.deleteBranch(by, 0)
	})
}

// deleteBranch first hands up to limit children to this pull request's base.
func (p *pull) deleteBranch(by *User, limit int) error {
	for _, child := range p.repo.pulls {
		if limit > 0 && child.State == forge.Open && child.Base == p.Branch {
			child.setBase(by, p.Base, "automatic_base_change_succeeded")
			limit--
		}
	}
	return p.repo.setBranch(by, p.Branch, "")
}
