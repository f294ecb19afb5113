package runner

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agentharness/agent-harness/runner/sandbox"
)

// copyUnder fills a folder as an overlay would show it: what is there hides what a later layer has in that place.
// So it never writes through a link, as cp would. No process may be at work in any of the folders.
func copyUnder(ctx context.Context, dir string, owner sandbox.Owner, layers ...string) error {
	for _, layer := range layers {
		entries, err := os.ReadDir(layer)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if err := copyEntry(ctx, filepath.Join(dir, entry.Name()), owner, filepath.Join(layer, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyEntry(ctx context.Context, to string, owner sandbox.Owner, from string) error {
	info, err := os.Lstat(from)
	if err := errors.Join(err, context.Cause(ctx)); err != nil {
		return err
	}
	switch above, absent := os.Lstat(to); {
	case absent == nil && above.IsDir() && info.IsDir():
		info = above
		err = errors.Join(os.Chmod(to, 0o700), copyUnder(ctx, to, owner, from))
	case absent == nil:
		return nil
	case info.IsDir():
		err = errors.Join(os.Mkdir(to, 0o700), copyUnder(ctx, to, owner, from))
	case info.Mode().IsRegular():
		err = copyFile(to, from)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(from)
		return errors.Join(err, os.Symlink(target, to), owner.Give(os.Lchown, to))
	default:
		return nil // a socket or a pipe is of no use without its process
	}
	if err != nil {
		return err
	}
	return errors.Join(os.Chmod(to, info.Mode().Perm()), os.Chtimes(to, time.Time{}, info.ModTime()), owner.Give(os.Lchown, to))
}

func copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
