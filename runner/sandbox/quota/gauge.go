package quota

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/lib/pause"
)

const gaugeEvery = 250 * time.Millisecond

// Shortage says what a folder's disk lacks for a job to begin. It is empty if that is nothing.
func (s Settings) Shortage(disk Space) string { return shortage(disk, s.Reserve(disk)) }

func shortage(disk Space, reserve int64) string {
	switch {
	case !disk.Lacks(reserve):
		return ""
	case disk.Free >= reserve:
		return fmt.Sprintf("only %d more files can be made", disk.freeInodes)
	}
	return fmt.Sprintf("only %s is free, and HARNESS_DISK_RESERVE is %s", Size(disk.Free), Size(reserve))
}

// Gauge knows whether a folder is short of disk, and logs each change.
type Gauge struct {
	settings Settings
	who, dir string
	log      zerolog.Logger

	mu sync.Mutex
	// room has ended for as long as the shortage lasts.
	room   context.Context
	runOut context.CancelFunc
}

// Gauge returns one whose log calls the folder's user who: "server" or "runner".
func (s Settings) Gauge(who, dir string, log zerolog.Logger) *Gauge {
	g := &Gauge{settings: s, who: who, dir: dir, log: log}
	g.room, g.runOut = context.WithCancel(context.Background())
	return g
}

// Short looks at the disk now.
func (g *Gauge) Short() bool { return g.look().Err() != nil }

func (g *Gauge) look() (room context.Context) {
	g.mu.Lock()
	defer g.mu.Unlock()
	disk, err := SpaceOf(g.dir)
	if err != nil {
		return g.room // whatever uses the folder will say what is wrong with it
	}
	reserve, wasShort := g.settings.Reserve(disk), g.room.Err() != nil
	switch {
	case !wasShort && disk.Lacks(reserve):
		g.runOut()
		g.log.Warn().Str("folder", g.dir).Msgf("The %s is short of disk, and takes no job until there is room: %s", g.who, shortage(disk, reserve))
	case wasShort && !disk.Lacks(reserve+reserve/20): // the margin keeps it from flapping
		g.room, g.runOut = context.WithCancel(context.Background())
		g.log.Info().Msgf("The %s has room on its disk again, and takes jobs", g.who)
	}
	return g.room
}

// Watch keeps looking until ctx ends.
func (g *Gauge) Watch(ctx context.Context) {
	for g.look(); pause.For(ctx, gaugeEvery); {
		g.look()
	}
}

// WhileRoom returns a context that also ends when a shortage is seen.
func (g *Gauge) WhileRoom(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(g.look(), cancel)
	return ctx, func() {
		forget()
		cancel()
	}
}
