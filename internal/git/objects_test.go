package git

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

var testCommitter = Committer{Name: "writer", Email: "writer@example.com"}

func newMirror(t *testing.T) *Repo {
	mirror, err := OpenMirror(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, mirror.Close()) })
	return mirror
}

// commitFiles takes pairs of a path and its content.
func commitFiles(t *testing.T, r *Repo, parent Commit, files ...string) Commit {
	c := Commit{Tree: parent.Tree, Message: "work\n"}
	if parent.ID != "" {
		c.Parents = []string{parent.ID}
	}
	var err error
	for ; len(files) > 0; files = files[2:] {
		c.Tree, err = r.PutFile(t.Context(), c.Tree, files[0], []byte(files[1]))
		require.NoError(t, err)
	}
	c, err = r.WriteCommit(t.Context(), c, testCommitter)
	require.NoError(t, err)
	return c
}

func TestWrittenTreesAreSoundAndReadBack(t *testing.T) {
	r := newMirror(t)
	c := commitFiles(t, r, Commit{}, "a.b", "1", "a/b/c", "2", "a-b", "", "a0", "4")
	require.NoError(t, r.SetRefs(t.Context(), map[string]string{"refs/heads/main": c.ID}))
	_, err := r.run(t.Context(), "fsck", "--strict")
	require.NoError(t, err)
	require.NoError(t, fstest.TestFS(r.FS(t.Context(), c.ID), "a.b", "a/b/c", "a-b", "a0"))
}

func TestAMirrorsObjectsAreThoseThatGitWouldWrite(t *testing.T) {
	ctx, mirror := t.Context(), newMirror(t)
	byGit := &Repo{Dir: mirror.Dir, env: mirror.env}
	defer byGit.Close()
	for _, data := range []string{"", "a\x00b", strings.Repeat("more than one block ", 9000)} {
		id, err := mirror.write(ctx, blobObject, []byte(data))
		require.NoError(t, err)
		read, err := byGit.catFile(ctx, true, id)
		require.NoError(t, err)
		require.Equal(t, data, string(read.data))
		want, err := byGit.write(ctx, blobObject, []byte(data))
		require.NoError(t, err)
		require.Equal(t, want, id)
	}
}

func TestNoSymlinkIsFollowedOrReplaced(t *testing.T) {
	ctx, r := t.Context(), newMirror(t)
	c := commitFiles(t, r, Commit{}, "real/file", "secret")
	target, err := r.write(ctx, blobObject, []byte("real"))
	require.NoError(t, err)
	tree, err := r.put(ctx, c.Tree, "link", entry{mode: modeSymlink, id: target})
	require.NoError(t, err)

	_, err = fs.ReadFile(r.FS(ctx, tree), "link/file")
	require.ErrorIs(t, err, fs.ErrNotExist)
	for _, path := range []string{"link", "link/file", "../out", "real"} {
		_, err = r.PutFile(ctx, tree, path, nil)
		require.ErrorContains(t, err, path)
	}
}

func TestALeaseStopsAllOfAPush(t *testing.T) {
	ctx, r, remote := t.Context(), newMirror(t), newMirror(t)
	first := commitFiles(t, r, Commit{}, "f", "1")
	second := commitFiles(t, r, first, "f", "2")
	to := Remote{URL: remote.Dir}
	require.NoError(t, r.Push(ctx, to, Update{Branch: "A", To: first.ID}, Update{Branch: "B", To: second.ID}))

	var refused *RefusedError
	require.ErrorAs(t, r.Push(ctx, to, Update{"A", first.ID, second.ID}, Update{"B", first.ID, first.ID}), &refused)
	require.True(t, refused.Stale)
	require.Equal(t, []string{"B"}, refused.Branches)
	heads, err := remote.Branches(ctx)
	require.NoError(t, err)
	require.Equal(t, map[string]string{"A": first.ID, "B": second.ID}, heads)
}

