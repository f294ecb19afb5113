package intake

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/app/queue"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/store"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func TestAHandOverThatOnlyPollingFindsShowsTheGapOfAHiddenWebhook(t *testing.T) {
	ctx, scene := t.Context(), forgetest.NewScene(t, standin.Options{Kind: standin.GitLab})
	db, err := store.Open(ctx, filepath.Join(t.TempDir(), "harness.db"))
	require.NoError(t, err)
	defer db.Close()
	_, err = queue.Attach(ctx, db)
	require.NoError(t, err)
	now := time.Now()
	s := Sweeper{Store: db, Forge: scene.Adapter, ListeningSince: now.Add(-time.Hour)}
	repo := store.Repo{Repo: scene.Ref(), Cursor: store.Cursor{CountsFrom: now}}
	for id, step := range []struct {
		name           string
		age            time.Duration
		announced, gap bool
	}{
		{"while the server was down", 2 * time.Hour, false, false},
		{"unannounced", 3 * time.Minute, false, true},
		{"announced", 2 * time.Minute, true, false},
		{"before its webhook could come", -time.Hour, false, false},
	} {
		event := commandEvent(repo.Repo, forge.Comment{ID: int64(id), HandOver: forge.ByLabel, CreatedAt: now.Add(-step.age)})
		if step.announced {
			_, err = db.AddEvents(ctx, repo.Repo, event)
			require.NoError(t, err)
		}
		for range 2 { // the next sweep finds it again
			cursor := repo.Cursor
			_, _, err = s.storeHandOvers(ctx, repo.Repo, &cursor, []store.Event{event})
			require.NoError(t, err)
			s.noteGap(ctx, repo, &cursor)
			repo.Cursor = cursor
			require.Equal(t, step.gap, strings.Contains(cursor.Gap.SwitchOn, "Issues events"), step.name)
		}
	}
}
