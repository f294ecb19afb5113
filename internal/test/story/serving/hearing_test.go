package serving

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about where a writer can ask, and how the bot comes to hear it.

// unhurried keeps each run queued.
func unhurried(s *story.Story) { s.Settings.RunnerSlots, s.Settings.RunnerToken = 0, "no runner comes" }

// swept waits until a whole sweep has begun and ended, and what it found is handled.
func swept(s *story.Story) {
	s.T.Helper()
	db, ctx := openDatabase(s), context.Background()
	var before, sweeps int
	s.Must(db.QueryRowContext(ctx, `SELECT coalesce(max(sweeps), 0) FROM repos`).Scan(&before))
	s.Until("a sweep has been made", func() bool {
		var pending int
		err := db.QueryRowContext(ctx, `SELECT sweeps, (SELECT count(*) FROM events WHERE payload IS NOT NULL AND key LIKE 'comment:%') FROM repos`).Scan(&sweeps, &pending)
		return err == nil && sweeps > before+1 && pending == 0
	})
}

func TestACommandCountsOnceWhereverItIsTyped(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options standin.Options
		order   standin.Order
	}{
		"github by webhook": {story.AsApp, standin.Doubled}, "github by polling": {story.AsApp, standin.Dropped},
		"gitlab by webhook": {story.AsGitLab, standin.Doubled}, "gitlab by polling": {story.AsGitLab, standin.Dropped},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const help = "/harness help"
			s := story.New(t, c.options)
			s.Settings.SweepInterval = time.Hour
			if strings.HasSuffix(name, "polling") {
				s.Settings.SweepInterval = 50 * time.Millisecond
			}
			s.Grow("A", "main")
			s.Settle()
			s.Forge.Hooks.Hold()
			id := s.CommentAs(s.Writer, "A", help)
			if s.Is(standin.GitHub) {
				s.Forge.RepeatID(id)
			}
			thread := s.CommentOnLine("A", "a1", 1, help)
			s.ReplyInThread("A", thread, help)
			if s.Is(standin.GitHub) {
				s.Forge.RepeatID(id)
			}
			s.Review("A", forge.ChangesRequested, "See below.\n"+help, standin.LineComment{Path: "a2", Line: 1, Body: help})
			s.Must(s.Repo.DraftReview(s.Forge.Bot, s.Pulls["A"], standin.LineComment{Path: "a2", Line: 1, Body: help})) // which the bot can see
			s.Forge.Hooks.Release(c.order)
			s.Until("all are carried out", func() bool { return carriedOut(s) == 5 })
			s.Settle()

			s.Stop()
			s.Settings.SweepInterval = 50 * time.Millisecond
			s.Start()
			swept(s)
			require.Equal(t, 5, carriedOut(s))
			require.Len(t, s.Replies("A"), 2, "the comment's and the summary's")
			require.Len(t, s.ThreadReplies("A", thread), 2)
			threads := s.Repo.Threads(s.Pulls["A"])
			require.Len(t, s.ThreadReplies("A", threads[1].ID), 1)
			require.Len(t, threads[1].Comments[0].Reactions, 1)
			require.Empty(t, threads[2].Comments[0].Reactions)
			if s.Is(standin.GitHub) {
				require.Len(t, s.Repo.Summaries(s.Pulls["A"])[0].Reactions, 1)
			}
		})
	}
}

func TestARunsOneCommentIsEditedInItsThread(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		unhurried(s)
		s.WithSpec("")
		path := "a1"
		if s.Is(standin.GitLab) {
			path = "" // a thread need not be on a line there
		}
		thread := s.CommentOnLine("A", path, 1, "/harness run T002")
		says := func(text string) func() bool {
			return func() bool { return strings.Contains(strings.Join(s.ThreadReplies("A", thread), ""), text) }
		}
		s.Until("the run is queued", says("Queued"))
		s.Stop()
		s.Start()
		s.Comment("A", "/harness cancel")
		s.Until("the run is cancelled", says("Cancelled"))
		s.Settle()
		require.Len(s.T, s.ThreadReplies("A", thread), 1)
		require.Len(s.T, s.Replies("A"), 1, "the cancel's")
	})
}

func TestWhatAnEarlierReleaseIgnoredIsNoOrder(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.SweepInterval = 50 * time.Millisecond
	s.Grow("A", "main")
	s.Settle()
	s.Stop()
	s.Forge.Hooks.SendTo("")
	s.Issues["bug"] = s.Repo.OpenIssue(s.Writer, "A bug", "")
	s.LabelIssue("bug", "harness")
	s.CommentOnLine("A", "a1", 1, "/harness land")
	s.Comment("A", "@"+s.Forge.Bot.Login+" are you there?")
	s.Comment("A", "/harness help")
	_, err := openDatabase(s).ExecContext(t.Context(), `UPDATE repos SET sweep_cursor = json_remove(sweep_cursor, '$.heardFrom', '$.readAt', '$.issues')`)
	s.Must(err)
	s.Start()
	s.UntilReply("A", "/harness cancel")
	swept(s)
	require.Equal(t, 1, carriedOut(s))
}

func TestTheOverviewNamesTheEventsThatAnEarlierAppLacks(t *testing.T) {
	s := story.OnGitHub(t)
	admin := watched(s)
	s.Forge.Unsubscribe("issues", "pull_request_review_comment")
	s.Grow("A", "main")
	s.Says(admin.Await("/", "lacks events").Text(), "team/shelf", `subscribe to "Issues" and "Pull request review comment"`)
	thread := s.CommentOnLine("A", "a1", 1, "/harness help")
	s.Until("polling covers the gap", func() bool { return len(s.ThreadReplies("A", thread)) == 1 })
	s.Forge.Unsubscribe()
	admin.Await("/", healthy)
}

func TestReviewsThatCannotBeReadHoldUpNothingElse(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.SweepInterval = 50 * time.Millisecond
	s.Grow("A", "main")
	s.Settle()
	s.Forge.Hooks.SendTo("")
	lift := s.Forge.Inject(standin.Fault{Path: "/reviews", Times: -1, Status: http.StatusInternalServerError})
	thread := s.CommentOnLine("A", "a1", 1, "/harness help")
	s.Comment("A", "/harness help")
	s.UntilReply("A", "/harness cancel")
	lift()
	s.Until("the line comment is not lost", func() bool { return len(s.ThreadReplies("A", thread)) == 1 })
}
