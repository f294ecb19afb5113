package running

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// The stories of public repositories, and of Git LFS, are told on a real Gitea.
func TestAnInternalRepositoryGetsNoPrivateSubmodule(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Agent(story.Task("T003", scripted.Run("cat internal/file private/file > seen; true")))
		s.Repo.SetVisibility(standin.Internal)
		s.WithSpec("")
		s.On("main")
		for _, visibility := range []standin.Visibility{standin.Internal, standin.Private} {
			name := string(visibility)
			repo, err := s.Forge.CreateRepo("libraries/" + name)
			s.Must(err)
			repo.SetVisibility(visibility)
			head, err := repo.Commit(s.Writer, standin.Commit{Branch: "main", Message: "Begin", Files: map[string]string{"file": name}})
			s.Must(err)
			s.Git("config", "--file", ".gitmodules", "submodule."+name+".path", name)
			s.Git("config", "--file", ".gitmodules", "submodule."+name+".url", "../../libraries/"+name)
			s.Git("update-index", "--add", "--cacheinfo", "160000,"+head+","+name)
		}
		s.Git("add", ".gitmodules")
		s.Git("commit", "--message", "Add the libraries")
		s.Git("reset", "--hard")
		s.Push("main")
		s.Grow("B", "main")

		s.Says(s.Say("B", "/harness run T003"), "Done", "submodule `private`: `it is private, and this repository is not`")
		require.Equal(s.T, "internal", s.File("B", "seen"))
	})
}
