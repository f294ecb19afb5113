package git

import (
	"context"
	"maps"
	"slices"
)

// mergeApart merges three trees itself where the two sides changed different files, as most do, and
// returns "" for all else. Git has the same result then: a rename matters only if the other side changed
// its old path, or added to a folder that is gone, and either is a path that both have changed.
func (r *Repo) mergeApart(ctx context.Context, base, ours, theirs string) (string, error) {
	var sides [3]map[string]entry
	for i, tree := range []string{base, ours, theirs} {
		entries, err := r.sharedTree(ctx, tree)
		if err != nil {
			return "", err
		}
		sides[i] = make(map[string]entry, len(entries))
		for _, e := range entries {
			sides[i][e.name] = e
		}
		if len(sides[i]) != len(entries) || slices.ContainsFunc(entries, entry.isOdd) {
			return "", nil
		}
	}
	before, merged, after := sides[0], sides[1], sides[2]
	for name := range before {
		if _, kept := after[name]; !kept {
			after[name] = entry{}
		}
	}
	for name, their := range after {
		switch was, our := before[name], merged[name]; {
		case their == was:
		case our == was && their.id == "":
			delete(merged, name)
		case our == was:
			merged[name] = their
		case was.mode == modeTree && our.mode == modeTree && their.mode == modeTree:
			id, err := r.mergeApart(ctx, was.id, our.id, their.id)
			if id == "" {
				return "", err
			}
			merged[name] = entry{modeTree, name, id}
		default:
			return "", nil
		}
	}
	if len(merged) == 0 {
		return "", nil
	}
	return r.writeTree(ctx, slices.AppendSeq(make([]entry, 0, len(merged)), maps.Values(merged)))
}

// isOdd reports a mode of the earliest versions of git, which a merge would correct.
func (e entry) isOdd() bool { return e.isFile() && e.mode != modeFile && e.mode != modeExecutable }
