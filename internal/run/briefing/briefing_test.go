package briefing

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/job"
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
