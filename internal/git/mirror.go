package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// OpenMirror returns the bare repository at dir, making it if need be. It is a
// cache that heeds no configuration but its own.
func OpenMirror(ctx context.Context, dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := &Repo{Dir: dir, env: append(isolatedEnv(), "GIT_DIR="+dir), isMirror: true}
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	return r, r.Rebuild(ctx)
}

// Rebuild empties a mirror.
func (r *Repo) Rebuild(ctx context.Context) error {
	_ = r.Close() // a helper that met the damage has failed already
	if err := os.RemoveAll(r.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(r.Dir, 0o700); err != nil {
		return err
	}
	// Some versions of git read attributes from a bare repository's HEAD, so it names no real branch.
	_, err := r.run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format=sha1", "--initial-branch=harness/unborn")
	return err
}

// Borrow lets a mirror use the objects of another repository without copying them. A shallow
// or partial clone lends none, since the mirror would never fetch what that has left out.
func (r *Repo) Borrow(ctx context.Context, lender *Repo) error {
	out, err := lender.run(ctx, "rev-parse", "--is-shallow-repository", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return err
	}
	partial, err := lender.isPartial(ctx)
	if err != nil {
		return err
	}
	alternates := filepath.Join(r.Objects(), "info", "alternates")
	shallow, objects, _ := strings.Cut(out, "\n")
	if shallow == "true" || partial {
		return os.RemoveAll(alternates)
	}
	return os.WriteFile(alternates, []byte(objects+"\n"), 0o600)
}

func (r *Repo) isPartial(ctx context.Context) (bool, error) {
	return r.succeeds(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`)
}

// FindDamage returns what is wrong with the mirror, if err came of that.
// It can take as long as reading every object.
func (r *Repo) FindDamage(ctx context.Context, err error) error {
	failed, ok := errors.AsType[*Error](err)
	switch {
	case !ok && !errors.Is(err, ErrNoObject), errors.Is(err, ErrUnreachable):
		return nil
	case ok && strings.Contains(failed.Stderr, ".lock': File exists"):
		return err // left by a git that was killed
	}
	if _, err := r.run(ctx, "fsck", "--no-dangling", "--no-progress"); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%.300w", err)
	}
	return nil
}

// Tidy packs and prunes a mirror when git thinks it due.
func (r *Repo) Tidy(ctx context.Context) error {
	if !r.mayNeedPacking() {
		return nil
	}
	_, err := r.run(ctx, "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")
	return err
}

// mayNeedPacking spares most passes a process. Git samples the same two
// folders, and acts above 27 loose objects in the one or 50 packs in the other.
func (r *Repo) mayNeedPacking() bool {
	loose, _ := os.ReadDir(filepath.Join(r.Objects(), "17"))
	packs, _ := fs.Glob(os.DirFS(r.Objects()), "pack/*.pack")
	return len(loose) > 20 || len(packs) > 40
}

// ShareObjects lets other users read a mirror's objects, whatever the umask.
func (r *Repo) ShareObjects(ctx context.Context) error {
	if info, err := os.Stat(r.Objects()); err != nil || info.Mode()&0o005 == 0o005 {
		return err
	}
	_, err := r.run(ctx, "init", "--quiet", "--bare", "--template=", "--shared=0644")
	return err
}

// Objects is the one folder of a mirror that a Workspace reads.
func (r *Repo) Objects() string { return filepath.Join(r.Dir, "objects") }
