package forgetest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/gitea"
	"github.com/agentharness/agent-harness/internal/forge/providers"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/giteatest"
	"github.com/agentharness/agent-harness/internal/test/githubschema"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func TestContract(t *testing.T) {
	t.Parallel()
	listed := slicesx.Map(providers.All, func(p forge.Provider) forge.Kind { return p.Kind })
	assert.ElementsMatch(t, listed, []forge.Kind{standin.GitHub, standin.GitLab, gitea.Kind}, "this test must run the contract on each forge")
	for name, opts := range map[string]standin.Options{
		"GitHub App":   {Kind: standin.GitHub, App: true},
		"GitHub token": {Kind: standin.GitHub},
		"GitLab":       {Kind: standin.GitLab, Prefix: "/forge"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runContract(t, func(t *testing.T) world { return standinWorld(t, opts) })
		})
	}
	t.Run("real Gitea", func(t *testing.T) {
		t.Parallel()
		worlds := giteaWorlds(t)
		runContract(t, worlds)
		for name, clause := range map[string]func(*testing.T, world, giteaPeople){"the log of a job": giteaActions, "a team may merge": giteaTeams,
			"a webhook's events": giteaEvents} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				w := worlds(t)
				people, ok := w.people.(giteaPeople)
				require.True(t, ok)
				clause(t, w, people)
			})
		}
	})
}

// The contract makes every request that the adapter has, in one mode or the other.
func TestGitHubTrafficIsAsGitHubDescribes(t *testing.T) {
	t.Parallel()
	for _, app := range []bool{true, false} {
		t.Run(fmt.Sprint("App ", app), func(t *testing.T) {
			t.Parallel()
			runContract(t, func(t *testing.T) world {
				return standinWorld(t, standin.Options{Kind: standin.GitHub, App: app, Observe: githubschema.OpenAPI(t)})
			})
		})
	}
}

func runContract(t *testing.T, newWorld func(*testing.T) world) {
	for name, clause := range map[string]func(*testing.T, world){
		"repositories and people": repositoriesAndPeople,
		"the life of a pull":      lifeOfAPull,
		"lists and the sweep":     listsAndTheSweep,
		"rules for branches":      rulesForBranches,
		"a deleted base":          aDeletedBase,
		"comments":                comments,
		"reviews and statuses":    reviewsAndStatuses,
		"authoring":               authoring,
		"labels and people":       labelsAndPeople,
		"uploads":                 uploads,
		"plain issues":            plainIssues,
		"merging":                 merging,
		"checks and approvals":    requiredChecksAndApprovals,
		"who may merge":           whoMayMerge,
		"failed checks":           failedChecks,
		"review threads":          reviewThreads,
		"words in reviews":        wordsInReviews,
		"the last review":         lastReview,
		"hand-overs":              handOvers,
		"guarded writes":          guardedWrites,
		"pushes":                  pushes,
		"webhooks":                webhooks,
		"renamed":                 renamed,
		"archived":                archived,
		"who can read it":         whoCanRead,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			clause(t, newWorld(t))
		})
	}
}

// got fails the test for an error, and passes on the value: got(call())(t).
func got[T any](value T, err error) func(require.TestingT) T {
	return func(t require.TestingT) T {
		require.NoError(t, err)
		return value
	}
}

// eventually waits for what a real forge does in the background.
func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, giteatest.Patience, 250*time.Millisecond)
}

// nextSecond waits until the forges' clocks, which count seconds, show a new time.
func nextSecond() time.Time {
	next := time.Now().Truncate(time.Second).Add(time.Second)
	time.Sleep(time.Until(next))
	return next
}

func numbers(pulls []forge.Pull) []int { return slicesx.Map(pulls, rest.PullNumber) }

