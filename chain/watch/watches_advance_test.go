package watch_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

// failsAfterCancel is a world whose runs cannot be read once one is cancelled.
type failsAfterCancel struct{ *world }

func (w failsAfterCancel) OpenRuns(ctx context.Context) ([]*run.Run, error) {
	if w.runs[0].Notice == "cancelled" {
		return nil, errFlaky
	}
	return w.world.OpenRuns(ctx)
}

func TestNoChainIsActedOnWhileRunsAndLandingsAreUnknown(t *testing.T) {
	w := &world{calm: true, graph: graph.Graph{}, runs: []*run.Run{{ID: "repair", State: run.Active}}, watches: map[int][]byte{
		1: encode(watch.Watch{Pull: 1, Repairs: []watch.Repair{{ID: "repair", Head: "overtaken"}}}),
		2: encode(watch.Watch{Pull: 2, Order: watch.Order{Comment: forge.Comment{Author: asker}}}),
	}}
	for number, branch := range map[int]string{1: "one", 2: "two"} {
		w.graph.Add(forge.Pull{Number: number, State: forge.Open, Branch: branch, Base: "main", Head: branch})
	}
	s := &watch.Watches{Forge: unreachable{w}, Branches: w, Runs: w, Ledger: failsAfterCancel{w}, Now: time.Now}

	assert.ErrorIs(t, s.Advance(t.Context()), errFlaky)
	assert.Equal(t, "cancelled", w.runs[0].Notice)
	assert.False(t, w.observed, "the other chain got a step")
}

// unreachable ends a look at its first request.
type unreachable struct{ *world }

func (unreachable) CanWrite(context.Context, forge.User) (bool, error) { return false, errFlaky }
