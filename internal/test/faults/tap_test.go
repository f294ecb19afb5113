//go:build linux

package faults

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

// tap stands between one server and the forge, so that it is known who wrote what.
type tap struct {
	onWrite atomic.Pointer[func(request string)]
	sawPush atomic.Bool
}

func (t *tap) to(forgeURL string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
			t.sawPush.Store(true)
		}
		if notify := t.onWrite.Load(); notify != nil && isWrite(r, body) {
			(*notify)(r.Method + " " + r.URL.Path)
		}
		// A forge finishes a request even if its client has died.
		lasting, done := context.WithCancel(context.WithoutCancel(r.Context()))
		defer done()
		proxy := proxyTo(strings.TrimPrefix(forgeURL, "http://"), func() { panic(http.ErrAbortHandler) })
		proxy.ModifyResponse = func(reply *http.Response) error { return cloneThrough("http://"+r.Host, forgeURL, reply) }
		proxy.ServeHTTP(w, r.WithContext(lasting))
	})
}

func isWrite(r *http.Request, body []byte) bool {
	if r.URL.Path == standin.GraphQLPath {
		return bytes.Contains(body, []byte("mutation"))
	}
	return r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/access_tokens") && !strings.HasSuffix(r.URL.Path, "/git-upload-pack")
}

// cloneThrough puts the tap's address in the clone URLs of a reply, or git would go round it.
func cloneThrough(tapURL, forgeURL string, reply *http.Response) error {
	cloneURL := regexp.MustCompile(regexp.QuoteMeta(forgeURL) + `(/[^"]+\.git")`)
	if !strings.Contains(reply.Header.Get("Content-Type"), "json") {
		return nil
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	body = cloneURL.ReplaceAll(body, []byte(tapURL+"${1}"))
	reply.Body, reply.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	reply.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}
