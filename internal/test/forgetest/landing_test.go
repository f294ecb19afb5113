package forgetest_test

import (
	"slices"
	"strings"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// awaitObstacle returns the readiness once the forge has caught up with head.
func awaitObstacle(t *testing.T, w world, number int, head, want string) (r forge.Readiness) {
	t.Helper()
	ctx := t.Context()
	eventually(t, func(t *assert.CollectT) {
		r = got(w.client.Readiness(ctx, number))(t)
		assert.Equal(t, []string{head, want}, []string{r.Head, r.Obstacle()})
	})
	return r
}

func mergeFails(t *testing.T, w world, number int, head string, want error) {
	t.Helper()
	_, err := w.client.Merge(t.Context(), number, head, forge.DefaultMethod)
	require.ErrorIs(t, err, want)
}

func merging(t *testing.T, w world) {
	ctx := t.Context()
	w.allowOnlySquash()
	a, draft := w.Open("a", "main"), w.openDraft("b")
	former, draftHead := got(w.client.Pull(ctx, a))(t).Head, got(w.client.Pull(ctx, draft))(t).Head
	head := w.Commit("a", "", "more.txt")
	w.report(head, "optional", forge.Failure, "")
	require.NoError(t, w.client.SetStatus(ctx, forge.Status{Commit: head, Name: forge.ChainStatus, State: forge.Pending}))
	r := awaitObstacle(t, w, a, head, "")
	require.Len(t, r.Checks, 1)
	assert.Equal(t, forge.CheckResult{Name: "optional", State: forge.Failure, URL: r.Checks[0].URL, Source: r.Checks[0].Source}, r.Checks[0])
	mergeFails(t, w, a, former, forge.ErrHeadMoved)
	mergeFails(t, w, a, "", forge.ErrHeadMoved)
	for range 2 {
		assert.False(t, got(w.client.Merge(ctx, a, head, forge.DefaultMethod))(t), "it is merged, not queued")
	}
	assert.Equal(t, forge.Readiness{State: forge.Merged, Base: "main", Head: head}, got(w.client.Readiness(ctx, a))(t))
	mergeFails(t, w, a, former, forge.ErrHeadMoved)
	require.NoError(t, w.client.Dequeue(ctx, a))
	checkout := botCheckout(t, w)
	assert.Equal(t, "2", checkout.Git("rev-list", "--count", "origin/main"), "it was squashed")
	assert.Equal(t, checkout.Git("rev-parse", head+"^{tree}"), checkout.Git("rev-parse", "origin/main^{tree}"))

	awaitObstacle(t, w, draft, draftHead, "it is a draft")
	mergeFails(t, w, draft, draftHead, forge.ErrNotReady)
	require.NoError(t, w.client.SetDraft(ctx, draft, false))
	draftHead = w.Commit("b", "", "more.txt")
	eventually(t, func(t *assert.CollectT) {
		r = got(w.client.Readiness(ctx, draft))(t)
		// Gitea's conflict looks like its doubt for a while.
		assert.True(t, r.Head == draftHead && (r.Conflicts || r.Undecided), r.Obstacle())
	})
	mergeFails(t, w, draft, draftHead, forge.ErrNotReady)
	w.close(draft)
	_, err := w.client.Merge(ctx, draft, draftHead, forge.DefaultMethod)
	require.ErrorIs(t, err, forge.ErrRejected)
	require.NotErrorIs(t, err, forge.ErrNotReady)
	_, err = w.client.Readiness(ctx, 99)
	require.ErrorIs(t, err, forge.ErrNotFound)
}

func requiredChecksAndApprovals(t *testing.T, w world) {
	ctx := t.Context()
	inbox := w.listen()
	a := w.Open("a", "main")
	head := got(w.client.Pull(ctx, a))(t).Head
	w.requireChecksAndApproval("main", "build", "lint", "test")
	states := func(r forge.Readiness) []forge.StatusState {
		return slicesx.Map(r.Checks, func(c forge.CheckResult) forge.StatusState { return c.State })
	}
	r := awaitObstacle(t, w, a, head, "the required check build has not passed")
	assert.Equal(t, []forge.StatusState{forge.Pending, forge.Pending, forge.Pending}, states(r))
	assert.Equal(t, 1, r.MissingApprovals)

	w.report(head, "build", forge.Success, "")
	w.report(head, "lint", forge.Failure, "It failed.\n")
	w.report(head, "test", forge.Pending, "")
	r = awaitObstacle(t, w, a, head, "the required check lint has not passed")
	assert.Equal(t, []forge.StatusState{forge.Success, forge.Failure, forge.Pending}, states(r))
	mergeFails(t, w, a, head, forge.ErrNotReady)
	w.report(head, "lint", forge.Success, "It passed.\n")
	w.report(head, "test", forge.Success, "")
	w.readerReviews(a, forge.Approved)
	awaitObstacle(t, w, a, head, "it lacks an approval")
	eventually(t, func(t *assert.CollectT) {
		assert.True(t, slices.ContainsFunc(inbox.Events(), func(e forge.Event) bool { return e.Verdict != nil && *e.Verdict == forge.Verdict{Commit: head} }))
	})

	w.adminReviews(a, forge.ChangesRequested)
	awaitObstacle(t, w, a, head, "a reviewer requests changes")
	mergeFails(t, w, a, head, forge.ErrNotReady)
	heard := len(inbox.Events())
	w.adminReviews(a, forge.Approved)
	eventually(t, func(t *assert.CollectT) {
		assert.True(t, slices.ContainsFunc(inbox.Events()[heard:], func(e forge.Event) bool {
			return e.Verdict != nil && e.Verdict.Pull == a || e.Pull != nil && e.Pull.Number == a
		}))
	})
	r = awaitObstacle(t, w, a, head, "")
	assert.Equal(t, []int{1, 0}, []int{r.MissingWithout([]forge.User{w.admin}), r.MissingWithout([]forge.User{w.writer, w.reader})})
	got(w.client.Merge(ctx, a, head, forge.DefaultMethod))(t)
	assert.Len(t, strings.Fields(botCheckout(t, w).Git("log", "-1", "--format=%P", "origin/main")), 2, "the default is a merge commit")
}

func whoMayMerge(t *testing.T, w world) {
	ctx := t.Context()
	const branch = "release/1.0"
	w.Commit(branch, "main", "release.txt")
	a := w.Open("a", branch)
	head := got(w.client.Pull(ctx, a))(t).Head
	may := func(branch string) []bool {
		return slicesx.Map([]forge.User{w.admin, w.writer, w.reader, w.outsider}, func(u forge.User) bool { return got(w.client.CanMerge(ctx, u, branch))(t) })
	}
	assert.Equal(t, []bool{true, true, false, false}, may(branch))

	w.letOnlyAdminMerge(branch)
	eventually(t, func(t *assert.CollectT) {
		_, err := w.client.Merge(ctx, a, head, forge.DefaultMethod)
		require.ErrorIs(t, err, forge.ErrRejected)
		assert.Regexp(t, "add the bot to|who may push", err.Error())
	})
	if w.repo.Installation == 0 {
		_, err := w.client.CanMerge(ctx, w.writer, branch)
		require.ErrorIs(t, err, forge.ErrRuleHidden)
	}
	w.promoteBot()
	assert.Equal(t, []bool{true, false, false, false}, may(branch))
	assert.Equal(t, []bool{true, true, false, false}, may("main"))
	assert.True(t, got(w.client.Rules(ctx, "main"))(t).Of(branch).Protected)
}

func giteaTeams(t *testing.T, w world, gitea giteaPeople) {
	ctx, api := t.Context(), gitea.Admin.API
	team, _, err := api.CreateTeam("team", sdk.CreateTeamOption{Name: "mergers", Permission: sdk.AccessModeWrite, Units: []sdk.RepoUnitType{sdk.RepoUnitCode, sdk.RepoUnitPulls}})
	require.NoError(t, err)
	got(api.AddTeamRepository(team.ID, "team", gitea.Name))(t)
	got(api.AddTeamMember(team.ID, w.writer.Login))(t)
	gitea.must(api.CreateBranchProtection("team", gitea.Name, sdk.CreateBranchProtectionOption{RuleName: "main", EnableMergeWhitelist: true, MergeWhitelistTeams: []string{team.Name}}))
	w.promoteBot()
	_, err = w.client.CanMerge(ctx, w.writer, "main")
	require.ErrorIs(t, err, forge.ErrRuleHidden)

	got(api.AddTeamMember(team.ID, w.bot.Login))(t)
	assert.True(t, got(w.client.CanMerge(ctx, w.writer, "main"))(t))
	assert.False(t, got(w.client.CanMerge(ctx, w.admin, "main"))(t))
}
