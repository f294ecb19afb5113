package serving

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about a database that is behind the forge.

// backUp copies the data folder between two lives of the server. restore stops it, and puts the copy in place.
func backUp(s *story.Story) (restore func()) {
	s.Stop()
	copied := filepath.Join(s.Dir, "backup")
	s.Must(os.CopyFS(copied, os.DirFS(s.Settings.DataDir)))
	s.Start()
	return func() {
		s.Stop()
		s.Forge.Hooks.SendTo("")
		s.Must(os.RemoveAll(s.Settings.DataDir))
		s.Must(os.Rename(copied, s.Settings.DataDir))
	}
}

// catchUp starts the server, and returns once its sweep has brought all earlier commands. That costs one command.
func catchUp(s *story.Story, branch string) {
	s.T.Helper()
	key := fmt.Sprintf("reply-%d-%d ", s.Pulls[branch], s.CommentAs(s.Writer, branch, "/harness help"))
	s.Start()
	s.Until("the sweep has caught up", func() bool { return s.BotComments(branch, key) != nil })
	s.Settle()
}

// waitingLanding opens a pull request, and orders a landing that waits for its check.
func waitingLanding(s *story.Story, branch string) {
	s.Grow(branch, "main")
	s.ReportCI(branch, forge.Pending)
	s.Comment(branch, "/harness land")
	s.UntilReply(branch, "is waiting for")
}

func TestNoAnsweredCommandIsCarriedOutAgain(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Agent(story.Task("T002", scripted.NeedsPerson("Which colour?")))
		s.WithSpec("")
		s.Grow("red", "main")
		s.Settle()
		restore := backUp(s)

		s.ReportCI("red", forge.Failure)
		s.Comment("red", "/harness land")
		s.UntilReply("red", "The landing stopped")
		s.Says(s.Say("A", "/harness run T002"), "Which colour?")
		s.Say("A", "/harness status")
		waitingLanding(s, "lost")
		answers, before := append(s.Replies("red"), s.Replies("A")...), carriedOut(s)

		restore()
		s.ReportCI("red", forge.Success)
		s.ReportCI("lost", forge.Success)
		catchUp(s, "lost")
		require.Equal(s.T, before+1, carriedOut(s))
		require.Equal(s.T, answers, append(s.Replies("red"), s.Replies("A")...))
		require.Equal(s.T, []forge.PullState{forge.Open, forge.Open}, []forge.PullState{s.Pull("red").State, s.Pull("lost").State})
		s.Says(s.Replies("lost")[0], "restored from a backup", "give the command again")
	})
}

var stageMark = regexp.MustCompile(`^(<!-- harness:\S+ -->).+`)

func TestWhatHasEndedSinceTheBackupStaysEnded(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(story.Task("T002", working.Action(), scripted.NeedsPerson("Which colour?")))
	s.WithSpec("")
	s.Grow("stack", "main")
	for _, branch := range []string{"red", "cancelled", "waiting", "unmarked"} {
		waitingLanding(s, branch)
	}
	s.Comment("A", "/harness run T002")
	s.Comment("stack", "/harness run all --stack --force")
	s.UntilReply("stack", "opened")
	restore := backUp(s)

	working.Open()
	s.ReportCI("red", forge.Failure)
	s.UntilReply("red", "The landing stopped")
	s.Settle()
	// The server ends between the answer to a cancel and the landing's own comment.
	lift := s.Forge.Inject(standin.Fault{Method: http.MethodPatch, Path: "/issues/comments/", Times: -1, Status: http.StatusBadGateway})
	s.Comment("cancelled", "/harness cancel")
	s.UntilReply("cancelled", "Cancelled the landing")
	restore()
	lift()
	ended := func() []string { return []string{s.Replies("A")[0], s.Replies("stack")[0], s.Replies("red")[0]} }
	answers, jobs := ended(), strings.Count(s.Log.String(), "A runner took a job")

	old := s.Repo.Comments(s.Pulls["unmarked"])[1] // as the first release wrote it
	s.Must(s.Repo.EditComment(s.Forge.Bot, old.ID, stageMark.ReplaceAllString(old.Body, "$1")))
	for _, branch := range []string{"red", "cancelled", "waiting", "unmarked"} {
		s.ReportCI(branch, forge.Success)
	}
	catchUp(s, "A")
	s.UntilReply("waiting", "Landed")
	s.UntilReply("unmarked", "Landed")
	s.Settle()
	require.Equal(t, forge.Open, s.Pull("red").State)
	require.Equal(t, forge.Open, s.Pull("cancelled").State)
	require.Equal(t, jobs, strings.Count(s.Log.String(), "A runner took a job"))
	require.Equal(t, answers, ended())

	s.Agent(story.Diligent()...)
	s.Says(s.Say("A", "/harness retry"), "Done")
}

func TestAFloodIsNotCarriedOutAfterARestore(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Settle()
	restore := backUp(s)
	s.Stop()
	s.Forge.Hooks.SendTo("")
	for range 53 {
		s.Comment("A", "/harness help")
	}
	s.Start()
	s.Until("all are answered", func() bool { return len(s.Replies("A")) == 51 })
	answers := s.Replies("A")

	restore()
	catchUp(s, "A")
	require.Equal(t, 51, carriedOut(s))
	require.Equal(t, answers, s.Replies("A")[:51])
}

func TestANoticeOfDelayIsNoAnswer(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "main")
	s.Settle()
	restore := backUp(s)
	lift := s.Forge.Inject(standin.Fault{Path: "/permission$", Times: -1, Status: http.StatusBadGateway})
	s.Comment("A", "/harness help")
	withdrawn := s.CommentAs(s.Writer, "B", "/harness help")
	s.UntilReply("A", "is delayed")
	s.UntilReply("B", "is delayed")
	s.Must(s.Repo.DeleteComment(withdrawn))
	s.UntilReply("B", "was not carried out")

	restore()
	lift()
	catchUp(s, "B")
	s.Says(s.Replies("A")[0], "What it does")
}

func TestASteerSinceTheBackupStillHolds(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(scripted.On("Use oak.", working.Action(), scripted.Write("wood", "oak\n")), scripted.Always(working.Action(), scripted.Write("wood", "pine\n")))
	s.WithSpec("")
	s.Comment("A", "/harness run T002")
	working.Await()
	restore := backUp(s)
	s.Comment("A", "/harness steer Use oak.")
	s.UntilReply("A", "Passed on")

	restore()
	working.Open()
	s.Settle()
	require.Equal(t, "oak", s.File("A", "wood"))
	require.Len(t, s.Replies("A"), 2)
}
