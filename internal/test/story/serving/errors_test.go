package serving

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about failures that must reach a person.

func badGateway(method, path string) standin.Fault {
	return standin.Fault{Method: method, Path: path, Times: -1, Status: http.StatusBadGateway}
}

// twoChains are main ← A ← B and main ← X ← Y.
func twoChains(s *story.Story) {
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Grow("X", "main")
	s.Grow("Y", "X")
	s.Settle()
}

func TestARunInACheckoutSaysThatItsRefCannotBeWritten(t *testing.T) {
	s := story.OnGitHub(t)
	s.WithoutServer()
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	const refuseRunRefs = "#!/bin/sh\n! grep ' refs/harness/runs/' | grep -qv ' 0* refs/'\n"
	s.Must(os.MkdirAll(filepath.Join(s.Path, ".git", "hooks"), 0o700))
	s.Must(os.WriteFile(filepath.Join(s.Path, ".git", "hooks", "reference-transaction"), []byte(refuseRunRefs), 0o700))
	s.Says(s.Harness(1, "run", "T002"), "aborted by hook")
	require.Empty(t, s.Git("status", "--porcelain"), "no task is blamed for it")
}

func TestARestackInACheckoutSaysWhatItCouldNotFinish(t *testing.T) {
	s := story.OnGitHub(t)
	s.WithoutServer()
	s.Chain()
	s.Merge("A", standin.Squash)
	lift := s.Forge.Inject(badGateway(http.MethodPost, "/comments$"))
	s.Says(s.Harness(1, "restack"), "branches are in place", "502")
	s.Shows("B", "main", "b1", "b2")
	lift()
	s.Says(s.Harness(0, "restack"), "Restack done")
	require.Len(t, s.Repo.Comments(s.Pulls["B"]), 1)
}

func TestARestackIsNotCalledDoneWhileItsOwnChainFails(t *testing.T) {
	s := story.OnGitHub(t)
	twoChains(s)
	s.On("A")
	s.Commit("a3", "a3", "a3\n")
	s.Push("A")
	s.Settle()
	lift := s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "/statuses/", Times: -1, Status: http.StatusBadGateway})
	s.Comment("B", "/harness restack")
	s.Until("it is answered", func() bool { return s.Replies("B") != nil })
	s.Says(s.Replies("B")[0], "is delayed", "502")

	s.Comment("Y", "/harness restack")
	s.UntilReply("Y", "Restack done") // another chain's failure is not its own
	lift()
	s.UntilReply("B", "Restack done")
}

func TestAFailedPushHidesNoOtherChainsFailure(t *testing.T) {
	s := story.OnGitHub(t)
	twoChains(s)
	s.Forge.Inject(badGateway(http.MethodPatch, "/pulls/2$"))
	s.Forge.Inject(badGateway(http.MethodPost, "/git-receive-pack$"))
	s.Merge("A", standin.Squash)
	s.Merge("X", standin.Squash)
	var failure string
	s.Until("the push has failed", func() bool {
		lines := story.Lines(s.Log.String())
		i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "cannot reach the repository") })
		failure = lines[max(i, 0)]
		return i >= 0
	})
	s.Says(failure, "retarget #2")
}
