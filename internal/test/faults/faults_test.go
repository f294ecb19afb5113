//go:build linux

package faults

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

const meanGap = 250 * time.Millisecond

// fault is one kind of trouble for one target, which suffers one at a time.
type fault struct {
	name   string
	weight int
	target *sync.Mutex
	// strike returns when the trouble is over, and reports whether it met anything.
	strike func(*rand.Rand) bool
}

func upTo(random *rand.Rand, longest time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(longest)))
}

// storm strikes until that many faults have met something, and returns how many of each kind did.
// It deals from a shuffled deck, so that even a short series has nearly every kind.
func (c *cluster) storm(random *rand.Rand, total int, teams []*team) map[string]int {
	var deck []fault
	var struck atomic.Int64
	for _, f := range append(c.processFaults(&struck), append(c.webhookFaults(), c.forgeFaults()...)...) {
		for range f.weight {
			deck = append(deck, f)
		}
	}
	var mu sync.Mutex
	var striking sync.WaitGroup
	counts := map[string]int{}
	for _, f := range deck {
		counts[f.name] = 0 // so that a kind that never struck is reported too
	}
	began := time.Now()
	goesOn := func() bool {
		return int(struck.Load()) < total && !c.t.Failed() && (*longest == 0 || time.Since(began) < *longest)
	}
	for n := 0; goesOn(); n++ {
		for c.overwhelmed(teams) && goesOn() {
			time.Sleep(meanGap)
		}
		if n%len(deck) == 0 {
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		f, own, gap := deck[n%len(deck)], rand.New(rand.NewPCG(random.Uint64(), 0)), upTo(random, 2*meanGap)
		if !f.target.TryLock() {
			time.Sleep(gap / 10)
			continue
		}
		striking.Go(func() {
			defer f.target.Unlock()
			if f.strike(own) {
				struck.Add(1)
				mu.Lock()
				defer mu.Unlock()
				counts[f.name]++
			}
		})
		time.Sleep(gap)
	}
	striking.Wait()
	return counts
}

// overwhelmed makes the storm let up. Otherwise a slow machine gets no work done between
// two faults, and the bot rightly backs off for minutes from a repository that always fails.
func (c *cluster) overwhelmed(teams []*team) bool {
	return len(c.repositories("failures > 4")) > 0 || slices.ContainsFunc(teams, (*team).starves)
}

// repositories returns no names while the database is away.
func (c *cluster) repositories(condition string) []string {
	var names string
	_ = c.database.QueryRowContext(c.t.Context(), `SELECT string_agg(name, ' ' ORDER BY name) FROM repos WHERE `+condition).Scan(&names)
	return strings.Fields(names)
}

func (c *cluster) processFaults(struck *atomic.Int64) (all []fault) {
	rations := map[string]*ration{"server": {}, "runner": {}}
	for _, p := range c.processes() {
		role, target := "runner", new(sync.Mutex)
		if p.tap != nil {
			role = "server"
		}
		all = append(all,
			fault{role + " killed", 1, target, func(*rand.Rand) bool { return p.signal(syscall.SIGKILL) }},
			fault{role + " paused", 1, target, func(r *rand.Rand) bool { return p.pause(upTo(r, 1500*time.Millisecond)) }})
		if p.tap != nil {
			all = append(all, fault{"server killed at a write", 1, target, func(*rand.Rand) bool { return p.killAtWrite() }})
		}
		if *faults >= longSeries {
			all = append(all, fault{role + pausedLong, 1, target, func(*rand.Rand) bool { return rations[role].spend(struck.Load(), p.pausePastALease) }})
		}
	}
	if c.postgres != nil {
		all = append(all, fault{"database restarted", 1, new(sync.Mutex), c.restartDatabase})
	}
	return all
}

func (p *process) pause(length time.Duration) bool {
	if !p.signal(syscall.SIGSTOP) {
		return false
	}
	time.Sleep(length)
	return p.signal(syscall.SIGCONT)
}

// killAtWrite picks the worst moment: the forge does the write, and the server never learns of it.
func (p *process) killAtWrite() bool {
	killed := make(chan bool, 1)
	once := sync.OnceFunc(func() { killed <- p.signal(syscall.SIGKILL) })
	kill := func(string) { once() }
	p.tap.onWrite.Store(&kill)
	defer p.tap.onWrite.Store(nil)
	return soon(killed)
}

func soon(struck <-chan bool) bool {
	select {
	case hit := <-struck:
		return hit
	case <-time.After(2 * time.Second):
		return false
	}
}

func (c *cluster) restartDatabase(random *rand.Rand) bool {
	c.outage.Store(true)
	c.postgres.Stop()
	time.Sleep(upTo(random, 500*time.Millisecond))
	c.postgres.Start()
	c.outageAt.Store(time.Now().UnixNano())
	c.outage.Store(false)
	return true
}

func (c *cluster) webhookFaults() []fault {
	target := new(sync.Mutex)
	disturb := func(name string, least int, order func(*rand.Rand) standin.Order) fault {
		return fault{name, 2, target, func(random *rand.Rand) (hit bool) {
			c.forge.Hooks.Hold()
			time.Sleep(300*time.Millisecond + upTo(random, time.Second))
			c.forge.Hooks.Release(func(held []standin.Delivery) []standin.Delivery {
				hit = len(held) >= least
				return order(random)(held)
			})
			return hit
		}}
	}
	return []fault{
		disturb("webhooks dropped", 1, func(*rand.Rand) standin.Order { return standin.Dropped }),
		disturb("webhooks doubled", 1, func(*rand.Rand) standin.Order { return standin.Doubled }),
		disturb("webhooks reordered", 2, func(r *rand.Rand) standin.Order { return standin.Shuffled(r.Uint64()) }),
	}
}

func (c *cluster) forgeFaults() []fault {
	inject := func(name string, f standin.Fault, statuses ...int) fault {
		return fault{name, 1, new(sync.Mutex), func(random *rand.Rand) bool {
			armed, struck := f, make(chan bool, 1)
			armed.Status, armed.Before = statuses[random.IntN(len(statuses))], func() { struck <- true }
			healthy := c.repositories("failures < 2")
			if len(healthy) == 0 {
				return false
			}
			armed.Path = "/(" + strings.Join(healthy, "|") + `)\b.*` + f.Path
			defer c.forge.Inject(armed)()
			return soon(struck)
		}}
	}
	all := []fault{inject("forge answered 429", standin.Fault{Path: "/(pulls|issues)", Header: http.Header{"Retry-After": {"1"}},
		Body: `{"message":"You have exceeded a secondary rate limit"}`}, http.StatusTooManyRequests)}
	for _, f := range []standin.Fault{{}, {Method: http.MethodGet}, {Path: `\.git/`}, {Method: http.MethodPost}, {Method: http.MethodPatch}} {
		all = append(all, inject("forge answered 5xx", f, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable))
	}
	for _, f := range []standin.Fault{{Method: http.MethodPost, Path: "/comments$"}, {Method: http.MethodPost, Path: "/pulls$"},
		{Method: http.MethodPost, Path: "/statuses/"}, {Method: http.MethodPatch}, {Method: http.MethodPut}, {Path: "/git-receive-pack$"}} {
		f.LoseReply = true
		all = append(all, inject("forge wrote and lost the reply", f, 0, http.StatusBadGateway))
	}
	return all
}