func repositoriesAndPeople(t *testing.T, w world) {
	ctx := t.Context()
	assert.Equal(t, w.repo.Forge, w.adapter.Kind())
	require.NoError(t, w.adapter.Ping(ctx))
	assert.Equal(t, w.repo, got(w.adapter.Repo(ctx, w.repo.Name))(t))
	for _, name := range []string{"team/missing", "widgets", "", "team/../user"} {
		_, err := w.adapter.Repo(ctx, name)
		require.ErrorIs(t, err, forge.ErrNotFound, name)
	}
	eventually(t, func(t *assert.CollectT) { // other clauses change the list meanwhile
		assert.Equal(t, w.repo.Installation == 0, slices.Contains(got(w.adapter.Repos(ctx))(t), w.repo))
	})

	info := got(w.client.Info(ctx))(t)
	assert.Equal(t, w.repo, info.Repo)
	assert.Equal(t, "main", info.DefaultBranch)
	assert.Equal(t, w.bot, got(w.client.Self(ctx))(t))
	for user, want := range map[forge.User]bool{w.bot: true, w.writer: true, w.reader: false, w.outsider: false, {ID: 999999, Login: "gone"}: false} {
		assert.Equal(t, want, got(w.client.CanWrite(ctx, user))(t), user.Login)
	}
	for user, want := range map[forge.User]bool{w.writer: true, w.reader: true, {ID: 999999, Login: "gone"}: false, {ID: 999999, Login: w.reader.Login}: false} {
		assert.Equal(t, want, got(w.client.CanRead(ctx, user))(t), user.Login)
	}
	impostor := forge.User{ID: w.outsider.ID, Login: w.writer.Login}
	assert.False(t, got(w.client.CanWrite(ctx, impostor))(t), "a login can pass to another account")
	assert.Zero(t, w.client.QuietUntil())
}

func lifeOfAPull(t *testing.T, w world) {
	ctx := t.Context()
	const branch = "feature/a+b&c"
	a, b := w.Open(branch, "main"), w.openDraft("b")
	head := w.Commit(branch, "", "more.txt")
	w.label(a, "harness:skip")
	var pull forge.Pull
	eventually(t, func(t *assert.CollectT) {
		pull = got(w.client.Pull(ctx, a))(t)
		assert.Equal(t, head, pull.Head)
	})
	assert.Equal(t, forge.Pull{
		Number: a, Title: "Add " + branch + ".txt", Author: w.writer, State: forge.Open, Labels: []string{"harness:skip"}, Base: "main", Branch: branch, Head: head,
		Link: pull.Link, URL: pull.URL, HeadRef: pull.HeadRef, CreatedAt: pull.CreatedAt, UpdatedAt: pull.UpdatedAt,
	}, pull)
	assert.Regexp(t, `^[#!]1$`, pull.Link)
	assert.Regexp(t, `^http://.*/1$`, pull.URL)
	assert.WithinDuration(t, time.Now(), pull.CreatedAt, time.Hour)
	assert.True(t, got(w.client.Pull(ctx, b))(t).Draft)

	require.NoError(t, w.client.Retarget(ctx, b, branch))
	require.NoError(t, w.client.Retarget(ctx, b, branch), "it is safe to repeat")
	assert.Equal(t, branch, got(w.client.Pull(ctx, b))(t).Base)
	require.NoError(t, w.client.Retarget(ctx, b, "main"))
	w.close(b)
	assert.Equal(t, forge.Closed, got(w.client.Pull(ctx, b))(t).State)
	require.NoError(t, w.client.Reopen(ctx, b))
	assert.Equal(t, forge.Open, got(w.client.Pull(ctx, b))(t).State)

	w.squash(a)
	w.deleteBranch(branch)
	pull = got(w.client.Pull(ctx, a))(t)
	assert.Equal(t, []any{forge.Merged, branch, head}, []any{pull.State, pull.Branch, pull.Head})
	assert.WithinDuration(t, time.Now(), pull.MergedAt, time.Hour)
	assert.Equal(t, []int{a}, numbers(got(w.client.PullsFrom(ctx, branch))(t)))
	checkout := botCheckout(t, w)
	assert.Equal(t, checkout.Git("rev-parse", "origin/main"), pull.Landed)
	assert.Contains(t, checkout.Git("ls-remote", "origin", pull.HeadRef), head)
	require.ErrorIs(t, w.client.Retarget(ctx, a, "b"), forge.ErrRejected)
	require.ErrorIs(t, w.client.Reopen(ctx, a), forge.ErrRejected)

	_, err := w.client.Pull(ctx, 99)
	require.ErrorIs(t, err, forge.ErrNotFound)
}

