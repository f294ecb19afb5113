package runner

import (
	"cmp"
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

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// lfsTime bounds the uploads for one commit.
const lfsTime = 30 * time.Minute

// lfsFolder is in the mirror, where a git-lfs in a room looks for what its repository borrows.
func (s *storage) lfsFolder(repo string) lfs.Folder {
	return lfs.Folder(s.path("mirrors", repo, "lfs", "objects"))
}

type objectKey struct {
	repo string
	lfs.Pointer
}

var errObjectTooLarge = lfs.RefusedError(fmt.Sprintf("it is over %d GiB, the limit for a file in LFS", job.MaxLFSBytes>>30))

// useLFS has all rooms from now on fill their LFS files, and reports whether the job has a way to them.
func (c *externals) useLFS(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lfs != nil || c.own.supplier == nil {
		return c.lfs != nil
	}
	c.store = c.own.objects(ctx)
	if c.store != nil {
		c.lfs = c.lfsOf(c.own.repo, c.store, "")
	}
	return c.lfs != nil
}

// fillLFS follows each checkout in a room.
func (r *room) fillLFS(ctx context.Context) error {
	if c := r.space.externals; c != nil {
		c.mu.Lock()
		r.tree.LFS = c.lfs
		c.mu.Unlock()
	}
	return r.tree.FillLFS(ctx)
}

// startLFS fills in the LFS files of the agents' room, at the commit from which the job goes on.
func (e *execution) startLFS(ctx context.Context) (err error) {
	filters := e.filters
	if head := e.tree.Head(); head != e.job.Base && !slices.Contains(filters, lfs.Filter) {
		filters, err = e.tree.Mirror.FilterNames(ctx, head)
	}
	if err != nil || !slices.Contains(filters, lfs.Filter) {
		return err
	}
	if e.space.externals.useLFS(ctx) {
		e.announce("Fetching the files in Git LFS")
	}
	return e.fillLFS(ctx)
}

// lfsOf returns the LFS settings of a repository that is checked out in the folder dir of each room.
func (c *externals) lfsOf(repo string, store lfs.Store, dir string) *git.LFS {
	obtain := func(ctx context.Context, files map[string]lfs.Pointer) (map[string]lfs.Pointer, error) {
		refused, err := c.obtain(ctx, repo, store, slices.Collect(maps.Values(files)))
		obtained := maps.Clone(files)
		for name, p := range files {
			if refused[p] != "" {
				c.noteUnfetched(job.Unfetched{Path: path.Join(dir, name), Reason: string(refused[p])})
				delete(obtained, name)
			}
		}
		return obtained, err
	}
	return &git.LFS{Folder: c.storage.lfsFolder(repo), Obtain: obtain}
}

// obtain gets objects into a repository's folder, the smallest first, and says why not for the others.
func (c *externals) obtain(ctx context.Context, repo string, store lfs.Store, wanted []lfs.Pointer) (map[lfs.Pointer]lfs.RefusedError, error) {
	c.fetching.Lock()
	defer c.fetching.Unlock()
	slices.SortFunc(wanted, func(a, b lfs.Pointer) int { return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.OID, b.OID)) })
	folder, refused, bytes := c.storage.lfsFolder(repo), map[lfs.Pointer]lfs.RefusedError{}, c.lfsBytes
	var lacking []lfs.Pointer
	for _, p := range slices.Compact(wanted) {
		why, known := c.objects[objectKey{repo, p}]
		switch {
		case known:
		case p.Size > job.MaxLFSBytes:
			why = errObjectTooLarge
		case bytes+p.Size > c.lfsBudget:
			why = "the files in LFS together are over a fifth of the runner's HARNESS_JOB_DISK, so the largest were left out"
		default:
			bytes += p.Size
			if !folder.Has(p) {
				lacking = append(lacking, p)
			}
		}
		refused[p] = why
	}
	if err := download(ctx, store, lacking, folder, refused); err != nil {
		return nil, fmt.Errorf("fetch the files in Git LFS: %w", err)
	}
	c.lfsBytes = bytes
	for p, why := range refused {
		c.objects[objectKey{repo, p}] = why
	}
	return refused, nil
}

func download(ctx context.Context, store lfs.Store, wanted []lfs.Pointer, to lfs.Folder, refused map[lfs.Pointer]lfs.RefusedError) error {
	batches := slices.Collect(slices.Chunk(wanted, min(lfs.MaxBatch, len(wanted)/fetchesAtOnce+1)))
	refusals := make([]map[lfs.Pointer]lfs.RefusedError, len(batches))
	downloads, ctx := errgroup.WithContext(ctx)
	downloads.SetLimit(fetchesAtOnce)
	for i, batch := range batches {
		downloads.Go(func() (err error) {
			refusals[i], err = store.Download(ctx, batch, to.Put)
			return err
		})
	}
	err := downloads.Wait()
	for _, some := range refusals {
		maps.Copy(refused, some)
	}
	return err
}

