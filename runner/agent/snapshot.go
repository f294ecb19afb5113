package agent

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentharness/agent-harness/internal/lib/untrusted"
)

// A snapshot is what a folder holds, by path. It leaves out git's own files,
// and whatever is not a file, a folder or a link.
type snapshot map[string]pathState

type pathState struct {
	kind   changeKind
	mode   fs.FileMode
	target string
	// version changes with each write to a file, so that none has to be read.
	version fileVersion
}

// changed is the inode's own time, which no program can set.
type fileVersion struct {
	inode             uint64
	size              int64
	modified, changed int64
}

// isGitDir allows for file systems that ignore case.
func isGitDir(name string) bool { return strings.EqualFold(name, ".git") }

// add walks by hand because io/fs refuses names that are not UTF-8.
func (s snapshot) add(root *os.Root, dir string) error {
	listing, err := root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer listing.Close()
	names, err := listing.Readdirnames(0)
	if err != nil {
		return err
	}
	for _, name := range slices.DeleteFunc(names, isGitDir) {
		var info unix.Stat_t
		err := unix.Fstatat(int(listing.Fd()), name, &info, unix.AT_SYMLINK_NOFOLLOW)
		if err == nil {
			err = s.addPath(root, path.Join(dir, name), &info)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (s snapshot) addPath(root *os.Root, name string, info *unix.Stat_t) error {
	switch mode := fs.FileMode(info.Mode).Perm(); info.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		s[name] = pathState{kind: folder, mode: mode}
		return s.add(root, name)
	case unix.S_IFLNK:
		target, err := root.Readlink(name)
		s[name] = pathState{kind: symlink, target: target}
		return err
	case unix.S_IFREG:
		s[name] = pathState{kind: regularFile, mode: mode, version: fileVersion{info.Ino, info.Size, info.Mtim.Nano(), info.Ctim.Nano()}}
	}
	return nil
}

// awaitTick returns once a write to any of the files would get a later time than it has.
func (s snapshot) awaitTick() {
	var newest int64
	for _, state := range s {
		newest = max(newest, state.version.changed)
	}
	tick := 20 * time.Millisecond
	if newest%int64(time.Second) == 0 { // a file system that counts seconds, or pairs of them
		tick += 2 * time.Second
	}
	time.Sleep(min(tick, time.Until(time.Unix(0, newest).Add(tick))))
}

func copyRegular(w io.Writer, root *os.Root, name string) error {
	file, err := untrusted.Open(root, name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

// changesTo lists what turns s into after, in an order that can be applied:
// deletions, then each folder's content before the folder, whose mode may forbid writing.
func (s snapshot) changesTo(after snapshot) []change {
	var changes []change
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(s))) {
		if after[name].kind != s[name].kind {
			changes = append(changes, change{Path: fileName(name), Kind: deleted})
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(after))) {
		if state := after[name]; state != s[name] {
			changes = append(changes, change{Path: fileName(name), Kind: state.kind, Mode: state.mode, Target: fileName(state.target)})
		}
	}
	return changes
}
