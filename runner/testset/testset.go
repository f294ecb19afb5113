// Package testset finds what judges a repository's code: its tests, with their
// snapshots, fixtures and configuration, and whatever defines its check. It
// tells what some work did to that set, and how to put one commit's set on another's code.
// It is a part of the program, and no API.
package testset

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Work is two commits' files, and the settings that say which of them judge the rest.
type Work struct {
	Old, New git.Listing
	// Read returns a blob of either.
	Read func(id string) ([]byte, error)
	// Commands are the check's.
	Commands []string
	// Globs name tests besides those that have the usual names.
	Globs []string
	// Exempt files have no old version that could be run.
	Exempt []string
}

// Change is what some work did to the set.
type Change struct {
	// Altered has the files of the old set that were changed or deleted, and
	// the new ones that configure old tests. Each can turn a failure into a pass.
	Altered []string
	// Dropped is set if some old tests are gone, and cannot be put back.
	Dropped bool
	// Exempted has the Exempt files that are in the set.
	Exempted []string
	// OldSet makes of the new commit its code with the whole old set.
	OldSet []git.Edit
	// NewSet makes of the old commit its code with the whole new set. It is
	// empty unless tests were added or changed beside other code.
	NewSet []git.Edit
}

// A role is why a file is in the set.
type role int

const (
	code role = iota
	test
	configuration
	// definition is a build file that says what the check runs, or the settings of a linter.
	definition
)

// Compare returns what the work did to the set.
func Compare(w Work) (Change, error) {
	changed := git.Differences(w.Old, w.New)
	if len(changed) == 0 {
		return Change{}, nil
	}
	check, err := findCheck(w)
	if err != nil {
		return Change{}, err
	}
	c := comparison{Work: w, check: check, changed: changed}
	c.moved = c.movedWithTheirCode()
	for _, file := range changed {
		if err := c.add(file); err != nil {
			return Change{}, err
		}
	}
	if !c.testsChanged || !c.codeChanged {
		c.change.NewSet = nil
	}
	return c.change, nil
}

type comparison struct {
	Work
	check                     check
	changed                   []string
	moved                     map[string]bool
	change                    Change
	testsChanged, codeChanged bool
}

func (c *comparison) add(file string) error {
	if c.moved[file] || isVendored(file) {
		c.codeChanged = true
		return nil
	}
	role, err := c.roleOf(file)
	if err != nil {
		return err
	}
	if slices.Contains(c.Exempt, file) {
		c.codeChanged = true
		if role != code {
			c.change.Exempted = append(c.change.Exempted, file)
		}
		return nil
	}
	if role == code {
		return c.addPart(file)
	}
	before, existed := c.Old[file]
	after, exists := c.New[file]
	c.change.OldSet = append(c.change.OldSet, git.Edit{Path: file, Entry: before})
	c.change.NewSet = append(c.change.NewSet, git.Edit{Path: file, Entry: after})
	c.testsChanged = c.testsChanged || role == test && exists
	if existed || role == definition || role == configuration && c.hasOldTests(scopeOf(file)) {
		c.change.Altered = append(c.change.Altered, file)
	}
	return nil
}

func (c *comparison) roleOf(file string) (role, error) {
	for _, side := range []git.Listing{c.Old, c.New} {
		configures, err := c.configures(file, side[file])
		if configures || err != nil {
			return configuration, err
		}
	}
	switch {
	case c.isTest(file):
		return test, nil
	case c.check.defines(file, c.Old), hasLintName(file) && c.Old[file].IsFile():
		return definition, nil
	}
	return code, nil
}

func (c *comparison) isTest(file string) bool {
	return hasTestName(file) || c.check.scripts[file] || job.Matches(c.Globs, file)
}

func (c *comparison) configures(file string, entry git.Entry) (bool, error) {
	if hasConfigurationName(file) {
		return true, nil
	}
	sign := configurationSign(file)
	// An old Go test that has the sign already is still a test, which can be shown to bite.
	_, existed := c.Old[file]
	if sign == "" || !entry.IsFile() || existed && hasTestName(file) {
		return false, nil
	}
	content, err := c.Read(entry.ID)
	return bytes.Contains(content, []byte(sign)), err
}

// hasOldTests spares a project's first tests, whose configuration can weaken nothing.
func (c *comparison) hasOldTests(folder string) bool {
	for file := range maps.Keys(c.Old) {
		if (folder == "." || strings.HasPrefix(file, folder+"/")) && c.isTest(file) && !isVendored(file) && path.Base(file) != ".gitkeep" {
			return true
		}
	}
	return false
}

// addPart takes a file of code, of which a part may be in the set.
func (c *comparison) addPart(file string) error {
	before, after, kind := c.Old[file], c.New[file], partOf(file)
	if kind.splice == nil {
		c.codeChanged = true
		return nil
	}
	old, oldErr := c.content(before)
	now, err := c.content(after)
	if err := errors.Join(oldErr, err); err != nil {
		return err
	}
	withOld := kind.splice(now, old)
	c.codeChanged = c.codeChanged || !bytes.Equal(withOld, old)
	hadPart := old != nil && !bytes.Equal(kind.splice(old, nil), old)
	switch {
	case now == nil && !hadPart, now != nil && bytes.Equal(withOld, now):
		return nil
	case now == nil && kind.role == test:
		return c.addDeletedModule(file, old)
	case hadPart || kind.role != test && c.hasOldTests(path.Dir(file)):
		c.change.Altered = append(c.change.Altered, file)
	case old == nil: // it weakens nothing, and the new code may need all of it
		return nil
	}
	c.testsChanged = c.testsChanged || kind.role == test
	putBack := git.Edit{Path: file, Entry: after, Content: withOld}
	if now == nil {
		putBack = git.Edit{Path: file, Entry: before}
	}
	c.change.OldSet = append(c.change.OldSet, putBack)
	if old != nil && now != nil {
		c.change.NewSet = append(c.change.NewSet, git.Edit{Path: file, Entry: before, Content: kind.splice(old, now)})
	}
	return nil
}

// content is nil only for what is no regular file.
func (c *comparison) content(entry git.Entry) ([]byte, error) {
	if !entry.IsFile() {
		return nil, nil
	}
	content, err := c.Read(entry.ID)
	return append([]byte{}, content...), err
}
