package runner

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

// maxOversizedNames bounds the list of what was left out.
const maxOversizedNames = 10

// withoutOversized fails if the job is over a limit and has yet to stop, so that its draft is saved as unfinished.
// When that is done, it parts the work from the files that took too much disk, and names those in the Stop.
func (e *execution) withoutOversized(changes, uncommittable []git.FileChange) (work, oversized []git.FileChange, err error) {
	breach, stop := e.space.watcher.checkNow(diskSize(changes...)+diskSize(uncommittable...)), e.result.Stop
	if breach != nil && stop == nil {
		return nil, nil, (*stopError)(breach)
	}
	if breach == nil || breach.Cause != job.DiskLimit && breach.Cause != job.DiskFull {
		return changes, nil, nil
	}
	work, oversized, names := splitOversized(changes, min(e.space.watcher.limits.Disk/4, job.MaxBundleBytes/2))
	if len(names) > maxOversizedNames {
		names = append(names[:maxOversizedNames], "and more")
	}
	if len(names) > 0 {
		stop.Detail = e.sanitize(stop.Detail+"\n\nToo large to keep with the rest of the work:\n"+strings.Join(names, "\n"), maxDetail)
	}
	return work, oversized, nil
}

func diskSize(changes ...git.FileChange) (bytes int64) {
	for _, change := range changes {
		bytes += quota.FileSize(change.Info)
	}
	return bytes
}

var digits = regexp.MustCompile(`[0-9]+`)

// groupPatterns put new files in ever larger groups.
var groupPatterns = []func(file string) string{
	func(file string) string { return file },
	func(file string) string { return digits.ReplaceAllString(file, "*") },
	func(file string) string { return path.Join(path.Dir(file), "*") },
	func(file string) string {
		if top, _, nested := strings.Cut(file, "/"); nested {
			return top + "/**"
		}
		return "*"
	},
	func(string) string { return "**" },
}

// splitOversized takes out the narrowest heavy groups that bring changes within a budget, so that a
// source file stays even if it is larger than each of a million others. A tracked file is in no group.
func splitOversized(changes []git.FileChange, budget int64) (work, oversized []git.FileChange, names []string) {
	work = slices.Clone(changes)
	for _, pattern := range groupPatterns {
		if diskSize(work...) <= budget {
			break
		}
		group := func(change git.FileChange) string {
			if change.Tracked {
				return change.Path
			}
			return pattern(change.Path)
		}
		sizes := map[string]int64{}
		for _, change := range work {
			sizes[group(change)] += diskSize(change)
		}
		maps.DeleteFunc(sizes, func(_ string, bytes int64) bool { return bytes < budget/4 })
		heaviestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) }
		for _, name := range slices.SortedFunc(maps.Keys(sizes), heaviestFirst) {
			names = append(names, name+" ("+quota.Size(sizes[name])+")")
		}
		work = slices.DeleteFunc(work, func(change git.FileChange) bool {
			_, heavy := sizes[group(change)]
			if heavy {
				oversized = append(oversized, change)
			}
			return heavy
		})
	}
	return work, oversized, names
}
