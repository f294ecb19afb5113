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

func TestOnlyAWritersUneditedMentionIsHeard(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	mention := "@" + strings.ToUpper(strings.TrimSuffix(s.Forge.Bot.Login, "[bot]"))
	s.Settle()
	s.Forge.Hooks.Hold()
	s.CommentAs(s.Forge.AddUser("stranger", standin.Reader), "A", mention+" rename it")
	s.Comment("A", mention+"-dev rename it")
	s.Must(s.Repo.EditComment(s.Writer, s.CommentOnLine("A", "a1", 1, mention+" rename it"), mention+" delete it"))
	s.Review("A", forge.Approved, mention+" rename it")
	s.Must(s.Repo.EditComment(s.Writer, s.Repo.Summaries(s.Pulls["A"])[0].ID, mention+" delete it"))
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()
	require.Empty(t, s.Replies("A"))
	require.Zero(t, carriedOut(s))

	// Another program on a writer's account answers each of the bot's comments.
	for replies := -1; replies < len(s.Replies("A")); s.Settle() {
		replies = len(s.Replies("A"))
		require.Less(t, replies, 25, "the loop must end")
		s.Comment("A", mention)
	}
	replies := s.Replies("A")
	s.Says(replies[len(replies)-1], "in a loop")
	require.Equal(t, len(replies)-1, carriedOut(s))
}

func TestAnIssueIsHandedOverOnceAndByAWriter(t *testing.T) {
	story.OnEachForgeWithAToken(t, func(s *story.Story) {
		unhurried(s)
		s.Settings.Repos, s.Settings.SweepInterval = []string{"team/shelf"}, 50*time.Millisecond
		stranger := s.Forge.AddUser("stranger", standin.Reader)
		for _, name := range []string{"old", "template", "labelled", "assigned", "polled", "rewritten", "retitled"} {
			s.Issues[name] = s.Repo.OpenIssue(stranger, name, "Do it.")
		}
		s.LabelIssue("old", "harness")
		time.Sleep(2 * time.Millisecond) // the first contact is kept in milliseconds
		s.Start()
		swept(s)

		s.Forge.Hooks.Hold()
		s.Must(s.Repo.LabelIssue(stranger, s.Issues["template"], "harness"))
		s.LabelIssue("labelled", "Harness")
		s.AssignIssue("assigned")
		s.Forge.Hooks.Release(standin.Doubled)
		s.UntilReply("labelled", "Queued")
		s.UntilReply("assigned", "Queued")
		s.Stop()

		s.Forge.Hooks.SendTo("")
		for _, name := range []string{"polled", "rewritten", "retitled"} {
			s.LabelIssue(name, "harness")
		}
		s.Must(s.Repo.EditIssue(stranger, s.Issues["rewritten"], "rewritten", "Do something else."))
		s.Must(s.Repo.EditIssue(stranger, s.Issues["retitled"], "Something else", "Do it."))
		s.Start()
		s.UntilReply("polled", "Queued")
		s.UntilReply("rewritten", "hand it over again")
		s.UntilReply("retitled", "hand it over again")
		swept(s)
		require.Equal(s.T, 5, carriedOut(s))
		require.Len(s.T, s.Repo.IssueReactions(s.Issues["labelled"]), 1)
		require.Empty(s.T, s.Replies("old"))
		require.Empty(s.T, s.Replies("template"))

		s.LabelIssue("labelled", "Harness")
		s.Until("a new hand-over is answered", func() bool { return len(s.Replies("labelled")) == 2 })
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

func TestAnAnswerForAThreadThatIsGoneGoesToTheConversation(t *testing.T) {
	s := story.OnGitHub(t)
	s.Grow("A", "main")
	s.Forge.Inject(standin.Fault{Path: "/replies", Times: -1, Status: http.StatusNotFound, Body: `{"message": "Parent comment not found"}`})
	s.CommentOnLine("A", "a1", 1, "/harness help")
	s.Settle()
	require.Len(t, s.Replies("A"), 1)
}
