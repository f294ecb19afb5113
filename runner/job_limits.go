package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/sandbox"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

// A job is measured at the shortest interval, unless that would take too much of a core.
const shortestInterval, longestInterval = 200 * time.Millisecond, 2 * time.Second

// A limitWatcher holds one job to its limits: the processes of all its boxes together, and its whole folder.
// Past a limit, it ends the job's context with a stopError, and closes the boxes.
type limitWatcher struct {
	limits    quota.Limits
	processes quota.Processes
	disk      *quota.Disk
	stopJob   context.CancelCauseFunc
	// watching ends with the first breach, or with close. It outlasts a job that is cancelled, whose work is yet to be saved.
	watching context.Context
	finish   context.CancelFunc
	loops    sync.WaitGroup

	exempted atomic.Int64

	mu        sync.Mutex
	boxes     []*sandbox.Box
	openFiles quota.Files
	relieve   func() bool

	// deciding is held from a breach until it has been relieved, or until the job's processes are gone.
	deciding sync.Mutex
	reliefs  atomic.Int64
	breach   *stopError
}

// watchLimits begins to watch a job's folder. The job must run in the context that it returns, and close the watcher.
func (r *Runner) watchLimits(ctx context.Context, p jobDir) (context.Context, *limitWatcher) {
	space, err := quota.SpaceOf(string(p))
	if err != nil {
		r.log.Warn().Err(err).Msg("The free space of a job's disk is not known")
		space = quota.Space{Size: quota.Unlimited, Free: quota.Unlimited}
	}
	limits := r.quota.For(quota.ThisHost(), space, int(r.slots.Load()))
	w := &limitWatcher{
		limits: limits, disk: quota.NewDisk(string(p), limits, space),
		processes: quota.Processes{Limits: limits, Began: time.Now(), Folder: string(p)},
	}
	w.watching, w.finish = context.WithCancel(context.WithoutCancel(ctx))
	ctx, w.stopJob = context.WithCancelCause(ctx)
	w.loops.Go(func() { w.keepMeasuring(w.measureProcesses, 20) })
	w.loops.Go(func() {
		w.disk.Reserve()
		w.keepMeasuring(func() *stopError { return w.measureDisk(0) }, 4)
	})
	return ctx, w
}

// close also ends the context that watch returned.
func (w *limitWatcher) close() {
	w.finish()
	w.loops.Wait()
	w.disk.Release()
	w.stopJob(nil)
}

// add counts a box until remove is called. It must come before the box's first command.
// The box of the harness's own git is never added, since it saves the work after a breach.
func (w *limitWatcher) add(box *sandbox.Box) (remove func()) {
	box.LimitProcesses(w.limits.Backstop)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.boxes = append(w.boxes, box)
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.boxes = slices.DeleteFunc(w.boxes, func(other *sandbox.Box) bool { return other == box })
	}
}

// exempt keeps so many bytes of the folder from counting, until undo is called. Declare them
// before they are written, and undo that after they are gone. quota.FolderSize gives a folder's figure.
func (w *limitWatcher) exempt(bytes int64) (undo func()) {
	w.exempted.Add(bytes)
	return sync.OnceFunc(func() { w.exempted.Add(-bytes) })
}

// onBreach has relieve called before a job is stopped. If that has freed something, it returns true
// once the processes and files are gone, and the job is measured again. It may add and remove boxes and
// exemptions, but must not wait for a commit. A nil relieve takes it back.
func (w *limitWatcher) onBreach(relieve func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.relieve = relieve
}

// keepMeasuring rests for so many times as long as a measurement took.
func (w *limitWatcher) keepMeasuring(measure func() *stopError, rest int) {
	for took := time.Duration(0); pause.For(w.watching, min(max(time.Duration(rest)*took, shortestInterval), longestInterval)); {
		began := time.Now()
		w.enforce(measure)
		took = time.Since(began)
	}
}

func (w *limitWatcher) enforce(measure func() *stopError) {
	for !ended(w.watching) {
		reliefs := w.reliefs.Load()
		breach := measure()
		if breach == nil {
			return
		}
		w.decide(breach, reliefs)
	}
}

// decide disregards a breach that was measured before the latest relief.
func (w *limitWatcher) decide(breach *stopError, reliefs int64) {
	w.deciding.Lock()
	defer w.deciding.Unlock()
	if ended(w.watching) || reliefs != w.reliefs.Load() {
		return
	}
	w.mu.Lock()
	relieve := w.relieve
	w.mu.Unlock()
	if relieve != nil && relieve() {
		w.setOpenFiles(nil)
		w.reliefs.Add(1)
		return
	}
	w.breach = breach
	w.stopJob(breach)
	w.finish()
	var closing sync.WaitGroup
	for _, box := range w.openBoxes() {
		closing.Go(box.Close)
	}
	closing.Wait()
	w.disk.Release()
}

func (w *limitWatcher) openBoxes() []*sandbox.Box {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.boxes)
}

func (w *limitWatcher) setOpenFiles(files quota.Files) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.openFiles = files
}

func (w *limitWatcher) measureProcesses() *stopError {
	var roots []int
	for _, box := range w.openBoxes() {
		roots = append(roots, box.Roots()...)
	}
	use := w.processes.Measure(roots)
	if use.Memory > w.limits.Memory {
		use = w.processes.Measure(roots) // a page counts twice if a process that shared it has just ended
	}
	w.setOpenFiles(use.Files)
	switch {
	case use.Processes > w.limits.Processes:
		return breachOf(job.ProcessLimit, "the job had %s processes and threads, and its limit is %s", humanize.Comma(use.Processes), humanize.Comma(w.limits.Processes))
	case use.Memory > w.limits.Memory:
		return breachOf(job.MemoryLimit, "the job held %s of memory, and its limit is %s", quota.Size(use.Memory), quota.Size(w.limits.Memory))
	}
	return nil
}

func (w *limitWatcher) measureDisk(written int64) *stopError {
	w.mu.Lock()
	held := w.openFiles
	w.mu.Unlock()
	switch w.disk.Judge(w.watching, held, written, w.exempted.Load) {
	case quota.OverLimit:
		return breachOf(job.DiskLimit, "the job's files took more than its limit of %s", quota.Size(w.limits.Disk))
	case quota.FillingDisk:
		return breachOf(job.DiskFull, "the job's files left too little of the disk free")
	default:
		return nil
	}
}

func breachOf(cause job.Cause, format string, args ...any) *stopError {
	return &stopError{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// checkNow looks at the disk now, since a huge file can be made between two measurements. written is what is
// known to be new there. It returns the job's breach, if it has had one; the job's processes are then gone.
func (w *limitWatcher) checkNow(written int64) *job.Stop {
	w.enforce(func() *stopError { return w.measureDisk(written) })
	w.deciding.Lock()
	defer w.deciding.Unlock()
	return (*job.Stop)(w.breach)
}

// breachIn returns the breach that ended a job's context, or nil.
func breachIn(ctx context.Context) *stopError {
	breach, _ := errors.AsType[*stopError](context.Cause(ctx))
	return breach
}
