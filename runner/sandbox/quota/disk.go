package quota

import (
	"context"
	"sync"
	"time"
)

const (
	// A folder is walked for a fiftieth of the time, within these bounds, and whenever its disk gives cause.
	walkShare                = 50
	leastPause, longestPause = time.Second, 15 * time.Second
)

// Verdict is how a job stands with its disk.
type Verdict int

// A job is FillingDisk if the disk is nearly full, and the job had a large part in that.
const (
	Within Verdict = iota
	OverLimit
	FillingDisk
)

// Disk measures one job's folder. Walking a large one is slow, and asking its file system how much is
// free is not. So between walks it assumes that all which the file system has lost went to this job.
type Disk struct {
	dir    string
	limits Limits
	first  Space

	mu      sync.Mutex
	ballast ballast
	last    Space
	// taken adds up each loss of the file system since the job began.
	taken int64
	// These are from the latest walk.
	size, takenThen, heldThen int64
	nextWalk                  time.Time
}

// NewDisk takes the space that the limits were made for. The caller must Release.
func NewDisk(dir string, limits Limits, space Space) *Disk {
	return &Disk{dir: dir, limits: limits, first: space, last: space, nextWalk: time.Now().Add(leastPause)}
}

// Reserve sets some room aside until Release, for the saving of the job's work.
func (d *Disk) Reserve() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ballast.fill(d.dir, d.last)
}

// Release gives that room back.
func (d *Disk) Release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.ballast.drop()
}

// Judge counts the folder and the files that the job holds open, less the bytes that exempt returns.
// written is what the caller knows to have come lately, which others' deletions may hide from the file system's figure.
func (d *Disk) Judge(ctx context.Context, held Files, written int64, exempt func() int64) Verdict {
	d.mu.Lock()
	defer d.mu.Unlock()
	if space, err := SpaceOf(d.dir); err == nil {
		d.taken += space.takenSince(d.last)
		d.last = space
		d.ballast.fill(d.dir, space)
	}
	allowed, nearlyFull := d.limits.Disk+exempt(), d.last.Lacks(d.limits.floor)
	atMost := d.size + max(d.taken-d.takenThen, written) + max(total(held)-d.heldThen, 0)
	if !nearlyFull && (d.limits.Disk == Unlimited || atMost <= allowed && time.Now().Before(d.nextWalk)) {
		return Within
	}

	began := time.Now()
	// Tests lock folders on purpose, so those are left alone while they cannot hold too much.
	unlock, spare := nearlyFull || d.taken > d.limits.Disk/2, d.ballast.files*leastFileSize
	d.size = (&walk{ctx: ctx, top: d.dir, ceiling: allowed + spare, unlock: unlock}).measure(held) - spare
	d.takenThen, d.heldThen = d.taken, total(held)
	d.nextWalk = time.Now().Add(min(max(walkShare*time.Since(began), leastPause), longestPause))
	switch {
	// A copy that is exempt may have come or gone during the walk.
	case d.size > max(allowed, d.limits.Disk+exempt()):
		return OverLimit
	// Of the jobs that filled a disk together, one has at least a slot's share. Others may have written too.
	case nearlyFull && d.size >= d.last.takenSince(d.first)/(2*d.limits.slots+2):
		return FillingDisk
	}
	return Within
}
