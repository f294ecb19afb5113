package checkout

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec"
)

const driverKey = "merge.harness.driver"

// driverScript falls back on git's own merge, since a driver that cannot be
// found would leave one side in the file with no sign of a conflict.
const driverScript = `for program in %s harness; do command -v "$program" >/dev/null && exec "$program" merge-driver -- %%O %%A %%B %%P; done; ` +
	`exec git merge-file %%A %%O %%B`

// registerMergeDriver uses .git/info/attributes, which unlike .gitattributes
// also holds while a rebase has an older commit checked out.
func (c *Checkout) registerMergeDriver(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	old, err := c.Git.Setting(ctx, driverKey)
	if err != nil {
		return err
	}
	if start, _, _ := strings.Cut(driverScript, "%s"); old == "" || strings.HasPrefix(old, start) {
		if err := c.Git.Configure(ctx, driverKey, fmt.Sprintf(driverScript, strings.ReplaceAll(shellquote.Join(program), "%", "%%"))); err != nil {
			return err
		}
	}
	lines := slicesx.Map(spec.ProgressFiles, func(name string) string { return "**/" + name + " merge=harness" })
	for _, name := range []string{spec.StateFile, spec.JournalFile} { // of a plan
		lines = append(lines, "**/"+spec.ProgressDir+"/*/"+filepath.Base(name)+" merge=harness")
	}
	return c.addToInfo("attributes", lines...)
}

// mergePlansByMeaning gives the driver, if init has registered it, the lists that no pattern finds.
func (c *Checkout) mergePlansByMeaning(ctx context.Context, folders ...spec.Folder) error {
	var lines []string
	for _, folder := range folders {
		if list := folder.File(spec.TasksFile); !spec.IsProgressFile(list) {
			lines = append(lines, strconv.Quote("/"+git.EscapeGlob(list))+" merge=harness")
		}
	}
	if lines == nil {
		return nil
	}
	if driver, err := c.Git.Setting(ctx, driverKey); driver == "" {
		return err
	}
	return c.addToInfo("attributes", lines...)
}

// MergeFiles is git's merge driver: it merges three files into ours, and fails
// on a conflict. path is the file's name in the repository. Where a version is
// damaged or too new, the lines are merged as git would.
func MergeFiles(ctx context.Context, base, ours, theirs, path string, notes io.Writer) error {
	var versions [3][]byte
	for i, name := range []string{base, ours, theirs} {
		var err error
		versions[i], err = os.ReadFile(name)
		if err != nil {
			return err
		}
	}
	text := func(base, ours, theirs []byte) ([]byte, bool, error) { return git.MergeText(ctx, base, ours, theirs) }
	merged, clean, err := spec.Merge(path, versions[0], versions[1], versions[2], text)
	if refusal.Is(err) {
		warn(notes, "merged line by line, because "+err.Error())
		merged, clean, err = text(versions[0], versions[1], versions[2])
	}
	if err != nil {
		return err
	}
	if err := os.WriteFile(ours, merged, 0o600); err != nil || clean {
		return err
	}
	if !strings.Contains(string(merged), "<<<<<<<") {
		return fmt.Errorf("%s: the two sides gave one id to different tasks; harness validate names the lines", path)
	}
	return fmt.Errorf("%s: the two sides changed the same text", path)
}
