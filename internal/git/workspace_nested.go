package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SubmoduleHistory is a mirror of a submodule's repository, and the branches and tags that it had at a fetch.
type SubmoduleHistory struct {
	Mirror *Repo
	Refs   map[string]string
}

// FetchHistory brings a submodule's mirror up to date. Its branches are those of a remote called origin.
func (r *Repo) FetchHistory(ctx context.Context, remote Remote, commit string) (SubmoduleHistory, error) {
	const branches = "refs/remotes/origin/"
	if !filepath.IsAbs(remote.URL) { // a user's own branches may not be pushed
		if err := r.Fetch(ctx, remote, "+refs/heads/*:"+branches+"*", AllTags); err != nil {
			return SubmoduleHistory{}, err
		}
	}
	has, err := r.HasCommit(ctx, commit)
	if !has && err == nil {
		err = r.FetchInto(ctx, remote, commit, "refs/commits/"+commit)
	}
	if err != nil {
		return SubmoduleHistory{}, err
	}
	refs, err := r.Refs(ctx, branches, "refs/tags/")
	return SubmoduleHistory{Mirror: r, Refs: refs}, err
}

// FillSubmodule checks one out, and returns it as a Workspace from which nothing is committed.
func (w *Workspace) FillSubmodule(ctx context.Context, module Submodule, from SubmoduleHistory) (*Workspace, error) {
	store := fmt.Sprintf("modules/%.8x", sha256.Sum256([]byte(module.Path)))
	// This also refuses a link on the way.
	if err := errors.Join(w.makeFoldersIn(w.Dir, module.Path), w.makeFoldersIn(w.Store, store+"/objects")); err != nil {
		return nil, err
	}
	inner := &Workspace{
		Dir: filepath.Join(w.Dir, module.Path), Store: filepath.Join(w.Store, store), Mirror: from.Mirror,
		By: w.By, Confine: w.Confine, Give: w.Give, isSubmodule: true,
	}
	if err := inner.Create(ctx, module.Commit); err != nil {
		return nil, fmt.Errorf("check out the submodule %s: %w", module.Path, err)
	}
	var refs strings.Builder
	for _, name := range slices.Sorted(maps.Keys(from.Refs)) {
		fmt.Fprintln(&refs, from.Refs[name], name)
	}
	name := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(module.Name)
	return inner, errors.Join(
		inner.put(inner.Dir, map[string][]byte{".git/packed-refs": []byte(refs.String())}),
		w.addSettings("[submodule \""+name+"\"]\n\tactive = true\n"),
	)
}

// addSettings configures the agent's git, which reads nothing of the Store's.
func (w *Workspace) addSettings(text string) error {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	const file = ".git/config"
	return w.putFile(root, file, 0o644, strings.NewReader(string(startOf(root, file, maxBlobBytes))+"\n"+text))
}
