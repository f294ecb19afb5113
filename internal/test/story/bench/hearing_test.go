package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// BenchmarkFirstSign times the server from a writer's request, whose webhook leaves at once,
// to its reaction, for each place in which one can be made. Runs stay queued, so that no agent takes the CPU.
func BenchmarkFirstSign(b *testing.B) {
	for _, options := range []standin.Options{story.AsApp, story.AsGitLab} {
		b.Run(string(options.Kind), func(b *testing.B) {
			s := story.New(b, options)
			s.Settings.RunnerSlots, s.Settings.RunnerToken, s.Settings.SweepInterval = 0, "no runner comes", time.Hour
			s.Grow("A", "main")
			pull, mention := s.Pulls["A"], "@"+s.Forge.Bot.Login+" rename it"
			last := func(comments []standin.Comment) bool {
				asked := slices.DeleteFunc(comments, func(c standin.Comment) bool { return c.Author != s.Writer })
				return asked[len(asked)-1].Reactions != nil
			}
			inConversation := func() bool { return last(s.Repo.Comments(pull)) }
			measured, slowest := figures{}, time.Duration(0)
			measure := func(place string, ask func(), seen func() bool) {
				quiet(s)
				begun := time.Now()
				ask()
				s.Until("the bot reacts to the "+place, seen)
				measured.time(place+"-ms", time.Since(begun))
				slowest = max(slowest, time.Since(begun))
			}
			for b.Loop() {
				measure("comment", func() { s.Comment("A", mention) }, inConversation)
				measure("line", func() { s.CommentOnLine("A", "a1", 1, mention) }, func() bool {
					threads := s.Repo.Threads(pull)
					return last(threads[len(threads)-1].Comments)
				})
				measure("review", func() { s.Review("A", forge.Unreviewed, mention) }, func() bool {
					return s.Is(standin.GitLab) && inConversation() || last(s.Repo.Summaries(pull))
				})
				s.Issues["bug"] = s.Repo.OpenIssue(s.Writer, "A bug", "")
				measure("label", func() { s.LabelIssue("bug", "harness") }, func() bool { return s.Repo.IssueReactions(s.Issues["bug"]) != nil })
			}
			measured.time("slowest-ms", slowest)
			measured.report(b)
		})
	}
}
