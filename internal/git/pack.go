package git

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"syscall"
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

// ErrBadBundle means that a bundle is damaged, or holds something that git should not take.
var ErrBadBundle = errors.New("the bundle is damaged")

const (
	maxBundleHeaderLines = 100
	// A pack within these bounds is stored as loose objects, as a fetch would. Each
	// pack slows every later git, and fifty have the whole mirror packed again.
	maxLooseObjects = 100
	maxLooseBytes   = 256 << 10
)

var bundleSignature = regexp.MustCompile(`^# v[23] git bundle\n$`)

// Unbundle checks each object of an untrusted bundle, stores them, and returns
// the commit that the bundle has under ref. It sets no ref. Fetching from a
// bundle would skip those checks on all but recent versions of git.
func (r *Repo) Unbundle(ctx context.Context, bundle io.Reader, ref string) (head string, err error) {
	input := bufio.NewReaderSize(bundle, maxLooseBytes)
	head, err = r.readBundleHeader(ctx, input, ref)
	if err != nil {
		return "", err
	}
	args := []string{"index-pack", "--stdin", "--strict", "--fix-thin"}
	if isSmallPack(input) {
		args = []string{"unpack-objects", "-q", "--strict"}
	}
	err = r.stream(ctx, input, nil, args...)
	if failed, ok := errors.AsType[*Error](err); ok && !errors.Is(err, syscall.ENOSPC) {
		return "", fmt.Errorf("%w: %s", ErrBadBundle, failed.Stderr)
	} else if err != nil {
		return "", err
	}
	if has, err := r.HasCommit(ctx, head); err != nil {
		return "", err
	} else if !has {
		return "", fmt.Errorf("%w: it lacks the commit that it names", ErrBadBundle)
	}
	return head, nil
}

func isSmallPack(input *bufio.Reader) bool {
	const countAt, headerBytes = 8, 12
	pack, err := input.Peek(maxLooseBytes)
	return errors.Is(err, io.EOF) && len(pack) >= headerBytes && binary.BigEndian.Uint32(pack[countAt:]) <= maxLooseObjects
}

func (r *Repo) readBundleHeader(ctx context.Context, input *bufio.Reader, ref string) (head string, err error) {
	for i := range maxBundleHeaderLines {
		raw, err := input.ReadSlice('\n')
		line := string(raw)
		if err != nil || i == 0 && !bundleSignature.MatchString(line) {
			break
		}
		if line == "\n" && head != "" {
			return head, nil
		}
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if base, needed := strings.CutPrefix(id, "-"); needed {
			if has, err := r.HasCommit(ctx, base); err != nil {
				return "", err
			} else if !has {
				return "", fmt.Errorf("%w: it is built on the unknown commit %.64s", ErrBadBundle, base)
			}
		} else if name == ref && IsID(id) {
			head = id
		}
	}
	return "", fmt.Errorf("%w: it has no header that names %s", ErrBadBundle, ref)
}
