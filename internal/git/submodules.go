package git

import (
	"context"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// A Submodule is what .gitmodules says of one, with the commit that is wanted at its path. Either part may be missing.
type Submodule struct {
	Name, Path, URL string
	// IsSkipped is set if a clone leaves it out too.
	IsSkipped bool
	Commit    string
}

// A Setting is a line of a file in the form of git's configuration.
type Setting struct{ Key, Value string }

// Settings returns those of a commit's file whose keys match a pattern. A file that is missing or broken has none.
func (r *Repo) Settings(ctx context.Context, commit, file, pattern string) (settings []Setting, err error) {
	out, _, err := r.headOf(ctx, maxObjectBytes, []string{"cat-file", "blob", commit + ":" + file})
	if err == nil {
		// Git passes over a byte-order mark here, and with --blob it does not.
		out, err = r.feed(ctx, out+"\n", "config", "-z", "--no-includes", "--file", "-", "--get-regexp", pattern)
	}
	if _, failed := errors.AsType[*Error](err); failed {
		return nil, nil
	}
	for key, value := range pairs(out, "\x00", "\n") {
		settings = append(settings, Setting{key, value})
	}
	return settings, err
}

// NamedSubmodules returns those of a commit's .gitmodules, without their commits.
func (r *Repo) NamedSubmodules(ctx context.Context, commit string) (modules []Submodule, err error) {
	settings, err := r.Settings(ctx, commit, ModulesFile, `^submodule\..+\.(path|url|update)$`)
	for _, setting := range settings {
		key := path.Ext(setting.Key)
		name := strings.TrimPrefix(strings.TrimSuffix(setting.Key, key), "submodule.")
		i := slices.IndexFunc(modules, func(m Submodule) bool { return m.Name == name })
		if i < 0 {
			i, modules = len(modules), append(modules, Submodule{Name: name})
		}
		switch key {
		case ".path":
			modules[i].Path = path.Clean(setting.Value)
		case ".url":
			modules[i].URL = withoutUser(setting.Value)
		default:
			modules[i].IsSkipped = setting.Value == "none"
		}
	}
	return modules, err
}

// Submodules returns those that a commit has, in order. Without a .gitmodules, it looks for none.
func (r *Repo) Submodules(ctx context.Context, commit string) (modules []Submodule, err error) {
	named, err := r.NamedSubmodules(ctx, commit)
	if named == nil || err != nil {
		return nil, err
	}
	out, err := r.run(ctx, "ls-tree", "-r", "-d", "-z", "--full-tree", commit)
	for about, name := range pairs(out, "\x00", "\t") {
		id, isSubmodule := strings.CutPrefix(about, modeSubmodule+" commit ")
		if !isSubmodule {
			continue
		}
		module := slicesx.Find(named, func(m Submodule) bool { return m.Path == name })
		module.Path, module.Commit = name, id
		modules = append(modules, module)
	}
	return modules, err
}

// withoutUser keeps a password that someone has committed out of logs.
func withoutUser(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User == nil {
		return address
	}
	parsed.User = nil
	return parsed.String()
}
