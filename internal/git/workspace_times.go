package git

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"
)

// Backdate gives some files the times that they would have in a fresh checkout, where git writes
// each after the one before it. If they stayed newer than all others, make would rebuild what a clone does not.
func (w *Workspace) Backdate(ctx context.Context, paths []string) error {
	listing, err := w.List(ctx, w.head)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	isNew := map[string]bool{}
	for _, name := range paths {
		isNew[name] = true
	}
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(listing)), func(name string) bool { return !listing[name].IsFile() })
	first := slices.IndexFunc(files, func(name string) bool { return !isNew[name] })
	if first < 0 {
		return nil
	}
	before := files[first]
	for _, name := range files {
		if !isNew[name] {
			before = name
			continue
		}
		info, statErr := root.Lstat(before)
		if statErr != nil {
			return statErr
		}
		err = errors.Join(err, root.Chtimes(name, time.Time{}, info.ModTime()))
	}
	return err
}
