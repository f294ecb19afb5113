package giteatest

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const owner = "team"

// Repo is a repository of the organisation. Its methods act as the writer.
type Repo struct {
	*sdk.Repository

	t      testing.TB
	server *Server
}

// CreateRepo makes team/NAME, with one commit on main.
func (s *Server) CreateRepo(t testing.TB, name string) *Repo {
	t.Helper()
	created, _, err := s.Admin.API.CreateOrgRepo(owner, sdk.CreateRepoOption{Name: name, AutoInit: true, Readme: "Default", DefaultBranch: "main"})
	require.NoError(t, err)
	spareHooks(t, filepath.Join(s.dir, "data", "gitea-repositories", owner, name+".git", "hooks"))
	for account, mode := range map[*Account]sdk.AccessMode{s.Bot: sdk.AccessModeWrite, s.Writer: sdk.AccessModeWrite, s.Reader: sdk.AccessModeRead} {
		_, err := s.Admin.API.AddCollaborator(owner, name, account.Login, sdk.AddCollaboratorOption{Permission: &mode})
		require.NoError(t, err)
	}
	return &Repo{Repository: created, t: t, server: s}
}

// spareHooks keeps git from starting the whole of Gitea where that would do nothing: in the
// update hook, for a branch, and in the others when Gitea itself pushes a pull request's ref.
func spareHooks(t testing.TB, dir string) {
	require.NoError(t, os.Remove(filepath.Join(dir, "update")))
	for _, name := range []string{"pre-receive", "post-receive"} {
		script, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		spared := strings.Replace(string(script), "\n", "\n"+`[ "$GITEA_INTERNAL_PUSH" != true ] || exit 0`+"\n", 1)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(spared), 0o700))
	}
}

// SendHooks adds a webhook with the events that docs/gitea.md asks for.
func (r *Repo) SendHooks(address, secret string) {
	r.t.Helper()
	hook, _, err := r.server.Admin.API.CreateRepoHook(owner, r.Name, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true, Config: map[string]string{"url": address, "secret": secret, "content_type": "json"},
		Events: []string{
			"push", "delete", "status", "issues_only", "issue_label", "issue_assign", "issue_comment",
			"pull_request_only", "pull_request_sync", "pull_request_label", "pull_request_comment", "pull_request_review",
		},
	})
	require.NoError(r.t, err)
	// Late deliveries must not reach whatever listens on that port next. At the very end Gitea may be gone.
	r.t.Cleanup(func() { _, _ = r.server.Admin.API.DeleteRepoHook(owner, r.Name, hook.ID) })
}

// Commit adds a file to a branch, which is first made from another if one is named.
func (r *Repo) Commit(branch, from, file string) string {
	r.t.Helper()
	options := sdk.FileOptions{Message: "Add " + file, BranchName: branch}
	if from != "" {
		options.BranchName, options.NewBranchName = from, branch
	}
	created, _, err := r.server.Writer.API.CreateFile(owner, r.Name, file,
		sdk.CreateFileOptions{FileOptions: options, Content: base64.StdEncoding.EncodeToString([]byte(branch + "\n"))})
	require.NoError(r.t, err)
	return created.Commit.SHA
}

// Propose opens a pull request for a branch that exists.
func (r *Repo) Propose(branch, base, title string) int {
	r.t.Helper()
	pull, _, err := r.server.Writer.API.CreatePullRequest(owner, r.Name, sdk.CreatePullRequestOption{Head: branch, Base: base, Title: title})
	require.NoError(r.t, err)
	return int(pull.Index)
}

// Pull reads a pull request.
func (r *Repo) Pull(number int) *sdk.PullRequest {
	r.t.Helper()
	pull, _, err := r.server.Writer.API.GetPullRequest(owner, r.Name, int64(number))
	require.NoError(r.t, err)
	return pull
}

// Merge merges a pull request, as soon as Gitea has found that it can.
func (r *Repo) Merge(number int, style sdk.MergeStyle, deleteBranch bool) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		merged, resp, err := r.server.Writer.API.MergePullRequest(owner, r.Name, int64(number),
			sdk.MergePullRequestOption{Style: style, DeleteBranchAfterMerge: &deleteBranch})
		require.NoError(t, err)
		assert.True(t, merged, "Gitea answered %s", resp.Status)
	}, Patience, 200*time.Millisecond)
}

// DeleteBranch deletes a branch through the API.
func (r *Repo) DeleteBranch(branch string) {
	r.t.Helper()
	deleted, _, err := r.server.Writer.API.DeleteRepoBranch(owner, r.Name, branch)
	require.NoError(r.t, err)
	require.True(r.t, deleted)
}

// Comment comments on a pull request, and returns the comment's id.
func (r *Repo) Comment(by *Account, number int, body string) int64 {
	r.t.Helper()
	comment, _, err := by.API.CreateIssueComment(owner, r.Name, int64(number), sdk.CreateIssueCommentOption{Body: body})
	require.NoError(r.t, err)
	return comment.ID
}
