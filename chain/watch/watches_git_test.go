package watch

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/git"
)

func TestOnlyAPersonsCommitReleasesTheBrakes(t *testing.T) {
	const person, app, gitHub = "Abbot <abbot@example.com>", "formatter[bot] <1+formatter[bot]@users.noreply.github.com>", "GitHub <noreply@github.com>"
	for _, c := range []struct {
		author, committer string
		want              bool
	}{
		{person, person, true},
		{person, gitHub, true},
		{app, person, true},
		{person, app, false},
		{app, gitHub, false},
		{person, "harness <harness@example.com>", false},
		{person, "github-actions <github-actions@github.com>", false},
		{person, "Formatter <project_7_bot_0a1b@noreply.example.com>", false},
	} {
		assert.Equal(t, c.want, isPersons(c.author, c.committer, git.Committer{Name: "harness"}), "%+v", c)
	}
}
