package serving

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestTheFirstReleasesWorkIsCarriedOn(t *testing.T) {
	s := story.OnGitHub(t)
	s.Program = story.Released(t)
	s.Agent(story.Task("T002", scripted.Write("T002", "done\n")),
		story.Task("T003", scripted.Write("T003", "half\n"), scripted.NeedsPerson("In dozens?")))
	database := "HARNESS_DATABASE_URL=" + s.Settings.DatabaseURL
	old, _ := s.Serve(database)
	s.WithSpec("")
	s.Comment("A", "/harness run T002 T003")
	s.UntilReply("A", "In dozens?")

	s.Grow("P", "main")
	s.Grow("Q", "P")
	s.Until("the chain is seen", func() bool { return s.BotComments("Q", "chain") != nil })
	beforeRestack := s.Repo.Head("Q")
	s.Merge("P", standin.Squash)
	s.Until("Q is restacked", func() bool { return s.Repo.Head("Q") != beforeRestack })

	s.Grow("L", "main")
	s.Grow("M", "L")
	s.ReportCI("L", forge.Pending)
	s.Comment("M", "/harness land")
	s.UntilReply("M", "is waiting for")
	s.Issues["issue"] = s.Repo.OpenIssue(s.Writer, "Paint", "")
	s.Comment("issue", "/harness run T002 --force")
	s.UntilReply("issue", "Done")

	s.Must(old.Process.Signal(syscall.SIGTERM))
	require.Zero(t, old.ExitCode())

	s.Program = ""
	s.Agent(story.Task("T003", scripted.Run("echo whole >> T003")))
	upgraded, _ := s.Serve(database)
	s.Comment("A", "/harness retry\nYes.")
	s.UntilReply("A", "Done")
	require.Equal(t, "done", s.File("A", "T002"), "the finished task was kept")
	require.Equal(t, "half\nwhole", s.File("A", "T003"), "and so was the unfinished one")
	require.Empty(t, s.WipBranches())

	s.Comment("Q", "/harness undo")
	s.Until("the undo is answered", func() bool { return s.Replies("Q") != nil })
	require.Equal(t, beforeRestack, s.Repo.Head("Q"))

	s.ReportCI("L", forge.Success)
	s.Until("M is next", func() bool { return s.Pull("M").Base == "main" })
	s.Until("M has landed", func() bool {
		if s.Repo.Status(s.Repo.Head("M"), "ci").State == "" {
			s.ReportCI("M", forge.Success)
		}
		return s.Pull("M").State == forge.Merged
	})
	s.UntilReply("M", "Landed 2 pull requests")
	require.Len(t, s.Replies("M"), 1)
	require.Len(t, s.Replies("A"), 2)

	painted := s.Opened()[0]
	s.Repo.Guard("main", standin.Gate{Approvals: 1})
	s.Must(s.Repo.Review(s.Writer, s.Pulls[painted], forge.Approved))
	s.Comment(painted, "/harness land")
	s.UntilReply(painted, "1 approval by someone who did not ask for it")
	require.NotContains(t, upgraded.Output.String(), `"level":"error"`)
}
