package sandbox

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// shortestConcealed keeps a value such as "1" from spoiling an answer.
const shortestConcealed = 6

// conceal replaces secrets in an answer's headers, and in its body as that arrives.
func conceal(response *http.Response, standIn string, secrets ...string) {
	var body io.Reader = response.Body
	for _, secret := range secrets {
		if len(secret) < shortestConcealed {
			continue
		}
		replaceInHeader(response.Header, secret, standIn)
		body = &concealer{from: body, secret: []byte(secret), standIn: []byte(standIn)}
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	response.ContentLength = -1
	response.Header.Del("Content-Length")
}

func replaceInHeader(header http.Header, secret, standIn string) {
	for _, values := range header {
		for i, value := range values {
			values[i] = strings.ReplaceAll(value, secret, standIn)
		}
	}
}

// A concealer holds back only what could be the start of its secret, so the events of a stream pass at once.
type concealer struct {
	from            io.Reader
	secret, standIn []byte
	ready, held     []byte
	err             error
}

func (c *concealer) Read(p []byte) (int, error) {
	for len(c.ready) == 0 && c.err == nil && len(p) > 0 {
		var n int
		n, c.err = c.from.Read(p)
		parts := bytes.Split(append(c.held, p[:n]...), c.secret)
		last := parts[len(parts)-1]
		keep := min(len(last), len(c.secret)-1)
		for keep > 0 && (c.err != nil || !bytes.HasSuffix(last, c.secret[:keep])) {
			keep--
		}
		parts[len(parts)-1], c.held = last[:len(last)-keep], last[len(last)-keep:]
		c.ready = bytes.Join(parts, c.standIn)
	}
	if len(c.ready) == 0 {
		return 0, c.err
	}
	n := copy(p, c.ready)
	c.ready = c.ready[n:]
	return n, nil
}