// withLFS says which files of the work belong in LFS. It adds those that the work's attributes move into that, or out of it.
func (e *execution) withLFS(ctx context.Context, work []git.FileChange) (_ []git.FileChange, inLFS map[string]bool, err error) {
	if e.tree.LFS == nil && git.ChangesAttributes(work) && e.space.externals.useLFS(ctx) {
		if err := e.fillLFS(ctx); err != nil {
			return nil, nil, err
		}
	}
	inLFS, moved, err := e.tree.InLFS(ctx, work)
	moved = slices.DeleteFunc(moved, func(change git.FileChange) bool { return !e.mayChange(change.Path) || e.leftovers.contains(change) })
	return append(work, moved...), inLFS, err
}

// storeLFS uploads the work's LFS files and stages their pointers, so that no commit ever points to what the forge lacks.
// It returns the work that is left to stage, and discards what cannot be stored.
func (e *execution) storeLFS(ctx context.Context, work []git.FileChange, inLFS map[string]bool) (rest []git.FileChange, refusal, err error) {
	uploading, cancel := context.WithTimeout(ctx, lfsTime)
	defer cancel()
	var stored []git.LFSChange
	var refused []git.FileChange
	var leaky, lines []string
	for _, change := range work {
		if !inLFS[change.Path] || !change.IsFile() || change.Info.Size() == 0 {
			rest = append(rest, change)
			continue
		}
		c, err := e.storeObject(uploading, change)
		switch {
		case err == nil:
			stored = append(stored, c)
		case errors.Is(err, errHoldsSecret):
			refused, leaky = append(refused, change), append(leaky, change.Path)
		default:
			refused, lines = append(refused, change), append(lines, change.Path+": "+err.Error())
		}
	}
	if leaky != nil {
		refusal = stop(job.SecretInWork, "%s", strings.Join(leaky, "\n"))
	} else if lines != nil {
		refusal = stop(job.LFSRefused, "%s", strings.Join(lines[:min(len(lines), maxUncommittable)], "\n"))
	}
	return rest, refusal, errors.Join(e.tree.Discard(ctx, refused), e.tree.StageLFS(ctx, stored))
}

var errHoldsSecret = errors.New("it holds a secret")

func (e *execution) storeObject(ctx context.Context, change git.FileChange) (git.LFSChange, error) {
	if change.Info.Size() > job.MaxLFSBytes {
		return git.LFSChange{}, errObjectTooLarge
	}
	scanner := e.soughtSecrets().dataWriter(io.Discard)
	if !change.Tracked {
		fmt.Fprintln(scanner, change.Path)
	}
	c, err := e.tree.ReadLFS(change, scanner)
	if err != nil {
		return c, err
	}
	leaked, err := e.newSecrets(ctx, scanner)
	if err != nil {
		return c, err
	} else if leaked != nil {
		return c, errHoldsSecret
	}
	externals := e.space.externals
	key := objectKey{externals.own.repo, c.Pointer}
	externals.fetching.Lock()
	why, known := externals.objects[key]
	externals.fetching.Unlock()
	// The branch has that pointer already, so the file was moved or copied. The real file may also mend one whose object is lost.
	if known && (c.IsPointer || why == "") {
		return c, nil
	}
	had := e.tree.LFS.Folder.Has(c.Pointer)
	if err := e.upload(ctx, c); err != nil {
		if !c.IsPointer && e.tree.LFS.Folder.Has(c.Pointer) {
			err = errors.Join(err, e.keepUnsent(context.WithoutCancel(ctx), c))
		}
		if !had { // a later job would take it for one that the forge has
			_ = os.Remove(e.tree.LFS.Folder.Path(c.Pointer))
		}
		return c, err
	}
	externals.fetching.Lock()
	defer externals.fetching.Unlock()
	externals.objects[key] = ""
	return c, nil
}

func (e *execution) upload(ctx context.Context, c git.LFSChange) error {
	store, folder := e.space.externals.store, e.tree.LFS.Folder
	switch {
	case !c.IsPointer:
		if err := e.tree.KeepLFS(c); errors.Is(err, lfs.ErrCorrupt) {
			return lfs.RefusedError("it was still being written")
		} else if err != nil {
			return err
		}
	case c.Pointer.Size > job.MaxLFSBytes:
		return errObjectTooLarge
	case !folder.Has(c.Pointer): // git writes such a file when it brings an old version back
		refused, err := store.Download(ctx, []lfs.Pointer{c.Pointer}, folder.Put)
		if err != nil || refused[c.Pointer] != "" {
			return cmp.Or(err, errors.New("it holds a pointer whose object cannot be had, and not the file itself"))
		}
	}
	file, err := os.Open(folder.Path(c.Pointer))
	if err != nil {
		return err
	}
	defer file.Close()
	return store.Upload(ctx, c.Pointer, file)
}
