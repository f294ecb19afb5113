package running

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// withPrivateLibrary makes the submodule library, and the pull request B. It returns a writer who may not read the library.
func withPrivateLibrary(s *story.Story) *standin.User {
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
	return second
}

func TestARetryDoesNotBorrowTheFirstAskersAccessToASubmodule(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(scripted.On("Copy the library", scripted.Run("cat library/file > seen; true")),
		story.Task("T003", scripted.Run("test -f library/file && touch first"), scripted.NeedsPerson("What now?")))
	second := withPrivateLibrary(s)
	s.Says(s.Say("B", "/harness run T003"), "What now?")

	reply := s.SayAs(second, "B", "/harness retry\nCopy the library")

	require.Contains(t, s.Files("B"), "first")
	require.Empty(t, s.File("B", "seen"))
	s.Says(reply, "Done", "submodule `library`: `it does not exist, or")
}

func TestASteerDoesNotBorrowTheAskersAccessToASubmodule(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(scripted.On("Copy the library", scripted.Run("cat library/file > seen; true")),
		story.Task("T003", working.Action(), scripted.Run("test -f library/file && touch first")))
	second := withPrivateLibrary(s)
	s.Comment("B", "/harness run T003")
	working.Await()

	s.CommentAs(second, "B", "/harness steer Copy the library")
	s.UntilReply("B", "Passed on to run")
	time.Sleep(2 * job.HeartbeatEvery) // one of which would bring it
	working.Open()
	s.Settle()

	require.Subset(t, s.Files("B"), []string{"first", "seen"})
	require.Empty(t, s.File("B", "seen"))
	s.Says(s.Replies("B")[0], "Done", "given to the agent", "submodule `library`: `it does not exist, or")
}

func TestWordsFromAnEarlierHandOverDoNotBorrowAccessToASubmodule(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(scripted.Rule{When: []string{"Copy the library", "Go on."}, Do: []scripted.Action{scripted.Run("cat library/file > seen; true")}},
		scripted.Always(scripted.NeedsPerson("What now?")))
	second := withPrivateLibrary(s)
	s.Issues["issue"] = s.Repo.OpenIssue(s.Writer, "Paint the shelf", "")
	s.SayAs(second, "issue", "/harness do Copy the library")

	s.Says(s.Say("issue", "/harness do Go on."), "Done")

	const branch = "harness/issue-3-paint-the-shelf"
	require.Contains(t, s.Files(branch), "seen")
	require.Empty(t, s.File(branch, "seen"))
}
