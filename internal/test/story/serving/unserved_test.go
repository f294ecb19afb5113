package serving

import (
	"testing"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestARunWaitsWhileItsRepositoryIsOutOfTheSettings(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("T003", scripted.Write("T003", "done\n")))
	s.Settings.RunnerSlots, s.Settings.RunnerToken = 0, "no runner comes"
	s.WithSpec("")
	s.Comment("A", "/harness run T003")
	s.UntilReply("A", "T003")
	s.Stop()

	served := s.Settings.Repos
	s.Settings.Repos, s.Settings.RunnerSlots, s.Settings.AdminToken = []string{"nobody/*"}, 1, story.AdminToken
	s.Start()
	s.Admin().Await("/", "it has unfinished runs, but its forge or its name is not in this server")
	s.Shows("A", "main", "a1", "a2")
	s.Stop()

	s.Settings.Repos = served
	s.Start()
	s.Settle()
	s.Shows("A", "main", "a1", "a2", "T003: Count the items", "Record T003 as completed")
}
