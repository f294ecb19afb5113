package running

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/scripted"
	"github.com/agentharness/agent-harness/internal/story"
)

func TestWhatARunCommitsNamesNoPathOfTheHost(t *testing.T) {
	s := story.OnGitHub(t)
	s.MostlyDiligent(story.Task("T002", scripted.Write("half", "done\n"), scripted.NeedsPerson("Which colour?")))
	s.WithSpec("")
	s.Says(s.Say("A", "/harness run T003"), "Done")
	s.Says(s.Say("A", "/harness run T002"), "Blocked")

	committed := s.OnForge("log", "--patch", "--all")
	s.Says(committed, `"worktree_create"`, "Which colour?")
	require.NotContains(t, committed, s.Dir)
}