func listsAndTheSweep(t *testing.T, w world) {
	ctx := t.Context()
	for i := range 4 {
		w.Open(fmt.Sprint("branch", i), "main")
	}
	old := w.comment(onPull(2), "before")
	w.protect("branch0")
	w.protect("*3")
	rules := got(w.client.Rules(ctx, "main"))(t)
	assert.Equal(t, []bool{true, false, true}, []bool{rules.Of("branch0").Protected, rules.Of("branch1").Protected, rules.Of("branch3").Protected})
	assert.Equal(t, []int{4}, numbers(got(w.client.PullsFrom(ctx, "branch3"))(t)))
	assert.Empty(t, got(w.client.PullsFrom(ctx, "main"))(t))
	assert.Len(t, got(w.client.PullsUpdatedSince(ctx, time.Now().Add(-time.Hour)))(t), 4)

	var since time.Time
	eventually(t, func(t *assert.CollectT) {
		since = nextSecond()
		assert.Empty(t, got(w.client.PullsUpdatedSince(ctx, since))(t))
	})
	assert.Empty(t, got(w.client.CommentsSince(ctx, since))(t))
	w.close(1)
	assert.Contains(t, numbers(got(w.client.PullsUpdatedSince(ctx, since))(t)), 1)
	assert.Equal(t, []int{2, 3, 4}, numbers(got(w.client.OpenPulls(ctx))(t)))

	w.editComment(old, "edited")
	var want []string
	for number := 4; number > 0; number-- {
		want = append(want, fmt.Sprint(w.comment(onPull(number), "after"), number, "after", w.writer))
	}
	assert.Equal(t, want, slicesx.Map(got(w.client.CommentsSince(ctx, since))(t), func(c forge.Comment) string {
		return fmt.Sprint(c.ID, c.Pull, c.Body, c.Author)
	}))
}

func aDeletedBase(t *testing.T, w world) {
	ctx := t.Context()
	a := w.Open("a", "main")
	orphan, abandoned := w.Open("b", "a"), w.Open("c", "a")
	w.label(orphan, "any")
	w.close(abandoned)
	w.squash(a)
	checkout := botCheckout(t, w)
	w.deleteBranch("a")
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, w.closesOrphans, got(w.client.ClosedWithBase(ctx, orphan))(t))
	})
	assert.False(t, got(w.client.ClosedWithBase(ctx, abandoned))(t))
	assert.False(t, got(w.client.ClosedWithBase(ctx, a))(t))

	checkout.Git("push", "origin", "origin/a:refs/heads/a")
	require.NoError(t, w.client.Reopen(ctx, orphan))
	require.NoError(t, w.client.Retarget(ctx, orphan, "main"))
	assert.False(t, got(w.client.ClosedWithBase(ctx, orphan))(t))
	w.close(orphan)
	assert.False(t, got(w.client.ClosedWithBase(ctx, orphan))(t), "this time a person closed it")
}

func comments(t *testing.T, w world) {
	ctx := t.Context()
	a, b := w.Open("a", "main"), w.Open("b", "main")
	w.comment(onPull(b), "elsewhere")
	command := w.comment(onPull(a), "/harness help")
	own := got(w.client.CreateComment(ctx, onPull(a), "first"))(t)
	const text = "<!-- marker -->\n\"Größe\" & `<b>` 🎉"
	require.NoError(t, w.client.EditComment(ctx, onPull(a), own, text))
	var last int64
	for i := range 5 {
		last = w.comment(onPull(a), fmt.Sprint("comment ", i))
	}
	w.editComment(last, "changed")

	all := got(w.client.Comments(ctx, onPull(a)))(t)
	require.Len(t, all, 7)
	assert.Equal(t, forge.Comment{ID: command, Conversation: onPull(a), Author: w.writer, Body: "/harness help", CreatedAt: all[0].CreatedAt}, all[0])
	assert.WithinDuration(t, time.Now(), all[0].CreatedAt, time.Hour)
	assert.Equal(t, []any{own, w.bot, text}, []any{all[1].ID, all[1].Author, all[1].Body})
	assert.True(t, all[6].Edited)
	assert.True(t, got(w.client.WasEdited(ctx, all[6]))(t))

	require.NoError(t, w.client.Acknowledge(ctx, forge.Comment{Conversation: onPull(a), ID: command}))
	require.NoError(t, w.client.Acknowledge(ctx, forge.Comment{Conversation: onPull(a), ID: command}))
	assert.Equal(t, []string{"eyes"}, w.reactions(onPull(a), command))
	assert.False(t, got(w.client.WasEdited(ctx, got(w.client.Comments(ctx, onPull(a)))(t)[0]))(t), "a reaction is no edit")
	require.ErrorIs(t, w.client.EditComment(ctx, onPull(a), 999999, "lost"), forge.ErrNotFound)
}

