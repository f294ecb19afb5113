package runner

import (
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/job"
)

const (
	// maxFileBytes is the most that GitHub takes, and that a bundle could hold.
	maxFileBytes = job.MaxBundleBytes
	// maxUnfit bounds each list of files that cannot be committed.
	maxUnfit = 200
	// maxSecretFileBytes is how much of a file that should be encrypted is searched for in all else.
	maxSecretFileBytes = 8 << 10
)

// mayEncrypt is true of any filter but Git LFS, since people name their own.
func mayEncrypt(filter string) bool { return filter != "lfs" }

// partUnfit parts changes from those that cannot be committed faithfully, and says why the job must stop.
func (e *execution) partUnfit(ctx context.Context, changes []git.FileChange) (fit, unfit []git.FileChange, refusal, err error) {
	filtered, err := e.tree.Filtered(ctx, changes, e.job.Base, e.filters != nil)
	if err != nil {
		return nil, nil, nil, err
	}
	var large []string
	for _, change := range changes {
		isLarge := change.IsFile() && change.Info.Size() > maxFileBytes
		if isLarge {
			large = append(large, change.Path)
		}
		if isLarge || filtered[change.Path] != "" {
			unfit = append(unfit, change)
		} else {
			fit = append(fit, change)
		}
	}
	switch {
	case len(filtered) > 0:
		refusal = e.refuseFiltered(filtered)
	case large != nil:
		refusal = stop(job.TooLarge, "%s", strings.Join(large[:min(len(large), maxUnfit)], "\n"))
	}
	return fit, unfit, refusal, nil
}

func (e *execution) refuseFiltered(filtered git.Filters) error {
	var lines []string
	files := slices.Sorted(maps.Keys(filtered))
	for _, file := range files[:min(len(files), maxUnfit)] {
		lines = append(lines, file+" (filter="+filtered[file]+")")
		e.result.Filtered = append(e.result.Filtered, file)
		if mayEncrypt(filtered[file]) {
			e.concealFile(file)
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(filtered)), mayEncrypt) {
		e.announce("What the agent said and did is left out, since it wrote a file that git should encrypt")
	}
	return stop(job.FilteredFile, "%s", strings.Join(lines, "\n"))
}

var settingValue = regexp.MustCompile(`(?m)[=:][ \t]*["']?([^\s"']+)`)

// concealFile makes secrets of a file's lines and values, and withdraws all that its agent has said and done.
func (e *execution) concealFile(name string) {
	if root, err := os.OpenRoot(e.tree.Dir); err == nil {
		defer root.Close()
		text := string(readUntrusted(root, name, maxSecretFileBytes))
		values := []string{text}
		for _, match := range settingValue.FindAllStringSubmatch(text, -1) {
			values = append(values, match[1])
		}
		e.addSecrets(values)
	}
	e.whyChanged = ""
	if e.held != nil {
		e.held = newHoldback()
	} else if !e.result.Confidential {
		// The rule came with the file, so nothing was held back.
		e.result.Confidential, e.activity = true, ""
		e.transcript.erase()
	}
}
