package quota

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// statBlock is the unit of st_blocks.
	statBlock = 512
	// leastFileSize is what even an empty file counts as, since a disk also runs out of inodes.
	leastFileSize = 4 * kiB
	// maxDepth bounds the descriptors that a walk holds. No path that deep fits in PATH_MAX.
	maxDepth = 2048
)

// FolderSize is what a folder and all in it count toward a job's limit.
func FolderSize(ctx context.Context, dir string) int64 {
	return (&walk{ctx: ctx, top: dir, ceiling: Unlimited}).measure(nil)
}

// FileSize is the most that a file takes, here or in another checkout. It is zero for none.
func FileSize(info fs.FileInfo) int64 {
	if info == nil {
		return 0
	}
	size := max(info.Size(), leastFileSize)
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		size = max(size, stat.Blocks*statBlock)
	}
	return size
}

// A walk adds up the blocks under a folder while a job changes it. It follows no link, and counts each file once.
type walk struct {
	ctx context.Context
	top string
	// ceiling is the total past which the exact figure is of no interest.
	ceiling int64
	// unlock lets it change the mode of a folder that it could not read, for as long as it is in there.
	unlock bool

	total int64
	held  Files
	seen  map[fileID]bool
	below []string
}

// measure begins with some files, as they were a moment ago. Those that are under the folder count as they are now.
func (w *walk) measure(held Files) int64 {
	w.total, w.held, w.seen = total(held), held, map[fileID]bool{}
	w.enter(unix.AT_FDCWD, w.top)
	return w.total
}

func (w *walk) enter(parent int, name string) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	for w.total <= w.ceiling && w.ctx.Err() == nil {
		names, err := dir.Readdirnames(1024)
		for _, name := range names {
			w.count(fd, name)
		}
		if err != nil {
			return
		}
	}
}

func (w *walk) count(parent int, name string) {
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return
	}
	id := fileID{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // Its type depends on the system.
	if w.seen[id] {
		return
	}
	w.total += max(stat.Blocks*statBlock, leastFileSize) - w.held[id]
	switch {
	case stat.Mode&unix.S_IFMT == unix.S_IFDIR:
		w.descend(parent, name, os.FileMode(stat.Mode).Perm())
	case stat.Nlink > 1:
		w.seen[id] = true
	}
}

func (w *walk) descend(parent int, name string, mode os.FileMode) {
	if len(w.below) == maxDepth {
		w.total = max(w.total, w.ceiling+1) // what cannot be measured could be any size
		return
	}
	w.below = append(w.below, name)
	defer func() { w.below = w.below[:len(w.below)-1] }()
	const readable = 0o500
	if w.unlock && mode&readable != readable {
		w.setMode(mode | readable)
		defer w.setMode(mode)
	}
	w.enter(parent, name)
}

// setMode goes by way of a Root, so that no link that is swapped in leads it to another's file.
func (w *walk) setMode(mode os.FileMode) {
	if root, err := os.OpenRoot(w.top); err == nil {
		_ = root.Chmod(filepath.Join(w.below...), mode) // the folder may have gone
		root.Close()
	}
}