func reviewsAndStatuses(t *testing.T, w world) {
	ctx := t.Context()
	a := w.Open("a", "main")
	assert.Equal(t, forge.Unreviewed, forge.SumUp(got(w.client.Reviews(ctx, a))(t)))
	for _, step := range []struct{ gives, sum forge.Review }{
		{forge.ChangesRequested, forge.ChangesRequested}, {forge.Approved, forge.Approved}, {forge.Unreviewed, forge.Approved},
	} {
		w.readerReviews(a, step.gives)
		assert.Equal(t, step.sum, forge.SumUp(got(w.client.Reviews(ctx, a))(t)))
	}
	reviewed := got(w.client.Pull(ctx, a))(t).Head
	time.Sleep(2 * time.Millisecond) // GitLab's times have no more digits
	w.Commit("a", "", "later.txt")
	standing := forge.CurrentVerdicts(got(w.client.Reviews(ctx, a))(t))
	require.Len(t, standing, 1)
	assert.Equal(t, []any{w.reader, forge.Approved, reviewed}, []any{standing[0].Author, standing[0].State, standing[0].Commit})
	assert.WithinDuration(t, time.Now(), standing[0].SubmittedAt, time.Hour)

	if _, setsNone := w.client.(forge.Pipelines); setsNone {
		return
	}
	head := got(w.client.Pull(ctx, a))(t).Head
	for _, state := range []forge.StatusState{forge.Pending, forge.Pending, forge.Failure, forge.Pending, forge.Success, forge.Success} {
		status := forge.Status{Commit: head, Name: "harness/chain", State: state, Description: strings.Repeat("long 🎉\n", 100)}
		require.NoError(t, w.client.SetStatus(ctx, status))
		assert.Equal(t, state, w.verdict(head, status.Name))
		status.Name = "harness/run"
		require.NoError(t, w.client.SetCheck(ctx, forge.Check{Status: status, Key: "run-1", Summary: strings.Repeat("é", 40000)}))
		assert.Equal(t, state, w.verdict(head, status.Name))
	}
	for _, state := range []forge.StatusState{forge.Pending, forge.Neutral, forge.Pending, forge.Stopped} {
		require.NoError(t, w.client.SetCheck(ctx, forge.Check{Status: forge.Status{Commit: head, Name: forge.RunStatus, State: state, Description: "Stopped"}, Key: "run-1"}))
	}
	assert.Contains(t, []forge.StatusState{forge.Neutral, "skipped", "error"}, w.verdict(head, forge.RunStatus))
	assert.Empty(t, got(w.client.FailedChecks(ctx, a, head))(t))
	assert.Empty(t, got(w.client.Readiness(ctx, a))(t).Checks)
}

func whoCanRead(t *testing.T, w world) {
	for _, visibility := range []standin.Visibility{standin.Private, standin.Internal, standin.Private, standin.Public} {
		w.setVisibility(visibility)
		assert.Equal(t, visibility == standin.Private, got(w.client.Info(t.Context()))(t).Private, visibility)
	}
}

func botCheckout(t *testing.T, w world) *forgetest.Checkout {
	return forgetest.Clone(t, got(w.client.Info(t.Context()))(t).CloneURL, got(w.client.Credentials(t.Context(), forge.ForRestack))(t))
}

