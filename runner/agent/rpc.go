package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"github.com/coder/acp-go-sdk"
)

// maxBanner is how much other text may come before an agent's first message.
// Wrappers such as npx and shell profiles print some.
const maxBanner = 64 << 10

// A connection makes JSON-RPC calls from one goroutine. It stands in for the SDK's,
// which hangs up on an agent that is 1,024 updates ahead, skips broken JSON,
// and starts a goroutine for each request. This one reads a message only when
// it has dealt with the last, so a fast agent waits and memory stays flat.
type connection struct {
	child          *child
	onNotification func(*incoming)
	onCall         func(*incoming) (any, *acp.RequestError)

	calls  int
	spoke  bool
	banner []byte
}

type outgoing struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id"`
	Method  string            `json:"method,omitempty"`
	Params  any               `json:"params,omitempty"`
	Result  any               `json:"result,omitempty"`
	Error   *acp.RequestError `json:"error,omitempty"`
}

// incoming is any message of the agent. Nearly all are updates, which can be
// large, so they are decoded in the same pass.
type incoming struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		Update update        `json:"update"`
		Claude claudeMessage `json:"message"`
	} `json:"params"`
	Result json.RawMessage   `json:"result"`
	Error  *acp.RequestError `json:"error"`

	data []byte
}

// paramsOf decodes what fits of a message's parameters.
func paramsOf[T any](msg *incoming) T {
	return decode[struct {
		Params T `json:"params"`
	}](msg.data).Params
}

// decode fills in what fits. A field in a newer shape is no reason to fail a run.
func decode[T any](data []byte) (value T) {
	_ = json.Unmarshal(data, &value)
	return value
}

// call serves the agent until it answers. Its own failures are *acp.RequestError.
func (c *connection) call(ctx context.Context, method string, params, result any) error {
	id, err := c.ask(ctx, method, params)
	for err == nil {
		var answer *incoming
		answer, err = c.poll(ctx)
		if answer != nil {
			return answer.resultOf(id, method, result)
		}
	}
	return err
}

// ask sends a request, and returns its id.
func (c *connection) ask(ctx context.Context, method string, params any) (json.RawMessage, error) {
	c.calls++
	id := json.RawMessage(strconv.Itoa(c.calls))
	return id, c.send(ctx, outgoing{ID: id, Method: method, Params: params})
}

// poll deals with the next thing that happens. It returns nil unless that is an answer.
func (c *connection) poll(ctx context.Context) (*incoming, error) {
	msg, err := c.receive(ctx)
	if msg == nil || msg.Method == "" {
		return msg, err
	}
	return nil, c.serve(ctx, msg)
}

// resultOf decodes the answer to the request with an id.
func (msg *incoming) resultOf(id json.RawMessage, method string, result any) error {
	switch {
	case msg.Error != nil && (bytes.Equal(msg.ID, id) || string(msg.ID) == "null"):
		return msg.Error
	case !bytes.Equal(msg.ID, id):
		return fmt.Errorf("%w: it answered request %s, which was not made", ErrProtocol, quoteStart(msg.ID))
	}
	if err := json.Unmarshal(msg.Result, result); err != nil {
		return fmt.Errorf("%w: its answer to %s: %w", ErrProtocol, method, err)
	}
	return nil
}

func (c *connection) serve(ctx context.Context, msg *incoming) error {
	if msg.ID == nil {
		c.onNotification(msg)
		return nil
	}
	result, failure := c.onCall(msg)
	return c.send(ctx, outgoing{ID: msg.ID, Result: result, Error: failure})
}

func (c *connection) send(ctx context.Context, msg outgoing) error {
	msg.Version = "2.0"
	data, err := json.Marshal(msg)
	if err != nil {
		return err
	}
	return c.child.write(ctx, append(data, '\n'))
}

var updateStart = regexp.MustCompile(`^\{[^{]*"method"\s*:\s*"(session/update|` + claudeMethod + `)"`)

// receive returns nil if a steer came first.
func (c *connection) receive(ctx context.Context) (*incoming, error) {
	stalled := c.child.stalled()
	for {
		next, err := c.child.read(ctx, stalled)
		if err != nil {
			return nil, c.explain(err)
		}
		data := bytes.TrimSpace(next.data)
		switch {
		case next.steered:
			return nil, nil
		case next.modelFailed:
			stalled = c.child.stalled()
			continue
		case len(data) == 0:
			continue
		case next.cut && updateStart.Match(data[:min(len(data), 256)]):
			// An update only informs, so the run can do without it.
			stalled = c.child.stalled()
			continue
		case next.cut:
			return nil, fmt.Errorf("%w: a line is over %d MiB: %s", ErrProtocol, maxLine>>20, quoteStart(data))
		case !c.spoke && data[0] != '{' && len(c.banner)+len(next.data) <= maxBanner:
			c.banner = append(c.banner, next.data...)
			continue
		}
		// Broken JSON fills in nothing.
		msg := decode[incoming](data)
		if msg.Method == "" && msg.ID == nil {
			return nil, fmt.Errorf("%w: %s", ErrProtocol, quoteStart(data))
		}
		c.spoke, c.banner, msg.data = true, nil, data
		return &msg, nil
	}
}

// explain says why there is no more to read.
func (c *connection) explain(err error) error {
	if errors.Is(err, io.EOF) {
		err = c.child.crash()
	}
	if len(c.banner) > 0 && (errors.Is(err, ErrCrashed) || errors.Is(err, ErrStalled)) {
		return fmt.Errorf("%w: it printed %s and no ACP; then %s", ErrProtocol, quoteStart(c.banner), err.Error())
	}
	return err
}

func quoteStart(data []byte) string {
	return strconv.Quote(string(bytes.TrimSpace(data[:min(len(data), 200)])))
}
