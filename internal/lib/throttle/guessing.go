// Package throttle slows the guessing of a token, and turns nobody away who has it.
package throttle

import (
	"crypto/sha256"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/agentharness/agent-harness/internal/lib/pause"
)

const (
	// Each wrong token adds penalty to the wait, once the first few are used up. Time takes it off again.
	penalty     = time.Second
	freeTries   = 5
	longestWait = 3 * time.Second
	// maxTrusted bounds the memory. A client that drops out only waits once more.
	maxTrusted = 4096
)

// Brake guards one token. It has one wait for all clients: behind a proxy they share an address, and
// what a header says of another can be made up. Its zero value is ready, and it is safe for concurrent use.
type Brake struct {
	mu      sync.Mutex
	clearAt time.Time
	// trusted has the clients whose last token was right.
	trusted *simplelru.LRU[client, struct{}]
}

type client [sha256.Size]byte

func clientOf(r *http.Request) client {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return sha256.Sum256([]byte(host + " " + strings.Join(r.Header.Values("X-Forwarded-For"), ",")))
}

// Admit returns right, once the request has waited its time. A right token waits as long as a wrong one,
// or a guesser would hang up on each answer that is not prompt. Only a trusted client's does not.
func (b *Brake) Admit(r *http.Request, right bool) bool {
	from := clientOf(r)
	if wait := b.charge(from, right); wait > 0 && !pause.For(r.Context(), wait) || !right {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.trusted.Add(from, struct{}{})
	return true
}

// charge returns the wait that earlier wrong tokens have earned.
func (b *Brake) charge(from client, right bool) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.trusted == nil {
		b.trusted, _ = simplelru.NewLRU[client, struct{}](maxTrusted, nil) // fails only for a size below one
	}
	now := time.Now()
	wait := max(b.clearAt.Sub(now), -freeTries*penalty)
	switch {
	case !right:
		b.trusted.Remove(from)
		b.clearAt = now.Add(min(wait+penalty, longestWait))
	case b.trusted.Contains(from):
		return 0
	}
	return wait
}