func TestUnbundle(t *testing.T) {
	noise := make([]byte, maxLooseBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	t.Run("loose", func(t *testing.T) { testUnbundle(t, "1", 0) })
	t.Run("packed", func(t *testing.T) { testUnbundle(t, string(noise), 1) })
}

func testUnbundle(t *testing.T, content string, wantPacks int) {
	const ref = "refs/result"
	ctx, sender := t.Context(), newMirror(t)
	base := commitFiles(t, sender, Commit{}, "f", content)
	bundleOf := func(head Commit, revs ...string) []byte {
		file := filepath.Join(t.TempDir(), "bundle")
		require.NoError(t, sender.SetRefs(ctx, map[string]string{ref: head.ID}))
		_, err := sender.run(ctx, append([]string{"bundle", "create", "--quiet", file, ref}, revs...)...)
		require.NoError(t, err)
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		return data
	}
	good := commitFiles(t, sender, base, "f", "2")
	whole := bundleOf(good)
	flipped := bytes.Clone(whole)
	flipped[len(flipped)-40] ^= 0xff

	receiver := newMirror(t)
	head, err := receiver.Unbundle(ctx, bytes.NewReader(whole), ref)
	require.NoError(t, err)
	require.Equal(t, good.ID, head)
	packs, err := filepath.Glob(filepath.Join(receiver.Objects(), "pack", "*.pack"))
	require.NoError(t, err)
	require.Len(t, packs, wantPacks)

	// A bundle that does not declare what it is built on.
	thin := bundleOf(good, "^"+base.ID)
	from := bytes.Index(thin, []byte("\n-"))
	undeclared := slices.Concat(thin[:from], thin[from+1+bytes.IndexByte(thin[from+1:], '\n'):])
	_, err = newMirror(t).Unbundle(ctx, bytes.NewReader(undeclared), ref)
	require.ErrorIs(t, err, ErrBadBundle)

	for want, bundle := range map[string][]byte{
		"no header":      []byte("not a bundle"),
		"early EOF":      whole[:len(whole)-30],
		"damaged":        flipped,
		"unknown commit": bundleOf(good, "^"+base.ID),
		"hasDotgit":      bundleOf(commitFiles(t, sender, base, ".git/hooks/pre-commit", "run")),
	} {
		_, err := newMirror(t).Unbundle(ctx, bytes.NewReader(bundle), ref)
		require.ErrorIs(t, err, ErrBadBundle, want)
		require.ErrorContains(t, err, want)
	}
}

func TestShortLinesAreAsGitHasThem(t *testing.T) {
	ctx, r := t.Context(), newMirror(t)
	line := []Commit{commitFiles(t, r, Commit{}, "f", "root")}
	for i := range maxShortLine + 2 {
		line = append(line, commitFiles(t, r, line[i], "f", strconv.Itoa(i)))
	}
	side := commitFiles(t, r, line[1], "side", "1")
	merge, err := r.WriteCommit(ctx, Commit{Tree: side.Tree, Parents: []string{line[2].ID, side.ID}, Message: "merge\n"}, testCommitter)
	require.NoError(t, err)
	some := []Commit{line[0], line[2], line[len(line)-1], side, commitFiles(t, r, merge, "f", "top")}
	for _, tip := range some {
		for _, base := range some {
			want, err := r.run(ctx, "rev-list", "--topo-order", "--reverse", base.ID+".."+tip.ID)
			require.NoError(t, err)
			commits, err := r.Log(ctx, []string{tip.ID}, base.ID)
			require.NoError(t, err)
			var ids []string
			for _, c := range commits {
				ids = append(ids, c.ID)
			}
			require.Equal(t, want, strings.Join(ids, "\n"))
			held, err := r.Holds(ctx, base.ID, tip.ID)
			require.NoError(t, err)
			require.Equal(t, want == "", held)
		}
	}
}

func TestKnownCommitsAreLeftOutOfALog(t *testing.T) {
	r := newMirror(t)
	root := commitFiles(t, r, Commit{}, "f", "1")
	known := commitFiles(t, r, root, "f", "2")
	top := commitFiles(t, r, known, "f", "3")
	commits, err := r.LogUnknown(t.Context(), map[string]bool{known.ID: true}, []string{top.ID})
	require.NoError(t, err)
	require.Equal(t, []Commit{root, top}, commits)
}

func TestNoPathIsTakenForACommit(t *testing.T) {
	r := newMirror(t)
	root := commitFiles(t, r, Commit{}, ":colon", "1", "a/b\nc", "2")
	empty := commitFiles(t, r, root)
	top := commitFiles(t, r, empty, root.ID, "1", "z", "2")
	changed, err := r.PathsByCommit(t.Context(), []string{top.ID, empty.ID, root.ID, top.ID})
	require.NoError(t, err)
	require.Equal(t, map[string][]string{root.ID: {":colon", "a/b\nc"}, top.ID: {root.ID, "z"}}, changed)
}

func TestAMirrorIsPackedWhenGitThinksItDue(t *testing.T) {
	ctx, r := t.Context(), newMirror(t)
	c := commitFiles(t, r, Commit{}, "f", "1")
	require.NoError(t, r.SetRefs(ctx, map[string]string{"refs/heads/main": c.ID}))
	for i, sampled := 0, 0; sampled < 28; i++ {
		content := strconv.Itoa(i)
		if sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))[0] == 0x17 {
			_, err := r.write(ctx, blobObject, []byte(content))
			require.NoError(t, err)
			sampled++
		}
	}
	require.NoError(t, r.Tidy(ctx))
	require.NoFileExists(t, filepath.Join(r.Objects(), c.ID[:2], c.ID[2:]))
}

func TestWhiteSpaceIsNoContent(t *testing.T) {
	r := newMirror(t)
	c := commitFiles(t, r, Commit{}, "blank/none", "", "blank/lines", " \r\n\t\n", "blank/mark", "\uFEFF\u00a0\n",
		"[id]/late", "\n\n x", "[id]/word", "日", "[id]/zeros", "\x00\x00", "i/other", "x")
	blank := map[string]bool{"blank/none": false, "blank/lines": false, "blank/mark": false}
	for path, want := range map[string]map[string]bool{"blank": blank, "absent": {}, "[id]": {"[id]/late": true, "[id]/word": true, "[id]/zeros": true}} {
		files, err := r.Contents(t.Context(), c.ID, []string{path})
		require.NoError(t, err)
		require.Equal(t, want, files, path)
	}
	all, err := r.Contents(t.Context(), c.ID, []string{"."})
	require.NoError(t, err)
	require.Len(t, all, 7)
	require.True(t, all["i/other"])
}
