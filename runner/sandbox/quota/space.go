package quota

import (
	"os"

	"golang.org/x/sys/unix"
)

// bytesPerInode is how many of them ext4 has for each inode, by default.
const bytesPerInode = 16 * kiB

// Space is the room on a file system.
type Space struct {
	Size, Free int64
	// These are zero on a file system that makes inodes as it needs them.
	inodes, freeInodes int64
}

// SpaceOf returns that of the file system which holds a path.
func SpaceOf(path string) (Space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return Space{}, &os.PathError{Op: "statfs", Path: path, Err: err}
	}
	if stat.Blocks == 0 { // it has no size, or tells none
		return Space{Size: Unlimited, Free: Unlimited}, nil
	}
	return Space{
		Size: int64(stat.Blocks) * blockSize(&stat), Free: int64(stat.Bavail) * blockSize(&stat),
		inodes: int64(min(stat.Files, Unlimited)), freeInodes: int64(min(stat.Ffree, Unlimited)),
	}, nil
}

// Lacks reports whether fewer bytes are free, or too few inodes to make use of them.
func (s Space) Lacks(bytes int64) bool {
	return s.Free < bytes || s.freeInodes < min(bytes/bytesPerInode, s.inodes/10)
}

// takenSince is at least what a walk would count of the files that have come since.
func (s Space) takenSince(earlier Space) int64 {
	files := (s.inodes - s.freeInodes) - (earlier.inodes - earlier.freeInodes)
	return max(earlier.Free-s.Free, 0) + max(files, 0)*leastFileSize
}
