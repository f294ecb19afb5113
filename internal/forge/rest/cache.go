package rest

import (
	"bytes"
	"compress/flate"
	"io"
	"maps"
	"math"
	"net/http"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	cacheBytes = 16 << 20
	// entryOverhead stands for an entry's key and headers.
	entryOverhead = 2 << 10
	// revalidatedHeader marks a reply whose body came from the cache.
	revalidatedHeader = "X-From-Cache"
)

// cache remembers replies by their ETag. It never answers a request itself, as
// an HTTP cache would within max-age: a head that is a minute old loses commits.
// The forge thus authorises each use, and accounts can share entries.
type cache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[string, *entry]
	room    int
}

// entry holds its body compressed: a page of pull requests is megabytes of repetition.
type entry struct {
	header http.Header
	body   []byte
}

func (e *entry) size() int { return len(e.body) + entryOverhead }

var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for an unknown level
	return w
}}

func newCache(room int) *cache {
	c := &cache{room: room}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, e *entry) { c.room += e.size() }) // fails only for a size below one
	return c
}

// prepare makes req conditional if its reply is known, and returns that reply.
func (c *cache) prepare(req *http.Request) *entry {
	if !cacheable(req) {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	known, ok := c.entries.Get(req.URL.String())
	if ok {
		req.Header.Set("If-None-Match", known.header.Get("ETag"))
	}
	return known
}

func (c *cache) store(req *http.Request, header http.Header, body []byte) {
	if !cacheable(req) || header.Get("ETag") == "" {
		return
	}
	var packed bytes.Buffer
	w, _ := compressors.Get().(*flate.Writer)
	w.Reset(&packed)
	_, _ = w.Write(body) // a buffer takes everything
	w.Close()
	compressors.Put(w)
	fresh := &entry{header: header.Clone(), body: bytes.Clone(packed.Bytes())}

	c.mu.Lock()
	defer c.mu.Unlock()
	key := req.URL.String()
	c.entries.Remove(key)
	c.entries.Add(key, fresh)
	for c.room -= fresh.size(); c.room < 0; {
		c.entries.RemoveOldest()
	}
}

// replay turns a 304 into the reply that it confirms.
func (e *entry) replay(resp *http.Response) *http.Response {
	header := e.header.Clone()
	maps.Copy(header, resp.Header)
	header.Set(revalidatedHeader, "1")
	resp.Status, resp.StatusCode, resp.Header = "200 OK", http.StatusOK, header
	resp.Body, resp.ContentLength = io.NopCloser(flate.NewReader(bytes.NewReader(e.body))), -1
	return resp
}

func cacheable(req *http.Request) bool {
	return req.Method == http.MethodGet && req.Header.Get("Cache-Control") != "no-store"
}
