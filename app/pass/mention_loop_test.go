package pass

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
)

func TestRoundsOfMentions(t *testing.T) {
	bot, ann, bob := forge.User{ID: 1, Login: "bot"}, forge.User{ID: 2}, forge.User{ID: 3}
	said := map[rune]forge.Comment{
		'@': {Author: ann, Body: "@bot go"}, '/': {Author: ann, Body: "/harness help"}, 'a': {Author: ann, Body: "Thanks."},
		'b': {Author: bob, Body: "Go on."}, '.': {Author: bot, Body: "<!-- harness:reply-1-1 -->\nDone."},
	}
	for exchange, want := range map[string]int{
		"@": 0, "@.@.@": 2, "@.a@.a@": 2, "@@@@...@@": 1, "@.@.b@.@": 1, "@.@./": 0, "@.@./.@": 1,
	} {
		var history comment.History
		for i, letter := range exchange {
			c := said[letter]
			c.ID = int64(i)
			history.Comments = append(history.Comments, c)
		}
		assert.Equal(t, want, rounds(history, history.Comments[len(exchange)-1], bot), exchange)
	}
}
