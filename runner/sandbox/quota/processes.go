package quota

import "time"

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

func (f Files) total() (sum int64) {
	for _, size := range f {
		sum += size
	}
	return sum
}
