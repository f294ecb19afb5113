package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/lib/untrusted"
)

// LFS gives a Workspace the real files in place of their pointers. The Store's git runs no filter for
// that: its index has the pointers, and the Workspace knows which files stand for them.
type LFS struct {
	Folder lfs.Folder
	// Obtain gets the objects of some files into Folder, and returns those files for which it could.
	Obtain func(ctx context.Context, files map[string]lfs.Pointer) (map[string]lfs.Pointer, error)
}

// An lfsFile is a file that was seen to hold a pointer's object.
type lfsFile struct {
	pointer lfs.Pointer
	// blob is the id of the pointer's text.
	blob string
	stat unix.Stat_t
}

// FillLFS replaces each pointer that git has checked out, if its object can be had. It does nothing without LFS.
func (w *Workspace) FillLFS(ctx context.Context) error {
	if w.LFS == nil {
		return nil
	}
	out, err := w.run(ctx, "ls-files", "-z", "--stage", "--", ":(attr:filter="+lfs.Filter+")")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	wanted, blobs := map[string]lfs.Pointer{}, map[string]string{}
	for about, name := range pairs(out, "\x00", "\t") {
		blobs[name] = strings.Fields(about)[1]
		text := startOf(root, name, lfs.MaxPointerBytes)
		p, isPointer := lfs.Parse(text)
		if isPointer && slices.Contains([]string{idOfBlob(text), idOfBlob(p.Text())}, blobs[name]) { // git may have changed its line ends
			wanted[name] = p
		}
	}
	if err := w.installLFSFilter(root); err != nil || len(wanted) == 0 {
		return err
	}
	obtained, err := w.LFS.Obtain(ctx, wanted)
	if err != nil {
		return err
	}
	for name, p := range obtained {
		if err := errors.Join(context.Cause(ctx), w.fill(root, name, lfsFile{pointer: p, blob: blobs[name]})); err != nil {
			return err
		}
	}
	return w.syncAgentsGit()
}

// fill keeps the time that git gave the file, so that make finds it no newer than in a clone.
func (w *Workspace) fill(root *os.Root, name string, file lfsFile) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	object, err := os.Open(w.LFS.Folder.Path(file.pointer))
	if err != nil {
		return err
	}
	defer object.Close()
	written := info.ModTime()
	if before := w.lfsFiles[name]; before.blob == file.blob { // git has only put the pointer back
		written = time.Unix(before.stat.Mtim.Unix())
	}
	if err := errors.Join(w.putFile(root, name, info.Mode().Perm(), object), root.Chtimes(name, time.Time{}, written)); err != nil {
		return err
	}
	file.stat = statOf(root, name)
	w.lfsFiles[name] = file
	return nil
}

// statOf is zero for a file that cannot be read.
func statOf(root *os.Root, name string) (stat unix.Stat_t) {
	if file, err := untrusted.Open(root, name); err == nil {
		_ = unix.Fstat(int(file.Fd()), &stat)
		file.Close()
	}
	return stat
}

