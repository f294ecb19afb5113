package forgetest_test

import (
	"slices"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitea"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// askers are the writer's ways to ask for something outside a conversation.
type askers interface {
	draft(number int, path, body string)
	submit(number int, summary string)
	// replyToFirst answers in the pull request's first thread.
	replyToFirst(number int, body string)
	labelIssue(number int, name string)
	unlabelIssue(number int, name string)
	// assignBot reports false where the bot cannot be assigned.
	assignBot(number int) bool
	editIssue(number int, title, body string)
	issueReactions(number int) []string
}

func (p standinPeople) draft(number int, path, body string) {
	require.NoError(p.t, p.Repo.DraftReview(p.Writer, number, standin.LineComment{Path: path, Line: 1, Body: body}))
}

func (p standinPeople) submit(number int, summary string) {
	require.NoError(p.t, p.Repo.SubmitReview(p.Writer, number, standin.NewReview{Summary: summary}))
}

func (p standinPeople) replyToFirst(number int, body string) {
	require.NoError(p.t, p.Repo.Reply(p.Writer, number, p.Repo.Threads(number)[0].ID, body))
}

func (p standinPeople) labelIssue(number int, name string) {
	require.NoError(p.t, p.Repo.LabelIssue(p.Writer, number, name))
}

func (p standinPeople) unlabelIssue(number int, name string) {
	require.NoError(p.t, p.Repo.UnlabelIssue(p.Writer, number, name))
}

func (p standinPeople) assignBot(number int) bool {
	return p.Repo.AssignIssue(p.Writer, number, p.Bot) == nil
}

func (p standinPeople) editIssue(number int, title, body string) {
	require.NoError(p.t, p.Repo.EditIssue(p.Writer, number, title, body))
}

func (p standinPeople) issueReactions(number int) []string {
	return slicesx.Map(p.Repo.IssueReactions(number), func(r standin.Reaction) string { return r.Name })
}

func (p giteaPeople) draft(number int, path, body string) { p.Draft(number, path, 1, body) }

func (p giteaPeople) submit(number int, summary string) { p.Review(p.Writer, number, summary) }

func (p giteaPeople) replyToFirst(number int, body string) {
	first := p.LineComments(number)[0]
	p.Reply(number, first.ReviewID, first.Path, 1, body)
}

func (p giteaPeople) labelIssue(number int, name string) { p.Label(number, name) }

func (p giteaPeople) unlabelIssue(number int, _ string) {
	got(p.Writer.API.ClearIssueLabels("team", p.Name, int64(number)))(p.t)
}

func (p giteaPeople) assignBot(number int) bool { p.Assign(number); return true }

func (p giteaPeople) editIssue(number int, title, body string) {
	p.must(p.Writer.API.EditIssue("team", p.Name, int64(number), sdk.EditIssueOption{Title: title, Body: &body}))
}

func (p giteaPeople) issueReactions(number int) []string {
	reactions, _, err := p.Writer.API.ListIssueReactions("team", p.Name, int64(number), sdk.ListIssueReactionsOptions{})
	require.NoError(p.t, err)
	return slicesx.Map(reactions, func(r *sdk.Reaction) string { return r.Reaction })
}

// announces waits for a delivery that leads to c: one that has it, or that says where to look.
func announces(t *testing.T, inbox *forgetest.Inbox, c forge.Comment) {
	t.Helper()
	eventually(t, func(t *assert.CollectT) {
		assert.True(t, slices.ContainsFunc(inbox.Events(), func(e forge.Event) bool {
			return e.Activity != nil && *e.Activity == c.Conversation || e.Comment != nil && e.Comment.Ref() == c.Ref() && e.Comment.Conversation == c.Conversation
		}), "%+v", c)
	})
}

func wordsInReviews(t *testing.T, w world) {
	ctx, inbox := t.Context(), w.listen()
	a := w.Open("a", "main")
	said := func() map[string]forge.Comment {
		all := slices.Concat(got(w.client.Comments(ctx, onPull(a)))(t), got(w.client.ReviewComments(ctx, a))(t))
		byBody := map[string]forge.Comment{}
		for _, c := range all {
			byBody[c.Body] = c
		}
		require.Len(t, byBody, len(all), "each is listed once")
		return byBody
	}
	edited := func(c forge.Comment) bool { return c.Edited && got(w.client.WasEdited(ctx, c))(t) }
	w.draft(a, "a.txt", "on a line")
	assert.Empty(t, said(), "the review is pending")
	submitted := nextSecond()
	w.submit(a, "the summary")
	w.replyToFirst(a, "a reply")

	all := said()
	require.Len(t, all, 3)
	for _, c := range all {
		assert.Equal(t, w.writer, c.Author)
		assert.False(t, c.CreatedAt.Before(submitted), c.Body)
		assert.False(t, edited(c), c.Body)
		announces(t, inbox, c)
		require.NoError(t, w.client.Acknowledge(ctx, c))
		require.NoError(t, w.client.Acknowledge(ctx, c))
	}
	assert.Equal(t, []int{a}, numbers(got(w.client.PullsUpdatedSince(ctx, submitted))(t)), "which tells a sweep where to look")
	first, reply := all["on a line"], all["a reply"]
	assert.Empty(t, all["the summary"].Thread)
	assert.Equal(t, forge.Lines{Path: "a.txt", First: 1, Last: 1, Hunk: reply.Lines.Hunk}, reply.Lines)
	assert.Equal(t, first.Thread, reply.Thread)
	assert.True(t, first.Before(reply))

	id := got(w.client.Reply(ctx, onPull(a), reply.Thread, "working"))(t)
	require.NoError(t, w.client.EditReply(ctx, onPull(a), id, "done"))
	w.editComment(reply.ID, "another reply")
	w.editComment(all["the summary"].ID, "another summary")
	w.resolve(a, first.ID)
	all = said()
	require.Len(t, all, 4)
	assert.Equal(t, []any{id, first.Thread, w.bot}, []any{all["done"].ID, all["done"].Thread, all["done"].Author})
	assert.True(t, edited(all["another reply"]))
	assert.True(t, edited(all["another summary"]))
	assert.False(t, edited(all["on a line"]))
}

func handOvers(t *testing.T, w world) {
	ctx, inbox, start := t.Context(), w.listen(), time.Now()
	w.label(w.Open("a", "main"), "HARNESS")
	labelled, assigned, other := w.openIssue("One", "text"), w.openIssue("Two", "text"), w.openIssue("Three", "text")
	w.labelIssue(other, "harness:skip")
	w.labelIssue(labelled, "Harness")
	want := map[int]forge.HandOver{labelled: forge.ByLabel}
	if w.assignBot(assigned) {
		want[assigned] = forge.ByAssignment
	}
	changed := got(w.client.IssuesUpdatedSince(ctx, start))(t)
	require.Len(t, changed, 3)
	given, later := map[int]forge.Comment{}, nextSecond()
	for _, issue := range changed {
		found := got(w.client.HandOvers(ctx, issue.Number))(t)
		require.Equal(t, want[issue.Number] != "", issue.HandedOver)
		if !issue.HandedOver {
			assert.Empty(t, found)
			continue
		}
		require.Len(t, found, 1)
		c := found[0]
		assert.Equal(t, []any{want[issue.Number], w.writer, issue.Number}, []any{c.HandOver, c.Author, c.Issue})
		announces(t, inbox, c)
		require.NoError(t, w.client.Acknowledge(ctx, c))
		require.NoError(t, w.client.Acknowledge(ctx, c))
		assert.Equal(t, []string{"eyes"}, w.issueReactions(issue.Number))
		given[issue.Number] = c
	}

	assert.Empty(t, got(w.client.IssuesUpdatedSince(ctx, later))(t), "a reaction must not look like an edit")
	now := func(number int) forge.Comment {
		return forge.Comment{Conversation: forge.Conversation{Issue: number}, CreatedAt: time.Now().Truncate(time.Second)}
	}
	retitled, rewritten := now(other), now(labelled)
	assert.False(t, got(w.client.IssueEditedSince(ctx, retitled))(t))
	nextSecond()
	w.editIssue(other, "Four", "text")
	w.editIssue(labelled, "One", "other text")
	assert.True(t, got(w.client.IssueEditedSince(ctx, retitled))(t))
	assert.True(t, got(w.client.IssueEditedSince(ctx, rewritten))(t))

	w.unlabelIssue(labelled, "Harness")
	assert.Empty(t, got(w.client.HandOvers(ctx, labelled))(t))
	w.labelIssue(labelled, "harness")
	w.assignBot(labelled)
	again := got(w.client.HandOvers(ctx, labelled))(t)
	require.Len(t, again, 1, "a label and an assignment together are one hand-over")
	assert.True(t, given[labelled].Before(again[0]))
}

func giteaEvents(t *testing.T, w world, people giteaPeople) {
	const address = "http://127.0.0.1:1/webhooks/gitea"
	owner := got(gitea.New(gitea.Options{URL: people.URL, Token: people.Admin.Token}))(t)
	hook, _, err := people.Admin.API.CreateRepoHook("team", people.Name, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Config: map[string]string{"url": address, "content_type": "json"}, Events: []string{"issue_comment", "issue_assign"},
	})
	require.NoError(t, err)
	assert.Equal(t, forge.EventGap{SwitchOn: `in the webhook's custom events, tick "Issues" and "Issue Labeled"`}, got(owner.MissingEvents(t.Context(), w.repo))(t))
	assert.True(t, got(w.adapter.MissingEvents(t.Context(), w.repo))(t).Unsure, "a writer cannot see it")
	got(people.Admin.API.EditRepoHook("team", people.Name, hook.ID, sdk.EditHookOption{Events: []string{"issues_only", "issue_label", "issue_assign"}}))(t)
	assert.Zero(t, got(owner.MissingEvents(t.Context(), w.repo))(t))
}

