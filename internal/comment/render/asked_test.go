package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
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