func pushes(t *testing.T, w world) {
	w.Open("a", "main")
	w.Open("b", "a")
	checkout := botCheckout(t, w)
	head := checkout.Commit("new.txt", "new")
	checkout.Credentials = got(w.client.Credentials(t.Context(), forge.ForAgentWork))(t)
	checkout.Git("push", "origin", "HEAD:refs/heads/work")

	w.protect("b")
	out, err := checkout.Try("push", "--atomic", "--force", "origin", "HEAD:a", "HEAD:b")
	require.Error(t, err)
	assert.Equal(t, forge.RuleProtection, w.client.RefusedBy(out), out)
	assert.NotContains(t, checkout.Git("ls-remote", "origin", "a"), head)

	w.requireSignatures("work")
	checkout.Commit("new.txt", "newer")
	out, err = checkout.Try("push", "origin", "HEAD:work")
	require.Error(t, err)
	assert.Equal(t, forge.RuleSignatures, w.client.RefusedBy(out), out)

	out, err = checkout.Try("push", "origin", "HEAD:a")
	require.Error(t, err, "it is no fast-forward")
	assert.Equal(t, forge.RuleUnknown, w.client.RefusedBy(out), out)
	_, queued := w.client.QueuedPull("a")
	assert.False(t, queued)
}

func webhooks(t *testing.T, w world) {
	inbox := w.listen()
	arrives := func(what string, match func(forge.Event) bool) {
		t.Helper()
		eventually(t, func(t *assert.CollectT) { assert.True(t, slices.ContainsFunc(inbox.Events(), match), what) })
	}
	pull := func(what string, match func(*forge.PullChange) bool) {
		t.Helper()
		arrives(what, func(e forge.Event) bool { return e.Pull != nil && match(e.Pull) })
	}
	a, b := w.Open("a", "main"), w.Open("b", "a")
	pull("opened", func(p *forge.PullChange) bool {
		return p.Number == b && p.Base == "a" && p.Branch == "b" && p.State == forge.Open && p.Author == w.writer
	})
	head := w.Commit("a", "", "more.txt")
	arrives("pushed", func(e forge.Event) bool { return e.Push != nil && *e.Push == forge.Push{Branch: "a", Head: head} })
	pull("moved", func(p *forge.PullChange) bool { return p.Number == a && p.Head == head })
	w.label(b, "harness:skip")
	pull("labelled", func(p *forge.PullChange) bool { return slices.Contains(p.Labels, "harness:skip") })
	require.NoError(t, w.client.Retarget(t.Context(), b, "main"))
	pull("retargeted", func(p *forge.PullChange) bool { return p.Number == b && p.Base == "main" })
	id := w.comment(onPull(a), "/harness help")
	arrives("commented", func(e forge.Event) bool { return e.Comment != nil })
	w.editComment(id, "/harness run all")
	w.squash(a)
	pull("merged", func(p *forge.PullChange) bool {
		return p.Number == a && p.State == forge.Merged && p.Head == head && p.Landed != ""
	})
	w.deleteBranch("a")
	arrives("deleted", func(e forge.Event) bool { return e.Push != nil && *e.Push == forge.Push{Branch: "a"} })

	deliveries := map[string]bool{}
	for _, event := range inbox.Events() {
		assert.Equal(t, w.repo, event.Repo)
		assert.NotContains(t, deliveries, event.Delivery)
		deliveries[event.Delivery] = true
		if c := event.Comment; c != nil {
			assert.Equal(t, forge.Comment{ID: id, Conversation: onPull(a), Author: w.writer, Body: "/harness help", CreatedAt: c.CreatedAt}, *c)
			assert.WithinDuration(t, time.Now(), c.CreatedAt, time.Hour)
		}
	}
}

func renamed(t *testing.T, w world) {
	ctx := t.Context()
	a := w.Open("a", "main")
	w.rename("gadgets")
	assert.Equal(t, "team/gadgets", got(w.client.Info(ctx))(t).Name)
	id := got(w.client.CreateComment(ctx, onPull(a), "written to the old name"))(t)
	assert.Equal(t, []int64{id}, slicesx.Map(got(w.client.Comments(ctx, onPull(a)))(t), rest.CommentID))
}

func archived(t *testing.T, w world) {
	a := w.Open("a", "main")
	w.archive()
	assert.Len(t, got(w.client.OpenPulls(t.Context()))(t), 1)
	_, err := w.client.CreateComment(t.Context(), onPull(a), "too late")
	require.ErrorIs(t, err, forge.ErrDenied)
	require.ErrorContains(t, err, "is archived; unarchive it")
	assert.NotContains(t, got(w.adapter.Repos(t.Context()))(t), w.repo)
}
