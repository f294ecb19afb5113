package quota

import (
	"time"

	"golang.org/x/sys/unix"
)

// Processes measures those of one job.
type Processes struct {
	Limits Limits
	// Began is when the job did, and Folder is where it has its files.
	Began  time.Time
	Folder string
}

// Use is what a job's processes hold.
type Use struct {
	Processes int64
	// Memory may be too high while it is within the limit, since the exact figure is slow to get.
	Memory int64
	// Files are on a disk, and perhaps in none of the job's folders.
	Files Files
}

// Files has the bytes that each file takes.
type Files map[fileID]int64

type fileID struct{ device, inode uint64 }

func total[K comparable](sizes map[K]int64) (sum int64) {
	for _, size := range sizes {
		sum += size
	}
	return sum
}

// ownProcessLimit is the kernel's for this process's user.
func ownProcessLimit() int64 {
	own := unix.Rlimit{Cur: Unlimited}
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &own) // it fails only for an unknown resource
	return int64(min(own.Cur, Unlimited))
}
