// Package restacking has the stories of chains: merges, pushes, races and the commands that move branches.
// The tables in chain/restack vary the histories. CI tells each TestRestack story again with a newer git.
package restacking

import (
	"testing"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestMain(m *testing.M) {
	story.DefaultFlag("rapid.seed", "1")
	story.DefaultFlag("rapid.checks", "12")
	story.DefaultFlag("rapid.nofailfile", "true")
	story.Main(m)
}

// TestOnPostgres tells the main story once more.
func TestOnPostgres(t *testing.T) {
	story.OnPostgres(t, map[string]func(*testing.T){
		"a squash": TestRestackAfterASquashWhereEveryCommitEditsOneFile,
	})
}
