package checkout

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
)

// branch is a local branch, and where it is to go.
type branch struct {
	name, head string
	// upstream is its name at the remote. remote is its head there, if it has one, and before that of the last fetch.
	upstream, remote, before string
	// commits has the ids of head that no trunk has.
	commits map[string]bool
	// published are the heads that it is known to have had at the remote.
	published []string
	// tracked is the remote's branch that git has as its upstream, if any.
	tracked string
	reflog  []git.ReflogEntry

	next string
	kept int
	note string
	// amends is set if next has the user's versions of commits that remote has.
	amends bool
}

func (b *branch) moves() bool { return b.next != b.head }

func (b *branch) hasBeenAt(id string) bool {
	return b.head == id || slices.ContainsFunc(b.reflog, func(e git.ReflogEntry) bool { return e.To == id })
}

// isKeptWork reports whether a run that stopped has left the branch.
func (b *branch) isKeptWork() bool { return b.name == (&run.Run{ID: path.Base(b.name)}).WIPBranch() }

// formerNames lists the latest first.
func (b *branch) formerNames() (names []string) {
	for _, entry := range b.reflog {
		if name := entry.RenamedFrom(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// fetchBranches fetches, and returns the local branches and the heads of the remote's trunks.
func (c *Checkout) fetchBranches(ctx context.Context) (all []*branch, trunks []string, err error) {
	if err := c.requireRemote(); err != nil {
		return nil, nil, err
	}
	before, err := c.Git.RemoteBranches(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := c.Git.FetchRemote(ctx); err != nil {
		return nil, nil, err
	}
	now, err := c.heads(ctx)
	if err != nil {
		return nil, nil, err
	}
	reflogs, err := c.Git.Reflogs(ctx)
	if err != nil {
		return nil, nil, err
	}
	all, err = c.localBranches(ctx, now, before, reflogs)
	return all, c.trunkHeads(heads{remote: now.remote}), err
}

// localBranches pairs each branch here with its branch at the remote. before has the remote's heads as of an earlier fetch.
func (c *Checkout) localBranches(ctx context.Context, now heads, before map[string]string, reflogs map[string][]git.ReflogEntry) (all []*branch, err error) {
	upstreams, err := c.Git.Upstreams(ctx)
	for _, name := range slices.Sorted(maps.Keys(now.local)) {
		b := &branch{name: name, head: now.local[name], next: now.local[name], upstream: name, reflog: reflogs["refs/heads/"+name]}
		// It may have been renamed here. A branch may also track the one that it was started from.
		others := slices.DeleteFunc(b.formerNames(), func(other string) bool { return now.remote[other] == "" })
		if tracked, atRemote := strings.CutPrefix(upstreams[name], c.Git.RemotePrefix()); atRemote {
			b.tracked, others = tracked, append([]string{tracked}, others...)
		}
		others = slices.DeleteFunc(others, func(other string) bool { return now.local[other] != "" || c.IsTrunk(other) })
		if now.remote[name] == "" && len(others) > 0 {
			b.upstream = others[0]
		}
		b.remote, b.before = now.remote[b.upstream], before[b.upstream]
		all = append(all, b)
	}
	return all, err
}

// unseenCommits lists the commits of a branch at the remote that the one here has at no time held. A fetch does not change that.
func (c *Checkout) unseenCommits(ctx context.Context, b *branch) ([]string, error) {
	seen, err := c.Git.FormerHeads(ctx, "refs/heads/"+b.name)
	if err != nil {
		return nil, err
	}
	return c.Git.CommitIDs(ctx, []string{b.remote}, append(seen, b.head)...)
}

// chainOf returns the branches that share work with the current one, here or at
// the remote, parents first. History tells, so no forge is asked.
func (c *Checkout) chainOf(ctx context.Context, current string, all []*branch, trunks []string) ([]*branch, error) {
	var chain []*branch
	sharing := map[string][]*branch{}
	work := map[*branch][]string{}
	for _, b := range all {
		var err error
		work[b], err = c.workOf(ctx, b, trunks)
		if err != nil {
			return nil, err
		}
		for _, id := range work[b] {
			sharing[id] = append(sharing[id], b)
		}
		if b.name == current && len(work[b]) > 0 {
			chain = append(chain, b)
		}
	}
	for i := 0; i < len(chain); i++ {
		for _, id := range work[chain[i]] {
			chain = append(chain, slices.DeleteFunc(slices.Compact(sharing[id]), func(b *branch) bool { return slices.Contains(chain, b) })...)
			delete(sharing, id)
		}
	}
	if chain == nil {
		chain = slices.DeleteFunc(all, func(b *branch) bool { return c.IsTrunk(b.name) && b.name != current })
	}
	// Those that the remote lacks come last, since they may stand on any of the others.
	slices.SortFunc(chain, func(a, b *branch) int {
		return cmp.Or(len(b.remote)-len(a.remote), len(a.commits)-len(b.commits), strings.Compare(a.name, b.name))
	})
	return chain, nil
}

// workOf lists a branch's commits that no trunk has, here and at the remote, and notes those here.
func (c *Checkout) workOf(ctx context.Context, b *branch, trunks []string) ([]string, error) {
	if c.IsTrunk(b.name) {
		return nil, nil
	}
	here, err := c.Git.CommitIDs(ctx, []string{b.head}, trunks...)
	b.commits = make(map[string]bool, len(here))
	for _, id := range here {
		b.commits[id] = true
	}
	if err != nil || b.remote == "" || b.remote == b.head {
		return here, err
	}
	there, err := c.Git.CommitIDs(ctx, []string{b.remote}, trunks...)
	return append(here, there...), err
}
