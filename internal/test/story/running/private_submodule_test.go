package running

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestARetryDoesNotBorrowTheFirstAskersAccessToASubmodule(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(scripted.On("Copy the library", scripted.Run("cat library/file > seen; true")),
		story.Task("T003", scripted.Run("test -f library/file && touch first"), scripted.NeedsPerson("What now?")))
	s.Repo.SetVisibility(standin.Private)
	s.WithSpec("")
	s.On("main")
	library, err := s.Forge.CreateRepo("libraries/library")
	s.Must(err)
	library.SetVisibility(standin.Private)
	second := s.Forge.AddUser("second", standin.Writer)
	library.Grant(second, standin.Outsider)
	head, err := library.Commit(s.Writer, standin.Commit{Branch: "main", Message: "Begin", Files: map[string]string{"file": "private"}})
	s.Must(err)
	s.Git("config", "--file", ".gitmodules", "submodule.library.path", "library")
	s.Git("config", "--file", ".gitmodules", "submodule.library.url", "../../libraries/library")
	s.Git("update-index", "--add", "--cacheinfo", "160000,"+head+",library")
	s.Git("add", ".gitmodules")
	s.Git("commit", "--message", "Add the library")
	s.Git("reset", "--hard")
	s.Push("main")
	s.Grow("B", "main")
	s.Says(s.Say("B", "/harness run T003"), "What now?")

	reply := s.SayAs(second, "B", "/harness retry\nCopy the library")

	require.Contains(t, s.Files("B"), "first")
	require.Empty(t, s.File("B", "seen"))
	s.Says(reply, "Done", "submodule `library`: `it does not exist, or")
}
