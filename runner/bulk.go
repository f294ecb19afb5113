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

// maxBulkNames bounds the list of what was left out.
const maxBulkNames = 10

// withoutBulk fails if the job is over a limit and has yet to stop, so that its draft is saved as unfinished.
// When that is done, it parts the work from the files that took too much disk, and names those in the Stop.
func (e *execution) withoutBulk(changes, uncommittable []git.FileChange) (work, bulk []git.FileChange, err error) {
	breach, stop := e.space.watcher.settle(weight(changes...)+weight(uncommittable...)), e.result.Stop
	if breach != nil && stop == nil {
		return nil, nil, (*stopError)(breach)
	}
	if breach == nil || breach.Cause != job.DiskLimit && breach.Cause != job.DiskFull {
		return changes, nil, nil
	}
	work, bulk, names := splitBulk(changes, min(e.space.watcher.limits.Disk/4, job.MaxBundleBytes/2))
	if len(names) > maxBulkNames {
		names = append(names[:maxBulkNames], "and more")
	}
	if len(names) > 0 {
		stop.Detail = e.clean(stop.Detail+"\n\nToo large to keep with the rest of the work:\n"+strings.Join(names, "\n"), maxDetail)
	}
	return work, bulk, nil
}

func weight(changes ...git.FileChange) (bytes int64) {
	for _, change := range changes {
		bytes += quota.FileSize(change.Info)
	}
	return bytes
}

var digits = regexp.MustCompile(`[0-9]+`)

// bulkPatterns put new files in ever larger groups.
var bulkPatterns = []func(file string) string{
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

// splitBulk takes out the narrowest heavy groups that bring changes within a budget, so that a
// source file stays even if it is larger than each of a million others. A tracked file is in no group.
func splitBulk(changes []git.FileChange, budget int64) (work, bulk []git.FileChange, names []string) {
	work = slices.Clone(changes)
	for _, pattern := range bulkPatterns {
		if weight(work...) <= budget {
			break
		}
		group := func(change git.FileChange) string {
			if change.Tracked {
				return change.Path
			}
			return pattern(change.Path)
		}
		weights := map[string]int64{}
		for _, change := range work {
			weights[group(change)] += weight(change)
		}
		maps.DeleteFunc(weights, func(_ string, bytes int64) bool { return bytes < budget/4 })
		heaviestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b)) }
		for _, name := range slices.SortedFunc(maps.Keys(weights), heaviestFirst) {
			names = append(names, name+" ("+quota.Size(weights[name])+")")
		}
		work = slices.DeleteFunc(work, func(change git.FileChange) bool {
			_, heavy := weights[group(change)]
			if heavy {
				bulk = append(bulk, change)
			}
			return heavy
		})
	}
	return work, bulk, names
}
