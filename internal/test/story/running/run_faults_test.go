package running

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about runs around which something breaks.

func untilNthReply(s *story.Story, index int, has string) {
	s.T.Helper()
	s.Until("a reply says "+has, func() bool {
		replies := s.Replies("A")
		return len(replies) > index && strings.Contains(replies[index], has)
	})
}

func TestARunsCommentAndCheckFollowItAtAGentlePace(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	var busy []scripted.Action
	for i := range 15 {
		busy = append(busy, scripted.Run(fmt.Sprintf("sleep 0.3; echo %d > count", i)))
	}
	s.Agent(story.Task("T003", append(busy, working.Action())...))
	s.WithSpec("")
	asked := time.Now()
	s.Comment("A", "/harness run T003")
	for range 4 { // each causes a pass, which could edit the comment
		time.Sleep(time.Second)
		s.Comment("A", "/harness help")
	}
	s.Until("the check shows the activity", func() bool {
		checks := s.Repo.Checks(s.Repo.Head("A"))
		return len(checks) == 1 && strings.Contains(checks[0].Summary, "Now:") && strings.HasSuffix(s.Replies("A")[0], checks[0].Summary)
	})
	edits := 0
	for _, request := range s.Forge.Requests() {
		if request.Method == http.MethodPatch && strings.Contains(request.Path, "/comments/") {
			edits++
		}
	}
	require.LessOrEqual(t, edits, int(time.Since(asked)/(10*time.Second)))
	working.Open()
	s.Settle()
}

func TestARunWhosePushKeepsFailingSaysSoAndCanBeCancelled(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	lift := s.Forge.Inject(standin.Fault{Path: "/git-receive-pack$", Times: -1, Status: http.StatusBadGateway})
	s.Comment("A", "/harness run T003")
	untilNthReply(s, 0, "This run is delayed")
	s.Says(s.Replies("A")[0], "502")
	s.Comment("A", "/harness cancel")
	untilNthReply(s, 0, "Cancelled")
	lift()
	s.Says(s.Say("A", "/harness retry"), "Done")
	require.Contains(t, s.Files("A"), "T003")
	require.Empty(t, s.WipBranches())
}

func TestADeletedPullRequestDoesNotHoldUpItsBranch(t *testing.T) {
	s := story.On(t, story.AsGitLab)
	working := s.Gate()
	s.Agent(append([]scripted.Rule{story.Task("T003", working.Action(), scripted.Write("T003", "done\n"))}, story.Diligent()...)...)
	s.WithSpec("")
	s.Comment("A", "/harness run T003")
	working.Await()
	s.Must(s.Repo.Close(s.Writer, s.Pulls["A"]))
	s.Forge.Inject(standin.Fault{Path: fmt.Sprintf(`/merge_requests/%d($|[/?])`, s.Pulls["A"]), Times: -1, Status: http.StatusNotFound, Body: `{"message":"404 Not found"}`})
	working.Open()
	s.Open("A", "main")
	s.Says(s.Say("A", "/harness run T002"), "Done")
	require.Contains(t, s.Files(s.WipBranches()[0]), "T003")
}

func TestAMistaken404DoesNotEndARunInARepositoryThatFails(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"/harness run T003", "/harness run T003 --stack"} {
		t.Run(command, func(t *testing.T) {
			s := story.OnGitHub(t)
			working := s.Gate()
			s.Agent(story.Task("T003", working.Action(), scripted.Write("T003", "done\n")))
			s.WithSpec("")
			s.Comment("A", command)
			working.Await()
			pull := fmt.Sprintf(`/pulls/%d$`, s.Pulls["A"])
			s.Forge.Inject(standin.Fault{Path: pull, Status: http.StatusBadGateway})
			// The adapter asks four times before it reports one 404.
			s.Forge.Inject(standin.Fault{Path: pull, Times: 4, Status: http.StatusNotFound, Body: `{"message":"Not Found"}`})
			working.Open()
			s.Settle()
			s.Says(s.Replies("A")[0], "Done")
			s.Says(s.Log.String(), "502", "Not Found")
		})
	}
}

func TestTheMirrorIsLostDuringARetry(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(scripted.Always(scripted.Write("count", "3\n")))
	checking := s.Gate()
	s.WithSpec(fmt.Sprintf("run: {maxSteps: 1, verify: 'test -f go && touch %s && until test -f %s; do sleep 0.1; done'}\n", checking.Reached, checking.Released))
	s.Says(s.Say("A", "/harness run T003"), "Blocked")
	s.Commit("go", "go", "go\n")
	s.Push("A")
	s.Comment("A", "/harness retry")
	checking.Await()
	untilNthReply(s, 1, "Run `")
	s.Must(os.Rename(filepath.Join(s.Settings.DataDir, "mirrors"), filepath.Join(s.Dir, "lost")))
	checking.Open()
	s.Settle()
	s.Shows("A", "main", "a1", "a2", "go", "T003: Count the items", "Record T003 as completed")
}

func TestPathsStayProtectedWhenTheSettingsBreakDuringARun(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(story.Task("T003", scripted.Write("deploy/run.sh", "changed\n"), scripted.Write("count", "3\n"), working.Action()))
	s.WithSpec("run: {protectedPaths: [deploy]}\n")
	s.Comment("A", "/harness run T003")
	working.Await()
	s.Configure("run: {protectedPaths: [deploy], maxSteps: 0}\n")
	working.Open()
	s.Settle()
	require.Equal(t, "count", s.OnForge("diff", "--name-only", "A", s.WipBranches()[0]+"~"))
}
