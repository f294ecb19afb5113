package dispatch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	// defaultRef has the default branch in a submodule's mirror, and commitRefs the commits that no branch or tag holds.
	defaultRef, commitRefs = "refs/default", "refs/commits/"
	// admissionTime covers the requests of one fetch.
	admissionTime = 5 * time.Minute
	newTokenTime  = 10 * time.Second
)

// These tell a runner why it cannot have a submodule, in words for the run's comment.
var (
	errElsewhere = refusal.Errorf("it is not on this forge")
	errUnnamed   = refusal.Errorf("the default branch's .gitmodules does not name it")
	errNotPublic = refusal.Errorf("it is not public, and this repository is")
	// errUnreadable does not tell a repository that is hidden from the asker from one that is not there.
	errUnreadable = refusal.Errorf("it does not exist, or the forge does not show that the bot and all who asked, retried or steered may read it")
)

// admissions are the submodules that jobs were lately allowed, and whose mirrors were then brought up to date.
type admissions struct {
	mu    sync.Mutex
	byKey map[string]admission
}

type admission struct {
	origin
	at time.Time
}

func (a *admissions) get(key string) (origin, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.byKey, func(_ string, old admission) bool { return time.Since(old.at) > admissionTime })
	found, ok := a.byKey[key]
	return found.origin, ok
}

func (a *admissions) put(key string, o origin) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byKey == nil {
		a.byKey = map[string]admission{}
	}
	a.byKey[key] = admission{o, time.Now()}
}

func (d *Dispatcher) submodule(w http.ResponseWriter, r *http.Request) error {
	o, err := d.requestedSubmodule(r)
	if err != nil {
		return err
	}
	return reply(w, job.SubmoduleRepo{Repo: o.mirror})
}

func (d *Dispatcher) fetchSubmodule(w http.ResponseWriter, r *http.Request) error {
	o, err := d.requestedSubmodule(r)
	if err == nil {
		git.ServeFetch(w, r, d.Data.Mirror(o.mirror), job.Path(ticket(r).Job)+job.SubmodulesRoute+"/"+r.PathValue("key")+job.GitRoute)
	}
	return err
}

func (d *Dispatcher) requestedSubmodule(r *http.Request) (origin, error) {
	h, err := d.jobRepoOf(r)
	if err != nil {
		return origin{}, err
	}
	return d.submoduleOf(r, h)
}

// submoduleOf returns the submodule that a request names, if the job may have it. Its mirror then has the commit.
func (d *Dispatcher) submoduleOf(r *http.Request, h jobRepo) (origin, error) {
	wanted, err := job.ParseSubmodule(r.PathValue("key"))
	if err != nil || !git.IsID(wanted.Commit) || len(wanted.URLs) == 0 || len(wanted.URLs) > job.MaxSubmoduleDepth {
		return origin{}, errMalformed
	}
	// A first fetch from the forge goes on when the runner gives up, for the sake of its next try.
	ctx, o := d.Stopping, h.origin
	for i, address := range wanted.URLs {
		key := fmt.Sprintf("%s %q", h.job, wanted.URLs[:i+1])
		next, known := d.admissions.get(key)
		if !known {
			next, err = d.admitSubmodule(ctx, h, o, address)
			if err != nil {
				return origin{}, err
			}
			d.admissions.put(key, next)
		}
		o = next
	}
	return o, d.withMirror(ctx, o, func(mirror *git.Repo, remote git.Remote) error {
		if has, err := mirror.HasCommit(ctx, wanted.Commit); has || err != nil {
			return err
		}
		err := mirror.Fetch(ctx, remote, "+"+wanted.Commit+":"+commitRefs+wanted.Commit)
		if errors.Is(err, git.ErrNotOnRemote) {
			return refusal.Errorf("%s lacks the commit %.12s, which may never have been pushed", o.name, wanted.Commit)
		}
		return err
	})
}

