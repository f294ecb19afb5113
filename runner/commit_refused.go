package runner

import (
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/lib/untrusted"
	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	// maxFileBytes is the most that GitHub takes, and that a bundle could hold.
	maxFileBytes = job.MaxBundleBytes
	// maxUncommittable bounds each list of files that cannot be committed.
	maxUncommittable = 200
	// maxSecretBytes is how much of the files that should be encrypted is searched for in all others.
	maxSecretBytes = 1 << 20
)

// mayEncrypt is true of any filter but Git LFS, since people name their own.
func mayEncrypt(filter string) bool { return filter != lfs.Filter }

// splitUncommittable parts changes from those that cannot be committed faithfully, and says why the job must stop.
func (e *execution) splitUncommittable(ctx context.Context, changes []git.FileChange, inLFS map[string]bool) (committable, uncommittable []git.FileChange, refusal, err error) {
	filtered, err := e.tree.Filtered(ctx, changes, e.job.Base, e.filters != nil, inLFS)
	if err != nil {
		return nil, nil, nil, err
	}
	if len(filtered) > 0 {
		refusal, err = e.refuseFiltered(ctx, filtered, changes)
		if err != nil {
			return nil, nil, nil, err
		}
	}
	var large []string
	for _, change := range changes {
		isLarge := change.IsFile() && change.Info.Size() > maxFileBytes && !inLFS[change.Path]
		if isLarge {
			large = append(large, change.Path)
		}
		if isLarge || slices.Contains(e.refused, change.Path) {
			uncommittable = append(uncommittable, change)
		} else {
			committable = append(committable, change)
		}
	}
	if refusal == nil && large != nil {
		refusal = stop(job.TooLarge, "%s", strings.Join(large[:min(len(large), maxUncommittable)], "\n"))
	}
	return committable, uncommittable, refusal, nil
}

// refuseFiltered names in the result the filtered files, and those that repeat the text of one that should be encrypted.
func (e *execution) refuseFiltered(ctx context.Context, filtered git.Filters, changes []git.FileChange) (refusal, err error) {
	files := slices.Sorted(maps.Keys(filtered))
	secret := slicesx.Filter(files, func(file string) bool { return mayEncrypt(filtered[file]) })
	if len(secret) > 0 {
		e.eraseOutput()
		copies, err := e.copiesOf(ctx, secret, changes)
		if err != nil {
			return nil, err
		}
		files = append(files, slices.DeleteFunc(copies, func(file string) bool { return filtered[file] != "" })...)
	}
	e.refused = files
	// Only those that an earlier commit has are left for the server to take out.
	committed, err := e.tree.TouchedSince(ctx, e.job.Base)
	if err != nil {
		return nil, err
	}
	e.result.Filtered = slicesx.Filter(files, func(file string) bool { return slices.Contains(committed, file) })
	var lines []string
	for _, file := range files[:min(len(files), maxUncommittable)] {
		if filtered[file] != "" {
			lines = append(lines, file+" (filter="+filtered[file]+")")
		} else {
			lines = append(lines, file+" (repeats the text of such a file)")
		}
	}
	return stop(job.FilteredFile, "%s", strings.Join(lines, "\n")), nil
}

var settingValue = regexp.MustCompile(`(?m)[=:][ \t]*["']?([^\s"']+)`)

// copiesOf lists the files of the work that hold a line or a value of some others, which the branch does not have already.
func (e *execution) copiesOf(ctx context.Context, files []string, changes []git.FileChange) ([]string, error) {
	root, err := os.OpenRoot(e.tree.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var text string
	for _, file := range files {
		text += string(untrusted.ReadStart(root, file, max(0, maxSecretBytes-int64(len(text))))) + "\n"
	}
	texts := strings.Split(strings.ReplaceAll(text, "\x00", "\n"), "\n")
	for _, match := range settingValue.FindAllStringSubmatch(text, -1) {
		texts = append(texts, match[1])
	}
	for i := range texts {
		texts[i] = strings.TrimSpace(texts[i])
	}
	holders, err := e.tree.HoldersOf(ctx, slices.DeleteFunc(texts, func(text string) bool { return len(text) < shortestSecret }), e.job.Base)
	if err != nil {
		return nil, err
	}
	base, err := e.tree.List(ctx, e.job.Base)
	if err != nil {
		return nil, err
	}
	head, err := e.tree.List(ctx, e.tree.Head())
	// A file that is as the branch has it holds only part of a longer text that was there.
	return slices.DeleteFunc(slicesx.Union(holders), func(file string) bool {
		return base[file].ID != "" && base[file] == head[file] && !slices.ContainsFunc(changes, func(c git.FileChange) bool { return c.Path == file })
	}), err
}

// eraseOutput takes back all that the agent has said and done, since any of it may be the text of a file that should be encrypted.
func (e *execution) eraseOutput() {
	e.whyChanged = ""
	if e.held != nil {
		e.held = newHeldOutput()
	} else if !e.result.Confidential {
		// The rule came with the file, so nothing was held back.
		e.result.Confidential = true
		e.transcript.erase()
	}
	e.announce("What the agent said and did is left out, since it wrote a file that git should encrypt")
}
