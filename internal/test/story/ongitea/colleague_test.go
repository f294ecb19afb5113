package ongitea

import (
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const screenshot = "\x89PNG\r\n\x1a\nof a bare shelf"

// loudAnswer has all that Gitea would make a link, an image or an order of.
const loudAnswer = "It is **blue**, @reader. Fixes #1\n\n![a](https://a.example/a.png) [[https://a.example/b.png]] <img src='https://a.example/c.png'>\n\n" +
	"$ `x$ @reader` \\(`y\\) @reader`\n\n\\[\n\n$$\n\n| a |\n|-|\n| `b \\| @reader` |\n\n<!--\n\n```"

var colleagueOnGitea = scripted.Rule{When: []string{scripted.Image("image/png", []byte(screenshot)), "## What changed"},
	Do: []scripted.Action{scripted.Write("colour", "blue\n"), scripted.Say(loudAnswer)}}

func aPullRequestReadsAsAColleaguesOnGitea(s *giteaStory) {
	api, owner, writer := s.gitea.Writer.API, s.Owner.UserName, s.gitea.Writer.Login
	s.Checkout.Commit(".gitea/pull_request_template.md", "## What changed\n\n## Checklist\n")
	s.Checkout.Commit(".agent-harness.yml", "pulls:\n  labels: [Bot, missing]\n  reviewers: ["+s.gitea.Admin.Login+"]\n")
	s.Git("push", "origin", "main")
	_, _, err := api.CreateLabel(owner, s.Name, sdk.CreateLabelOption{Name: "bot", Color: "#ededed"})
	require.NoError(s.t, err)
	_, _, err = s.gitea.Admin.API.CreateBranchProtection(owner, s.Name, sdk.CreateBranchProtectionOption{RuleName: "main", RequiredApprovals: 1})
	require.NoError(s.t, err)
	_, err = s.gitea.Admin.API.AddCollaborator(owner, s.Name, s.gitea.Bot.Login, sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeAdmin)})
	require.NoError(s.t, err)
	_, _, err = api.CreateIssue(owner, s.Name, sdk.CreateIssueOption{Title: "Paint the shelf"})
	require.NoError(s.t, err)
	file, _, err := api.CreateIssueAttachment(owner, s.Name, 1, strings.NewReader(screenshot), "shelf.png")
	require.NoError(s.t, err)
	s.pulls["issue"], s.pulls["work"] = 1, 2

	s.Comment(s.gitea.Writer, 1, "/harness do Like this:\n<img width=\"9\" alt=\"shelf\" src=\"attachments/"+file.UUID+"\">")

	s.says("issue", "reply", "Done", "The label `missing` was not added")
	pull := s.Pull(2)
	require.Equal(s.t, []string{"bot", writer, s.gitea.Admin.Login}, []string{pull.Labels[0].Name, pull.Assignees[0].UserName, pull.RequestedReviewers[0].UserName})
	page, _, err := api.RenderMarkup(sdk.MarkupOption{Mode: "comment", Context: s.HTMLURL, Text: pull.Body})
	require.NoError(s.t, err)
	require.Regexp(s.t, `(?s)^<h2[^>]*>What changed.*<strong>blue</strong>.*<table>.*<h2[^>]*>Checklist.*requested by <code>`+writer, page)
	require.NotRegexp(s.t, `<img|mention|math`, page)
	require.Equal(s.t, 1, strings.Count(page, "ref-issue"), "only the bot's own reference is live")

	approve := sdk.CreatePullReviewOptions{State: sdk.ReviewStateApproved}
	_, _, err = api.CreatePullReview(owner, s.Name, 2, approve)
	require.NoError(s.t, err)
	story.NextSecond()
	s.Comment(s.gitea.Writer, 2, "/harness land")
	s.says("work", "reply", "1 approval by someone who did not ask for it")
	_, _, err = s.gitea.Admin.API.CreatePullReview(owner, s.Name, 2, approve)
	require.NoError(s.t, err)
	s.eventually(func(t *assert.CollectT) { assert.True(t, s.Pull(2).HasMerged) })
}
