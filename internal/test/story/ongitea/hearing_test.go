package ongitea

import (
	"slices"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
)

func commandsInReviewsOnGitea(s *giteaStory) {
	const help = "/harness help"
	s.Repo.Commit("A", "main", "a1")
	a := s.Propose("A", "main", "Add a1")
	s.pulls["A"] = a
	answersOnLines := func(want int) {
		s.t.Helper()
		s.eventually(func(t *assert.CollectT) {
			answers := slices.DeleteFunc(s.LineComments(a), func(c *sdk.PullReviewComment) bool { return c.Reviewer.ID != s.gitea.Bot.ID })
			if assert.Len(t, answers, want) {
				assert.Equal(t, []any{"a1", uint64(1)}, []any{answers[want-1].Path, answers[want-1].LineNum})
				assert.Contains(t, answers[want-1].Body, "/harness cancel")
			}
		})
	}
	s.Draft(a, "a1", 1, help)
	review := s.Review(s.gitea.Writer, a, "/harness status")
	s.says("A", "reply")
	answersOnLines(1)
	s.Reply(a, review, "a1", 1, help)
	answersOnLines(2)
}
