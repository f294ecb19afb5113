package standin

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/pause"
)

// Request is an entry in the log of API requests.
type Request struct {
	Method string
	// Path is below the API's root, and has the query.
	Path   string
	Status int
}

// Push is an entry in the log of pushes over HTTP.
type Push struct {
	Repo   *Repo
	By     *User
	Atomic bool
	// Asked is what the client sent, and Moved what came of it.
	Asked, Moved []Move
	// Refused is the rule that it broke, if any.
	Refused forge.Rule
}

// Exchange is an API request and its reply.
type Exchange struct {
	Request     *http.Request // its URL is below the API's root
	RequestBody []byte
	Status      int
	Header      http.Header
	Body        []byte
	// Injected is set if the reply is a Fault's.
	Injected bool
}

// Fault disturbs matching requests, to the API or to git.
type Fault struct {
	Method string // any if empty
	// Path is a regular expression that is sought in the path and query.
	Path string
	// Skip lets that many matching requests by first.
	Skip int
	// Times is how often it strikes: once if zero, and until it is lifted if negative.
	Times int

	// Before runs first, and may act on the forge.
	Before func()
	// Status, if set, is sent with Header and Body in place of the real reply.
	Status int
	Header http.Header
	Body   string
	// LoseReply serves the request, and then sends Status or breaks the connection.
	LoseReply bool
}

type armedFault struct {
	Fault
	path *regexp.Regexp
}

type traffic struct {
	mu       sync.Mutex
	faults   []*armedFault
	requests []Request
	pushes   []Push

	serving   int // requests under way
	busySince time.Time
	busy      time.Duration

	delay time.Duration
	// inARow is the longest series of answered requests of which each began after the last was answered.
	inARow int
}

// Inject arms a fault, and returns the function that lifts it.
func (f *Forge) Inject(fault Fault) (lift func()) {
	fault.Times = cmp.Or(fault.Times, 1)
	armed := &armedFault{fault, regexp.MustCompile(fault.Path)}
	f.traffic.with(func(t *traffic) { t.faults = append(t.faults, armed) })
	return func() { f.traffic.with(func(*traffic) { armed.Times = 0 }) }
}

// BeforePush calls race once, when the next push over HTTP has read the refs
// and is about to be served.
func (f *Forge) BeforePush(race func()) {
	f.Inject(Fault{Method: http.MethodPost, Path: "/git-receive-pack$", Before: race})
}

// Requests returns the log of API requests.
func (f *Forge) Requests() (log []Request) {
	f.traffic.with(func(t *traffic) { log = slices.Clone(t.requests) })
	return log
}

// Pushes returns the log of pushes over HTTP.
func (f *Forge) Pushes() (log []Push) {
	f.traffic.with(func(t *traffic) { log = slices.Clone(t.pushes) })
	return log
}

// Delay holds each request, to the API or to git, for a time, as distance does.
func (f *Forge) Delay(each time.Duration) { f.traffic.with(func(t *traffic) { t.delay = each }) }

// RoundTrips counts the requests in a row that have been answered since the logs were cleared. Those that
// overlap count as one, so it takes a Delay in which requests that are sent together all arrive.
func (f *Forge) RoundTrips() (inARow int) {
	f.traffic.with(func(t *traffic) { inARow = t.inARow })
	return inARow
}

// travel delays a request. The function that it returns counts it as answered.
func (t *traffic) travel(ctx context.Context) (answered func()) {
	var before int
	var delay time.Duration
	t.with(func(t *traffic) { before, delay = t.inARow, t.delay })
	if delay > 0 {
		pause.For(ctx, delay)
	}
	return func() { t.with(func(t *traffic) { t.inARow = max(t.inARow, before+1) }) }
}

// Busy is for how long the forge has had at least one request to answer.
func (f *Forge) Busy() (busy time.Duration) {
	f.traffic.with(func(t *traffic) { busy = t.busy })
	return busy
}

func (t *traffic) begin() {
	t.serving++
	if t.serving == 1 {
		t.busySince = time.Now()
	}
}

func (t *traffic) end() {
	t.serving--
	if t.serving == 0 {
		t.busy += time.Since(t.busySince)
	}
}

// ClearLogs empties the logs of requests and pushes.
func (f *Forge) ClearLogs() {
	f.traffic.with(func(t *traffic) { t.requests, t.pushes, t.inARow = nil, nil, 0 })
}

func (t *traffic) with(do func(*traffic)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do(t)
}

// faultFor returns the fault that strikes a request, or a harmless one.
func (t *traffic) faultFor(r *http.Request) Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, armed := range t.faults {
		if armed.Times == 0 || cmp.Or(armed.Method, r.Method) != r.Method || !armed.path.MatchString(r.URL.RequestURI()) {
			continue
		}
		if armed.Skip > 0 {
			armed.Skip--
			continue
		}
		armed.Times--
		return armed.Fault
	}
	return Fault{}
}

// serve finishes all work before it answers, so that a client that has its
// reply finds the model, the logs and the webhooks up to date.
func (f *Forge) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	f.traffic.with((*traffic).begin)
	defer f.traffic.with((*traffic).end)
	answered := f.traffic.travel(r.Context())
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	handler := http.Handler(http.HandlerFunc(f.serveWebsite))
	if strings.HasPrefix(r.URL.Path, logStorePath) {
		handler = http.HandlerFunc(f.serveStoredLog)
	}
	root := strings.TrimPrefix(f.APIURL, f.URL)
	isAPI := strings.HasPrefix(r.URL.Path, root+"/") || r.URL.Path == GraphQLPath
	if isAPI {
		r.URL.Path, r.URL.RawPath, handler = strings.TrimPrefix(r.URL.Path, root), strings.TrimPrefix(r.URL.RawPath, root), f.api
	}

	fault := f.traffic.faultFor(r)
	if fault.Before != nil {
		fault.Before()
	}
	reply := httptest.NewRecorder()
	if fault.Status == 0 || fault.LoseReply {
		handler.ServeHTTP(reply, r)
	}
	if fault.Status != 0 {
		reply = httptest.NewRecorder()
		maps.Copy(reply.Header(), fault.Header)
		reply.WriteHeader(fault.Status)
		reply.Body.WriteString(fault.Body)
	}
	if isAPI {
		f.traffic.with(func(t *traffic) { t.requests = append(t.requests, Request{r.Method, r.URL.RequestURI(), reply.Code}) })
		if f.opts.Observe != nil {
			f.opts.Observe(Exchange{r, body, reply.Code, reply.Header(), reply.Body.Bytes(), fault.Status != 0})
		}
	}
	answered()
	if fault.LoseReply && fault.Status == 0 {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // a client may hang up
}
