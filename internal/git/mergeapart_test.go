package git

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The few names make the sides meet often: in files, in folders that go, and where a file becomes a folder.
func TestMergeApartAgreesWithGit(t *testing.T) {
	ctx, r, random := t.Context(), newMirror(t), rand.New(rand.NewPCG(1, 2))
	anyPath := func() string {
		names := make([]string, 1+random.IntN(3))
		for i := range names {
			names[i] = []string{"a", "a.b", "c"}[random.IntN(3)]
		}
		return strings.Join(names, "/")
	}
	change := func(tree string, times int) string {
		for times > 0 {
			from, to := anyPath(), anyPath()
			found, err := r.lookup(ctx, tree, from)
			require.NoError(t, err)
			changed := tree
			switch kind := random.IntN(4); {
			case kind > 1:
				found.mode = []string{modeFile, modeFile, modeExecutable, modeSymlink}[random.IntN(4)]
				found.id, err = r.write(ctx, blobObject, fmt.Appendln(nil, random.Int()))
			case found.id == "":
				continue
			default: // a file or folder is moved, or deleted
				changed, err = r.put(ctx, tree, from, entry{})
				if kind == 0 {
					found, to = entry{}, from
				}
			}
			require.NoError(t, err)
			if changed, belowAFile := r.put(ctx, changed, to, found); belowAFile == nil && changed != "" {
				tree, times = changed, times-1
			}
		}
		return tree
	}
	commit := func(tree string, parents ...string) Commit {
		c, err := r.WriteCommit(ctx, Commit{Tree: tree, Parents: parents}, testCommitter)
		require.NoError(t, err)
		return c
	}

	const rounds = 300
	var requests, trees []string
	base := commit(change("", 10))
	for range rounds {
		ours, theirs := commit(change(base.Tree, 2), base.ID), commit(change(base.Tree, 1), base.ID)
		tree, err := r.mergeApart(ctx, base.Tree, ours.Tree, theirs.Tree)
		require.NoError(t, err)
		if tree != "" {
			requests, trees = append(requests, ours.ID+" "+theirs.ID), append(trees, "1\x00"+tree+"\x00\x00\x00")
		}
		base = commit(change(ours.Tree, 1))
	}
	require.Greater(t, len(trees), rounds/4)
	require.Less(t, len(trees), rounds)
	answers, err := r.feed(ctx, joinLines(requests), mergeTreeArgs...)
	require.NoError(t, err)
	require.Equal(t, strings.Join(trees, ""), answers, "each is clean, has the same tree, and draws no message")
}
