package serving

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about keeping a server: backups and limits.

func TestABackupIsRestored(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(story.Task("T002", scripted.Write("T002", "half\n"), scripted.Use(1200, 0.02), scripted.NeedsPerson("Which colour?")),
		story.Task("T003", working.Action(), scripted.Write("T003", "done\n")))
	s.WithSpec("")
	s.Grow("B", "A")
	s.Grow("C", "B")
	s.Grow("X", "main")
	s.Says(s.Say("X", "/harness run T002"), "Which colour?")
	s.Grow("Y", "main")
	s.Say("Y", "/harness land")
	before := s.Heads("B", "C")
	s.Squash("A")
	s.Comment("X", "/harness run T003")
	working.Await()

	backup := filepath.Join(s.Dir, "backup.db")
	s.Says(s.Harness(0, "backup", "--data-dir", s.Settings.DataDir, backup), "Copied")
	s.Says(s.Harness(1, "backup", "--data-dir", s.Settings.DataDir, backup), "exists already")
	copied, err := os.ReadFile(backup)
	s.Must(err)
	s.Comment("C", "/harness help")
	s.Grow("Z", "Y")
	s.UntilReply("C", "What it does")
	s.Until("Z is in a chain", func() bool { return s.BotComments("Z", "chain") != nil })
	s.Stop()
	s.Must(os.RemoveAll(s.Settings.DataDir))
	s.Must(os.Mkdir(s.Settings.DataDir, 0o700))
	s.Must(os.WriteFile(filepath.Join(s.Settings.DataDir, "harness.db"), copied, 0o600))
	working.Open()

	s.Forge.Hooks.SendTo("")
	s.Comment("C", "/harness status") // the sweep finds it along with all that the backup lacks
	s.Start()
	s.Until("the sweep has caught up", func() bool { return len(s.Replies("C")) > 1 })
	s.Settle()
	require.Len(t, s.Replies("C"), 2)
	require.Len(t, s.BotComments("Z", "chain"), 1)
	require.Len(t, s.Replies("X"), 2)
	s.Shows("X", "main", "x1", "x2", "T003: Count the items", "Record T003 as completed")
	s.Say("B", "/harness undo")
	require.Equal(t, before, s.Heads("B", "C"))
}

func TestOnePersonCannotFillTheQueue(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.RunnerSlots, s.Settings.RunnerToken, s.Settings.RunsPerPerson = 0, "no runner comes", 1
	s.WithSpec("")
	answerTo := func(author *standin.User, command string) string {
		key := fmt.Sprintf("reply-%d-%d ", s.Pulls["A"], s.CommentAs(author, "A", command))
		s.Until(command+" is answered", func() bool { return s.BotComments("A", key) != nil })
		return s.BotComments("A", key)[0]
	}
	const refused = "`writer` has reached the limit of 1 unfinished runs"
	require.NotContains(t, answerTo(s.Writer, "/harness run T002"), refused)
	s.Says(answerTo(s.Writer, "/harness run T003"), refused, "`/harness cancel`")
	require.NotContains(t, answerTo(s.Forge.AddUser("other", standin.Writer), "/harness run T003"), "limit")
	answerTo(s.Writer, "/harness cancel")
	s.Settle()
	require.NotContains(t, answerTo(s.Writer, "/harness run T002"), refused)

	s.Stop()
	s.Forge.Hooks.SendTo("")
	before, stranger := len(s.Replies("A")), s.Forge.AddUser("stranger", standin.Outsider)
	for range 60 {
		s.CommentAs(stranger, "A", "/harness help")
	}
	s.Comment("A", "/harness help")
	s.Start()
	s.UntilReply("A", "What it does")
	require.Len(t, s.Replies("A"), before+50+1+1)
	s.Says(strings.Join(s.Replies("A"), ""), "`stranger` has reached the limit of 50 commands", "the last 10 here were not carried out")
}