// admitSubmodule takes only a name from the address, and so never connects to another host than the forge.
func (d *Dispatcher) admitSubmodule(ctx context.Context, h jobRepo, parent origin, address string) (origin, error) {
	name, ok := h.site.Name(parent.name, address)
	if !ok {
		return origin{}, errElsewhere
	}
	named, err := d.namedBy(ctx, h, parent)
	if err != nil {
		return origin{}, err
	}
	if !slices.ContainsFunc(named, func(m git.Submodule) bool {
		other, ok := h.site.Name(parent.name, m.URL)
		return ok && strings.EqualFold(other, name)
	}) {
		return origin{}, errUnnamed
	}
	o, err := d.readable(ctx, h, name)
	if errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrDenied) {
		return origin{}, errUnreadable
	} else if err != nil {
		return origin{}, err
	}
	return o, d.withMirror(ctx, o, func(mirror *git.Repo, remote git.Remote) error {
		// A GitHub App's new token can be turned away for a moment.
		denied := func(err error) bool { return errors.Is(err, git.ErrDenied) }
		err := pause.Retry(ctx, time.Now().Add(newTokenTime), denied, func() error { return mirror.Fetch(ctx, remote, git.AllBranches, git.AllTags) })
		if denied(err) {
			return errUnreadable
		}
		return err
	})
}

// namedBy returns the submodules on a repository's default branch.
func (d *Dispatcher) namedBy(ctx context.Context, h jobRepo, parent origin) (named []git.Submodule, err error) {
	if parent.mirror == h.mirror {
		mirror, err := git.OpenMirror(ctx, d.Data.Mirror(h.mirror))
		if err != nil {
			return nil, err
		}
		defer mirror.Close()
		return mirror.NamedSubmodules(ctx, "refs/heads/"+h.info.DefaultBranch)
	}
	err = d.withMirror(ctx, parent, func(mirror *git.Repo, remote git.Remote) error {
		if err := mirror.Fetch(ctx, remote, "+HEAD:"+defaultRef); err != nil {
			return err
		}
		named, err = mirror.NamedSubmodules(ctx, defaultRef)
		return err
	})
	if errors.Is(err, git.ErrNotOnRemote) {
		return nil, nil
	}
	return named, err
}

// readable finds a repository whose files may be shown to the job's askers, and so end up in the job's repository.
// The forges call some repositories public that only those who are signed in can read, so git is asked.
func (d *Dispatcher) readable(ctx context.Context, h jobRepo, name string) (origin, error) {
	o := origin{name: name, url: h.site.URL(name)}
	if isPublic, err := git.IsPublic(ctx, o.url); isPublic || err != nil {
		o.mirror = submoduleMirror(o.url, 0)
		return o, err
	}
	if !h.info.Private {
		if isPublic, err := git.IsPublic(ctx, h.url); err != nil {
			return o, err
		} else if isPublic {
			return o, errNotPublic
		}
	}
	askers, err := d.Store.JobAskers(ctx, h.job)
	if err != nil {
		return o, err
	} else if slices.ContainsFunc(askers, func(asker forge.User) bool { return asker.ID == 0 || asker.Bot }) {
		return o, errUnreadable
	}
	repo, err := h.account.Repo(ctx, name)
	if err != nil {
		return o, err
	}
	client := h.account.Client(repo)
	for _, asker := range askers {
		if may, err := client.CanRead(ctx, asker); err != nil {
			return o, err
		} else if !may {
			return o, errUnreadable
		}
	}
	info, err := client.Info(ctx)
	if err != nil {
		return o, err
	} else if info.Private && !h.info.Private {
		return o, refusal.Errorf("it is private, and this repository is not")
	}
	if all, err := d.Store.ClearAskers(ctx, h.job, len(askers)); err != nil {
		return o, err
	} else if !all { // someone new has steered meanwhile
		return d.readable(ctx, h, name)
	}
	return origin{name: info.Name, url: info.CloneURL, client: client, mirror: submoduleMirror(info.CloneURL, repo.ID)}, nil
}

// submoduleMirror is never that of a repository which the bot serves, since that has agents' unpushed work.
// With the id, a private repository shares none with one that later gets its name.
func submoduleMirror(address string, id int64) string {
	return fmt.Sprintf("submodule-%.12x-%d", sha256.Sum256([]byte(strings.ToLower(address))), id)
}

// withMirror empties a damaged mirror, for the runner's next try.
func (d *Dispatcher) withMirror(ctx context.Context, o origin, use func(*git.Repo, git.Remote) error) error {
	remote, err := o.remote(ctx, forge.ForRestack)
	if err != nil {
		return err
	}
	return d.Mirrors.WithMirror(ctx, o.mirror, func(mirror *git.Repo) error {
		err := use(mirror, remote)
		if mirror.FindDamage(ctx, err) != nil {
			return errors.Join(err, mirror.Rebuild(ctx))
		}
		return err
	})
}
