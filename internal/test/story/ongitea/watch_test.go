package ongitea

import (
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const autopilot = "autopilot"

func autopilotOnGitea(s *giteaStory) {
	_, _, err := s.gitea.Admin.API.EditRepo(s.Owner.UserName, s.Name, sdk.EditRepoOption{HasPullRequests: new(true), DefaultMergeStyle: new(sdk.MergeStyleSquash)})
	require.NoError(s.t, err)
	story.Autopilot(s.t, &giteaStage{giteaStory: s, api: s.gitea.Writer.API, owner: s.Owner.UserName, files: map[string]string{}}, 2*time.Second)
}

type giteaStage struct {
	*giteaStory
	api   *sdk.Client
	owner string
	files map[string]string // by commit and path
}

func (s *giteaStage) OnMain(_ string, files ...string) {
	s.Git("pull", "--quiet", "origin", "main")
	for pair := range slices.Chunk(files, 2) {
		s.Checkout.Commit(pair[0], pair[1])
	}
	s.Git("push", "origin", "HEAD:main")
}

func (s *giteaStage) Order(command string) {
	s.Comment(s.gitea.Writer, s.OpenIssue(s.gitea.Writer, "Build it", ""), command)
}

func (s *giteaStage) BotPulls() (pulls []forge.Pull) {
	found, _, err := s.api.ListRepoPullRequests(s.owner, s.Name, sdk.ListPullRequestsOptions{State: sdk.StateAll, Sort: "oldest"})
	require.NoError(s.t, err)
	for _, p := range found {
		pull := forge.Pull{Number: int(p.Index), Head: p.Head.Sha, State: forge.PullState(p.State)}
		if p.HasMerged {
			pull.State = forge.Merged
		}
		pulls = append(pulls, pull)
	}
	return pulls
}

func (s *giteaStage) FileAt(commit, path string) string {
	if _, known := s.files[commit+path]; !known {
		data, _, _ := s.api.GetFile(s.owner, s.Name, commit, path) // it may lack the file
		s.files[commit+path] = strings.TrimSpace(string(data))
	}
	return s.files[commit+path]
}

func (s *giteaStage) PostStatus(commit string, passed bool) {
	state := map[bool]sdk.StatusState{true: sdk.StatusSuccess, false: sdk.StatusFailure}[passed]
	_, _, err := s.api.CreateStatus(s.owner, s.Name, commit, sdk.CreateStatusOption{State: state, Context: "unit"})
	require.NoError(s.t, err)
}

func (s *giteaStage) Judge(pull forge.Pull, verdict forge.Review, path, remark string) {
	review := sdk.CreatePullReviewOptions{State: sdk.ReviewStateApproved, CommitID: pull.Head}
	if verdict == forge.ChangesRequested {
		review.State, review.Body = sdk.ReviewStateRequestChanges, "One thing."
		review.Comments = []sdk.CreatePullReviewComment{{Path: path, NewLineNum: 1, Body: remark}}
	}
	_, _, err := s.api.CreatePullReview(s.owner, s.Name, int64(pull.Number), review)
	require.NoError(s.t, err)
}

func (s *giteaStage) AskedToReview(pull int) bool {
	reviews, _, err := s.api.ListPullReviews(s.owner, s.Name, int64(pull), sdk.ListPullReviewsOptions{})
	require.NoError(s.t, err)
	return slices.ContainsFunc(reviews, func(review *sdk.PullReview) bool { return review.State == sdk.ReviewStateRequestReview })
}

func (s *giteaStage) Said(pull int) (said string) {
	comments, _, err := s.api.ListIssueComments(s.owner, s.Name, int64(pull), sdk.ListIssueCommentOptions{})
	require.NoError(s.t, err)
	for _, c := range comments {
		said += c.Body
	}
	return said
}
