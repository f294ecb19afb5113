package lfs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
)

const (
	// MaxBatch is the most objects that GitHub takes in one request.
	MaxBatch = 100

	mediaType     = "application/vnd.git-lfs+json"
	maxReplyBytes = 4 << 20
)

// Client is the Store that a forge has for a repository. Apart from that, it goes only where the forge sends it.
type Client struct {
	// Repository is the URL from which git clones it.
	Repository         string
	Username, Password string
}

// Endpoint is where git-lfs looks for a repository's objects, unless it is told otherwise.
func Endpoint(repository string) string {
	return strings.TrimSuffix(repository, ".git") + ".git/info/lfs"
}

type action struct {
	Href   string            `json:"href"`
	Header map[string]string `json:"header"`
}

type batchObject struct {
	Pointer
	Actions struct{ Download, Upload, Verify *action } `json:"actions"`
	Error   *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

const errNoObject RefusedError = "the forge does not have its object; whoever committed it can send that with `git lfs push --all`"

// batch returns the forge's answers by OID.
func (c Client) batch(ctx context.Context, operation string, pointers []Pointer) (map[string]batchObject, error) {
	response, err := c.post(ctx, action{Href: Endpoint(c.Repository) + "/objects/batch"}, struct {
		Operation string    `json:"operation"`
		Transfers []string  `json:"transfers"`
		Objects   []Pointer `json:"objects"`
	}{operation, []string{"basic"}, pointers})
	if errors.Is(err, errNoObject) {
		return nil, RefusedError("the forge has no Git LFS for this repository")
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var reply struct{ Objects []batchObject }
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&reply); err != nil {
		return nil, fmt.Errorf("read the forge's answer on LFS objects: %w", err)
	}
	objects := map[string]batchObject{}
	for _, object := range reply.Objects {
		objects[object.OID] = object
	}
	return objects, nil
}

// Download implements Store.
func (c Client) Download(ctx context.Context, wanted []Pointer, receive Receiver) (map[Pointer]RefusedError, error) {
	refused := map[Pointer]RefusedError{}
	for some := range slices.Chunk(wanted, MaxBatch) {
		objects, batchErr := c.batch(ctx, "download", some)
		for _, p := range some {
			err := batchErr
			if err == nil {
				err = c.download(ctx, p, objects[p.OID], receive)
			}
			if why := Refused(err); why != "" {
				refused[p] = why
			} else if err != nil {
				return nil, err
			}
		}
	}
	return refused, nil
}

func (c Client) download(ctx context.Context, p Pointer, object batchObject, receive Receiver) error {
	if object.Error != nil {
		return failure(object.Error.Code, object.Error.Message)
	} else if object.Actions.Download == nil {
		return errNoObject
	}
	response, err := c.send(ctx, http.MethodGet, *object.Actions.Download, "", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return receive(p, response.Body)
}

// Upload implements Store.
func (c Client) Upload(ctx context.Context, p Pointer, content *os.File) error {
	objects, err := c.batch(ctx, "upload", []Pointer{p})
	object, answered := objects[p.OID]
	switch {
	case err != nil:
		return err
	case !answered:
		return RefusedError("the forge did not say where to put it")
	case object.Error != nil:
		return failure(object.Error.Code, object.Error.Message)
	case object.Actions.Upload == nil: // it has the object
		return nil
	}
	response, err := c.send(ctx, http.MethodPut, *object.Actions.Upload, "application/octet-stream", io.NewSectionReader(content, 0, p.Size))
	if err != nil {
		return err
	}
	response.Body.Close()
	if object.Actions.Verify == nil {
		return nil
	}
	response, err = c.post(ctx, *object.Actions.Verify, p)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (c Client) post(ctx context.Context, to action, message any) (*http.Response, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, http.MethodPost, to, mediaType, io.NewSectionReader(bytes.NewReader(body), 0, int64(len(body))))
}

// send fails for any answer but 2xx. Its errors have no address, since that of a file store is a credential.
func (c Client) send(ctx context.Context, method string, to action, contentType string, body *io.SectionReader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, to.Href, nil)
	if err != nil {
		return nil, RefusedError("the forge gave a malformed address for it")
	}
	request.Header.Set("User-Agent", "git-lfs/3 (harness)") // forges route by it
	if contentType == mediaType {
		request.Header.Set("Accept", mediaType)
	}
	if body != nil {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(body, 0, body.Size())), nil }
		request.Body, request.ContentLength = io.NopCloser(body), body.Size()
		request.Header.Set("Content-Type", contentType)
	}
	for name, value := range to.Header {
		request.Header.Set(name, value)
	}
	response, err := (&http.Client{Transport: signer(c)}).Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("reach the forge's LFS store: %w", failed.Err)
	} else if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer response.Body.Close()
	var said struct{ Message string }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&said) // the status says enough
	return nil, failure(response.StatusCode, said.Message)
}

// A signer adds the credentials to requests for the repository's own endpoint, also after a redirect, and to no others.
type signer Client

func (s signer) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.Password != "" && request.Header.Get("Authorization") == "" && strings.HasPrefix(request.URL.String(), Endpoint(s.Repository)+"/") {
		request = request.Clone(request.Context())
		request.SetBasicAuth(s.Username, s.Password)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func failure(status int, message string) error {
	said := fmt.Sprintf("the forge answered %d: %.200s", status, cmp.Or(message, http.StatusText(status)))
	switch status {
	case http.StatusNotFound, http.StatusGone:
		return errNoObject
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return errors.New(said)
	}
	return RefusedError(said)
}
