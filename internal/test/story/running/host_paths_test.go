package running

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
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

func TestWhatAJobReportsNamesNoPathOfTheHost(t *testing.T) {
	s := story.OnGitHub(t)
	question := "Is " + s.Settings.DataDir + "/runner/caches right?"
	s.MostlyDiligent(story.Task("T002", scripted.Write("half", "done\n"), scripted.NeedsPerson(question)))
	s.WithSpec("run:\n  verify: 'echo $PWD/src/a.go:3 $HARNESS_CACHE $HOME; false'\n")

	s.Says(s.Say("A", "/harness run T003"), "src/a.go:3 <data>/runner/")
	s.Says(s.Say("A", "/harness run T002"), `Is \<data\>/runner/caches right?`)
	require.NotContains(t, fmt.Sprint(s.Replies("A"), s.OnForge("log", "--patch", "--all")), s.Dir)
}
