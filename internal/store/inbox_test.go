package store

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
)

func TestTheArrivalsOfABatchThatTimedOutGetTimeOfTheirOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "inbox.db")
	synctest.Test(t, func(t *testing.T) {
		s, err := Open(t.Context(), path)
		require.NoError(t, err)
		defer s.Close()
		inTheWay, err := s.db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		var batch []*arrival
		for id := range int64(2) {
			batch = append(batch, &arrival{repo: forge.Repo{Forge: "any", ID: id}, done: make(chan error, 1)})
		}
		go s.storeBatch(batch)
		time.Sleep(commitTimeout + time.Second)
		require.NoError(t, inTheWay.Commit())
		for _, a := range batch {
			require.NoError(t, <-a.done)
		}
	})
}

func TestAListThatBreaksOffIsNoList(t *testing.T) {
	db, urgent := openInTurns(sqliteAddress(filepath.Join(t.TempDir(), "list.db"), "_pragma=synchronous(OFF)"))
	defer db.Close()
	defer urgent.Close()
	found, err := collect(t.Context(), db, scalar[string], `SELECT json(value) FROM json_each('["1", "2", "{"]')`)
	require.Error(t, err)
	require.Empty(t, found)
}
