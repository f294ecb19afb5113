package store

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run"
)

func TestTheFirstReleasesRunsHaveTheirNextStep(t *testing.T) {
	p := &place{T: t, address: filepath.Join(t.TempDir(), "first.db")}
	s, _ := p.openFixture()
	l := p.readFixtureRepo(s)
	open, err := l.OpenRuns(t.Context())
	p.must(err)
	var actions []run.Action
	for _, r := range open {
		require.Equal(t, run.Working, r.Stage())
		actions = append(actions, run.Next(r, run.Facts{JobFinished: p.job(l, r.Job).State == Finished}).Action)
	}
	require.Equal(t, []run.Action{run.Conclude, run.Wait, run.Wait}, actions)
}
