package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Validation is every fault in the settings and the specs.
type Validation struct {
	Valid    bool               `json:"valid"`
	Specs    []string           `json:"specs"`
	Errors   []document.Problem `json:"errors"`
	Warnings []document.Problem `json:"warnings"`
}

// Validate checks one spec, or all. It asks no forge, so it needs no token.
func (c *Checkout) Validate(ctx context.Context, specFlag string) (Validation, error) {
	v := Validation{Specs: []string{}, Errors: []document.Problem{}, Warnings: []document.Problem{}}
	if v.add(c.configErr) != nil {
		v.Errors = append(v.Errors, document.Problem{File: config.RepoFile, Message: strings.TrimPrefix(c.configErr.Error(), config.RepoFile+" ")})
	}
	if token := c.Config.VCS.Token; token != "" && !strings.Contains(token, "$") {
		v.Warnings = append(v.Warnings, document.Problem{File: config.RepoFile,
			Message: "vcs.token holds the token itself, for all who read the repository; name a variable, as in ${GITHUB_TOKEN}"})
	}
	folders, err := c.specs(ctx, specFlag)
	if err != nil {
		return v, err
	}
	heads, err := c.heads(ctx)
	if err != nil {
		return v, err
	}
	env := spec.Environment{Branches: c.Config.Branches, HasBranch: heads.has, Worktree: inspectWorktree}
	for _, folder := range folders {
		v.Specs = append(v.Specs, folder.Path)
		s, err := spec.Load(c.files.FS(), folder)
		if err == nil {
			c.markLandedUnknown(ctx, s)
			var warnings []document.Problem
			warnings, err = s.Check(env)
			v.Warnings = append(v.Warnings, warnings...)
		}
		if err := v.add(err); err != nil {
			return v, err
		}
	}
	v.Valid = len(v.Errors) == 0
	return v, nil
}

// add takes the faults out of err, and returns any other error.
func (v *Validation) add(err error) error {
	if invalid, ok := errors.AsType[*document.InvalidError](err); ok {
		v.Errors = append(v.Errors, invalid.Problems...)
		return nil
	}
	return err
}

func inspectWorktree(path string) (here, linked bool) {
	_, absent := os.Stat(path)
	link, err := os.Lstat(filepath.Join(path, ".git"))
	return absent == nil, err == nil && link.Mode().IsRegular()
}

// Err is nil if nothing but warnings was found.
func (v Validation) Err() error {
	if v.Valid {
		return nil
	}
	return fmt.Errorf("found %s", english.Plural(len(v.Errors), "error", ""))
}

func (v Validation) print(p *printer) {
	for _, problem := range v.Errors {
		p.linef("%s", problem)
	}
	for _, problem := range v.Warnings {
		p.linef("warning: %s", problem)
	}
	if v.Valid {
		p.linef("The settings and %s are valid.", english.Plural(len(v.Specs), "spec", ""))
	}
}
