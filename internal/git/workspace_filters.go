package git

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// AttributesFile is the name of the files that give paths their filters and line ends.
const AttributesFile = ".gitattributes"

// FilterNames lists the filters that a commit's attributes name, such as lfs and git-crypt.
func (r *Repo) FilterNames(ctx context.Context, commit string) ([]string, error) {
	out, err := r.optional(ctx, "grep", "--threads=1", "-h", "--text", "--fixed-strings", "filter=", commit, "--", ":(glob)**/"+AttributesFile)
	var names []string
	for line := range strings.Lines(out) {
		for attribute := range strings.FieldsSeq(line) {
			if name, ok := strings.CutPrefix(attribute, "filter="); ok && !strings.HasPrefix(strings.TrimSpace(line), "#") {
				names = append(names, name)
			}
		}
	}
	return slicesx.Union(names), err
}

// Filters has the name of the filter of each path that has one.
type Filters map[string]string

// Filtered finds the files that git would have stored otherwise, had it run their
// filters. They are among changes or, if those bring new attributes, among all that Head has
// changed since base. The attributes of base count too, since an agent can delete a rule.
// With LFS, that filter is passed over, except for a file that has it and is not in inLFS.
func (w *Workspace) Filtered(ctx context.Context, changes []FileChange, base string, baseHasFilters bool, inLFS map[string]bool) (Filters, error) {
	paths := slicesx.Map(changes, func(change FileChange) string { return change.Path })
	if ChangesAttributes(changes) {
		earlier, err := w.ChangedSince(ctx, base)
		if err != nil {
			return nil, err
		}
		paths = append(paths, earlier...)
	}
	now, err := w.filtersNow(ctx, paths)
	if err != nil || len(now) == 0 && !baseHasFilters || len(paths) == 0 {
		return nil, err
	}
	old, err := w.List(ctx, base)
	if err != nil {
		return nil, err
	}
	before, err := w.filtersAt(ctx, base, append(slices.Collect(maps.Keys(old)), paths...))
	if err != nil {
		return nil, err
	}
	if w.LFS != nil {
		maps.DeleteFunc(before, func(_, filter string) bool { return filter == lfs.Filter })
		maps.DeleteFunc(now, func(name, filter string) bool { return filter == lfs.Filter && inLFS[name] })
	}
	return w.changedFilters(paths, old, before, now)
}

// changedFilters lets a stored file be moved or copied, as long as its filter stays the same.
func (w *Workspace) changedFilters(paths []string, old Listing, before, now Filters) (Filters, error) {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	storedBy, found := map[string]string{}, Filters{}
	for name, filter := range before {
		if old[name].IsFile() {
			storedBy[old[name].ID] = filter
		}
	}
	for _, name := range paths {
		if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
			continue
		}
		stored := storedBy[blobID(root, name)]
		if stored != "" && stored == now[name] {
			continue
		}
		for _, filter := range []string{stored, before[name], now[name]} {
			if filter != "" {
				found[name] = filter
			}
		}
	}
	return found, nil
}

// filtersNow asks the user's git, if there is one, which has attributes of its own. It runs nothing for this.
func (w *Workspace) filtersNow(ctx context.Context, paths []string) (Filters, error) {
	if w.UsersGit == "" {
		if !w.hasAbove(AttributesFile, paths...) {
			return nil, nil
		}
		return readFilters(ctx, w.feed, paths, "check-attr")
	}
	users := Repo{Dir: w.Dir, env: append(UserEnv(), "GIT_DIR="+w.UsersGit, "GIT_WORK_TREE="+w.Dir, "GIT_INDEX_FILE="+w.Index())}
	return readFilters(ctx, users.feed, paths, "-c", "core.fsmonitor=false", "check-attr")
}

func (w *Workspace) filtersAt(ctx context.Context, commit string, paths []string) (Filters, error) {
	aside, err := w.withIndexOf(ctx, commit)
	if err != nil {
		return nil, err
	}
	return readFilters(ctx, aside.feed, paths, "check-attr", "--cached")
}

// withIndexOf returns a copy of w with a scratch index, which has a commit's files. Only the latest such copy is valid.
func (w *Workspace) withIndexOf(ctx context.Context, commit string) (*Workspace, error) {
	aside := *w
	aside.index = filepath.Join(w.Store, "index-aside")
	_, err := aside.run(ctx, "read-tree", commit)
	return &aside, err
}

// readFilters takes the arguments that begin a git check-attr.
func readFilters(ctx context.Context, git feedFunc, paths []string, args ...string) (Filters, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	out, err := git(ctx, joinNUL(paths), append(args, "-z", "--stdin", "filter")...)
	filters := Filters{}
	for fields := range slices.Chunk(strings.Split(out, "\x00"), 3) {
		if len(fields) == 3 && !slices.Contains([]string{"unspecified", "unset", "set", ""}, fields[2]) {
			filters[fields[0]] = fields[2]
		}
	}
	return filters, err
}
