package spec

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// ProgressFiles lists the files that Merge knows, by their paths in a spec folder.
var ProgressFiles = []string{TasksFile, StateFile, JournalFile, MissionFile, NotesFile}

// IsProgressFile reports whether a path from the repository's root is that of a progress file.
// A plan's list has no such name: it is one if any of the trees has progress for it.
func IsProgressFile(file string, trees ...fs.FS) bool {
	return progressFile(file) != "" ||
		isMarkdown(file) && slices.ContainsFunc(trees, func(tree fs.FS) bool { return HasState(tree, FolderAt(file)) })
}

// ProgressAmong returns the test for progress files among paths that changed together, as a plan and its state do.
func ProgressAmong(paths []string) func(file string) bool {
	plans := map[string]bool{}
	for _, file := range paths {
		if plan, ok := planOfProgress(path.Dir(file)); ok {
			plans[plan.Path] = true
		}
	}
	return func(file string) bool { return plans[file] || IsProgressFile(file) }
}

func progressFile(file string) string {
	if _, ofPlan := planOfProgress(path.Dir(file)); ofPlan {
		file = path.Join(ProgressDir, path.Base(file))
	}
	return slicesx.Find(ProgressFiles, func(name string) bool { return file == name || strings.HasSuffix(file, "/"+name) })
}

// specName is that of the spec that a state file is for.
func specName(state string) string {
	if plan, ok := planOfProgress(path.Dir(state)); ok {
		return plan.Name
	}
	return path.Base(path.Dir(path.Dir(state)))
}

// Merge merges three versions of a file by what they mean; nil is an absent
// file. Merging theirs into the result again changes nothing. If a version is
// damaged or too new, the error says so and nothing is merged.
func Merge(file string, base, ours, theirs []byte, text tasklist.TextMerger) (merged []byte, clean bool, err error) {
	switch {
	case sameFile(base, theirs) || sameFile(ours, theirs):
		return ours, true, nil
	case sameFile(base, ours):
		return theirs, true, nil
	case ours == nil: // one side removed what the other changed
		return theirs, false, nil
	case theirs == nil:
		return ours, false, nil
	}
	if isMarkdown(file) {
		return tasklist.Merge(file, base, ours, theirs, text)
	}
	switch progressFile(file) {
	case StateFile:
		merged, err = mergeState(file, specName(file), base, ours, theirs)
	case JournalFile:
		merged, err = mergeJournal(file, base, ours, theirs)
	case MissionFile:
		return mergeMission(file, base, ours, theirs, text)
	case NotesFile:
		merged, err = mergeNotes(file, base, ours, theirs)
	default:
		return text(base, ours, theirs)
	}
	return merged, err == nil, err
}

func sameFile(a, b []byte) bool {
	return (a == nil) == (b == nil) && bytes.Equal(a, b)
}

// pick takes the side that changed. If both did, it takes theirs only when told to.
func pick[T comparable](base, ours, theirs T, preferTheirs bool) T {
	if theirs != base && (ours == base || preferTheirs) {
		return theirs
	}
	return ours
}

// mergeKeyed merges lists whose items have keys: ours in order, then their new
// ones. An item that one side removed goes, unless the other side changed it.
// combine gets the zero T as the base of an item that both added.
func mergeKeyed[T any, K comparable](base, ours, theirs []T, key func(T) K, equal func(a, b T) bool, combine func(base, ours, theirs T) T) []T {
	index := func(items []T) map[K]T {
		byKey := make(map[K]T, len(items))
		for _, item := range items {
			byKey[key(item)] = item
		}
		return byKey
	}
	inBase, inOurs, inTheirs := index(base), index(ours), index(theirs)
	survives := func(item T) bool {
		old, known := inBase[key(item)]
		return !known || !equal(old, item)
	}
	merged := make([]T, 0, len(ours)+max(len(theirs)-len(base), 0))
	for _, item := range ours {
		if other, shared := inTheirs[key(item)]; shared {
			merged = append(merged, combine(inBase[key(item)], item, other))
		} else if survives(item) {
			merged = append(merged, item)
		}
	}
	for _, item := range theirs {
		if _, shared := inOurs[key(item)]; !shared && survives(item) {
			merged = append(merged, item)
		}
	}
	return merged
}
