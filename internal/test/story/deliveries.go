package story

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

// Request returns the status of the answer. address is a path on the story's server, or a whole URL.
func (s *Story) Request(method, address string, header http.Header, body io.Reader) int {
	s.T.Helper()
	req, err := http.NewRequestWithContext(context.Background(), method, s.resolve(address), body)
	s.Must(err)
	req.Header = header
	response, err := http.DefaultClient.Do(req)
	s.Must(err)
	s.Must(response.Body.Close())
	return response.StatusCode
}

func (s *Story) resolve(address string) string {
	if strings.HasPrefix(address, "/") {
		return s.Server.URL + address
	}
	return address
}

func Signed(event, secret string, body []byte) http.Header {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return http.Header{"Content-Type": {"application/json"}, "X-Github-Event": {event}, "X-Github-Delivery": {event},
		"X-Hub-Signature-256": {"sha256=" + hex.EncodeToString(mac.Sum(nil))}}
}

// Endless is a body that never ends. It counts the bytes that were read.
type Endless struct{ Given atomic.Int64 }

func (e *Endless) Read(p []byte) (int, error) { e.Given.Add(int64(len(p))); return len(p), nil }
