package graph

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
)

var mainOnly = Branches{Default: "main", Trunk: func(branch string) bool { return branch == "main" }}

func day(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }

func open(number int, branch, base string, created int) forge.Pull {
	return forge.Pull{Number: number, Branch: branch, Base: base, State: forge.Open, CreatedAt: day(created)}
}

func merged(pull forge.Pull, at int) forge.Pull {
	pull.State, pull.MergedAt, pull.Head = forge.Merged, day(at), "final"
	return pull
}

func linked(pulls ...forge.Pull) Graph {
	g := Graph{}
	for _, pull := range pulls {
		g.Add(pull)
	}
	g.Link(mainOnly, 0)
	return g
}

func TestALongLivedBranchThatWasOnceMergedIsNoParent(t *testing.T) {
	g := linked(merged(open(1, "staging", "main", 1), 2), open(2, "feature", "staging", 3))
	require.Zero(t, g[2].Parent)
	require.Equal(t, NotDue, g[2].Due)
}

func TestABranchThatIsUsedAgainIsTheParentThroughItsOpenPullRequest(t *testing.T) {
	g := linked(merged(open(1, "A", "main", 1), 3), open(2, "B", "A", 2), open(3, "A", "main", 4))
	require.Equal(t, 3, g[2].Parent)
	require.Equal(t, "A", g.Find(2).Onto)
}

func TestATrunkThatIsMergedIntoABranchIsBuiltOnNothing(t *testing.T) {
	g := linked(merged(open(1, "A", "main", 1), 3), open(2, "main", "A", 2))
	require.Zero(t, g[2].Parent)
}

func TestForgetKeepsWhatOpenPullRequestsWereBuiltOn(t *testing.T) {
	g := linked(merged(open(1, "A", "main", 1), 3), open(2, "B", "A", 2), merged(open(3, "old", "main", 1), 3), merged(open(4, "new", "main", 1), 9))
	for _, p := range g {
		p.Recheck = false
	}
	g.Forget(day(5))
	require.Equal(t, []int{1, 2, 4}, slices.Sorted(maps.Keys(g)))
}
