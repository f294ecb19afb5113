package standin

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"
)

// changeKind says what has happened.
type changeKind int

const (
	installed changeKind = iota
	pushed
	opened
	synchronized
	retargeted
	described
	closed
	merged
	reopened
	labeled
	unlabeled
	drafted
	readied
	enqueued
	dequeued
	stacked
	reviewed
	commented
	commentEdited
	issueLabeled
	issueAssigned
	reported // a status
	checked  // a check run
	pipelineChanged
)

// change is something that a webhook may announce.
type change struct {
	what     changeKind
	repo     *Repo
	by       *User
	pull     *pull
	comment  *Comment
	review   *Review
	assignee *User
	status   Status
	check    *Check
	pipeline *pipeline
	former   string // the head or base before the change
	label    string
	move     Move
	pushSize int // how many refs were pushed with move
}

func (r *Repo) emit(c change) {
	c.repo = r
	if r.parent == nil { // the bot is not installed on forks
		r.forge.Hooks.add(r.forge.protocol.announce(c))
		if r.forge.Kind() == GitLab {
			r.onGitLab().react(c)
		}
		r.actions.react(c)
	}
}

// Delivery is one webhook request.
type Delivery struct {
	// Event is the forge's own name for it, such as "pull_request".
	Event  string
	URL    string
	Header http.Header
	Body   []byte
	// Status is the answer, once it is sent. Zero means that none came.
	Status int
}

// Hooks delivers webhooks: in the background, one at a time and in order. Like
// a real forge, it never retries.
type Hooks struct {
	stop func()

	mu      sync.Mutex
	changed *sync.Cond
	url     string
	holding bool
	held    []Delivery
	queue   []Delivery // the first is in flight
	sent    []Delivery
}

const deliveryDeadline = 10 * time.Second

func startHooks() *Hooks {
	h := &Hooks{}
	h.changed = sync.NewCond(&h.mu)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { h.deliver(ctx) })
	h.stop = func() {
		cancel()
		running.Wait()
	}
	return h
}

// SendTo sets where the webhooks of every repository go. While it is empty, there are none.
func (h *Hooks) SendTo(url string) {
	h.update(func() { h.url = url })
}

func (h *Hooks) address() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.url
}

// Hold keeps new deliveries back until Release.
func (h *Hooks) Hold() {
	h.update(func() { h.holding = true })
}

// Release sends what order makes of the held deliveries, and holds no more.
func (h *Hooks) Release(order Order) {
	h.update(func() {
		h.queue = append(h.queue, order(h.held)...)
		h.holding, h.held = false, nil
	})
}

// Wait returns when every delivery that is not held has been answered.
func (h *Hooks) Wait(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.await(ctx, func() bool { return len(h.queue) == 0 })
}

// Sent returns the deliveries so far, with their answers.
func (h *Hooks) Sent() []Delivery {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.sent)
}

func (h *Hooks) add(deliveries []Delivery) {
	h.update(func() {
		if h.holding {
			h.held = append(h.held, deliveries...)
		} else {
			h.queue = append(h.queue, deliveries...)
		}
	})
}

func (h *Hooks) update(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
	h.changed.Broadcast()
}

// await needs h.mu.
func (h *Hooks) await(ctx context.Context, ready func() bool) error {
	defer context.AfterFunc(ctx, func() { h.update(func() {}) })()
	for ctx.Err() == nil && !ready() {
		h.changed.Wait()
	}
	return ctx.Err()
}

func (h *Hooks) deliver(ctx context.Context) {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: deliveryDeadline}
	for {
		h.mu.Lock()
		if h.await(ctx, func() bool { return len(h.queue) > 0 }) != nil {
			h.mu.Unlock()
			return
		}
		d := h.queue[0]
		h.mu.Unlock()
		d.Status = d.send(ctx, client)
		h.update(func() { h.queue, h.sent = h.queue[1:], append(h.sent, d) })
	}
}

func (d Delivery) send(ctx context.Context, client *http.Client) (status int) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, d.URL, bytes.NewReader(d.Body))
	if err != nil {
		return 0
	}
	req.Header = d.Header.Clone()
	resp, err := client.Do(req)
	if err != nil {
		return 0
	}
	resp.Body.Close()
	return resp.StatusCode
}

// Order decides which held deliveries are sent, and when.
type Order func(held []Delivery) []Delivery

// AsIs sends them in order.
func AsIs(held []Delivery) []Delivery { return held }

// Dropped sends none.
func Dropped([]Delivery) []Delivery { return nil }

// Doubled sends them all, and then all again.
func Doubled(held []Delivery) []Delivery { return slices.Concat(held, held) }

// Reversed sends the last first.
func Reversed(held []Delivery) []Delivery {
	slices.Reverse(held)
	return held
}

// Shuffled sends them in an order that seed decides.
func Shuffled(seed uint64) Order {
	return func(held []Delivery) []Delivery {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(held), func(i, j int) { held[i], held[j] = held[j], held[i] })
		return held
	}
}
