package git

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// files maps paths to their content. "x:" before that makes an executable, and "l:" a link.
type files map[string]string

func commitOf(t *testing.T, r *Repo, content files, parents ...string) Commit {
	tree := ""
	for path, text := range content {
		e := entry{mode: modeFile}
		if rest, is := strings.CutPrefix(text, "x:"); is {
			e.mode, text = modeExecutable, rest
		} else if rest, is := strings.CutPrefix(text, "l:"); is {
			e.mode, text = modeSymlink, rest
		}
		var err error
		e.id, err = r.write(t.Context(), blobObject, []byte(text))
		require.NoError(t, err)
		tree, err = r.put(t.Context(), tree, path, e)
		require.NoError(t, err)
	}
	tree, err := r.CopyPaths(t.Context(), tree, "", nil)
	require.NoError(t, err)
	c, err := r.WriteCommit(t.Context(), Commit{Tree: tree, Parents: parents}, testCommitter)
	require.NoError(t, err)
	return c
}

// absorbed takes a trunk, the spans on it and the work on those.
func absorbed(t *testing.T, r *Repo, history ...files) ([]Span, []Share) {
	var line []Span
	tip := commitOf(t, r, history[0])
	for _, content := range history[1:] {
		next := commitOf(t, r, content, tip.ID)
		line, tip = append(line, Span{From: tip.ID, To: next.ID}), next
	}
	line = line[:len(line)-1]
	shares, err := r.Absorb(t.Context(), line, tip.ID, func(path string) bool { return path == "protected" })
	require.NoError(t, err)
	require.Equal(t, tip.Tree, shares[len(shares)-1].Tree)
	return line, shares
}

// f is a file with a line for each letter.
func f(letters string) files { return files{"f": lines(letters)} }

func lines(letters string) string { return strings.Join(strings.Split(letters, ""), "\n") + "\n" }

