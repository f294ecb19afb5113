package runner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/sandbox"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

const (
	// warmupRef keeps the commit of a repository's latest warm-up in its mirror.
	warmupRef = "refs/warmup"
	// warmupDelay lets the next phase of a run have the slot first.
	warmupDelay = time.Second
)

func warmupKey(w *job.Warmup) string {
	description, _ := json.Marshal(w) // strings always encode
	return fmt.Sprintf("%x", sha256.Sum256(description))
}

// needsWarmup reports whether a job asks for another cache than its repository has.
func (r *Runner) needsWarmup(j job.Job) bool {
	return j.Warmup != nil && git.IsID(j.Warmup.Commit) && r.cacheLimit > 0 && r.storage.caches.current(j.Repo).Key != warmupKey(j.Warmup)
}

// fetchForWarmup must come while the job lasts, since its token ends with it.
func (r *Runner) fetchForWarmup(ctx context.Context, j job.Job, remote git.Remote) error {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	return r.storage.withMirror(ctx, j.Repo, func(mirror *git.Repo) error {
		if has, err := mirror.HasCommit(ctx, j.Warmup.Commit); has || err != nil {
			return err
		}
		return mirror.FetchInto(ctx, remote, j.Warmup.Commit, warmupRef)
	})
}

// warmUp makes a repository's next shared cache. A check that fails has still filled it.
func (r *Runner) warmUp(ctx context.Context, j job.Job) error {
	if j.Limits.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, j.Limits.Timeout)
		defer cancel()
	}
	ctx, s, err := r.openSpace(ctx, job.Job{Repo: j.Repo, FullName: j.FullName, RootImage: j.RootImage, Install: j.Warmup.Install, Trunk: j.Warmup.Commit, Author: j.Author})
	if err != nil {
		return err
	}
	defer s.close()
	if err := r.storage.withMirror(ctx, j.Repo, func(mirror *git.Repo) error { s.template.Mirror = mirror; return nil }); err != nil {
		return err
	}
	if err := s.useImage(ctx, func(string) {}); err != nil {
		return err
	}
	// Build caches only grow, so a large one begins again.
	use := copyCache
	if r.storage.caches.current(j.Repo).Bytes > r.cacheLimit/2 {
		use = emptyCache
	}
	layers, err := s.firstLayers(ctx, j.Warmup.Commit, installQuietly(nil))
	if err != nil {
		return err
	}
	room, err := s.openCleanRoom(ctx, mainRoom, layers, nil, use)
	if err != nil {
		return err
	}
	defer room.close()
	for i, command := range append([]string{s.plainInstall(), j.Warmup.Setup}, j.Warmup.Commands...) {
		_ = room.box.Run(ctx, sandbox.Command{Argv: []string{shell, "-ec", command}, Env: room.env, Dir: room.workDir, Linger: i <= 1})
	}
	room.end()
	bytes := quota.FolderSize(ctx, room.path(cacheFolder))
	if ended(ctx) {
		return context.Cause(ctx)
	}
	if bytes > r.cacheLimit {
		r.log.Warn().Str("repo", j.Repo).Str("size", quota.Size(bytes)).Msg("A cache is over HARNESS_CACHE_SIZE, so this repository's jobs build without one")
	}
	made := cacheVersion{Key: warmupKey(j.Warmup), Image: s.imageDigest(), Snapshot: layers.snapshot.id()}
	if err := r.storage.caches.save(j.Repo, made, room.path(cacheFolder), bytes, r.cacheLimit); err != nil {
		return err
	}
	_, err = s.shareCheckout(ctx, layers) // the next job needs one that is newer than this cache
	return err
}

// A warmer warms caches up, one at a time, in a slot that no job needs.
type warmer struct {
	runner *Runner
	ctx    context.Context
	// slots is one without a sandbox, where a warm-up could take a job's ports.
	slots int
	short func() bool

	mu   sync.Mutex
	jobs int
	// wanted has the latest job of each repository whose cache is due.
	wanted []job.Job
	// stop ends the warm-up that is under way, and waits for it.
	stop func()
}

// jobBegins returns once the job's slot is free.
func (w *warmer) jobBegins() {
	w.mu.Lock()
	w.jobs++
	stop := w.stop
	isFull := w.jobs >= w.slots
	w.mu.Unlock()
	if isFull && stop != nil {
		stop()
	}
}

func (w *warmer) jobEnds(j job.Job) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs--
	if w.runner.needsWarmup(j) {
		w.wanted = append(slices.DeleteFunc(w.wanted, func(other job.Job) bool { return other.Repo == j.Repo }), j)
	}
	w.next()
}

func (w *warmer) next() {
	if w.stop != nil || w.jobs >= w.slots || len(w.wanted) == 0 || ended(w.ctx) {
		return
	}
	j, done := w.wanted[0], make(chan struct{})
	ctx, cancel := context.WithCancel(w.ctx)
	w.stop = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		defer cancel()
		if pause.For(ctx, warmupDelay) && w.runner.needsWarmup(j) && !w.short() {
			w.report(ctx, j, w.runner.warmUp(ctx, j))
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		if !ended(ctx) {
			w.wanted = slices.DeleteFunc(w.wanted, func(other job.Job) bool { return other.ID == j.ID })
		}
		w.stop = nil
		w.next()
	}()
}

func (w *warmer) report(ctx context.Context, j job.Job, err error) {
	switch log := w.runner.log; {
	case err == nil:
		log.Info().Str("repo", j.Repo).Str("commit", j.Warmup.Commit).Msg("A cache was warmed up")
	case !ended(ctx):
		log.Warn().Err(err).Str("repo", j.Repo).Msg("A cache could not be warmed up")
	}
}

// wait follows the end of the warmer's context.
func (w *warmer) wait() {
	w.mu.Lock()
	stop := w.stop
	w.mu.Unlock()
	if stop != nil {
		stop()
	}
}