// holdsObject reports whether a file that git takes for changed is the object of the index's pointer.
func (w *Workspace) holdsObject(root *os.Root, change FileChange) bool {
	known, stat := w.lfsFiles[change.Path], statOf(root, change.Path)
	if known.blob != change.was.ID || stat.Size != known.pointer.Size {
		return false
	}
	if stat.Ino == known.stat.Ino && stat.Ctim == known.stat.Ctim && stat.Mtim == known.stat.Mtim {
		return true
	}
	file, err := untrusted.Open(root, change.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	if _, err := known.pointer.Copy(io.Discard, file); err != nil {
		return false
	}
	known.stat = stat
	w.lfsFiles[change.Path] = known
	return true
}

// ChangesAttributes reports whether some changes may give any file another filter.
func ChangesAttributes(changes []FileChange) bool { return slices.ContainsFunc(changes, isAttributes) }

func isAttributes(change FileChange) bool { return path.Base(change.Path) == AttributesFile }

// InLFS tells which files belong in LFS once changes are committed. If those move other files into LFS or out of it,
// which must then be stored anew, it returns them as more changes.
func (w *Workspace) InLFS(ctx context.Context, changes []FileChange) (inLFS map[string]bool, moved []FileChange, err error) {
	if w.LFS == nil {
		return nil, nil, nil
	}
	paths := slicesx.Map(changes, func(change FileChange) string { return change.Path })
	if !ChangesAttributes(changes) {
		inLFS, err = w.stagedInLFS(ctx, paths)
		return inLFS, nil, err
	}
	listing, err := w.List(ctx, w.head)
	if err != nil {
		return nil, nil, err
	}
	others := maps.Clone(listing)
	for _, name := range paths {
		delete(others, name)
	}
	untouched := slices.Sorted(maps.Keys(others))
	before, err := w.stagedInLFS(ctx, untouched)
	if err != nil {
		return nil, nil, err
	}
	// The files' own attributes would not do, since some may be ignored, or setup's.
	aside, err := w.withIndexOf(ctx, w.head)
	if err != nil {
		return nil, nil, err
	}
	if err := aside.Stage(ctx, slicesx.Filter(changes, isAttributes)); err != nil {
		return nil, nil, err
	}
	inLFS, err = aside.stagedInLFS(ctx, append(paths, untouched...))
	if err != nil {
		return nil, nil, err
	}
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	for _, name := range slicesx.Filter(untouched, func(name string) bool { return before[name] != inLFS[name] }) {
		change := FileChange{Path: name, Tracked: true, was: listing[name]}
		change.Info, _ = root.Lstat(name) // setup may have deleted it
		if change.IsFile() {
			moved = append(moved, change)
		}
	}
	return inLFS, moved, nil
}

func (w *Workspace) stagedInLFS(ctx context.Context, paths []string) (map[string]bool, error) {
	filters, err := readFilters(ctx, w.feed, paths, "check-attr", "--cached")
	inLFS := map[string]bool{}
	for name, filter := range filters {
		inLFS[name] = filter == lfs.Filter
	}
	return inLFS, err
}

// An LFSChange is a file whose content is to be committed as a pointer.
type LFSChange struct {
	FileChange
	Pointer lfs.Pointer
	// IsPointer is set if the file has the pointer's text, and not its object.
	IsPointer bool
	stat      unix.Stat_t
}

// ReadLFS finds a file's pointer, and shows its content to a writer. It may fail with an lfs.RefusedError.
func (w *Workspace) ReadLFS(change FileChange, show io.Writer) (LFSChange, error) {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return LFSChange{}, err
	}
	defer root.Close()
	c, start := LFSChange{FileChange: change, stat: statOf(root, change.Path)}, startOf(root, change.Path, lfs.MaxPointerBytes)
	c.Pointer, c.IsPointer = lfs.Parse(start)
	if c.IsPointer {
		return c, nil
	} else if lfs.HasPointer(start) {
		return c, lfs.RefusedError("it holds a pointer that was edited, or has a conflict, and not the file itself")
	}
	file, err := untrusted.Open(root, change.Path)
	if err != nil {
		return c, lfs.RefusedError("it cannot be read")
	}
	defer file.Close()
	c.Pointer, err = lfs.PointerTo(io.TeeReader(io.LimitReader(file, change.Info.Size()), show))
	return c, err
}

// KeepLFS copies a file to the folder of objects. It fails with lfs.ErrCorrupt if that has changed since it was read.
func (w *Workspace) KeepLFS(c LFSChange) error {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := untrusted.Open(root, c.Path)
	if err != nil {
		return lfs.ErrCorrupt
	}
	defer file.Close()
	return w.LFS.Folder.Put(c.Pointer, file)
}

// StageLFS readies the pointers for Commit.
func (w *Workspace) StageLFS(ctx context.Context, changes []LFSChange) error {
	if len(changes) == 0 {
		return nil
	}
	var script bytes.Buffer
	var edits []Edit
	for _, c := range changes {
		text := c.Pointer.Text()
		fmt.Fprintf(&script, "blob\ndata %d\n%s\n", len(text), text)
		entry := Entry{Mode: modeFile, ID: idOfBlob(text)}
		if c.Info.Mode()&0o100 != 0 {
			entry.Mode = modeExecutable
		}
		edits = append(edits, Edit{Path: c.Path, Entry: entry})
		if !c.IsPointer {
			w.lfsFiles[c.Path] = lfsFile{pointer: c.Pointer, blob: entry.ID, stat: c.stat}
		}
	}
	if _, err := w.feed(ctx, script.String(), "fast-import", "--quiet"); err != nil {
		return err
	}
	return w.stageEdits(ctx, edits)
}
