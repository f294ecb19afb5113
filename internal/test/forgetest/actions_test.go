package forgetest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/githubschema"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func TestWhatGitHubActionsSaysOfAHead(t *testing.T) {
	t.Parallel()
	const (
		onEdits  = "on: {pull_request: {types: [opened, edited, labeled]}}\n"
		onBoth   = "on: {push: {}, pull_request: {types: [edited, labeled]}}\n"
		simple   = onEdits + "jobs: {test: {}}"
		staged   = onEdits + "jobs: {build: {}, test: {needs: build}}"
		notLabel = `{if: "github.event.action != 'labeled'"}`
	)
	type act = func(a *standin.Actions, edit, label func())
	for name, c := range map[string]struct {
		workflows []string
		act       act
		checks    []string
		failed    []string
	}{
		"a later run has passed": {[]string{simple}, func(a *standin.Actions, edit, _ func()) { a.Work("test"); edit(); a.Work() },
			[]string{"test success"}, nil},
		"a later run has failed": {[]string{simple}, func(a *standin.Actions, edit, _ func()) { a.Work(); edit(); a.Work("test") },
			[]string{"test failure"}, []string{"test"}},
		"a later run has yet to reach the job": {[]string{staged}, func(a *standin.Actions, edit, _ func()) { a.Work(); a.Work("test"); edit() },
			[]string{"build pending"}, nil},
		"a later run was skipped": {[]string{onEdits + "jobs: {test: " + notLabel + "}"}, func(a *standin.Actions, _, label func()) { a.Work("test"); label() },
			[]string{"test failure"}, []string{"test"}},
		"a later run has skipped the job": {[]string{onEdits + "jobs: {lint: {}, test: " + notLabel + "}"},
			func(a *standin.Actions, _, label func()) { a.Work("test"); label(); a.Work() }, []string{"lint success", "test failure"}, []string{"test"}},
		"another workflow has a job of that name": {[]string{"on: pull_request\njobs: {test: {}}", simple},
			func(a *standin.Actions, edit, _ func()) { a.Work("test"); edit(); a.Work() }, []string{"test failure", "test success"}, []string{"test"}},
		"a run is between two stages": {[]string{staged}, func(a *standin.Actions, _, _ func()) { a.EndJobs() },
			[]string{"CI pending", "build success"}, nil},
		"it is cancelled there": {[]string{staged}, func(a *standin.Actions, _, _ func()) { a.EndJobs(); a.Cancel() },
			[]string{"CI failure it was cancelled", "build success"}, []string{"CI"}},
		"a cancelled run is replaced": {[]string{simple}, func(a *standin.Actions, edit, _ func()) { a.Cancel(); edit(); a.Work() },
			[]string{"test success"}, nil},
		"a run for another event has cancelled it": {[]string{onBoth + "jobs: {test: {}}"}, func(a *standin.Actions, edit, _ func()) { a.Cancel(); edit(); a.Work() },
			[]string{"test success"}, nil},
		"but skips its job": {[]string{onBoth + "jobs: {lint: {}, test: " + notLabel + "}"}, func(a *standin.Actions, _, label func()) { a.Cancel(); label(); a.Work() },
			[]string{"lint failure it was cancelled", "lint success", "test failure it was cancelled", "test success"}, []string{"lint", "test"}},
		"but not its failure": {[]string{onBoth + "jobs: {test: {}}"}, func(a *standin.Actions, edit, _ func()) { a.EndJobs("test"); a.Cancel(); edit(); a.Work() },
			[]string{"test failure", "test success"}, []string{"test"}},
		"a run has no jobs": {[]string{onEdits}, func(*standin.Actions, func(), func()) {},
			[]string{"CI failure the run failed though none of its jobs did, as when .github/workflows/0.yml is invalid"}, []string{"CI"}},
		"a run waits for approval": {[]string{simple}, func(a *standin.Actions, edit, _ func()) { a.Work(); a.RequireApproval(); edit() },
			[]string{"CI pending a person must approve this run"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := forgetest.NewScene(t, standin.Options{Kind: standin.GitHub, Observe: githubschema.OpenAPI(t)})
			files := map[string]string{}
			for i, text := range c.workflows {
				files[fmt.Sprintf(".github/workflows/%d.yml", i)] = "name: CI\n" + text
			}
			got(s.Repo.Commit(s.Writer, standin.Commit{Branch: "main", Message: "Add CI", Files: files}))(t)
			actions := s.Repo.EnableActions()
			a := s.Open("a", "main")
			c.act(actions, func() { require.NoError(t, s.Repo.SetBody(s.Writer, a, "Edited")) }, func() { require.NoError(t, s.Repo.Label(s.Writer, a, "bug")) })

			assert.ElementsMatch(t, c.checks, slicesx.Map(got(s.Client.Readiness(t.Context(), a))(t).Checks, func(c forge.CheckResult) string {
				return strings.TrimSpace(fmt.Sprintln(c.Name, c.State, c.Detail))
			}))
			assert.ElementsMatch(t, c.failed, slicesx.Map(got(s.Client.FailedChecks(t.Context(), a, s.Repo.Head("a")))(t), func(c forge.FailedCheck) string { return c.Name }))
		})
	}
}

func TestAnAppsLaterCheckReplacesItsEarlierOne(t *testing.T) {
	t.Parallel()
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitHub, App: true})
	a, head := s.Open("a", "main"), s.Repo.Head("a")
	for _, state := range []forge.StatusState{forge.Failure, forge.Success} {
		require.NoError(t, s.Client.SetCheck(t.Context(), forge.Check{Key: string(state), Status: forge.Status{Commit: head, Name: "scan", State: state}}))
	}
	require.Len(t, s.Repo.Checks(head), 2)
	assert.Equal(t, []forge.CheckResult{{Name: "scan", State: forge.Success, Source: forge.FromOutside}}, got(s.Client.Readiness(t.Context(), a))(t).Checks)
	assert.Empty(t, got(s.Client.FailedChecks(t.Context(), a, head))(t))
}

func TestGitHubMergesByNoOtherMethodThanTheOneAskedFor(t *testing.T) {
	t.Parallel()
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitHub, Observe: githubschema.GraphQL(t)})
	a := s.Open("a", "main")
	merge := func(method forge.Method) error {
		return errorOf(s.Client.Merge(t.Context(), a, s.Repo.Head("a"), method))
	}
	refused := func(method forge.Method, why string) {
		t.Helper()
		err := merge(method)
		require.ErrorIs(t, err, forge.ErrRejected)
		require.NotErrorIs(t, err, forge.ErrNotReady)
		require.ErrorContains(t, err, why)
	}
	s.Repo.AllowMethods(standin.Squash, standin.MergeCommit)
	refused(forge.Rebase, "main does not take the method rebase")
	s.Inject(standin.Fault{Method: http.MethodPut, Status: http.StatusMethodNotAllowed, Body: `{"message": "This branch must not contain merge commits."}`})
	refused(forge.MergeCommit, "must not contain merge commits")
	s.Repo.Guard("main", standin.Gate{Queue: true})
	refused(forge.MergeCommit, "main does not take the method merge")
	require.NoError(t, merge(forge.Squash))
	assert.Equal(t, []int{a}, s.Repo.Queue())
}
