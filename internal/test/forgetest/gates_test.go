package forgetest_test

import (
	"fmt"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// gatekeepers decide what is merged, without the adapter.
type gatekeepers interface {
	allowOnlySquash()
	requireChecksAndApproval(branch string, checks ...string)
	letOnlyAdminMerge(branch string)
	promoteBot()
	// report is by a job of the forge's own CI, if it has a log and the forge runs jobs.
	report(commit, name string, state forge.StatusState, log string)
	adminReviews(number int, verdict forge.Review)
	// readerRemarks starts a thread on a file's first line.
	readerRemarks(number int, path, body string) int64
	resolve(number int, thread int64)
}

func summaryOf(name string, state forge.StatusState) string {
	return fmt.Sprintf("%s: %s", name, state)
}

func (p standinPeople) allowOnlySquash() { p.Repo.AllowMethods(standin.Squash) }

// requireChecksAndApproval has a token meet a ruleset, and an App the classic kind of protection.
func (p standinPeople) requireChecksAndApproval(branch string, checks ...string) {
	p.Repo.Guard(branch, standin.Gate{Checks: checks, Approvals: 1, Ruleset: p.AppID == 0})
}

func (p standinPeople) letOnlyAdminMerge(branch string) {
	p.Repo.Guard(branch, standin.Gate{Mergers: []*standin.User{p.admin}})
}

func (p standinPeople) promoteBot() { p.Repo.Grant(p.Bot, standin.Admin) }

func (p standinPeople) report(commit, name string, state forge.StatusState, log string) {
	p.Repo.Report(p.Writer, standin.Result{Commit: commit, Name: name, State: state, Summary: summaryOf(name, state), Log: log})
}

func (p standinPeople) adminReviews(number int, verdict forge.Review) {
	require.NoError(p.t, p.Repo.Review(p.admin, number, verdict))
}

func (p standinPeople) readerRemarks(number int, path, body string) int64 {
	return got(p.Repo.StartThread(p.Reader, number, path, 1, body))(p.t)
}

func (p standinPeople) resolve(number int, thread int64) {
	require.NoError(p.t, p.Repo.Resolve(number, thread))
}

func (p giteaPeople) allowOnlySquash() {
	no := new(false)
	p.must(p.Admin.API.EditRepo("team", p.Name, sdk.EditRepoOption{
		HasPullRequests: new(true), AllowSquash: new(true), AllowMerge: no, AllowRebase: no, AllowRebaseMerge: no, AllowFastForwardOnlyMerge: no,
	}))
}

func (p giteaPeople) requireChecksAndApproval(branch string, checks ...string) {
	p.must(p.Admin.API.CreateBranchProtection("team", p.Name, sdk.CreateBranchProtectionOption{
		RuleName: branch, EnableStatusCheck: true, StatusCheckContexts: checks, RequiredApprovals: 1,
	}))
}

func (p giteaPeople) letOnlyAdminMerge(branch string) {
	p.must(p.Admin.API.CreateBranchProtection("team", p.Name, sdk.CreateBranchProtectionOption{
		RuleName: branch, EnableMergeWhitelist: true, MergeWhitelistUsernames: []string{p.Admin.Login},
	}))
}

func (p giteaPeople) promoteBot() {
	got(p.Admin.API.AddCollaborator("team", p.Name, p.Bot.Login, sdk.AddCollaboratorOption{Permission: new(sdk.AccessModeAdmin)}))(p.t)
}

func (p giteaPeople) report(commit, name string, state forge.StatusState, _ string) {
	p.must(p.Writer.API.CreateStatus("team", p.Name, commit, sdk.CreateStatusOption{Context: name, State: sdk.StatusState(state), Description: summaryOf(name, state)}))
}

func (p giteaPeople) adminReviews(number int, verdict forge.Review) {
	p.review(p.Admin, number, verdict)
}

func (p giteaPeople) readerRemarks(number int, path, body string) int64 {
	review, _, err := p.Reader.API.CreatePullReview("team", p.Name, int64(number), sdk.CreatePullReviewOptions{
		State: sdk.ReviewStateComment, Comments: []sdk.CreatePullReviewComment{{Path: path, Body: body, NewLineNum: 1}},
	})
	require.NoError(p.t, err)
	comments, _, err := p.Reader.API.ListPullReviewComments("team", p.Name, int64(number), review.ID)
	require.NoError(p.t, err)
	return comments[0].ID
}

func (p giteaPeople) resolve(_ int, thread int64) { p.Resolve(thread) }
