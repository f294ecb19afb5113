package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/untrusted"
	"github.com/agentharness/agent-harness/internal/spec"
)

const settingsTemplate = `# Settings for harness. Each key is optional; "harness validate" checks them.
version: 1

branches:
  specPrefix: %s
  specPattern: "{number}-{slug}"
  subPattern: "{number}-{slug}/{description}"
  mainBranch: %s

worktrees:
  basePath: "./worktree"
  namePattern: "{number}-{slug}-{description}"

agents:
  default: claude

# Give run.verify the command that proves the work. Without it, runs are not verified.
run:
  # %s
`

// InitReport says what init did, and what it found.
type InitReport struct {
	// Created is false if the settings file was there already.
	Created bool          `json:"created"`
	Specs   []spec.Folder `json:"specs"`
	// Proposed is in the file that was created, as comments.
	Proposed Proposal `json:"proposed,omitzero"`
}

// Init adopts a repository. It overwrites nothing, and is safe to repeat. If a
// settings file is there but unusable, that is the error, after all else is done.
func (c *Checkout) Init(ctx context.Context) (InitReport, error) {
	unlock, err := c.lock(ctx)
	if err != nil {
		return InitReport{}, err
	}
	defer unlock()
	folders, err := c.findSpecs(ctx)
	if err != nil {
		return InitReport{}, err
	}
	if err := c.registerMergeDriver(ctx); err != nil {
		return InitReport{}, err
	}
	if err := c.mergePlansByMeaning(ctx, folders...); err != nil {
		return InitReport{}, err
	}
	proposed := proposeCommands(c.files.FS())
	settings, err := c.firstSettings(ctx, folders, proposed)
	if err != nil {
		return InitReport{}, err
	}
	report := InitReport{Specs: append([]spec.Folder{}, folders...)}
	err = untrusted.Create(c.files, config.RepoFile, 0o666, strings.NewReader(settings))
	if errors.Is(err, fs.ErrExist) {
		if c.configErr != nil {
			return report, fmt.Errorf("%s was left as it is, and cannot be used:\n%w", config.RepoFile, c.configErr)
		}
		return report, nil
	}
	report.Created, report.Proposed = err == nil, proposed
	return report, err
}

func (c *Checkout) firstSettings(ctx context.Context, folders []spec.Folder, proposed Proposal) (string, error) {
	prefix, trunk := "specs", c.Trunk
	for _, root := range spec.Roots(c.Config.Branches) {
		if slices.ContainsFunc(folders, func(f spec.Folder) bool { return strings.HasPrefix(f.Path, root+"/") }) {
			prefix = root
			break
		}
	}
	heads, err := c.heads(ctx)
	if err == nil && !heads.has(trunk) {
		trunk, err = c.Git.Branch(ctx)
	}
	if proposed.Verify == nil {
		proposed.Verify = []string{"make test"}
	}
	commands := strings.Join(proposed.lines(), "\n  # ")
	return fmt.Sprintf(settingsTemplate, strconv.Quote(path.Clean(prefix)+"/"), strconv.Quote(cmp.Or(trunk, c.Trunk)), commands), err
}

// addToInfo appends missing lines to a file of .git/info, which holds for every branch and worktree.
func (c *Checkout) addToInfo(name string, lines ...string) error {
	name = filepath.Join(c.Git.CommonDir, "info", name)
	old, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	present := strings.Split(strings.ReplaceAll(string(old), "\r\n", "\n"), "\n")
	lines = slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(present, line) })
	if len(lines) == 0 {
		return nil
	}
	if present[len(present)-1] != "" {
		lines = slices.Insert(lines, 0, "")
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	return errors.Join(err, file.Close())
}

func (r InitReport) print(p *printer) {
	if r.Created {
		p.linef("Created %s. Set run.verify in it, and commit it.", config.RepoFile)
		if lines := r.Proposed.lines(); lines != nil {
			p.linef("It proposes these for run, as comments. Take the # away where they are right:")
			for _, line := range lines {
				p.linef("  %s", line)
			}
		}
	} else {
		p.linef("Kept %s as it is.", config.RepoFile)
	}
	p.linef("In this clone, git now merges progress files by their meaning.")
	if len(r.Specs) == 0 {
		p.linef("There are no specs yet. Start one with: harness spec create NAME")
		return
	}
	section(p, "Found "+english.Plural(len(r.Specs), "spec", "")+":", r.Specs, func(f spec.Folder) []string { return []string{f.Path} })
}
