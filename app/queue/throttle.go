package queue

import (
	"runtime"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/agentharness/agent-harness/internal/store"
)

const (
	// A repository that stays within its own allowance of passes never waits.
	ownPassEvery = 5 * time.Second
	ownPassBurst = 3
	// sharedPassesPerCore, each second, is more than can do real work.
	sharedPassesPerCore = 10
	sharedPassBurst     = 100
	// One repository cannot take all of those.
	busyPassEvery = 250 * time.Millisecond
	busyPassBurst = 20
	// News may be what mends a failing repository, so a little of it cuts the back-off short.
	earlyRetryBurst = 5
	earlyRetryEvery = longestBackoff
	// newsWaitWhileFailing bounds how long the rest of it waits.
	newsWaitWhileFailing = time.Minute
)

// throttle has busy repositories take turns, so that each of their passes takes many events. Its zero value is ready for use.
type throttle struct {
	mu     sync.Mutex
	repos  map[int64]*allowances
	shared *rate.Limiter
}

type allowances struct{ own, busy, earlyRetries *rate.Limiter }

func (t *throttle) of(repo int64) *allowances {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.repos == nil {
		t.repos, t.shared = map[int64]*allowances{}, rate.NewLimiter(rate.Limit(sharedPassesPerCore*runtime.GOMAXPROCS(0)), sharedPassBurst)
	}
	if t.repos[repo] == nil {
		t.repos[repo] = &allowances{
			own:          rate.NewLimiter(rate.Every(ownPassEvery), ownPassBurst),
			busy:         rate.NewLimiter(rate.Every(busyPassEvery), busyPassBurst),
			earlyRetries: rate.NewLimiter(rate.Every(earlyRetryEvery), earlyRetryBurst),
		}
	}
	return t.repos[repo]
}

// BookPass implements store.Queue.
func (t *throttle) BookPass(repo int64) time.Duration {
	left := t.of(repo)
	if left.own.Allow() {
		t.shared.Allow() // it leaves less for the busy ones
		return 0
	}
	return max(left.busy.Reserve().Delay(), t.shared.Reserve().Delay())
}

// BookNews implements store.Queue. Each pass of a repository that keeps failing may spend the rate limit that it shares with the others.
func (t *throttle) BookNews(repo int64, failures int, hasCommand bool) time.Duration {
	if hasCommand || failures < store.FailingAfter || t.of(repo).earlyRetries.Allow() {
		return 0
	}
	return newsWaitWhileFailing
}
