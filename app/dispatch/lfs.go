package dispatch

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/store"
)

// transferTime keeps a forge that has fallen silent from holding a request for ever.
const transferTime = time.Hour

type credentialSource interface {
	Credentials(ctx context.Context, purpose forge.Purpose) (forge.Credentials, error)
}

// An origin is a repository that a job may read: its own, or a submodule's.
type origin struct {
	name, url string
	// client is nil for a public submodule, which is read without credentials.
	client credentialSource
	// mirror is its name in the data folder.
	mirror string
}

func (o origin) remote(ctx context.Context, purpose forge.Purpose) (git.Remote, error) {
	if o.client == nil {
		return git.Remote{URL: o.url}, nil
	}
	credentials, err := o.client.Credentials(ctx, purpose)
	return git.Remote{URL: o.url, Username: credentials.Username, Password: credentials.Password}, err
}

func (o origin) lfs(ctx context.Context, purpose forge.Purpose) (lfs.Client, error) {
	remote, err := o.remote(ctx, purpose)
	return lfs.Client{Repository: remote.URL, Username: remote.Username, Password: remote.Password}, err
}

// A jobRepo is a running job's own repository.
type jobRepo struct {
	origin
	job     string
	source  store.Source
	account forge.Forge
	info    forge.RepoInfo
	site    git.Site
}

func (d *Dispatcher) jobRepoOf(r *http.Request) (h jobRepo, err error) {
	h.job = ticket(r).Job
	h.source, h.account, err = d.supply(r)
	if err != nil {
		return h, err
	}
	client := h.account.Client(h.source.Repo.Repo)
	h.info, err = client.Info(r.Context())
	if err != nil {
		return h, err
	}
	h.origin = origin{name: h.info.Name, url: h.info.CloneURL, client: client, mirror: h.source.Repo.CacheName()}
	site, ok := git.SiteOf(h.url, h.name)
	if !ok {
		return h, refusal.Errorf("the address that the forge gives for the repository does not end in its name")
	}
	h.site = site
	return h, nil
}

// downloadLFS sends objects of the job's repository, or of a submodule.
func (d *Dispatcher) downloadLFS(w http.ResponseWriter, r *http.Request) error {
	h, err := d.jobRepoOf(r)
	from := h.origin
	if err == nil && r.PathValue("key") != "" {
		from, err = d.submoduleOf(r, h)
	}
	if err != nil {
		return err
	}
	wanted, err := read[[]lfs.Pointer](w, r)
	if err != nil {
		return err
	}
	if len(wanted) > lfs.MaxBatch || slices.ContainsFunc(wanted, func(p lfs.Pointer) bool { return !p.Valid() || p.Size > job.MaxLFSBytes }) {
		return fmt.Errorf("%w: ask for up to %d objects, of up to %d GiB each", errMalformed, lfs.MaxBatch, job.MaxLFSBytes>>30)
	}
	ctx, cancel := context.WithTimeout(r.Context(), transferTime)
	defer cancel()
	client, err := from.lfs(ctx, forge.ForRestack)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-tar")
	return lfs.WriteArchive(ctx, w, client, wanted)
}

// uploadLFS keeps nothing itself. Once the forge has an object, any runner and any branch can have it.
func (d *Dispatcher) uploadLFS(w http.ResponseWriter, r *http.Request) error {
	h, err := d.jobRepoOf(r)
	p := lfs.Pointer{OID: r.PathValue("oid"), Size: r.ContentLength}
	switch {
	case err != nil:
		return err
	case !p.Valid():
		return fmt.Errorf("%w: an object needs its SHA-256 and its length", errMalformed)
	case p.Size > job.MaxLFSBytes:
		return &http.MaxBytesError{Limit: job.MaxLFSBytes}
	case h.source.ReadOnly || h.source.CheckOnly:
		return refusal.Errorf("this job may change nothing")
	case d.Disk.Short():
		return errNoRoom
	}
	ctx, cancel := context.WithTimeout(r.Context(), transferTime)
	defer cancel()
	if err := d.checkLFSConfig(ctx, h); err != nil {
		return err
	}
	file, err := os.OpenFile(d.Data.Bundle(rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTime)) // or the server's own holds
	if _, err := p.Copy(file, r.Body); err != nil {
		return err
	}
	client, err := h.lfs(ctx, forge.ForAgentWork)
	if err != nil {
		return err
	}
	return client.Upload(ctx, p, file)
}

// checkLFSConfig refuses if clones would look for an object elsewhere than on the forge.
func (d *Dispatcher) checkLFSConfig(ctx context.Context, h jobRepo) error {
	mirror, err := git.OpenMirror(ctx, d.Data.Mirror(h.mirror))
	if err != nil {
		return err
	}
	defer mirror.Close()
	settings, err := mirror.Settings(ctx, h.source.Start, ".lfsconfig", `^(lfs\.(push)?url|remote\.origin\.lfs(push)?url)$`)
	for _, setting := range settings {
		name, ok := h.site.Name(h.name, strings.TrimSuffix(strings.TrimRight(setting.Value, "/"), "/info/lfs"))
		if !ok || !strings.EqualFold(name, h.name) {
			return refusal.Errorf(".lfsconfig names another LFS server than the repository's own, and the bot goes to no such address")
		}
	}
	return err
}
