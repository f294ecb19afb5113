package shelf

import (
	"context"
	"encoding/binary"
	"hash/fnv"
	"os"

	"golang.org/x/sys/unix"
)

// A survey is what a folder holds, as far as can be told without reading a file.
type survey struct {
	Bytes int64 `json:"bytes"`
	// Digest changes with the name, mode, size or time of anything in it.
	Digest uint64 `json:"digest"`
}

// surveyOf fails only if ctx ends. What cannot be read is missing from the digest.
func surveyOf(ctx context.Context, dir string) (survey, error) {
	var s survey
	s.add(ctx, unix.AT_FDCWD, dir, 0)
	return s, context.Cause(ctx)
}

// add goes by descriptors, at half the cost of paths, since each job waits for it.
func (s *survey) add(ctx context.Context, parent int, folder string, above uint64) {
	const block, leastSize = 512, 4096
	fd, err := unix.Openat(parent, folder, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	dir := os.NewFile(uintptr(fd), folder)
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		var stat unix.Stat_t
		if ctx.Err() != nil || unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		size := max(stat.Blocks*block, leastSize)
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			own := digest(name, above, uint64(stat.Mode))
			s.Bytes, s.Digest = s.Bytes+size, s.Digest+own
			s.add(ctx, fd, name, own)
		} else {
			s.Bytes += size / max(int64(stat.Nlink), 1)
			s.Digest += digest(name, above, uint64(stat.Mode), uint64(stat.Size), uint64(stat.Mtim.Nano()))
		}
	}
}

func digest(name string, numbers ...uint64) uint64 {
	text := append(make([]byte, 0, 128), name...)
	for _, number := range numbers {
		text = binary.LittleEndian.AppendUint64(text, number)
	}
	hash := fnv.New64a()
	hash.Write(text)
	return hash.Sum64()
}
