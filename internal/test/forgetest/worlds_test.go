package forgetest_test

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitea"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/giteatest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

// pageSize is so small that nearly every list has several pages.
const pageSize = 2

// world is one repository on some forge, as the adapter and as people see it.
type world struct {
	people
	adapter                  forge.Forge
	repo                     forge.Repo
	client                   forge.Client
	bot, admin               forge.User
	writer, reader, outsider forge.User
	// closesOrphans is set if deleting a branch closes the pull requests aimed at it.
	closesOrphans bool
	// runsJobs is set if the forge has a CI of its own, with logs. Those of Gitea need a workflow: see giteaActions.
	runsJobs bool
}

// people act on a repository without the adapter; the writer, unless it says otherwise.
type people interface {
	gatekeepers
	colleagues
	askers
	Commit(branch, from, file string) string
	Open(branch, base string) int
	openDraft(branch string) int
	openIssue(title, body string) int
	label(number int, name string)
	squash(number int)
	close(number int)
	deleteBranch(branch string)
	comment(in forge.Conversation, body string) int64
	editComment(id int64, body string)
	readerReviews(number int, verdict forge.Review)
	protect(pattern string)
	addRule(standin.Protection)
	requireSignatures(branch string)
	rename(name string)
	archive()
	setVisibility(standin.Visibility)
	listen() *forgetest.Inbox
	reactions(in forge.Conversation, id int64) []string
	verdict(commit, name string) forge.StatusState
}

type standinPeople struct {
	*forgetest.Scene
	admin *standin.User
	t     *testing.T
}

func standinWorld(t *testing.T, opts standin.Options) world {
	s := forgetest.NewScene(t, opts)
	s.SetPageSize(pageSize)
	admin := s.AddUser("admin", standin.Admin)
	return world{
		people: standinPeople{s, admin, t}, adapter: s.Adapter, repo: s.Ref(), client: s.Client, bot: s.Bot.User,
		writer: s.Writer.User, reader: s.Reader.User, outsider: s.AddUser("outsider", standin.Outsider).User,
		closesOrphans: opts.Kind == standin.GitHub, runsJobs: true, admin: admin.User,
	}
}

func (p standinPeople) openDraft(branch string) int {
	p.Commit(branch, "main", branch+".txt")
	number, err := p.Repo.Open(p.Writer, standin.NewPull{Branch: branch, Draft: true})
	require.NoError(p.t, err)
	return number
}

func (p standinPeople) openIssue(title, body string) int {
	return p.Repo.OpenIssue(p.Writer, title, body)
}

func (p standinPeople) label(number int, name string) {
	require.NoError(p.t, p.Repo.Label(p.Writer, number, name))
}

func (p standinPeople) squash(number int) {
	require.NoError(p.t, p.Repo.Merge(p.Writer, number, standin.Squash))
}

func (p standinPeople) close(number int) { require.NoError(p.t, p.Repo.Close(p.Writer, number)) }

func (p standinPeople) deleteBranch(branch string) {
	require.NoError(p.t, p.Repo.DeleteBranch(p.Writer, branch))
}

func (p standinPeople) comment(in forge.Conversation, body string) int64 {
	id, err := p.Repo.CommentIn(p.Writer, in, body)
	require.NoError(p.t, err)
	return id
}

func (p standinPeople) editComment(id int64, body string) {
	require.NoError(p.t, p.Repo.EditComment(p.Writer, id, body))
}

func (p standinPeople) readerReviews(number int, verdict forge.Review) {
	require.NoError(p.t, p.Repo.Review(p.Reader, number, verdict))
}

func (p standinPeople) protect(pattern string) { p.Repo.Protect(pattern) }

func (p standinPeople) requireSignatures(branch string) {
	p.Repo.SetRules(standin.Rules{Signed: []string{branch}})
}

func (p standinPeople) rename(name string) { p.Repo.Rename("team/" + name) }

func (p standinPeople) archive() { p.Repo.SetRules(standin.Rules{Archived: true}) }

func (p standinPeople) setVisibility(visibility standin.Visibility) { p.Repo.SetVisibility(visibility) }

func (p standinPeople) listen() *forgetest.Inbox {
	inbox := forgetest.Listen(p.t, p.Adapter, p.WebhookSecret)
	p.Hooks.SendTo(inbox.URL)
	return inbox
}

func (p standinPeople) reactions(in forge.Conversation, id int64) []string {
	comments := p.Repo.CommentsIn(in)
	comment := comments[slices.IndexFunc(comments, func(c standin.Comment) bool { return c.ID == id })]
	return slicesx.Map(comment.Reactions, func(r standin.Reaction) string { return r.Name })
}

func (p standinPeople) verdict(commit, name string) forge.StatusState {
	if checks := p.Repo.Checks(commit); len(checks) == 1 && checks[0].Name == name {
		return checks[0].State
	}
	return p.Repo.Status(commit, name).State
}

type giteaPeople struct {
	*giteatest.Repo
	*giteatest.Server
	adapter forge.Forge
	t       *testing.T
}

