package forgetest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func authoring(t *testing.T, w world) {
	ctx := t.Context()
	const branch, body = "specs/001--phase+2", "<!-- marker -->\n\"Größe\" & `<b>` 🎉"
	head := w.Commit(branch, "main", "a.txt")
	w.Commit("b", branch, "b.txt")
	first := forge.NewPull{Branch: branch, Base: "main", Title: "Phase 2: Größe", Body: body}
	a := got(w.client.OpenPull(ctx, first))(t)
	assert.Equal(t, []any{forge.Open, w.bot, branch, "main", head, first.Title, body, false}, []any{a.State, a.Author, a.Branch, a.Base, a.Head, a.Title, a.Body, a.Draft})
	_, err := w.client.OpenPull(ctx, first)
	require.ErrorIs(t, err, forge.ErrPullExists)
	assert.Equal(t, []string{body}, slicesx.Map(got(w.client.PullsFrom(ctx, branch))(t), func(p forge.Pull) string { return p.Body }))

	_, err = w.client.OpenPull(ctx, forge.NewPull{Branch: "missing", Base: "main", Title: "Nothing"})
	require.ErrorIs(t, err, forge.ErrRejected)
	require.NotErrorIs(t, err, forge.ErrPullExists)

	b := got(w.client.OpenPull(ctx, forge.NewPull{Branch: "b", Base: branch, Title: strings.Repeat("long é\n", 100), Body: "Text\n/close", Draft: true}))(t)
	assert.True(t, b.Draft)
	require.NoError(t, w.client.SetBody(ctx, b.Number, "Rewritten\n/close"))
	for _, draft := range []bool{false, false, true, true, false} {
		require.NoError(t, w.client.SetDraft(ctx, b.Number, draft))
		b = got(w.client.Pull(ctx, b.Number))(t)
		assert.Equal(t, draft, b.Draft)
	}
	assert.Equal(t, []any{forge.Open, branch}, []any{b.State, b.Base})
	assert.Regexp(t, `^long é long .*…$`, b.Title)
	assert.Regexp(t, `^Rewritten\n.*close$`, b.Body)
	require.NoError(t, w.client.SetBody(ctx, b.Number, ""))
	assert.Empty(t, got(w.client.Pull(ctx, b.Number))(t).Body)

	require.NoError(t, w.client.SetDraft(ctx, a.Number, true))
	require.NoError(t, w.client.SetTitle(ctx, got(w.client.Pull(ctx, a.Number))(t), "Another"))
	retitled := got(w.client.Pull(ctx, a.Number))(t)
	assert.Equal(t, body, retitled.Body)
	assert.True(t, retitled.Draft && strings.HasSuffix(retitled.Title, "Another"), retitled.Title)
}

func plainIssues(t *testing.T, w world) {
	ctx := t.Context()
	inbox := w.listen()
	number := w.openIssue("Do T003", "Please.")
	pull, other := w.Open("a", "main"), w.Open("b", "main")
	issue := got(w.client.Issue(ctx, number))(t)
	assert.Equal(t, forge.Issue{Number: number, Title: "Do T003", Body: "Please.", URL: issue.URL, Author: w.writer, Open: true}, issue)
	assert.Regexp(t, `^http://.*/issues/1$`, issue.URL)
	_, err := w.client.Issue(ctx, other)
	require.ErrorIs(t, err, forge.ErrNotFound)
	conversation := forge.Conversation{Issue: number}
	assert.Equal(t, []int{pull, other}, numbers(got(w.client.OpenPulls(ctx))(t)))

	command := w.comment(conversation, "/harness run T003")
	w.comment(onPull(pull), "elsewhere")
	own := got(w.client.CreateComment(ctx, conversation, "first"))(t)
	require.NoError(t, w.client.EditComment(ctx, conversation, own, "second"))
	require.NoError(t, w.client.Acknowledge(ctx, forge.Comment{Conversation: conversation, ID: command}))
	assert.Equal(t, []string{"eyes"}, w.reactions(conversation, command))

	type said struct {
		where forge.Conversation
		text  string
	}
	brief := func(c forge.Comment) said { return said{c.Conversation, c.Body} }
	asked, answered := said{conversation, "/harness run T003"}, said{conversation, "second"}
	assert.Equal(t, []said{asked, answered}, slicesx.Map(got(w.client.Comments(ctx, conversation))(t), brief))
	assert.Equal(t, []said{asked, {onPull(pull), "elsewhere"}, answered}, slicesx.Map(got(w.client.CommentsSince(ctx, time.Now().Add(-time.Hour)))(t), brief))
	eventually(t, func(t *assert.CollectT) {
		assert.True(t, slices.ContainsFunc(inbox.Events(), func(e forge.Event) bool { return e.Comment != nil && brief(*e.Comment) == asked }))
	})
}
