package store

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/forge"
)

// The first schema had an issue's number negated, in place of a pull request's. Issue 4 stands beside pull request 4, as it can on GitLab.
func theFirstSchemasIssuesAreCarriedOver(p *place) {
	const lookalike = `\"pull\":-4, \"conversation\":-4, \"conversation\":4,`
	layer := func(seq int, id string, conversation int) string {
		return fmt.Sprintf(`INSERT INTO runs (seq, repo_id, id, pull, reported, record) VALUES (%d, 1, '%s', %d, TRUE,
			'{"id":"%[2]s","pull":{"number":9},"layer":{"stack":"%[2]s","conversation":%[3]d,"origin":"","title":"%s","description":""}}')`, seq, id, conversation, lookalike)
	}
	s, _ := p.openFixture(layer(100, "on-issue", -4), layer(101, "on-pull", 4),
		`INSERT INTO comments VALUES (1, -4, 'reply-4-1009', 77, 'digest')`,
		`INSERT INTO events (id, repo_id, key, payload, received_at) VALUES (1000, 1, 'comment:78', '{"comment":{"id":78,"pull":-4,"body":"`+lookalike+`"}}', 1)`)
	repo, err := s.repo(p.Context(), 1)
	p.must(err)
	l, issue, pull := &Lease{store: s, Repo: repo}, forge.Conversation{Issue: 4}, forge.Conversation{Pull: 4}
	text := strings.ReplaceAll(lookalike, `\`, "")

	for in, want := range map[forge.Conversation][]string{issue: {"on-issue"}, pull: {"4-1009", "4-1036", "on-pull"}} {
		runs, err := l.RunsOf(p.Context(), in)
		p.must(err)
		var ids []string
		for _, r := range runs {
			require.Equal(p, in, r.Conversation())
			ids = append(ids, r.ID)
		}
		require.Equal(p, want, ids)
		require.Equal(p, text, runs[len(runs)-1].Layer.Title)
	}

	posted, _, err := l.Posted(p.Context(), issue, "reply-4-1009")
	p.must(err)
	require.Equal(p, comment.Posted{Conversation: issue, Key: "reply-4-1009", ID: 77, Digest: "digest"}, posted)

	events, err := l.Events(p.Context())
	p.must(err)
	require.Len(p, events, 2)
	require.Equal(p, forge.Conversation{Pull: 3}, events[0].Comment.Conversation)
	require.Equal(p, forge.Comment{Conversation: issue, ID: 78, Body: text}, *events[1].Comment)
}
