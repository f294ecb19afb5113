package runner

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/lib/weburl"
	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	requestTime = 30 * time.Second
	uploadTime  = 10 * time.Minute
	// maxLeaseBytes is generous: a job holds a spec and its plan.
	maxLeaseBytes = 32 << 20
)

// A client speaks the runner protocol.
type client struct {
	url  string
	http *http.Client
}

func newClient(address string) (*client, error) {
	address = strings.TrimRight(strings.TrimSpace(address), "/")
	if !weburl.Valid(address) {
		return nil, fmt.Errorf("the server's URL %q must start with http:// or https:// and name a host", address)
	}
	return &client{url: address, http: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute},
		// Following one would turn a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// statusError is an answer other than 2xx.
type statusError struct {
	code int
	text string
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the server answered %d %s: %s", e.code, http.StatusText(e.code), e.text), ": ")
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[*statusError](err); ok {
		return refused.code
	}
	return 0
}

// transient reports whether trying again may help, as it does while the server restarts.
func transient(err error) bool {
	code := statusOf(err)
	return code == 0 || code >= http.StatusInternalServerError || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests
}

// claim returns nil if the server has no work.
func (c *client) claim(ctx context.Context, token string, claim job.Claim) (lease *job.Lease, err error) {
	err = post(ctx, c, job.ClaimWait+requestTime, job.ClaimPath, token, claim, &lease)
	return lease, err
}

func (c *client) heartbeat(ctx context.Context, lease *job.Lease, progress job.Progress) (orders job.Orders, err error) {
	err = post(ctx, c, job.LeaseTime/4, job.Path(lease.Job.ID)+job.HeartbeatRoute, lease.Token, progress, &orders)
	return orders, err
}

// upload puts some bytes, and a whole file after them.
func (c *client) upload(ctx context.Context, lease *job.Lease, route string, start []byte, file *os.File) error {
	ctx, cancel := context.WithTimeout(ctx, uploadTime)
	defer cancel()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	body := io.MultiReader(bytes.NewReader(start), io.NewSectionReader(file, 0, info.Size()))
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, c.url+job.Path(lease.Job.ID)+route, body)
	if err != nil {
		return err
	}
	request.ContentLength = int64(len(start)) + info.Size()
	return c.do(request, lease.Token, "application/octet-stream", io.Discard, maxLeaseBytes)
}

// download copies up to limit bytes from one of a job's routes.
func (c *client) download(ctx context.Context, lease *job.Lease, route string, to io.Writer, limit int64) error {
	ctx, cancel := context.WithTimeout(ctx, uploadTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+job.Path(lease.Job.ID)+route, nil)
	if err != nil {
		return err
	}
	return c.do(request, lease.Token, "application/octet-stream", to, limit)
}

// post leaves answer as it is if the server sends none, and ignores it if answer is nil.
func post[Message, Answer any](ctx context.Context, c *client, limit time.Duration, path, token string, message Message, answer *Answer) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	var answered bytes.Buffer
	if err := c.do(request, token, "application/json", &answered, maxLeaseBytes); err != nil || answered.Len() == 0 || answer == nil {
		return err
	}
	if err := json.Unmarshal(answered.Bytes(), answer); err != nil {
		return fmt.Errorf("the answer from %s is not the runner protocol's: %w", request.URL.Redacted(), err)
	}
	return nil
}

// do copies up to limit bytes of the answer.
func (c *client) do(request *http.Request, token, contentType string, answer io.Writer, limit int64) error {
	return c.exchange(request, token, contentType, func(body io.Reader) error {
		_, err := io.Copy(answer, io.LimitReader(body, limit))
		return err
	})
}

func (c *client) exchange(request *http.Request, token, contentType string, read func(io.Reader) error) error {
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", contentType)
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(response.Body, maxReason)) // the status says enough
		return &statusError{code: response.StatusCode, text: strings.TrimSpace(printable(string(text)))}
	}
	return read(response.Body)
}

// retry repeats a request to the server while that is away, for up to maxWait.
func retry(ctx context.Context, maxWait time.Duration, request func() error) error {
	return pause.Retry(ctx, time.Now().Add(maxWait), transient, request)
}

// loadImages fills in the bytes of a leased job's images.
func (c *client) loadImages(ctx context.Context, lease *job.Lease) error {
	if len(lease.Job.Images) == 0 {
		return nil
	}
	var all bytes.Buffer
	err := retry(ctx, serverRetryTime, func() error {
		all.Reset()
		return c.download(ctx, lease, job.ImagesRoute, &all, job.MaxImages*job.MaxImageBytes)
	})
	if err != nil {
		return err
	}
	for i, image := range lease.Job.Images {
		if image.Size < 0 || image.Size > all.Len() {
			return fmt.Errorf("the server sent only a part of %q", image.Name)
		}
		lease.Job.Images[i].Data = all.Next(image.Size)
	}
	return nil
}
