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
