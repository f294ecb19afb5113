// Package running has the stories of agent runs and missions.
package running

import (
	"testing"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestMain(m *testing.M) { story.Main(m) }

// TestOnPostgres tells the main stories once more.
func TestOnPostgres(t *testing.T) {
	story.OnPostgres(t, map[string]func(*testing.T){
		"a run":           TestRunCommitsTheTaskWithItsProgress,
		"a restart":       TestARunSurvivesARestart,
		"a cancel":        TestCancelKeepsTheWork,
		"the token cap":   TestDailyTokenCap,
		"a runner's word": TestOnlyTheHolderOfALeaseIsServed,
	})
}
