package stacking

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about work that needs a pull request or an issue which the forge has deleted.

func notFound(path string) standin.Fault {
	return standin.Fault{Path: path, Times: -1, Status: http.StatusNotFound, Body: `{"message":"Not Found"}`}
}

// hide has the forge deny all knowledge of a pull request. Once it is not open, that is how a deleted one looks.
func hide(s *story.Story, branch string) {
	s.Forge.Inject(notFound(fmt.Sprintf(`/(pulls|issues|merge_requests)/%d($|[/?])`, s.Pulls[branch])))
}

// amend changes the database of a stopped server, in place of a long wait. The server then owes a pass.
func amend(s *story.Story, statement string, args ...any) {
	s.Stop()
	db, err := sql.Open("sqlite", filepath.Join(s.Settings.DataDir, "harness.db"))
	s.Must(err)
	defer db.Close()
	_, err = db.ExecContext(context.Background(), statement+`; UPDATE repos SET wanted = TRUE`, args...)
	s.Must(err)
}

// nearlyGivenUp spares a story all but the last of the passes in which a pull request of a chain must be missing.
func nearlyGivenUp(s *story.Story, branch string) {
	amend(s, `UPDATE pulls SET record = json_set(record, '$.missing', 5, '$.recheck', json('true')) WHERE number = $1`, s.Pulls[branch])
}

func failedPasses(s *story.Story) int { return strings.Count(s.Log.String(), "A pass failed") }

// siblings returns the branches of two pull requests for whose merges a third phase waits.
func siblings(s *story.Story) (first, second string) {
	s.Planned("## Sort\n- [ ] T001 [US1] Sort\n## Print\n- [ ] T002 [US2] Print\n## Polish\n- [ ] T003 Dust\n", "")
	s.Says(s.Say("issue", "/harness run all --parallel"), "Waiting: 2 of 3")
	return s.Opened()[0], s.Opened()[1]
}

func TestALayerStopsWhenAMergeThatItAwaitsIsDeleted(t *testing.T) {
	t.Parallel()
	t.Run("after the bot has forgotten it", func(t *testing.T) {
		s := story.OnGitHub(t)
		first, second := siblings(s)
		s.Squash(first)
		amend(s, `DELETE FROM pulls WHERE number = $1; UPDATE repos SET sweep_cursor = json_set(sweep_cursor, '$.pulls', '2999-01-01T00:00:00Z')`, s.Pulls[first])

		// While the whole repository is hidden, a 404 says nothing of the pull request.
		before, lift := failedPasses(s), s.Forge.Inject(notFound("/repos/team/shelf"))
		s.Start()
		s.Until("two passes have failed", func() bool { return failedPasses(s) >= before+2 })
		lift()
		s.Settle()
		s.Says(s.Replies("issue")[0], "Waiting: 2 of 3")

		amend(s, `DELETE FROM pulls WHERE number = $1`, s.Pulls[first])
		hide(s, first)
		s.Settle()
		s.Says(s.Replies("issue")[0], "Blocked: 2 of 3", fmt.Sprintf("Pull request %d was deleted", s.Pulls[first]), "the command that began")
		require.NotContains(s.T, s.Replies("issue")[0], "/harness retry")

		s.Squash(second)
		s.Says(s.Say("issue", "/harness run all --parallel"), "Done")
		s.Shows(s.Opened()[2], "main", "T003: Dust", "Record T003 as completed")
	})
	t.Run("while it is open", func(t *testing.T) {
		s := story.OnGitHub(t)
		first, _ := siblings(s)
		nearlyGivenUp(s, first)
		s.Must(s.Repo.Close(s.Writer, s.Pulls[first]))
		hide(s, first)
		s.Settle()
		s.Says(s.Replies("issue")[0], "Blocked: 2 of 3", fmt.Sprintf("Pull request %d was deleted", s.Pulls[first]))
		require.NotContains(t, s.Replies("issue")[0], "Reopen")
	})
}

// Nobody could cancel it.
func TestAStackEndsWhenItsIssueIsDeleted(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Planned(threePhases, "", story.Task("T001", working.Action(), scripted.Write("T001", "done\n")))
	s.Comment("issue", "/harness run all --stack")
	working.Await()
	s.Forge.Inject(notFound(fmt.Sprintf(`/issues/%d($|[/?])`, s.Issues["issue"])))
	working.Open()
	s.Settle()
	require.Equal(t, []string{story.SetupBranch}, s.Opened())
	s.Says(s.Replies("issue")[0], "Blocked: 1 of 3", "was deleted") // the stand-in still takes edits
}

func TestADeletedChildDoesNotHoldUpItsRepository(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Grow("C", "A")
	s.Settle()
	nearlyGivenUp(s, "B")
	s.Must(s.Repo.Close(s.Writer, s.Pulls["B"]))
	hide(s, "B")
	s.Merge("A", standin.Squash)
	s.Must(s.Repo.DeleteBranch(s.Writer, "A"))
	s.Settle()
	s.Shows("C", "main", "c1", "c2")
}

func TestALandingEndsWhenItsQueuedPullRequestIsDeleted(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.Repo.Guard("main", standin.Gate{Queue: true})
	s.Comment("B", "/harness land")
	s.Until("A is in the queue", func() bool { return s.Repo.Queue() != nil })
	s.Settle()
	nearlyGivenUp(s, "A")
	s.Must(s.Repo.Close(s.Writer, s.Pulls["A"]))
	hide(s, "A")
	s.Forge.Inject(notFound("graphql"))
	s.Settle()
	s.Says(s.Replies("B")[0], "closed")
	require.NotContains(t, s.Replies("B")[0], "Not Found")
}

func TestAnIssueIsAnsweredWhenItsMissionsPullRequestIsDeleted(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(scripted.Always(scripted.Write(story.MissionFile, story.JarsPlan)))
	s.Start()
	s.Issues["issue"] = s.Repo.OpenIssue(s.Writer, "Jars", "")
	s.Say("issue", "/harness plan Report on the jars.")
	branch := s.Opened()[0]
	s.Must(s.Repo.Close(s.Writer, s.Pulls[branch]))
	s.Settle()
	hide(s, branch)
	s.Says(s.Say("issue", "/harness approve"), "No mission of this issue has an open pull request", "`/harness plan TEXT`")
}
