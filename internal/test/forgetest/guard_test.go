package forgetest_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

var errNoRight = errors.New("the right to write is lost")

func errorOf[T any](_ T, err error) error { return err }

func guardedWrites(t *testing.T, w world) {
	ctx, c := forge.GuardWrites(t.Context(), func(context.Context) error { return errNoRight }), w.client
	a, closed := w.Open("a", "main"), w.Open("b", "main")
	w.close(closed)
	w.readerRemarks(a, "a.txt", "Why?")
	// Reads pass, and so do the tokens and GraphQL queries that they take.
	got(c.Credentials(ctx, forge.ForAgentWork))(t)
	head, thread := got(c.Pull(ctx, a))(t).Head, got(c.OpenThreads(ctx, a))(t)[0].ID
	own := got(c.CreateComment(t.Context(), onPull(a), "first"))(t)
	awaitObstacle(t, w, a, head, "")

	status := forge.Status{Commit: head, Name: forge.RunStatus, State: forge.Failure, Description: "Late"}
	writes := map[string]error{
		"Retarget":      c.Retarget(ctx, a, "b"),
		"Reopen":        c.Reopen(ctx, closed),
		"CreateComment": errorOf(c.CreateComment(ctx, onPull(a), "late")),
		"EditComment":   c.EditComment(ctx, onPull(a), own, "late"),
		"Acknowledge":   c.Acknowledge(ctx, forge.Comment{Conversation: onPull(a), ID: own}),
		"SetStatus":     c.SetStatus(ctx, status),
		"SetCheck":      c.SetCheck(ctx, forge.Check{Status: status}),
		"OpenPull":      errorOf(c.OpenPull(ctx, forge.NewPull{Branch: "b", Base: "a", Title: "Late"})),
		"SetBody":       c.SetBody(ctx, a, "late"),
		"Merge":         errorOf(c.Merge(ctx, a, head, forge.DefaultMethod)),
		"SetDraft":      c.SetDraft(ctx, a, true),
		"Reply":         errorOf(c.Reply(ctx, onPull(a), thread, "late")),
	}
	if _, setsNone := c.(forge.Pipelines); setsNone {
		delete(writes, "SetStatus")
		delete(writes, "SetCheck")
	}
	for method, err := range writes {
		assert.ErrorIs(t, err, errNoRight, method)
	}
	assert.Equal(t, []int{a}, numbers(got(c.OpenPulls(ctx))(t)))
	assert.Len(t, got(c.Comments(ctx, onPull(a)))(t), 1)
	assert.Empty(t, w.verdict(head, forge.RunStatus))
}

func TestAWriteIsCheckedAfterTheReadsBeforeIt(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		var lost atomic.Bool
		ctx := forge.GuardWrites(t.Context(), func(context.Context) error {
			if lost.Load() {
				return errNoRight
			}
			return nil
		})
		got(s.Client.CreateComment(ctx, onPull(1), "in time"))(t)
		s.Inject(standin.Fault{Method: http.MethodGet, Before: func() { lost.Store(true) }})
		require.ErrorIs(t, errorOf(s.Client.Merge(ctx, 1, s.Repo.Head("a"), forge.DefaultMethod)), errNoRight)
		assert.Equal(t, forge.Open, s.Repo.Pull(1).State)
	})
}
