package runner

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// A supplier gives a job what its commits only point to, for one repository: the job's own, or a submodule's.
type supplier interface {
	// objects is nil if LFS files cannot be had or stored at all.
	objects(ctx context.Context) lfs.Store
	// submodule says why not in refused.
	submodule(ctx context.Context, module git.Submodule) (found repoSource, refused string, err error)
}

// A repoSource is a repository that a job may fetch.
type repoSource struct {
	supplier
	// repo names its mirror and its folder of LFS objects.
	repo   string
	remote git.Remote
}

// supplierFor is nil for a remote that is neither a server nor a checkout. ctx is the job's.
func supplierFor(ctx context.Context, j job.Job, remote git.Remote) supplier {
	if j.Checkout != "" {
		return checkoutSupplier(j.Checkout)
	}
	if c, err := newClient(strings.TrimSuffix(remote.URL, job.GitRoute)); err == nil {
		return serverSupplier{client: c, remote: remote, job: ctx}
	}
	return nil
}

// A checkoutSupplier is a folder of the user's.
type checkoutSupplier string

func (dir checkoutSupplier) objects(ctx context.Context) lfs.Store {
	if store, ok := git.OpenUsersLFS(ctx, string(dir)); ok {
		return store
	}
	return nil
}

func (dir checkoutSupplier) submodule(ctx context.Context, module git.Submodule) (repoSource, string, error) {
	inner := filepath.Join(string(dir), module.Path)
	gitDir, ok := git.SubmoduleAt(ctx, inner, module.Commit)
	if !ok {
		return repoSource{}, "your checkout lacks it at this commit; run `git submodule update --init --recursive`", nil
	}
	return repoSource{checkoutSupplier(inner), fmt.Sprintf("submodule-%.12x", sha256.Sum256([]byte(gitDir))), git.Remote{URL: gitDir}}, "", nil
}

// A serverSupplier's client has the job's path in its URL.
type serverSupplier struct {
	client *client
	remote git.Remote
	job    context.Context
	// at is zero for the job's own repository.
	at job.Submodule
}

func (s serverSupplier) objects(context.Context) lfs.Store { return s }

func (s serverSupplier) route(end string) string {
	if s.at.URLs == nil {
		return s.client.url + end
	}
	return s.client.url + job.SubmodulesRoute + "/" + s.at.Key() + end
}

func (s serverSupplier) submodule(ctx context.Context, module git.Submodule) (repoSource, string, error) {
	s.at = job.Submodule{URLs: append(s.at.URLs[:len(s.at.URLs):len(s.at.URLs)], module.URL), Commit: module.Commit}
	var found job.SubmoduleRepo
	err := s.request(ctx, fetchRetryTime, http.MethodGet, "", bytes.NewReader(nil), 0, func(answer io.Reader) error {
		return json.NewDecoder(io.LimitReader(answer, job.MaxMessageBytes)).Decode(&found)
	})
	if why := lfs.Refused(err); why != "" {
		return repoSource{}, string(why), nil //nolint:nilerr // A refusal is the reason why it is left out.
	} else if err == nil && !isFolderName(found.Repo) {
		err = fmt.Errorf("the server calls it %q, which is not a folder's name", found.Repo)
	}
	remote := s.remote
	remote.URL = s.route(job.GitRoute)
	return repoSource{s, found.Repo, remote}, "", err
}

// Download implements lfs.Store, for one batch.
func (s serverSupplier) Download(ctx context.Context, wanted []lfs.Pointer, receive lfs.Receiver) (refused map[lfs.Pointer]lfs.RefusedError, err error) {
	body, _ := json.Marshal(wanted) // strings and numbers always encode
	err = s.request(ctx, fetchRetryTime, http.MethodPost, job.LFSRoute, bytes.NewReader(body), int64(len(body)), func(answer io.Reader) (err error) {
		refused, err = lfs.ReadArchive(answer, wanted, receive)
		return err
	})
	why := lfs.Refused(err)
	if why == "" {
		return refused, err
	}
	refused = map[lfs.Pointer]lfs.RefusedError{}
	for _, p := range wanted {
		refused[p] = why
	}
	return refused, nil
}

// Upload implements lfs.Store. A failure stops the run, so it waits out an outage
// for most of the time that ctx has left. The rest is for the commit's other files.
func (s serverSupplier) Upload(ctx context.Context, p lfs.Pointer, content *os.File) error {
	maxWait := serverRetryTime
	if deadline, ok := ctx.Deadline(); ok {
		maxWait = time.Until(deadline) * 5 / 6
	}
	return s.request(ctx, maxWait, http.MethodPut, job.LFSRoute+"/"+p.OID, content, p.Size, func(io.Reader) error { return nil })
}

// request repeats a request while the server or the forge is away. A refusal, of whatever it was for, is an lfs.RefusedError.
func (s serverSupplier) request(ctx context.Context, maxWait time.Duration, method, route string, body io.ReaderAt, size int64, read func(io.Reader) error) error {
	// The work of a job that is cancelled is still saved, but not that of one which nobody will take.
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer context.AfterFunc(s.job, func() {
		if cause := context.Cause(s.job); errors.Is(cause, errAbandoned) {
			giveUp(cause)
		}
	})()
	err := retry(ctx, maxWait, func() error {
		request, err := http.NewRequestWithContext(ctx, method, s.route(route), http.NoBody)
		if err != nil {
			return err
		}
		if size > 0 {
			request.Body, request.ContentLength = io.NopCloser(io.NewSectionReader(body, 0, size)), size
		}
		return s.client.exchange(request, s.remote.Password, "application/octet-stream", read)
	})
	answer, _ := errors.AsType[*statusError](err)
	switch statusOf(err) {
	case http.StatusUnprocessableEntity:
		return lfs.RefusedError(answer.text)
	case http.StatusRequestEntityTooLarge:
		return lfs.RefusedError("it is too large for the server, or for a proxy in front of it (HTTP 413)")
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return lfs.RefusedError("the server is older than this runner, and has no route for it")
	}
	return err
}
