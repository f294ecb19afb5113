package rest

import (
	"bytes"
	"cmp"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

const (
	firstBackOff = time.Minute
	maxWait      = time.Hour
)

// Quota follows the rate limit of one account. Its zero value is ready for use.
type Quota struct {
	mu       sync.Mutex
	blocked  time.Time // nothing is sent before this
	quiet    time.Time // only the reserve is left before this
	backOff  time.Duration
	reported forge.RateLimit
	renews   time.Time // when reported is whole again
}

// Tightest returns the limit with the fewest requests left, or zero if no reply has stated one.
func Tightest(quotas ...*Quota) (tightest forge.RateLimit) {
	for _, q := range quotas {
		if limit := q.current(); limit.Limit > 0 && (tightest.Limit == 0 || limit.Remaining < tightest.Remaining) {
			tightest = limit
		}
	}
	return tightest
}

func (q *Quota) current() forge.RateLimit {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Now().After(q.renews) {
		return forge.RateLimit{Remaining: q.reported.Limit, Limit: q.reported.Limit}
	}
	return q.reported
}

// QuietUntil is when optional requests may go on, or zero if they may now.
func (q *Quota) QuietUntil() time.Time {
	q.mu.Lock()
	defer q.mu.Unlock()
	until := q.quiet
	if q.blocked.After(until) {
		until = q.blocked
	}
	if time.Now().Before(until) {
		return until
	}
	return time.Time{}
}

func (q *Quota) admit() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Now().Before(q.blocked) {
		return &forge.RateLimitError{Until: q.blocked}
	}
	return nil
}

// observe learns from a reply, and returns an error if it was refused for its rate.
func (q *Quota) observe(status int, header http.Header, body []byte) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	limit, _ := takeNumber(header, "RateLimit-Limit")
	remaining, counted := takeNumber(header, "RateLimit-Remaining")
	resetAt, resets := takeNumber(header, "RateLimit-Reset")
	reset := localTime(header, time.Unix(resetAt, 0))
	spent := counted && resets && remaining == 0
	if counted && resets && header.Get("X-RateLimit-Resource") != "graphql" { // which has a limit of its own
		q.quiet, q.reported, q.renews = time.Time{}, forge.RateLimit{Remaining: remaining, Limit: limit}, reset
		if q.reported.InReserve() || spent {
			q.quiet = reset
		}
	}

	retry, hasRetry := retryAfter(header)
	forbidden := status == http.StatusForbidden
	refused := status == http.StatusTooManyRequests ||
		hasRetry && status >= http.StatusBadRequest ||
		forbidden && (spent || bytes.Contains(bytes.ToLower(body), []byte("rate limit")))
	switch {
	case !refused:
		q.backOff = 0
		return nil
	case hasRetry:
		q.blocked = retry
	case spent:
		q.blocked = reset
	default:
		q.backOff = min(max(2*q.backOff, firstBackOff), maxWait)
		q.blocked = time.Now().Add(q.backOff)
	}
	return &forge.RateLimitError{Until: q.blocked}
}

// takeNumber reads a header in GitHub's or GitLab's spelling. It removes it,
// or the client libraries would each enforce a limit of their own.
func takeNumber(header http.Header, name string) (int64, bool) {
	text := cmp.Or(header.Get("X-"+name), header.Get(name))
	header.Del("X-" + name)
	header.Del(name)
	number, err := strconv.ParseInt(text, 10, 64)
	return number, err == nil
}

func retryAfter(header http.Header) (time.Time, bool) {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(text, 10, 32); err == nil {
		return time.Now().Add(min(time.Duration(seconds)*time.Second, maxWait)), true
	}
	date, err := http.ParseTime(text)
	return localTime(header, date), err == nil
}

// localTime moves a time from the forge's clock to ours.
func localTime(header http.Header, theirs time.Time) time.Time {
	wait := time.Until(theirs)
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		wait = theirs.Sub(sent)
	}
	return time.Now().Add(min(max(wait, time.Second), maxWait))
}
