package checkout

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// All commits have one date, so that it tells none from another.
const shapeHelpers = `export GIT_AUTHOR_DATE='1700000000 +0000'
new() { git switch -qc "$@"; }; on() { git switch -q "$1"; }
c() { for name; do echo $name > $name; git add $name; git commit -qm $name; done; }
amend() { echo more >> $1; git commit -qa --amend --no-edit; }
git init -q -b main; c first; `

// Each branch is given as parent<branch, with the number of its own commits, and ! if it needs a restack.
func TestAParentIsFoundInHistory(t *testing.T) {
	for name, value := range map[string]string{"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_AUTHOR_NAME": "w", "GIT_AUTHOR_EMAIL": "w@example.com", "GIT_COMMITTER_NAME": "w", "GIT_COMMITTER_EMAIL": "w@example.com"} {
		t.Setenv(name, value)
	}
	for name, c := range map[string]struct{ script, want string }{
		"the parent went on":               {"new z; c z1; new b; c b1; on z; c z2", "main<z2 z<b1!"},
		"amended twice and renamed":        {"new a; c a1; new b; c b1; on a; amend a1; amend a1; git branch -m x", "main<x1 x<b1!"},
		"rebased onto a newer trunk":       {"new a; c a1; new b; c b1; on main; c m; git rebase -q main a", "a<b1! main<a1"},
		"squashed":                         {"new a; c a1 a2; new b; c b1; on a; git reset -q --soft main; git commit -qm all", "a<b1! main<a1"},
		"the middle was restacked by hand": {"new a; c a1; new b; c b1; new c; c c1; on a; amend a1; git rebase -q --onto a b~ b", "a<b1 b<c1! main<a1"},
		"the middle left its parent":       {"new a; c a1; new b; c b1; new c; c c1; git rebase -q --onto main a b; on main", "b<c1! main<a1 main<b1"},
		"siblings":                         {"new a; c a1; new b; c b1; new c a; c c1; on a; amend a1", "a<b1! a<c1! main<a1"},
		"siblings whose parent is deleted": {"new a; c a1; new b; c b1; new c a; c c1; on main; git branch -qD a", "main<b2 main<c2"},
		"cut out of one branch":            {"new c; c a1 b1 c1; git branch a c~2; git branch b c~", "a<b1 b<c1 main<a1"},
		"cut out and amended":              {"new b; c a1 a2 b1; new a b~; amend a2", "a<b1! main<a2"},
		"commits moved to a child":         {"new a; c a1 b1; new b; new c; c c1; git branch -f a a~", "a<b1 b<c1 main<a1"},
		"two at one commit":                {"new z; c z1; new a; new top; c t1", "main<z1 z<a0 z<top1"},
		"a backup before an amend":         {"new a; c a1; git branch backup; new b; c b1; on a; amend a1", "a<b1! a<backup0 main<a1"},
		"a backup before more commits":     {"new a; c a1; git branch safe; c a2", "a<safe0 main<a2"},
		"a backup before a squash":         {"new a; c a1 a2; new b; c b1; on a; git branch safe; git reset -q --soft main; git commit -qm all", "a<b1! a<safe0 main<a1"},
		"a backup that a rebase carried":   {"new a; c a1; git branch safe; c a2; on main; c m; git rebase -q --update-refs main a", "main<a2"},
		"a backup by its name":             {"new a; c a1 a2; git branch a-backup a~", "a<a-backup0 main<a2"},
		"work on backups":                  {"new backup; c a1; new b; c b1", "backup<b1 main<backup1"},
		"started, and then the parent":     {"new a; c a1; new b; on a; c a2; on b", "a<b0 main<a2"},
		"the child merged its parent":      {"new a; c a1; new b; c b1; on a; c a2; on b; git merge -q --no-edit a", "a<b2 main<a2"},
		"places changed, then amended":     {"new a; c a1; new b; c b1; git rebase -q --onto main a b; git rebase -q b a; on b; amend b1", "b<a1! main<b1"},
		"the top alone was rebased":        {"new a; c a1; new b; c b1; on main; c m; git rebase -q main b", "a<b1! main<a1"},
		"a branch to try them together":    {"new a; c a1; new all main; git merge -q --no-ff --no-edit a; on main", "main<a1 main<all2"},
		"a detached head":                  {"new a; c a1; new b main; c b1; git switch -q --detach", "main<a1 main<b1"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			shell := exec.CommandContext(t.Context(), "sh", "-ec", shapeHelpers+c.script)
			shell.Dir = dir
			out, err := shell.CombinedOutput()
			require.NoError(t, err, string(out))
			here, err := Open(t.Context(), dir, io.Discard)
			require.NoError(t, err)
			defer here.Close()
			report, err := here.Log(t.Context())
			require.NoError(t, err)
			var got []string
			for _, b := range report.Branches {
				got = append(got, fmt.Sprintf("%s<%s%d%s", b.Parent, b.Branch, b.Commits, map[bool]string{true: "!"}[b.NeedsRestack]))
			}
			slices.Sort(got)
			assert.Equal(t, c.want, strings.Join(got, " "))
		})
	}
}
