package git

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each answer adds to what Log remembers, so later ones rest on earlier ones.
func TestLogAgreesWithGit(t *testing.T) {
	ctx, r, random := t.Context(), newMirror(t), rand.New(rand.NewPCG(3, 4))
	commits := []Commit{commitFiles(t, r, Commit{}, "root", "1")}
	for i := range 6 {
		commits = append(commits, commitFiles(t, r, commits[max(0, i-random.IntN(2))], fmt.Sprint(i), "1"))
	}
	some := func() string { return commits[random.IntN(len(commits))].ID }
	for range 60 {
		tip, exclude := []string{some()}, []string{some(), some()}
		want, err := r.LogUnknown(ctx, nil, tip, exclude...)
		require.NoError(t, err)
		got, err := r.Log(ctx, tip, exclude...)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