func lastReview(t *testing.T, w world) {
	ctx, a := t.Context(), w.Open("a", "main")
	reviewedBefore := func(body string) string {
		all := slices.Concat(got(w.client.Comments(ctx, onPull(a)))(t), got(w.client.ReviewComments(ctx, a))(t))
		return got(w.client.LastReviewed(ctx, all[slices.IndexFunc(all, func(c forge.Comment) bool { return c.Body == body })]))(t)
	}
	w.readerReviews(a, forge.Approved)
	w.comment(onPull(a), "early")
	assert.Empty(t, reviewedBefore("early"), "that review was another's")

	first := got(w.client.Pull(ctx, a))(t).Head
	w.draft(a, "a.txt", "on a line")
	w.submit(a, "the summary")
	time.Sleep(2 * time.Millisecond) // GitLab's clock
	second := w.Commit("a", "a", "b.txt")
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, second, got(w.client.Pull(ctx, a))(t).Head) })
	w.replyToFirst(a, "a reply")
	w.comment(onPull(a), "late")
	assert.Equal(t, first, reviewedBefore("late"), "a reply is no review")

	w.draft(a, "b.txt", "again")
	w.submit(a, "another summary")
	assert.Equal(t, first, reviewedBefore("again"), "its own review does not count")
	w.comment(onPull(a), "last")
	assert.Equal(t, second, reviewedBefore("last"))
}
