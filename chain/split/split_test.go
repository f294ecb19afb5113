package split_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/split"
	"github.com/agentharness/agent-harness/internal/spec"
)

const taskList = `## Phase 1: Setup
- [ ] T001 Make the shelf
- [ ] T002 Paint it

## Phase 2: Reports
- [ ] T003 [US1] Sort the items
- [ ] T004 [US1] Print them
`

// original takes each commit as "MESSAGE | PATH PATH".
func original(listed *spec.Spec, commits ...string) split.Original {
	o := split.Original{Branch: "big", Title: "Big"}
	for i, commit := range commits {
		message, paths, _ := strings.Cut(commit, " | ")
		subject, _, _ := strings.Cut(message, "\n")
		o.Head = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))
		o.Commits = append(o.Commits, split.Commit{ID: o.Head, Subject: subject, Message: message, Paths: strings.Fields(paths), Spec: listed})
	}
	return o
}

// outline gives each part's branch, and its commits by their places in the original.
func outline(o split.Original, g split.Grouping) string {
	places := map[string]int{}
	for i, c := range o.Commits {
		places[c.ID] = i + 1
	}
	var parts []string
	for _, part := range g.Parts {
		text := strings.TrimPrefix(part.Branch, "big--") + ":"
		for _, c := range part.Commits {
			text += fmt.Sprint(places[c.ID])
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " ")
}

func TestPropose(t *testing.T) {
	listed, err := spec.Load(fstest.MapFS{"specs/001-shelf/tasks.md": {Data: []byte(taskList)}}, spec.FolderAt("specs/001-shelf"))
	require.NoError(t, err)
	const tasks = "specs/001-shelf/tasks.md"
	for name, c := range map[string]struct {
		spec    *spec.Spec
		commits []string
		want    string
	}{
		"by phase": {listed, []string{"T001: make | a", "feat(t2): paint | b", "Sort [T003] | c", "Print\n\nTask: T004 | d"},
			"phase-1-setup:12 phase-2-reports:34"},
		"by task within one phase": {listed, []string{"T001 make | a", "T001 mend | b", "T002 paint | c"}, "t001-make-the-shelf:12 t002-paint-it:3"},
		"phases and stories named": {listed, []string{"Phase 1 done | a", "US1: reports | b"}, "phase-1-setup:1 phase-2-reports:2"},
		"progress holds no commit back": {listed, []string{"T001 | a " + tasks, "T003 | b " + tasks, "T002 | c " + tasks},
			"phase-1-setup:13 phase-2-reports:2"},
		"progress alone stays in place": {listed, []string{"T001 | a", "T003 | b", "Tick | " + tasks}, "phase-1-setup:1 phase-2-reports:23"},
		"a fix follows its file":        {listed, []string{"T001 | a", "T003 | b", "oops | a"}, "phase-1-setup:13 phase-2-reports:2"},
		"a shared file keeps the order": {listed, []string{"T001 | a", "T003 | b", "T002 | b"}, "phase-1-setup:1 phase-2-reports:2 phase-1-setup-2:3"},
		"one task goes by folder":       {listed, []string{"T001 api | api/a", "T001 web | web/a"}, "api:1 web:2"},
		"tasks without a list":          {nil, []string{"T001 make | a", "task 1: more | b", "T2 paint | c"}, "t001-make:12 t2-paint:3"},
		"phases without a list":         {nil, []string{"phase 1: x | a", "Phase-2 y | b", "phase 02 z | c"}, "phase-1:1 phase-2:23"},
		"words that only look like ids": {nil, []string{"Use t3.micro | ops/a", "1.2.3 release | ops/b", "UTF8 in sha256 | web/a"}, "ops:12 web:3"},
		"by folder, below containers":   {nil, []string{"a | src/db/a src/db/sql/b", "b | src/web/a", "c | src/db/sql/c", "d | README"}, "db:13 web:2 top-level-files:4"},
		"names that make no slug":       {nil, []string{"a | 文档/a", "b | 代码/a"}, "part:1 part-2:2"},
		"nothing tells them apart":      {nil, []string{"a | a", "b | b", "empty"}, "top-level-files:123"},
	} {
		t.Run(name, func(t *testing.T) {
			o := original(c.spec, c.commits...)
			assert.Equal(t, c.want, outline(o, split.Propose(o, split.Gathered)))
			cut := split.Propose(o, split.AsCommitted)
			assert.Equal(t, o.Commits, cut.Commits())
		})
	}
}

func TestTheLargestProposalFitsACommentAndReadsBack(t *testing.T) {
	var commits []string
	for i := range split.MaxCommits {
		commits = append(commits, fmt.Sprintf("%s | folder%d/file", strings.Repeat("長い ", 100), i))
	}
	o := original(nil, commits...)
	proposed := split.Propose(o, split.Gathered)
	assert.Len(t, proposed.Parts, 20)
	assert.Less(t, len(proposed.Text()), 60_000)
	read, err := split.Parse(proposed.Text(), o)
	require.NoError(t, err)
	assert.Equal(t, proposed, read)
}

// grouping puts the ids of three commits in for $1, $2 and $3.
func grouping(text string) (string, split.Original) {
	o := original(nil, "one", "two", "three")
	return strings.NewReplacer("$1", o.Commits[0].ID[:7], "$2", o.Commits[1].ID[:7], "$3", o.Commits[2].ID[:7]).Replace(text), o
}

func TestParseTakesAGroupingAsPeopleTypeIt(t *testing.T) {
	for name, typed := range map[string]string{
		"plain":         "head $3\npr x First\n  $1 one\n  $3\npr y two\n  $2 whatever\n",
		"from Windows":  "\ufeffpr x First\r\n\u00a0 $1\r\n\t$3\r\n\r\npr y\r\n$2",
		"quoted":        "> /harness split --apply\n> ```text\n> pr x First\n> $1\n> $3\n> pr y\n> $2\n> ```",
		"as a list":     "1. PR `x`: First\n   - `$1` one\n   * $3\n2. MR y\n   - $2",
		"like a rebase": "# a note\npr x First\npick $1 one\npick $3 three\npr y\npick $2",
	} {
		t.Run(name, func(t *testing.T) {
			text, o := grouping(typed)
			require.True(t, split.IsGrouping(text))
			g, err := split.Parse(text, o)
			require.NoError(t, err)
			assert.Equal(t, "x:13 y:2", outline(o, g))
			assert.Equal(t, []string{"First", "two"}, []string{g.Parts[0].Title, g.Parts[1].Title})
		})
	}
}

func TestARemarkIsNoGrouping(t *testing.T) {
	for _, remark := range []string{"", "Thanks!", "added a dead end\nface it"} {
		assert.False(t, split.IsGrouping(remark), remark)
	}
}

func TestParseNamesEachFault(t *testing.T) {
	for _, c := range []struct{ typed, want string }{
		{"pr x\n$1\npr y\n$2", "Left out: $3"},
		{"pr x\n$1\n$2\npr y\n$2\n$3", "Line 5: $2 is on line 3 already."},
		{"pr x\n$1\n$2\npr y\n$3\nabcdef0", "Line 6: abcdef0 is not a commit of this pull request."},
		{"$1\npr x\n$2\npr y\n$3", `Line 1: $1 has no "pr BRANCH TITLE" line above it.`},
		{"pr x\n$1\n$2\npr x\n$3", "Line 4: The branch x is named twice."},
		{"pr x\n$1\n$2\npr\n$3", `Line 4: "pr" needs the name of a new branch.`},
		{"pr x\n$1\n$2\n$3\npr y", "The branch y has no commit."},
		{"pr x\n$1\n$2\n$3", `A split needs two "pr BRANCH TITLE" lines or more.`},
		{"pr x\n$1\nsquash $2\n$2\npr y\n$3", `Line 3: "squash $2" is neither`},
		{"pr x\n$1\n$2\npr " + strings.Repeat("y", 201) + "\n$3", "Line 4: The name of a branch has at most 200 bytes."},
		{"head $2\npr x\n$1\npr y\n$2", "the grouping is for $2, and the head is now $3"},
		{strings.Repeat("pr x\n", split.MaxParts+1), "A split makes at most 50 pull requests."},
		{strings.Repeat("\n", split.MaxBytes+1), "It is longer than 256 KiB."},
	} {
		text, o := grouping(c.typed)
		want, _ := grouping(c.want)
		_, err := split.Parse(text, o)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "\n", "it is the only fault")
	}
}
