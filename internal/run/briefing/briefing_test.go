package briefing

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
)

func TestTheIssuesThatAPullRequestLinksTo(t *testing.T) {
	for text, want := range map[string][]int{
		"After #3. Fixes #1, and closes: #2":                   {1, 2, 3},
		"#4 (#5) other/repo#6 a#7 #0 #8a #12345678901":         {4, 5},
		"Resolves https://forge.example/team/shelf/-/issues/9": {9},
		"[it](https://forge.example/team/shelf/issues/9)":      {9},
		"https://forge.example/team/other/issues/9":            nil,
	} {
		assert.Equal(t, want, linkedIssues("https://forge.example/team/shelf/-/merge_requests/20", text), text)
	}
}

func TestImagesAreBoundedAndTheRestAreNamed(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n"
	download := func(_ context.Context, address string, limit int) ([]byte, error) {
		assert.Equal(t, 5<<20, limit)
		failure := map[string]error{"huge": forge.ErrTooLarge, "badge": forge.ErrNoUpload, "lost": errors.New("https://store?signature")}[address]
		if address == "page" {
			return []byte("<html>"), nil
		}
		return []byte(png), failure
	}
	in := forge.Conversation{Pull: 1}
	facts := Facts{Uploads: func(forge.Conversation) forge.Download { return download }, Openings: []Opening{{Conversation: in, Text: "![](asked) ![](badge) ![](lost) ![](page)"}}}
	for i := range job.MaxImages {
		facts.Comments = append(facts.Comments, forge.Comment{Conversation: in, Body: fmt.Sprintf("![image](%d)", i)})
	}

	images, unseen := facts.Images(t.Context(), []forge.Comment{{Conversation: in, Body: "![a b](huge) ![](asked 'title')"}})

	require.Len(t, images, job.MaxImages)
	assert.Equal(t, []job.Image{{Name: "asked", MediaType: "image/png", Data: []byte(png)}, {Name: "9", MediaType: "image/png", Data: []byte(png)}}, images[:2])
	assert.Equal(t, []Unseen{
		{Name: "huge", Why: "it is over 5 MiB"}, {Name: "badge", Why: forge.ErrNoUpload.Error(), Elsewhere: true}, {Name: "lost", Why: "the forge did not hand it out"},
		{Name: "page", Why: "it is not PNG, JPEG, GIF or WebP"}, {Name: "0", Why: "an agent gets at most 10 images"},
	}, unseen)
}

func TestAFloodOfImagesIsNotAllAskedFor(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "![](%d)", i)
	}
	_, unseen := Facts{}.Images(t.Context(), []forge.Comment{{Body: text.String()}})
	require.Len(t, unseen, maxAddresses+1)
	assert.Contains(t, unseen[maxAddresses].Why, "those after it")
}

func TestTheBriefingKeepsToWhatThePromptLeavesOfTheBudget(t *testing.T) {
	long := strings.Repeat("word ", 20000)
	var facts Facts
	for i := 1; i <= 5; i++ {
		facts.Openings = append(facts.Openings, Opening{Conversation: forge.Conversation{Issue: i}, Title: fmt.Sprint("Title ", i), Text: long})
	}
	for i := range 100 {
		facts.Comments = append(facts.Comments, forge.Comment{Body: fmt.Sprint("Comment ", i, long)})
		facts.Runs = append(facts.Runs, &run.Run{State: run.Done, Request: run.Request{Text: fmt.Sprint("Request ", i, long)}})
	}
	files := fstest.MapFS{"AGENTS.md": {Data: []byte("Be brief.")}, "a/AGENTS.md": {Data: []byte(long + long)}, "a/b/CLAUDE.md": {Data: []byte("Be kind.")}}
	for _, spent := range []int{0, 100 << 10} {
		in := spec.ContextInput{Spent: spent, Instructions: "Use oak."}
		require.NoError(t, facts.Fill(t.Context(), &in, nil, Change{}, "Mend a/b/c.go, not ../d/e.go."))
		told, err := spec.ContextWithoutSpec(files, in)
		require.NoError(t, err)
		assert.LessOrEqual(t, spent+len(told.Shared()), spec.DefaultBudget)
		for _, part := range []string{"Use oak.", "Title 5", "Comment 99", "Request 99", "Be brief.", "Be kind.", "- a/AGENTS.md"} {
			assert.True(t, strings.Contains(told.Shared(), part), "%s, with %d spent", part, spent)
		}
	}
}

type writers []string

func (w writers) CanWrite(_ context.Context, user forge.User) (bool, error) {
	return strings.Contains(strings.Join(w, " "), user.Login), nil
}

func TestACommentEndsAtItsFirstCommand(t *testing.T) {
	audience := Audience{Forge: writers{"writer"}, Self: "harness[bot]"}
	for body, want := range map[string]string{
		"Too slow.\r\n\r\n/harness fix\r\nKeep it short.": "Too slow.",
		"Try `/harness fix`.\n@harness rename it":         "Try `/harness fix`.",
		"/harness fix\nKeep it short.":                    "",
		"<!-- harness:reply-1 -->\nDone":                  "",
	} {
		kept, err := audience.Readable(t.Context(), []forge.Comment{{Author: forge.User{Login: "writer"}, Body: body}, {Author: forge.User{Login: "stranger"}, Body: body}})
		require.NoError(t, err)
		var said string
		for _, c := range kept {
			said += c.Body
		}
		assert.Equal(t, want, said, body)
	}
}

// hidingThreads has a review with a summary and a comment on a line.
type hidingThreads struct {
	Reader
	err error
}

func (hidingThreads) ReviewComments(context.Context, int) ([]forge.Comment, error) {
	return []forge.Comment{{Body: "Too thin."}, {Body: "Here.", Thread: "1"}}, nil
}

func (h hidingThreads) OpenThreads(context.Context, int) ([]forge.Thread, error) { return nil, h.err }

func TestOnlyAFaultThatMayPassHoldsUpABriefing(t *testing.T) {
	passing := errors.New("bad gateway")
	for failure, want := range map[error]error{forge.ErrDenied: nil, forge.ErrRejected: nil, forge.ErrNotFound: nil, passing: passing} {
		g := gatherer{Source: Source{Forge: hidingThreads{err: failure}}}
		said, err := g.withReviews(t.Context(), 1, nil)
		assert.Equal(t, want, err)
		assert.Equal(t, []forge.Comment{{Body: "Too thin."}}, said)
	}
}
