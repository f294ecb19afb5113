package git

import (
	"context"
	"slices"
	"strings"
)

// Entry is what a commit has at a path. The zero value is nothing.
type Entry struct{ Mode, ID string }

// IsFile reports a regular file.
func (e Entry) IsFile() bool { return e.Mode == modeFile || e.IsExecutable() }

// IsExecutable reports a regular file that may be run.
func (e Entry) IsExecutable() bool { return e.Mode == modeExecutable }

// IsSubmodule reports one, whose ID is a commit of another repository.
func (e Entry) IsSubmodule() bool { return e.Mode == modeSubmodule }

// IsLink reports a symbolic link, whose blob is its target.
func (e Entry) IsLink() bool { return e.Mode == modeSymlink }

// Listing has all of a commit's files, links and submodules, by path.
type Listing map[string]Entry

// Differences lists, in order, the paths at which two listings differ.
func Differences(a, b Listing) (paths []string) {
	for path, entry := range a {
		if b[path] != entry {
			paths = append(paths, path)
		}
	}
	for path := range b {
		if _, both := a[path]; !both {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// List returns a commit's files. The caller must not change them.
func (w *Workspace) List(ctx context.Context, commit string) (Listing, error) {
	if listing, known := w.listings[commit]; known {
		return listing, nil
	}
	listing, err := w.ListUncached(ctx, commit)
	if err != nil {
		return nil, err
	}
	if w.listings == nil || len(w.listings) > 3 {
		w.listings = map[string]Listing{}
	}
	w.listings[commit] = listing
	return listing, nil
}

// ListUncached remembers nothing, so it may be called while the Workspace is in use.
func (w *Workspace) ListUncached(ctx context.Context, commit string) (Listing, error) {
	return readListing(w.run(ctx, "ls-tree", "-r", "-z", "--full-tree", commit))
}

// Listing returns a commit's files.
func (r *Repo) Listing(ctx context.Context, commit string) (Listing, error) {
	return readListing(r.run(ctx, "ls-tree", "-r", "-z", "--full-tree", commit))
}

func readListing(out string, err error) (Listing, error) {
	if err != nil {
		return nil, err
	}
	listing := make(Listing, strings.Count(out, "\x00"))
	for about, path := range pairs(out, "\x00", "\t") {
		listing[path] = Entry{Mode: about[:len(modeFile)], ID: about[strings.LastIndexByte(about, ' ')+1:]}
	}
	return listing, nil
}

// maxBlobBytes bounds what is read of a file that an agent wrote.
const maxBlobBytes = 8 << 20

// Blob returns a file's content, or the start of a very large one.
func (w *Workspace) Blob(ctx context.Context, id string) ([]byte, error) {
	head := &headWriter{room: maxBlobBytes}
	err := w.stream(ctx, "", head, "cat-file", "blob", id)
	return []byte(head.text.String()), err
}

// visibleByte is any but white space, and the bytes of a byte order mark or a no-break space.
const visibleByte = "[^[:space:]\xef\xbb\xbf\xfe\xff\xc2\xa0]"

// Contents lists a commit's regular files at or below some paths, and tells of each whether it has more than white space.
func (r *Repo) Contents(ctx context.Context, commit string, paths []string) (map[string]bool, error) {
	return contents(ctx, r.feed, commit, paths)
}

// Contents is that of a Repo, for Head.
func (w *Workspace) Contents(ctx context.Context, paths []string) (map[string]bool, error) {
	return contents(ctx, w.feed, w.head, paths)
}

func contents(ctx context.Context, git feedFunc, commit string, paths []string) (map[string]bool, error) {
	where := append([]string{commit, "--"}, literally(paths)...)
	listing, err := git(ctx, "", append([]string{"ls-tree", "-r", "-z", "--full-tree"}, where...)...)
	files := map[string]bool{}
	for about, name := range pairs(listing, "\x00", "\t") {
		if strings.HasPrefix(about, "100") {
			files[name] = false
		}
	}
	if err != nil || len(files) == 0 {
		return files, err
	}
	filled, err := git(ctx, visibleByte+"\n", append([]string{"grep", "--threads=1", "--no-color", "--no-recurse-submodules", "--files-with-matches", "-z", "--text", "--basic-regexp", "-f", "-"}, where...)...)
	for _, name := range splitNUL(filled) {
		files[strings.TrimPrefix(name, commit+":")] = true
	}
	if answeredNo(err) {
		err = nil
	}
	return files, err
}
