package ongitea

import (
	"fmt"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

var stackRulesOnGitea = []scripted.Rule{
	colleagueOnGitea,
	story.Fixing(scripted.Write("T101", "mended\n"), scripted.Say("C1: mended it\nR1: renamed it")),
	story.Task("T101", scripted.Write("T101", "done\n")),
	story.Task("T102", scripted.Write("label", "sorted\n")),
	story.Task("T103", scripted.Write("label", "printed\n")),
	story.Task("T104", scripted.NeedsPerson("Which colour?")),
	scripted.On("# Resolve a restack conflict", scripted.Write("label", "sorted and printed\n")),
}

// The two stories are siblings, and conflict in one file.
func stackIsFixedAndLandedOnGitea(s *giteaStory) {
	const list = "## Phase 1: Setup\n\n- [ ] T101 Make the shelf\n\n## Phase 2: Sort\n\n- [ ] T102 [US1] Sort the items\n\n" +
		"## Phase 3: Print\n\n- [ ] T103 [US2] Print them\n"
	api, owner := s.gitea.Writer.API, s.Owner.UserName
	s.Checkout.Commit(story.TasksFile, list)
	s.Git("push", "origin", "main")
	issue, _, err := api.CreateIssue(owner, s.Name, sdk.CreateIssueOption{Title: "Build the shelf"})
	require.NoError(s.t, err)
	s.pulls["issue"], s.pulls["first"], s.pulls["second"], s.pulls["sibling"] = int(issue.Index), int(issue.Index)+1, int(issue.Index)+2, int(issue.Index)+3

	s.Comment(s.gitea.Writer, s.pulls["issue"], "/harness run all --stack --parallel")
	s.says("issue", "reply", "Done: 3 tasks in 3 pull requests")
	first, second := s.Pull(s.pulls["first"]), s.Pull(s.pulls["second"])
	require.Equal(s.t, story.SetupBranch, second.Base.Name)
	require.Equal(s.t, story.SetupBranch, s.Pull(s.pulls["sibling"]).Base.Name)
	require.True(s.t, strings.HasPrefix(second.Title, "WIP:"), second.Title)

	unitSays := func(pull string, state sdk.StatusState) {
		s.fetch()
		head := s.Git("rev-parse", "origin/"+s.Pull(s.pulls[pull]).Head.Name)
		_, _, err := api.CreateStatus(owner, s.Name, head, sdk.CreateStatusOption{State: state, Context: "unit"})
		require.NoError(s.t, err)
	}
	unitSays("first", sdk.StatusFailure)
	_, _, err = api.CreatePullReview(owner, s.Name, first.Index, sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, Body: "One remark.",
		Comments: []sdk.CreatePullReviewComment{{Path: "T101", NewLineNum: 1, Body: "Rename this."}}})
	require.NoError(s.t, err)
	s.Comment(s.gitea.Writer, s.pulls["first"], "/harness fix")
	s.says("first", "reply", "Done: 1 failing check and 1 review thread", "`T101:1` has its answer: renamed it")

	s.Comment(s.gitea.Writer, s.pulls["second"], "/harness land")
	for _, pull := range []string{"first", "second"} {
		s.says("second", "reply", fmt.Sprintf("#%d is waiting for** its checks to appear (`unit`)", s.pulls[pull]))
		unitSays(pull, sdk.StatusSuccess)
	}
	s.says("second", "reply", "Landed 2 pull requests")

	s.Comment(s.gitea.Writer, s.pulls["sibling"], "/harness resolve")
	s.says("sibling", "reply", "Done: the conflict with `main`", "+sorted and printed")
	unitSays("sibling", sdk.StatusSuccess)
	s.Comment(s.gitea.Writer, s.pulls["sibling"], "/harness land")
	s.says("sibling", "reply", "Landed")
	s.fetch()
	require.Equal(s.t, story.Ticked(list), s.Git("show", "origin/main:"+story.TasksFile)+"\n")
	require.Equal(s.t, "mended", s.Git("show", "origin/main:T101"))
	require.Equal(s.t, "sorted and printed", s.Git("show", "origin/main:label"))
}
