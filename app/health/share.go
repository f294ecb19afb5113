package health

import (
	"context"
	"reflect"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/repository/summary"
	"github.com/agentharness/agent-harness/internal/store"
)

// lookEvery is how soon the other servers can learn of a change.
const lookEvery = time.Second

// Share keeps what look returns in the database, for the overview of other servers, until ctx ends.
func Share(ctx context.Context, db *store.Store, look func() summary.Server) {
	var shared summary.Server
	var sharedAt time.Time
	for {
		if now := look(); !reflect.DeepEqual(now, shared) || time.Since(sharedAt) >= store.ServerVisitEvery {
			if err := db.NoteServer(ctx, now); err != nil {
				zerolog.Ctx(ctx).Debug().Err(err).Msg("Cannot tell the other servers how this one stands")
			} else {
				shared, sharedAt = now, time.Now()
			}
		}
		if !pause.For(ctx, lookEvery) {
			break
		}
	}
	leaving, giveUp := context.WithTimeout(context.WithoutCancel(ctx), lookEvery)
	defer giveUp()
	_ = db.NoteServerLeft(leaving) // or else it grows too old
}
