package standin

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const (
	maxPageSize  = 100
	requestLimit = 5000
)

// object is JSON that is only written. The real APIs' replies have hundreds of
// fields, of which the model fills a few.
type object = map[string]any

// call is an API request with what its path names.
type call struct {
	*http.Request
	header  http.Header // of the reply
	forge   *Forge
	caller  *credential
	repo    *Repo
	pull    *pull
	comment *Comment
}

type reply struct {
	status int
	body   any
}

// plainText is a body that is not JSON.
type plainText string

func ok(body any) reply      { return reply{http.StatusOK, body} }
func created(body any) reply { return reply{http.StatusCreated, body} }

// handle serves a route under the model's lock.
func (f *Forge) handle(mux *http.ServeMux, pattern string, serve func(*call) reply) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		defer f.lock()()
		answer := serve(&call{Request: r, header: w.Header(), forge: f})
		if answer.body == nil {
			w.WriteHeader(answer.status)
			return
		}
		body, kind := encode(answer.body), "application/json; charset=utf-8"
		if text, isText := answer.body.(plainText); isText {
			body, kind = []byte(text), "text/plain"
		}
		w.Header().Set("Content-Type", kind)
		if r.Method == http.MethodGet && answer.status == http.StatusOK {
			etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(body))
			w.Header().Set("ETag", etag)
			w.Header().Set("Cache-Control", "private, max-age=60, s-maxage=60")
			if r.Header.Get("If-None-Match") == etag {
				if f.quirks.freeRevalidation {
					f.limit.remaining++
				}
				w.WriteHeader(http.StatusNotModified)
				return
			}
		}
		w.WriteHeader(answer.status)
		_, _ = w.Write(body) // into a recorder
	})
}

func encode(value any) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err) // the model holds nothing that JSON cannot
	}
	return body
}

func (c *call) decode(into any) bool {
	return json.NewDecoder(c.Body).Decode(into) == nil
}

func (c *call) query(name string) string { return c.URL.Query().Get(name) }

func (c *call) number(name string) int64 {
	number, _ := strconv.ParseInt(c.PathValue(name), 10, 64)
	return number
}

func (c *call) bearer() string {
	_, token, _ := strings.Cut(c.Header.Get("Authorization"), " ")
	return token
}

// locate finds the conversation and the comment that the path names, if it names any.
func (c *call) locate() bool {
	if c.PathValue("number") != "" {
		c.pull = c.repo.pull(int(c.number("number")))
		if c.pull == nil {
			return false
		}
	}
	if c.PathValue("issue") != "" {
		number := int(c.number("issue"))
		c.pull = numbered(c.repo.issues, number)
		if c.pull == nil && c.forge.quirks.sharedNumbers {
			c.pull = c.repo.pull(number)
		}
		if c.pull == nil {
			return false
		}
	}
	if c.PathValue("comment") != "" {
		c.comment = c.repo.comment(c.number("comment"))
		if c.forge.Kind() == GitHub { // whose routes are each for one kind
			c.comment = withID(c.repo.comments, c.number("comment"))
		}
		return c.comment != nil && (c.pull == nil || c.pull == c.comment.pull)
	}
	if c.PathValue("lineComment") != "" {
		c.comment = withID(slicesx.Filter(c.repo.allComments(), func(c *Comment) bool { return c.thread != nil }), c.number("lineComment"))
		return c.comment != nil
	}
	return true
}

// SetPageSize caps the pages of every list.
func (f *Forge) SetPageSize(size int) {
	defer f.lock()()
	f.pageSize = size
}

// page renders the part of items that the call asks for.
func page[T any](c *call, items []T, render func(T) object) []object {
	return each(pageOf(c, items), render)
}

// pageOf returns the part of items that the call asks for, and links to the next. JSON has it as a list even if it is empty.
func pageOf[T any](c *call, items []T) []T {
	size, err := strconv.Atoi(c.query("per_page"))
	if err != nil || size < 1 {
		size = c.forge.quirks.defaultPageSize
	}
	size = min(size, c.forge.pageSize)
	number, _ := strconv.Atoi(c.query("page"))
	start := min(max(min(number, len(items)+1)-1, 0)*size, len(items))
	end := min(start+size, len(items))
	if end < len(items) {
		query := c.URL.Query()
		query.Set("page", strconv.Itoa(max(number, 1)+1))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.forge.APIURL, c.URL.EscapedPath(), query.Encode()))
		if c.forge.opts.Kind == GitLab {
			c.header.Set("X-Next-Page", query.Get("page"))
		}
	}
	return append([]T{}, items[start:end]...)
}

func each[T any](items []T, render func(T) object) []object {
	rendered := make([]object, len(items))
	for i, item := range items {
		rendered[i] = render(item)
	}
	return rendered
}

// rateLimit counts only until reset, so that a long test does not run into it unasked.
type rateLimit struct {
	remaining int
	reset     time.Time
}

// SetRateLimit leaves that many of 5,000 requests until reset.
func (f *Forge) SetRateLimit(remaining int, reset time.Time) {
	defer f.lock()()
	f.limit = rateLimit{remaining, reset}
}

// spend takes one request, if one is left, and reports the state in headers.
func (l *rateLimit) spend(header http.Header, prefix string) bool {
	state := l
	if time.Now().After(l.reset) {
		state = &rateLimit{requestLimit, time.Now().Add(time.Hour)}
	}
	allowed := state.remaining > 0
	state.remaining = max(state.remaining-1, 0)
	header.Set(prefix+"Limit", strconv.Itoa(requestLimit))
	header.Set(prefix+"Remaining", strconv.Itoa(state.remaining))
	header.Set(prefix+"Reset", strconv.FormatInt(state.reset.Unix()+1, 10))
	return allowed
}

// timestamp is nil for the zero time.
func timestamp(t time.Time, layout string) *string {
	if t.IsZero() {
		return nil
	}
	return new(t.UTC().Format(layout))
}

// nullable is nil for the empty string.
func nullable(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
