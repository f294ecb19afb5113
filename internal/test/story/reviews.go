package story

import (
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// Review has the writer submit a review, with all that the writer has drafted.
func (s *Story) Review(branch string, verdict forge.Review, summary string, lines ...standin.LineComment) {
	s.T.Helper()
	s.Must(s.Repo.SubmitReview(s.Writer, s.Pulls[branch], standin.NewReview{Verdict: verdict, Summary: summary, Lines: lines}))
}

// CommentOnLine has the writer start a thread, and returns its id.
func (s *Story) CommentOnLine(branch, path string, line int, body string) int64 {
	s.T.Helper()
	id, err := s.Repo.StartThread(s.Writer, s.Pulls[branch], path, line, body)
	s.Must(err)
	return id
}

// ReplyInThread answers as the writer.
func (s *Story) ReplyInThread(branch string, thread int64, body string) {
	s.T.Helper()
	s.Must(s.Repo.Reply(s.Writer, s.Pulls[branch], thread, body))
}

// ThreadReplies are the bot's comments in a thread, oldest first.
func (s *Story) ThreadReplies(branch string, thread int64) (bodies []string) {
	for _, t := range s.Repo.Threads(s.Pulls[branch]) {
		for _, c := range t.Comments {
			if t.ID == thread && c.Author == s.Forge.Bot {
				bodies = append(bodies, c.Body)
			}
		}
	}
	return bodies
}

// LabelIssue has the writer add a label, or add it anew.
func (s *Story) LabelIssue(name, label string) {
	s.T.Helper()
	s.Must(s.Repo.LabelIssue(s.Writer, s.Issues[name], label))
}

// AssignIssue has the writer assign the bot, which must not be an App.
func (s *Story) AssignIssue(name string) {
	s.T.Helper()
	s.Must(s.Repo.AssignIssue(s.Writer, s.Issues[name], s.Forge.Bot))
}
