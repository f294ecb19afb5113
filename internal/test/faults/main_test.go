//go:build linux

package faults

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

var (
	seed     = flag.Uint64("seed", 1, "decides the faults and the work")
	faults   = flag.Int("faults", 40, "how many faults strike each form of deployment")
	longest  = flag.Duration("for", 0, "if set, ends the faults after this long, even if fewer have struck")
	patience = flag.Duration("patience", 5*time.Minute, "how long to wait for one step before calling it stuck")
)

var binary = filepath.Join(os.TempDir(), fmt.Sprint("harness-faults-", os.Getpid()))

var build = sync.OnceValue(func() error { return testenv.BuildHarness(binary) })

func TestMain(m *testing.M) {
	scriptedtest.RunIfAgent()
	code := m.Run()
	_ = os.Remove(binary)
	os.Exit(code)
}

func prepare(t *testing.T) {
	testenv.Slow(t, "waits for leases to run out")
	t.Parallel()
	require.NoError(t, build())
}

// eventually starts its wait afresh whenever check fails in a new way, since a landing has many steps.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	var deadline time.Time
	seen := map[string]bool{}
	for err := check(); err != nil; err = check() {
		if !seen[err.Error()] {
			seen[err.Error()], deadline = true, time.Now().Add(*patience)
		}
		require.False(t, time.Now().After(deadline), "stuck: %v", err)
		time.Sleep(100 * time.Millisecond)
	}
}

func TestFaultsOnPostgres(t *testing.T) { weather(t, form{postgres: true, servers: 2, runners: 2}) }

func TestFaultsOnSQLite(t *testing.T) { weather(t, form{servers: 1}) }

func weather(t *testing.T, f form) {
	prepare(t)
	c := startCluster(t, f)
	teams := make([]*team, 4)
	if *faults >= longSeries {
		teams = make([]*team, 8) // so that some are at work while others wait for a lease
	}
	for n := range teams {
		teams[n] = c.newTeam(t, n)
	}
	var calm atomic.Bool
	var working sync.WaitGroup
	for n, m := range teams {
		working.Go(func() {
			t.Run(fmt.Sprint("team", n), func(t *testing.T) {
				for m.t = t; m.episodes == 0 || !calm.Load(); {
					m.episode(n)
				}
			})
		})
	}
	counts := c.storm(rand.New(rand.NewPCG(*seed, 1<<32)), *faults, teams)
	calm.Store(true)
	working.Wait()

	var struck, merges, commands int
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%4d %s", counts[name], name)
		struck += counts[name]
	}
	for _, m := range teams {
		merges, commands = merges+m.merges, commands+len(m.commands)
	}
	t.Logf("seed %d: %d faults, %d merges, %d commands", *seed, struck, merges, commands)
	if t.Failed() {
		return
	}
	assert.NoError(t, enoughLongPauses(counts, struck))
	require.NoError(t, c.forge.Hooks.Wait(t.Context()))
	eventually(t, func() error {
		return errors.Join(c.atRest(), each(teams, func(m *team) error { return each(m.commands, m.answeredOnce) }))
	})
	require.NoError(t, each(teams, (*team).check))
	eventually(t, c.nothingIsLeft)
}
