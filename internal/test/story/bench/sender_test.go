package bench

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentharness/agent-harness/internal/test/standin"
)

const webhooksPerSecond = 500

type answers struct {
	took    []time.Duration
	refused int64
}

func (a answers) percentile(p int) float64 { return a.took[(len(a.took)-1)*p/100].Seconds() * 1000 }

// sendAtPace times each answer from when its delivery was due, so that a stall counts against all that it holds up.
// The ids begin with name, and are otherwise in no order, like a forge's.
func sendAtPace(ctx context.Context, address string, deliveries []standin.Delivery, count int, name string) answers {
	to, _ := url.Parse(address)
	idle := &lines{to: to}
	defer idle.close()
	took, begun := make([]time.Duration, count), time.Now()
	var refused atomic.Int64
	var all sync.WaitGroup
	underWay := make(chan struct{}, webhooksPerSecond)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		due := begun.Add(time.Duration(i) * time.Second / webhooksPerSecond)
		time.Sleep(time.Until(due))
		underWay <- struct{}{}
		all.Go(func() {
			if !idle.send(ctx, deliveries[i%len(deliveries)], name+rand.Text()) {
				refused.Add(1)
			}
			took[i] = time.Since(due)
			<-underWay
		})
	}
	all.Wait()
	slices.Sort(took)
	return answers{took, refused.Load()}
}

// lines are idle connections. An http.Client would take much more of the processor that it shares with the server.
type lines struct {
	to   *url.URL
	mu   sync.Mutex
	idle []line
}

type line struct {
	net.Conn
	replies *bufio.Reader
}

func (l *lines) take(ctx context.Context) (line, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.idle) - 1; last >= 0 {
		taken := l.idle[last]
		l.idle = l.idle[:last]
		return taken, nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", l.to.Host)
	return line{conn, bufio.NewReader(conn)}, err
}

// send reports whether the answer was 200.
func (l *lines) send(ctx context.Context, d standin.Delivery, id string) bool {
	conn, err := l.take(ctx)
	if err != nil {
		return false
	}
	var head bytes.Buffer
	fmt.Fprintf(&head, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\nX-Github-Delivery: %s\r\n", l.to.RequestURI(), l.to.Host, len(d.Body), id)
	_ = d.Header.WriteSubset(&head, map[string]bool{"X-Github-Delivery": true})
	head.WriteString("\r\n")
	_, _ = (&net.Buffers{head.Bytes(), d.Body}).WriteTo(conn.Conn) // or else there is no answer
	response, err := http.ReadResponse(conn.replies, nil)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
		_ = conn.Close()
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = append(l.idle, conn)
	return true
}

func (l *lines) close() {
	for _, conn := range l.idle {
		_ = conn.Close()
	}
}
