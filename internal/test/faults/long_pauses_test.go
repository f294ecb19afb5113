//go:build linux

package faults

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// pastALease is longer than the lease of a repository, and that of a job.
	pastALease = 24 * time.Second
	// longSeries is the number of faults among which one server and one runner are paused for that long.
	longSeries = 200
	pausedLong = " paused past its leases"
)

// ration spreads a role's long pauses evenly over a series. Left to chance there could
// be none, or so many that little else happens.
type ration struct {
	mu    sync.Mutex // held during a pause, so that another process can take over
	spent int64
}

func (r *ration) spend(struck int64, pause func() bool) bool {
	if !r.mu.TryLock() {
		return false
	}
	defer r.mu.Unlock()
	if struck < r.spent*longSeries+longSeries/4 || !pause() {
		return false
	}
	r.spent++
	return true
}

// enoughLongPauses asks for half of each ration, since a pause must find its process at work.
func enoughLongPauses(counts map[string]int, struck int) error {
	least := (struck/longSeries + 1) / 2
	return each(slices.Sorted(maps.Keys(counts)), func(name string) error {
		return unless(!strings.HasSuffix(name, pausedLong) || counts[name] >= least, "%s: %d times, and should be %d or more", name, counts[name], least)
	})
}

func (p *process) pausePastALease() bool {
	if !p.foundAtWork() {
		return false
	}
	p.drain(true)
	defer p.drain(false)
	return p.pause(pastALease)
}

// foundAtWork waits a while for the process to have a lease: a server writes under one, and a runner has a job's folder.
func (p *process) foundAtWork() bool {
	var wrote atomic.Bool
	if p.tap != nil {
		note := func(string) { wrote.Store(true) }
		p.tap.onWrite.Store(&note)
		defer p.tap.onWrite.Store(nil)
	}
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if jobs, _ := filepath.Glob(filepath.Join(p.data, "runner", "jobs", "*")); wrote.Load() || p.tap == nil && jobs != nil {
			return true
		}
	}
	return false
}
