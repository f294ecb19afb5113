package spec

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// mergeState never conflicts: where both sides changed a thing, the one further along stands.
func mergeState(file, folder string, baseData, ourData, theirData []byte) ([]byte, error) {
	var states [3]State
	var files [3]*document.YAML
	for i, data := range [][]byte{baseData, ourData, theirData} {
		var err error
		// The name goes unchecked, since one side may have renamed the folder.
		states[i], files[i], err = parseState(file, data, "")
		if err != nil {
			return nil, err
		}
	}
	base, ours, theirs := states[0], states[1], states[2]
	newer := theirs.LastActive.After(ours.LastActive)
	return State{
		Version:    1,
		Spec:       cmp.Or(pick(base.Spec, ours.Spec, theirs.Spec, theirs.Spec == folder), folder),
		LastActive: later(ours.LastActive, theirs.LastActive),
		LastCommit: pick(base.LastCommit, ours.LastCommit, theirs.LastCommit, newer),
		Tasks:      mergeTaskStates(base.Tasks, ours.Tasks, theirs.Tasks),
		Worktrees: mergeKeyed(base.Worktrees, ours.Worktrees, theirs.Worktrees,
			func(w Worktree) string { return w.Path }, sameWorktree, mergeWorktree),
		PullRequests: withoutBadLinks(mergeKeyed(base.PullRequests, ours.PullRequests, theirs.PullRequests,
			func(p PullRequest) int { return p.Number }, sameYAML,
			func(base, ours, theirs PullRequest) PullRequest { return mergePull(base, ours, theirs, newer) })),
		Unknown: mergeUnknown(base.Unknown, ours.Unknown, theirs.Unknown),
	}.encode(document.Versions{Base: files[0], Ours: files[1], Theirs: files[2]})
}

func mergeTaskStates(base, ours, theirs []TaskState) []TaskState {
	var merged []TaskState
	for _, trio := range tasklist.Align(stateLabels(base), stateLabels(ours), stateLabels(theirs)) {
		var old TaskState
		if trio.Base >= 0 {
			old = base[trio.Base]
		}
		switch {
		case trio.Ours >= 0 && trio.Theirs >= 0:
			merged = append(merged, mergeTaskState(old, ours[trio.Ours], theirs[trio.Theirs]))
		case trio.Ours >= 0 && (trio.Base < 0 || !sameYAML(old, ours[trio.Ours])):
			merged = append(merged, ours[trio.Ours])
		case trio.Theirs >= 0 && (trio.Base < 0 || !sameYAML(old, theirs[trio.Theirs])):
			merged = append(merged, theirs[trio.Theirs])
		}
	}
	// Two tasks with one id conflict in tasks.md. Here the one further along stays.
	furthest := map[string]TaskState{}
	for _, entry := range merged {
		if other, doubled := furthest[entry.ID]; !doubled || progressOf(entry).beyond(progressOf(other)) {
			furthest[entry.ID] = entry
		}
	}
	for i, entry := range merged {
		merged[i] = furthest[entry.ID]
	}
	return uniqueTasks(merged)
}

// taskProgress is the fields of a task that only make sense together.
type taskProgress struct {
	status                 tasklist.Status
	startedAt, completedAt time.Time
	blockedReason          string
}

func progressOf(t TaskState) taskProgress {
	return taskProgress{t.Status, t.StartedAt, t.CompletedAt, t.BlockedReason}
}

func (p taskProgress) beyond(other taskProgress) bool {
	return cmp.Or(
		cmp.Compare(tasklist.Progress(p.status), tasklist.Progress(other.status)),
		p.completedAt.Compare(other.completedAt),
		p.startedAt.Compare(other.startedAt),
	) > 0
}

func mergeTaskState(base, ours, theirs TaskState) TaskState {
	further := progressOf(theirs).beyond(progressOf(ours))
	progress := pick(progressOf(base), progressOf(ours), progressOf(theirs), further)
	return TaskState{
		ID:         pick(base.ID, ours.ID, theirs.ID, false),
		Title:      pick(base.Title, ours.Title, theirs.Title, false),
		AssignedTo: pick(base.AssignedTo, ours.AssignedTo, theirs.AssignedTo, further),
		Status:     progress.status, StartedAt: progress.startedAt, CompletedAt: progress.completedAt, BlockedReason: progress.blockedReason,
		Unknown: mergeUnknown(base.Unknown, ours.Unknown, theirs.Unknown),
	}
}

// sameWorktree lets a removal win over mere use.
func sameWorktree(a, b Worktree) bool {
	a.LastAccessed = b.LastAccessed
	return sameYAML(a, b)
}

func mergeWorktree(base, ours, theirs Worktree) Worktree {
	newer := theirs.CreatedAt.After(ours.CreatedAt)
	return Worktree{
		Path:          ours.Path,
		Branch:        pick(base.Branch, ours.Branch, theirs.Branch, newer),
		CreatedAt:     pick(base.CreatedAt, ours.CreatedAt, theirs.CreatedAt, newer),
		LastAccessed:  later(ours.LastAccessed, theirs.LastAccessed),
		DevServerPort: pick(base.DevServerPort, ours.DevServerPort, theirs.DevServerPort, newer),
		Unknown:       mergeUnknown(base.Unknown, ours.Unknown, theirs.Unknown),
	}
}

func mergePull(base, ours, theirs PullRequest, newer bool) PullRequest {
	order := []forge.PullState{forge.Open, forge.Closed, forge.Merged}
	if ahead := slices.Index(order, theirs.Status) - slices.Index(order, ours.Status); ahead != 0 {
		newer = ahead > 0
	}
	same := func(a, b int) bool { return a == b }
	return PullRequest{
		Number:     ours.Number,
		URL:        pick(base.URL, ours.URL, theirs.URL, newer),
		Title:      pick(base.Title, ours.Title, theirs.Title, newer),
		Branch:     pick(base.Branch, ours.Branch, theirs.Branch, newer),
		BaseBranch: pick(base.BaseBranch, ours.BaseBranch, theirs.BaseBranch, newer),
		Status:     pick(base.Status, ours.Status, theirs.Status, newer),
		DependsOn:  mergeKeyed(base.DependsOn, ours.DependsOn, theirs.DependsOn, func(n int) int { return n }, same, func(_, n, _ int) int { return n }),
		Unknown:    mergeUnknown(base.Unknown, ours.Unknown, theirs.Unknown),
	}
}

// mergeUnknown merges key by key. Ours stands where both changed a value.
func mergeUnknown(base, ours, theirs document.Unknown) document.Unknown {
	if ours == nil && theirs == nil {
		return nil
	}
	merged := document.Unknown{}
	maps.Copy(merged, ours)
	for key, old := range base {
		if _, kept := theirs[key]; !kept && document.SameNode(old, ours[key]) {
			delete(merged, key)
		}
	}
	for key, value := range theirs {
		if our, ok := ours[key]; !document.SameNode(value, base[key]) && (!ok || document.SameNode(our, base[key])) {
			merged[key] = value
		}
	}
	return merged
}

// sameYAML compares entries by what would be written of them.
func sameYAML[T any](a, b T) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	var x, y yaml.Node
	return x.Encode(a) == nil && y.Encode(b) == nil && document.SameNode(x, y)
}
