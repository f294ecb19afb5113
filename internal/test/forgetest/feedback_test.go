package forgetest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/giteatest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func failedChecks(t *testing.T, w world) {
	ctx := t.Context()
	a := w.Open("a", "main")
	head := got(w.client.Pull(ctx, a))(t).Head
	assert.Empty(t, got(w.client.FailedChecks(ctx, a, head))(t))

	const end = "\x1b[31mFAIL\x1b[0m Größe \xff\r\n"
	w.report(head, "test", forge.Failure, strings.Repeat("one of many lines\n", 5000)+end)
	w.report(head, "outside", forge.Failure, "")
	w.report(head, "mended", forge.Failure, "It failed.\n")
	w.report(head, "mended", forge.Success, "It passed.\n")
	w.report(head, "running", forge.Pending, "")
	require.NoError(t, w.client.SetCheck(ctx, forge.Check{Status: forge.Status{Commit: head, Name: forge.RunStatus, State: forge.Failure, Description: "Blocked"}}))

	failed := got(w.client.FailedChecks(ctx, a, head))(t)
	require.Len(t, failed, 2)
	assert.Equal(t, forge.FailedCheck{Name: "outside", Summary: "outside: failure", URL: failed[0].URL}, failed[0])
	summary := "test: failure"
	if w.repo.Forge == standin.GitLab { // where a job has only a reason
		summary = "script failure"
	}
	assert.Equal(t, []string{"test", summary}, []string{failed[1].Name, failed[1].Summary})
	if log := failed[1].Log; w.runsJobs {
		assert.Equal(t, "FAIL Größe \n", strings.ReplaceAll(log, "one of many lines\n", ""))
		assert.InDelta(t, forge.MaxLogBytes-20, len(log), 20)
	}

	states := map[string]forge.StatusState{}
	for _, check := range got(w.client.ChecksOn(ctx, head))(t) {
		states[check.Name] = check.State
	}
	assert.Equal(t, map[string]forge.StatusState{"test": forge.Failure, "outside": forge.Failure, "mended": forge.Success, "running": forge.Pending}, states)
	assert.Empty(t, got(w.client.RerunChecks(ctx, a, head, []string{"outside", "mended"}))(t), "only a job that has failed is run again")
}

func giteaActions(t *testing.T, w world, gitea giteaPeople) {
	ctx := t.Context()
	checkout := botCheckout(t, w)
	job := "{runs-on: " + giteatest.RunnerLabel + ", steps: [{run: make}]}"
	head := checkout.Commit(".gitea/workflows/ci.yml", "name: CI\non: push\njobs:\n  build: "+job+"\n  test: "+job+"\n")
	checkout.Git("push", "origin", "HEAD:refs/heads/a")
	a := gitea.Propose("a", "main", "Add CI")
	logs := []string{"it does not build\n", "started\n\x1b[31mFAIL\x1b[0m\n"}
	for _, log := range logs {
		gitea.FailJob(log)
	}
	read := func(client forge.Client) []string {
		return slicesx.Map(got(client.FailedChecks(ctx, a, head))(t), func(c forge.FailedCheck) string {
			assert.Contains(t, c.URL, gitea.HTMLURL+"/actions/runs/")
			return c.Name + ": " + c.Log
		})
	}
	assert.Subset(t, slicesx.Map(got(w.client.ChecksOn(ctx, head))(t), func(c forge.CheckResult) string { return c.Name }), []string{"CI / test (pull_request)"})
	assert.Equal(t, []string{"CI / build (push): ", "CI / test (push): "}, read(w.client), "only an owner may list the runs")
	assert.Equal(t, []string{"CI / build (push): it does not build\n", "CI / test (push): started\nFAIL\n"}, read(gitea.ownersClient(w.repo)))
}

func reviewThreads(t *testing.T, w world) {
	ctx := t.Context()
	a := w.Open("a", "main")
	w.comment(onPull(a), "not a thread")
	assert.Empty(t, got(w.client.OpenThreads(ctx, a))(t))
	var head string
	for _, file := range []string{"b.txt", "dir/c: d.txt"} {
		head = w.Commit("a", "", file)
	}
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, head, got(w.client.Pull(ctx, a))(t).Head) })
	w.readerRemarks(a, "a.txt", "Why?")
	settled := w.readerRemarks(a, "b.txt", "Never mind.")
	w.readerRemarks(a, "dir/c: d.txt", "Rename it.")
	w.resolve(a, settled)

	threads := got(w.client.OpenThreads(ctx, a))(t)
	require.Len(t, threads, 2)
	got(w.client.Reply(ctx, onPull(a), threads[1].ID, "Done. <!-- marker -->"))(t)
	got(w.client.Reply(ctx, onPull(a), threads[0].ID, "Because.\n/close"))(t)
	require.ErrorIs(t, errorOf(w.client.Reply(ctx, onPull(a), "999999", "Lost.")), forge.ErrNotFound)

	threads = got(w.client.OpenThreads(ctx, a))(t)
	assert.Equal(t, []string{
		fmt.Sprint("a.txt:1", []any{w.reader, "Why?", w.bot, "Because."}),
		fmt.Sprint("dir/c: d.txt:1", []any{w.reader, "Rename it.", w.bot, "Done. <!-- marker -->"}),
	}, slicesx.Map(threads, func(thread forge.Thread) string {
		var said []any
		for _, c := range thread.Comments {
			assert.Equal(t, a, c.Pull)
			said = append(said, c.Author, strings.Split(c.Body, "\n")[0])
		}
		return fmt.Sprint(fmt.Sprintf("%s:%d", thread.Path, thread.Line), said)
	}))
	assert.Len(t, got(w.client.Comments(ctx, onPull(a)))(t), 1, "threads are no part of the conversation")
	assert.Equal(t, forge.Open, got(w.client.Pull(ctx, a))(t).State)
}
