package git

import (
	"context"
	"io"
	"strings"
)

// WritePack writes the objects that commits have and bases lack.
func (r *Repo) WritePack(ctx context.Context, commits, bases []string, to io.Writer) error {
	// A big file is then streamed, so that a reader who has had enough does not wait for all of it.
	return r.stream(ctx, strings.NewReader(joinLines(revisions(commits, bases))), to,
		"-c", "core.bigFileThreshold=1m", "pack-objects", "--quiet", "--revs", "--window=0", "--compression=1", "--stdout")
}

// ReadPack stores what WritePack wrote. The repository must have its bases.
func (r *Repo) ReadPack(ctx context.Context, pack io.Reader) error {
	return r.stream(ctx, pack, nil, "index-pack", "--stdin")
}

// Blobs maps the id of each of some files to its size.
type Blobs map[string]int64

// Bytes is their size together.
func (b Blobs) Bytes() (sum int64) {
	for _, size := range b {
		sum += size
	}
	return sum
}

// NewBlobs lists the files that commits have and bases lack.
func (r *Repo) NewBlobs(ctx context.Context, commits, bases []string) (Blobs, error) {
	out, err := r.feed(ctx, joinLines(revisions(commits, bases)), "rev-list", "--objects", "--no-object-names", "--filter=object:type=blob", "--filter-provided-objects", "--stdin")
	if err != nil {
		return nil, err
	}
	blobs := Blobs{}
	for id := range strings.FieldsSeq(out) {
		obj, err := r.catFile(ctx, false, id)
		if err != nil {
			return nil, err
		}
		blobs[id] = obj.size
	}
	return blobs, nil
}

// CommitBlobs writes a commit that has these files, each named by its id, and no history.
func (r *Repo) CommitBlobs(ctx context.Context, blobs Blobs) (Commit, error) {
	var entries []entry
	for id := range blobs {
		entries = append(entries, entry{modeFile, id, id})
	}
	tree, err := r.writeTree(ctx, entries)
	if err != nil {
		return Commit{}, err
	}
	return r.WriteCommit(ctx, Commit{Tree: tree}, scratchCommitter)
}