func TestWhereAHunkGoes(t *testing.T) {
	const odd = "a dir/\"é\n\xff*:-x"
	// A is the lower of two spans. wantA is what it ends with, if it gets anything.
	for name, row := range map[string]struct{ trunk, a, b, work, wantA files }{
		"a line of A":               {f("123"), f("1a23"), f("1a23b"), f("1A23b"), f("1A23")},
		"a line of B":               {f("123"), f("1a23"), f("1a23b"), f("1a23B"), nil},
		"a line of the trunk":       {f("12345"), f("a12345"), f("a12345b"), f("a12X45b"), nil},
		"one of each":               {f("12345"), f("a12345"), f("a12345b"), f("A12X45B"), f("A12345")},
		"B has moved the lines":     {f("1234"), f("123a4"), f("bbb13a4"), f("bbb13A4"), f("123A4")},
		"an insertion within A":     {f("12"), f("ac12"), f("ac12b"), f("aXc12b"), f("aXc12")},
		"an insertion at the top":   {f("12"), f("a12"), f("a12b"), f("Xa12b"), f("Xa12")},
		"an insertion next to A":    {f("12"), f("a12"), f("a12b"), f("aX12b"), f("aX12")},
		"a deletion":                {f("12"), f("ac12"), f("ac12b"), f("c12b"), f("c12")},
		"a line that A had deleted": {f("1234"), f("134"), f("134b"), f("1234b"), f("1234")},
		"two owners":                {f("12"), f("1a2"), f("1ab2"), f("1AB2"), nil},
		"A's line next to B's":      {f("12"), f("1a2"), f("1ab2"), f("1Ab2"), nil},
		"A's line, rewritten by B":  {f("12"), f("1a2"), f("1b2"), f("1X2"), nil},
		"a file that A added":       {files{}, f("acd"), f("acdb"), f("Acdb"), f("Acd")},
		"an empty file of A":        {files{}, files{"f": ""}, files{"f": "", "b": "b"}, files{"f": "X\n", "b": "b"}, f("X")},
		"all lines of a file":       {files{}, f("a"), f("a"), files{"f": ""}, files{"f": ""}},
		"a new file":                {files{}, f("a"), f("a"), files{"f": "a\n", "g": "g\n"}, nil},
		"a deleted file":            {files{}, f("a"), f("a"), files{}, nil},
		"a renamed file":            {files{}, f("acdefghi"), f("acdefghi"), files{"g": lines("Acdefghi")}, nil},
		"a file that B renamed":     {files{}, f("acdefghi"), files{"g": lines("acdefghib")}, files{"g": lines("Acdefghib")}, f("Acdefghi")},
		"a file that A renamed":     {files{"e": lines("12345678")}, f("a12345678"), f("a12345678"), f("A1234567X"), f("A12345678")},
		"a binary file":             {files{}, files{"f": "a\x00\n"}, files{"f": "a\x00\n"}, files{"f": "A\x00\n"}, nil},
		"a file that B made text":   {files{}, files{"f": "a\n1\n\x00"}, f("a1"), f("A1"), nil},
		"a link":                    {files{}, files{"f": "l:a"}, files{"f": "l:a"}, files{"f": "l:A"}, nil},
		"a mode":                    {files{}, f("a"), f("a"), files{"f": "x:a\n"}, nil},
		"a mode and a line":         {files{}, f("a"), f("a"), files{"f": "x:A\n"}, f("A")},
		"a mode that B set":         {files{}, f("a"), files{"f": "x:a\n"}, files{"f": "x:A\n"}, f("A")},
		"CRLF":                      {files{}, files{"f": "a\r\n1\r\n"}, files{"f": "a\r\n1\r\nb\r\n"}, files{"f": "A\r\n1\r\nb\r\n"}, files{"f": "A\r\n1\r\n"}},
		"no last newline":           {files{}, files{"f": "1\na"}, files{"f": "b\n1\na"}, files{"f": "b\n1\na\nX"}, files{"f": "1\na\nX"}},
		"only the last newline":     {files{}, files{"f": "1\na"}, files{"f": "b\n1\na"}, f("b1a"), f("1a")},
		"text like a hunk's header": {files{}, files{"f": "a\n"}, files{"f": "a\n"}, files{"f": "\r@@ -9 +9 @@\n"}, files{"f": "\r@@ -9 +9 @@\n"}},
		"an odd path":               {files{}, files{odd: "a\n"}, files{odd: "a\n"}, files{odd: "A\n"}, files{odd: "A\n"}},
		"a path that stays":         {files{}, files{"protected": "a\n"}, files{"protected": "a\n"}, files{"protected": "A\n"}, nil},
		"one that it had in A":      {files{}, files{"protected": "a\n"}, f("a"), f("A"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newMirror(t)
			_, shares := absorbed(t, r, row.trunk, row.a, row.b, row.work)
			require.Equal(t, row.wantA != nil, shares[0].Hunks != nil)
			if row.wantA == nil {
				row.wantA = row.a
				require.Equal(t, commitOf(t, r, row.b).Tree, shares[1].Inherited)
			}
			require.Equal(t, commitOf(t, r, row.wantA).Tree, shares[0].Tree)
		})
	}
}

// Git's own merge is the judge: each span, restacked on the share below it, has the tree that it is to inherit.
func TestSharesRestackCleanly(t *testing.T) {
	r, random, moved := newMirror(t), rand.New(rand.NewPCG(17, 3)), 0
	replayer := Replayer{Repo: r, By: testCommitter, Files: linesOnly{}}
	for range 30 {
		var text []string
		var history []files
		for writer := range 5 {
			for edit := range 3 {
				at, added := random.IntN(len(text)+1), random.IntN(3)
				if writer == 0 {
					added = 6
				}
				text = slices.Delete(text, at, min(len(text), at+random.IntN(3)))
				for n := range added {
					text = slices.Insert(text, at, fmt.Sprintln(writer, edit, n))
				}
			}
			history = append(history, files{"f": strings.Join(text, "")})
		}
		line, shares := absorbed(t, r, history...)
		for i := 1; i < len(line); i++ {
			own, err := r.ReadCommit(t.Context(), line[i].To)
			require.NoError(t, err)
			restacked, err := replayer.apply(t.Context(), shares[i-1].Tree, line[i].From, own)
			require.NoError(t, err)
			require.Empty(t, restacked.conflicts, history)
			require.Equal(t, shares[i].Inherited, restacked.tree, history)
			moved += len(shares[i-1].Hunks)
		}
	}
	require.Greater(t, moved, 15)
}
