package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run"
)

func TestALinkExpiresWithItsRunsLog(t *testing.T) {
	endedAgo := func(age time.Duration) *run.Run { return &run.Run{EndedAt: time.Now().Add(-age)} }
	require.Equal(t, OpensAll, RunEntry{Run: &run.Run{}, access: OpensAll}.LinkAccess())
	require.Equal(t, OpensSummary, RunEntry{Run: &run.Run{}, access: Undecided}.LinkAccess())
	require.Equal(t, OpensAll, RunEntry{Run: endedAgo(29 * day), access: OpensAll}.LinkAccess())
	require.Equal(t, OpensNothing, RunEntry{Run: endedAgo(31 * day), access: OpensAll}.LinkAccess())
}
