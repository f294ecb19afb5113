package serving

import (
	"context"
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about what it costs to show a run's progress.

// nextEdit makes the runs an age old and their comment and check stale, and has a pass made.
// It returns that pass's requests, and how long it leaves until the next.
func nextEdit(s *story.Story, db *sql.DB, age time.Duration) ([]standin.Request, time.Duration) {
	ctx := context.Background()
	var wakeAt int64
	resting := func() bool {
		err := db.QueryRowContext(ctx, `SELECT wake_at FROM repos WHERE NOT wanted AND lease_holder = '' AND wake_at > 1`).Scan(&wakeAt)
		return err == nil
	}
	s.Must(s.Forge.Hooks.Wait(ctx))
	s.Until("the bot rests", resting)
	s.Forge.ClearLogs()
	_, err := db.ExecContext(ctx, `BEGIN IMMEDIATE;
		UPDATE runs SET record = json_set(record, '$.createdAt', $1, '$.shownAt', '2001-01-01T00:00:00Z', '$.mirrored', 'stale');
		UPDATE comments SET digest = 'stale' WHERE key LIKE 'reply-1-%'; UPDATE repos SET wake_at = 1; COMMIT`, time.Now().Add(-age).Format(time.RFC3339))
	s.Must(err)
	s.Until("the pass is over", resting)
	return s.Forge.Requests(), time.Until(time.UnixMilli(wakeAt))
}

func TestProgressIsShownEverMoreSeldomAndTheEndAtOnce(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"/harness run T002", "/harness run all --stack"} {
		t.Run(command, func(t *testing.T) {
			s := story.OnGitHub(t)
			s.Settings.RunnerSlots, s.Settings.RunnerToken = 0, "no runner comes"
			s.WithSpec("")
			s.Settle() // the first sweep is not the run's doing
			s.Comment("A", command)
			s.UntilReply("A", "cancel` stops it")
			db := openDatabase(s)

			nextEdit(s, db, time.Hour) // this pass also reads the specs for the page, which the first put off
			requests, pause := nextEdit(s, db, time.Hour)
			require.NotEmpty(t, requests)
			require.LessOrEqual(t, len(requests), 3, "the pace counts on that: %v", requests)
			require.Greater(t, pause, 3*time.Minute)

			s.Forge.SetRateLimit(500, time.Now().Add(30*time.Minute))
			_, pause = nextEdit(s, db, time.Minute)
			require.Greater(t, pause, 25*time.Minute, "the reserve of the rate limit is not for progress")

			s.Comment("A", "/harness cancel")
			s.UntilReply("A", "Cancelled")
		})
	}
}

func TestARunDoesNotMakeALandingAskMoreOften(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.RunnerSlots, s.Settings.RunnerToken = 0, "no runner comes"
	s.WithSpec("")
	waitingLanding(s, "B")
	s.Comment("A", "/harness run T002")
	s.UntilReply("A", "Queued")
	s.Stop()
	db := openDatabase(s)
	longAgo := time.Now().Add(-time.Hour).Format(time.RFC3339)
	_, err := db.ExecContext(t.Context(), `UPDATE landings SET record = json_set(record, '$.turnAt', $1, '$.waitAt', $1)`, longAgo)
	s.Must(err)
	s.Start()
	requests, pause := nextEdit(s, db, 0)
	require.Contains(t, fmt.Sprint(requests), "PATCH /repos/team/shelf/issues/comments/")
	require.Greater(t, pause, time.Minute)
}