// giteaWorlds starts one real Gitea, and makes each world a repository of it.
func giteaWorlds(t *testing.T) func(*testing.T) world {
	// By default Gitea would aim an orphan at the default branch; the adapter has no part in that.
	server := giteatest.Start(t, "[repository.pull-request]", "RETARGET_CHILDREN_ON_MERGE = false",
		"[actions]", "ENABLED = true", "[api]", fmt.Sprint("MAX_RESPONSE_ITEMS = ", pageSize))
	outsider := server.AddUser(t, "outsider", sdk.AccessTokenScopeAll)
	var count atomic.Int32
	return func(t *testing.T) world {
		repo := server.CreateRepo(t, fmt.Sprint("widgets", count.Add(1)))
		adapter, err := gitea.New(gitea.Options{URL: server.URL, Token: server.Bot.Token})
		require.NoError(t, err)
		ref := forge.Repo{Forge: gitea.Kind, ID: repo.ID, Name: repo.FullName}
		return world{
			people: giteaPeople{repo, server, adapter, t}, adapter: adapter, repo: ref, client: adapter.Client(ref), bot: server.Bot.User,
			writer: server.Writer.User, reader: server.Reader.User, outsider: outsider.User, closesOrphans: true, admin: server.Admin.User,
		}
	}
}

func (p giteaPeople) ownersClient(repo forge.Repo) forge.Client {
	return got(gitea.New(gitea.Options{URL: p.Server.URL, Token: p.Admin.Token}))(p.t).Client(repo)
}

func (p giteaPeople) must(_ any, _ *sdk.Response, err error) { require.NoError(p.t, err) }

func (p giteaPeople) Open(branch, base string) int {
	p.Commit(branch, base, branch+".txt")
	return p.Propose(branch, base, "Add "+branch+".txt")
}

func (p giteaPeople) openDraft(branch string) int {
	p.Commit(branch, "main", branch+".txt")
	return p.Propose(branch, "main", "WIP: "+branch)
}

func (p giteaPeople) openIssue(title, body string) int { return p.OpenIssue(p.Writer, title, body) }

func (p giteaPeople) label(number int, name string) { p.Label(number, name) }

func (p giteaPeople) squash(number int) { p.Merge(number, sdk.MergeStyleSquash, false) }

func (p giteaPeople) close(number int) {
	p.must(p.Writer.API.EditPullRequest("team", p.Name, int64(number), sdk.EditPullRequestOption{State: new(sdk.StateClosed)}))
}

func (p giteaPeople) deleteBranch(branch string) { p.DeleteBranch(branch) }

func (p giteaPeople) comment(in forge.Conversation, body string) int64 {
	return p.Comment(p.Writer, in.Number(), body)
}

func (p giteaPeople) editComment(id int64, body string) {
	nextSecond()
	p.must(p.Writer.API.EditIssueComment("team", p.Name, id, sdk.EditIssueCommentOption{Body: body}))
}

func (p giteaPeople) readerReviews(number int, verdict forge.Review) {
	p.review(p.Reader, number, verdict)
}

func (p giteaPeople) review(by *giteatest.Account, number int, verdict forge.Review) {
	states := map[forge.Review]sdk.ReviewStateType{
		forge.Approved: sdk.ReviewStateApproved, forge.ChangesRequested: sdk.ReviewStateRequestChanges, forge.Unreviewed: sdk.ReviewStateComment,
	}
	p.must(by.API.CreatePullReview("team", p.Name, int64(number), sdk.CreatePullReviewOptions{State: states[verdict], Body: "See above."}))
}

func (p giteaPeople) protect(pattern string) {
	p.must(p.Admin.API.CreateBranchProtection("team", p.Name, sdk.CreateBranchProtectionOption{RuleName: pattern, EnablePush: true}))
}

func (p giteaPeople) requireSignatures(branch string) {
	p.must(p.Admin.API.CreateBranchProtection("team", p.Name, sdk.CreateBranchProtectionOption{RuleName: branch, EnablePush: true, RequireSignedCommits: true}))
}

func (p giteaPeople) rename(name string) {
	p.must(p.Admin.API.EditRepo("team", p.Name, sdk.EditRepoOption{Name: &name}))
}

// setVisibility makes Internal public: on Gitea, such a repository is a public one whose owner is "limited".
func (p giteaPeople) setVisibility(visibility standin.Visibility) {
	p.must(p.Admin.API.EditRepo("team", p.Name, sdk.EditRepoOption{Private: new(visibility == standin.Private)}))
}

func (p giteaPeople) archive() {
	p.must(p.Admin.API.EditRepo("team", p.Name, sdk.EditRepoOption{Archived: new(true)}))
}

func (p giteaPeople) listen() *forgetest.Inbox {
	inbox := forgetest.Listen(p.t, p.adapter, "secret")
	p.SendHooks(inbox.URL, "secret")
	return inbox
}

func (p giteaPeople) reactions(_ forge.Conversation, id int64) []string {
	reactions, _, err := p.Writer.API.GetIssueCommentReactions("team", p.Name, id)
	require.NoError(p.t, err)
	return slicesx.Map(reactions, func(r *sdk.Reaction) string { return r.Reaction })
}

func (p giteaPeople) verdict(commit, name string) forge.StatusState {
	combined, _, err := p.Writer.API.GetCombinedStatus("team", p.Name, commit)
	require.NoError(p.t, err)
	for _, status := range combined.Statuses {
		if status.Context == name {
			return forge.StatusState(status.State)
		}
	}
	return ""
}

func onPull(number int) forge.Conversation { return forge.Conversation{Pull: number} }
