package repository

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
)

// sharedFrom is the size from which files get a layer of their own. Each restack of a
// chain pins other commits with the same files, and would otherwise store them again.
const sharedFrom = 256 << 10

// savePacks stores what commits have and known lack. The pack is complete with the layers of files that it returns.
func (r *Repository) savePacks(ctx context.Context, commits, known []string) (files []Pin, pack string, err error) {
	var head []byte
	err = git.Pipe(func(w io.Writer) error { return r.Mirror.WritePack(ctx, commits, known, w) }, func(from io.Reader) (err error) {
		head, err = io.ReadAll(io.LimitReader(from, sharedFrom))
		return err
	})
	if len(head) < sharedFrom {
		if err == nil {
			pack, err = r.Keeper.SavePack(ctx, bytes.NewReader(head))
		}
		return nil, pack, err
	}
	files, err = r.fileLayers(ctx, commits, known)
	if err != nil {
		return nil, "", err
	}
	known = slices.Clone(known)
	for _, layer := range files {
		if layer.Pack == "" {
			return nil, "", nil
		}
		known = append(known, layer.Commit+"^{tree}") // of an unrelated commit, git would not look at the files
	}
	pack, err = r.savePack(ctx, commits, known)
	return files, pack, err
}

// fileLayers picks the stored layers that hold much of the commits' files, and adds one if much is left.
func (r *Repository) fileLayers(ctx context.Context, commits, known []string) (layers []Pin, err error) {
	left, err := r.Mirror.NewBlobs(ctx, commits, known)
	if err != nil {
		return nil, err
	}
	stored, err := r.Pins.List(ctx)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, layer := range stored {
		if !layer.onlyFiles() || layer.Pack == "" || seen[layer.Pack] || left.Bytes() < sharedFrom {
			continue
		}
		seen[layer.Pack] = true
		rest, err := r.without(ctx, left, layer)
		if err != nil {
			return nil, err
		}
		if left.Bytes()-rest.Bytes() >= sharedFrom {
			left, layers = rest, append(layers, layer)
		}
	}
	if left.Bytes() < sharedFrom {
		return layers, nil
	}
	holder, err := r.Mirror.CommitBlobs(ctx, left)
	if err != nil {
		return nil, err
	}
	pack, err := r.savePack(ctx, []string{holder.ID}, nil)
	return append(layers, Pin{Commit: holder.ID, Pack: pack}), err
}

// without returns the blobs that a layer of files lacks.
func (r *Repository) without(ctx context.Context, blobs git.Blobs, layer Pin) (git.Blobs, error) {
	if has, err := r.restore(ctx, []Pin{layer}); !has {
		return blobs, err
	}
	held, err := fs.ReadDir(r.Mirror.FS(ctx, layer.Commit), ".")
	rest := maps.Clone(blobs)
	for _, file := range held {
		delete(rest, file.Name())
	}
	return rest, err
}
