// Package reference lets tests hold the manual and the listings in docs/api to the code.
package reference

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

const updateCommand = "go test ./app ./cmd/harness ./config ./handlers ./internal/{run/kinds,store,test/reference} ./runner -run Reference -update"

var update = flag.Bool("update", false, "rewrite the generated tables in docs, and add new entries to docs/api")

// Root is the folder of the module.
func Root(t *testing.T) string {
	t.Helper()
	dir, err := os.Getwd()
	require.NoError(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	require.FailNow(t, "the test does not run in a module")
	return ""
}

// Page reads a page of the manual.
func Page(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(t), "docs", name))
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// Section checks the generated part of a page that has this name.
func Section(t *testing.T, page, name, want string) {
	t.Helper()
	if *update { // the tests of several packages write to one page
		lock := flock.New(filepath.Join(Root(t), "go.mod"))
		require.NoError(t, lock.Lock())
		defer lock.Close()
	}
	begin, end := "<!-- generated: "+name+" -->\n", "<!-- end -->"
	before, rest, _ := strings.Cut(Page(t, page), begin)
	has, after, found := strings.Cut(rest, end)
	require.True(t, found, "docs/%s lacks %q and %q", page, begin, end)
	want = "\n" + strings.TrimSpace(want) + "\n\n"
	if *update {
		require.NoError(t, os.WriteFile(filepath.Join(Root(t), "docs", page), []byte(before+begin+want+end+after), 0o644))
	} else {
		require.Equal(t, want, has, "docs/%s differs from the code. Run: %s", page, updateCommand)
	}
}

// Promised checks entries against their listing. An update only adds: to break a promise takes an edit by hand.
func Promised(t *testing.T, listing string, entries []string) {
	t.Helper()
	require.NotEmpty(t, entries)
	name := "docs/api/" + listing + ".txt"
	path := filepath.Join(Root(t), name)
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, err)
	}
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := without(listed, entries); gone != nil {
		t.Errorf("These entries of %s have disappeared or changed, and people depend on them:\n\t%s\nBring them back. To break them on purpose, delete their lines.",
			name, strings.Join(gone, "\n\t"))
	}
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(listed, entries))))
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644))
	} else if added := without(entries, listed); added != nil {
		t.Errorf("These are not yet in %s:\n\t%s\nTo promise them for good, run: %s", name, strings.Join(added, "\n\t"), updateCommand)
	}
}

func without(all, some []string) (rest []string) {
	for _, entry := range all {
		if !slices.Contains(some, entry) {
			rest = append(rest, entry)
		}
	}
	return rest
}
