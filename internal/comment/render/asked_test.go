package render

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/forge"
)

func TestTheCommitsSubjectIsFoundAsModelsWriteIt(t *testing.T) {
	for answer, want := range map[string][2]string{
		"Renamed it.\n\nCommit: Rename `a` to `b`":          {"Rename `a` to `b`", "Renamed it."},
		"Renamed it.\n\n**Commit:** Rename a\nMore.":        {"Rename a", "Renamed it.\n\nMore."},
		"`Commit: Rename a`\n\nRenamed it.":                 {"Rename a", "Renamed it."},
		"Commit: `Rename a`":                                {"Rename a", ""},
		"Commit: first\nCommit: second":                     {"second", "Commit: first"},
		"Commit 1a2b broke it. The Commit: type is unused.": {"", "Commit 1a2b broke it. The Commit: type is unused."},
	} {
		subject, rest := CutCommitSubject(answer)
		assert.Equal(t, want, [2]string{subject, rest}, answer)
	}
}

func TestTheLinesOfAThreadAreNamed(t *testing.T) {
	for want, lines := range map[string]forge.Lines{
		"the whole pull request": {},
		"`a.go`":                 {Path: "a.go"},
		"`a.go:7`":               {Path: "a.go", First: 7, Last: 7},
		"`a.go:3-7`, as it was before this pull request": {Path: "a.go", First: 3, Last: 7, Old: true},
	} {
		assert.Equal(t, want, linesNamed(lines))
	}
}
