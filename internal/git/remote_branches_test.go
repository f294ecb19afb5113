package git

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFetchBranches(t *testing.T) {
	ctx, origin, mirror := t.Context(), newMirror(t), newMirror(t)
	var requests, refusals atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if refusals.Add(-1) >= 0 {
			http.Error(w, "no", http.StatusBadRequest)
			return
		}
		ServeFetch(w, r, origin.Dir, "/repo")
	}))
	defer server.Close()
	root := commitFiles(t, origin, Commit{}, "root", "1")
	on := func(file string) string { return commitFiles(t, origin, root, file, "1").ID }

	for _, step := range []struct {
		about              string
		changes            []map[string]string
		refusals, requests int32
	}{
		{"it is empty", []map[string]string{{"refs/heads/main": root.ID, "refs/heads/a": on("a"), "refs/tags/v1": on("tag")}}, 0, 3},
		{"nothing has moved", nil, 0, 1},
		{"the trunk has moved", []map[string]string{{"refs/heads/main": on("main")}}, 0, 3},
		{"a branch is rewritten", []map[string]string{{"refs/heads/a": on("other")}}, 0, 3},
		{"a branch has become a folder", []map[string]string{{"refs/heads/a": ""}, {"refs/heads/a/é$(b)": on("b")}}, 0, 3},
		{"a branch is gone", []map[string]string{{"refs/heads/a/é$(b)": ""}}, 0, 1},
		{"the remote takes no list unasked", []map[string]string{{"refs/heads/c": on("c")}}, 1, 4},
	} {
		for _, refs := range step.changes {
			require.NoError(t, origin.SetRefs(ctx, refs))
		}
		want, err := origin.Branches(ctx)
		require.NoError(t, err)
		has, err := mirror.Branches(ctx)
		require.NoError(t, err)
		requests.Store(0)
		refusals.Store(step.refusals)

		heads, err := mirror.FetchBranches(ctx, Remote{URL: server.URL + "/repo"}, has, "main")
		require.NoError(t, err, step.about)
		require.Equal(t, want, heads, step.about)
		require.Equal(t, step.requests, requests.Load(), step.about)
		has, err = mirror.Branches(ctx)
		require.NoError(t, err)
		require.Equal(t, want, has, step.about)
	}
}

func TestAListOfBranchesCountsOnlyIfItIsWhole(t *testing.T) {
	line := "003d" + strings.Repeat("a", 40) + " refs/heads/main\n"
	heads, err := readBranches(bufio.NewReader(strings.NewReader(line + "0000")))
	require.NoError(t, err)
	require.Len(t, heads, 1)
	for _, list := range []string{"", line, line + line[:20], line + "000fERR denied\n0000", "<html>Sign in</html>", line + "0001"} {
		_, err := readBranches(bufio.NewReader(strings.NewReader(list)))
		require.Error(t, err, list)
	}
}
