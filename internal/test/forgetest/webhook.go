package forgetest

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Deliver hands one delivery to an adapter's webhook. header has names and values in turn.
func Deliver(t testing.TB, adapter forge.Forge, secret string, body []byte, header ...string) (status int, events []forge.Event) {
	req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	inbox, reply := &Inbox{}, httptest.NewRecorder()
	adapter.Webhook(secret, inbox.Sink).ServeHTTP(reply, req)
	return reply.Code, inbox.Events()
}

// Inbox collects the events that an adapter's webhook hands on.
type Inbox struct {
	// URL is where the webhook listens, if Listen made this.
	URL string

	mu     sync.Mutex
	events []forge.Event
}

// Listen serves an adapter's webhook for as long as the test lasts.
func Listen(t testing.TB, adapter forge.Forge, secret string) *Inbox {
	inbox := &Inbox{}
	server := httptest.NewServer(adapter.Webhook(secret, inbox.Sink))
	t.Cleanup(server.Close)
	inbox.URL = server.URL
	return inbox
}

// Sink is a forge.Sink.
func (i *Inbox) Sink(_ context.Context, event forge.Event) error {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.events = append(i.events, event)
	return nil
}

// Events returns the events so far.
func (i *Inbox) Events() []forge.Event {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.events)
}
