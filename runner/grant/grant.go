// Package grant reads which repositories the operator lets use a secret, an MCP server or a registry's login.
// It is a part of the program, and no API.
package grant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentharness/agent-harness/config/forges"
)

// Kind is the sort of thing that is granted.
type Kind string

// The kinds, as the operator writes them.
const (
	Secret   Kind = "secret"
	MCP      Kind = "mcp"
	Registry Kind = "registry"
)

// A Table is all that HARNESS_GRANTS grants. The zero value grants nothing.
type Table []entry

type entry struct {
	repos string // a glob
	kind  Kind
	name  string
}

const example = "github:acme/web=secret:NPM_TOKEN,mcp:docs,registry:ghcr.io"

// Parse reads rules such as the example, with semicolons or line ends between them.
func Parse(text string) (table Table, err error) {
	for _, rule := range fields(text, ";\n") {
		repos, things, _ := strings.Cut(rule, "=")
		repos = strings.ToLower(strings.TrimSpace(repos))
		// One name can have different owners on two forges.
		forge, path, _ := strings.Cut(repos, ":")
		if !slices.Contains(forges.Names, forge) || !isRepoGlob(path) {
			return nil, fmt.Errorf("HARNESS_GRANTS: %q must be a forge and a repository, as in %s", repos, example)
		}
		granted := fields(things, ",")
		if granted == nil {
			return nil, fmt.Errorf("HARNESS_GRANTS: %s is granted nothing; write a rule such as %s", repos, example)
		}
		for _, thing := range granted {
			kind, name, _ := strings.Cut(thing, ":")
			e := entry{repos: repos, kind: Kind(strings.TrimSpace(kind)), name: strings.TrimSpace(name)}
			if !slices.Contains([]Kind{Secret, MCP, Registry}, e.kind) || e.name == "" || strings.ContainsAny(e.name, "= /") {
				return nil, fmt.Errorf("HARNESS_GRANTS: %q must be secret:NAME, mcp:NAME or registry:HOST; a semicolon ends a rule", thing)
			}
			table = append(table, e)
		}
	}
	return table, nil
}

// isRepoGlob is false for a URL, and for all else that could match no repository.
func isRepoGlob(path string) bool {
	parts := strings.Split(path, "/")
	return path == "**" || doublestar.ValidatePattern(path) && len(parts) > 1 && !slices.Contains(parts, "") && !strings.Contains(path, ":")
}

func fields(text, dividers string) (found []string) {
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(dividers, r) }) {
		field = strings.TrimSpace(field)
		if field != "" {
			found = append(found, field)
		}
	}
	return found
}

// Allows reports whether a repository, named as in a job's FullName, may use a thing. Case does not count.
func (t Table) Allows(repo string, kind Kind, name string) bool {
	forge, path, _ := strings.Cut(strings.ToLower(repo), ":")
	return slices.ContainsFunc(t, func(e entry) bool {
		glob, onForge := strings.CutPrefix(e.repos, forge+":")
		return onForge && e.kind == kind && strings.EqualFold(e.name, name) && doublestar.MatchUnvalidated(glob, path)
	})
}

// Names lists the things of a kind that any repository has, so that a misspelt one can be refused at the start.
func (t Table) Names(kind Kind) (names []string) {
	for _, e := range t {
		if e.kind == kind && !slices.Contains(names, e.name) {
			names = append(names, e.name)
		}
	}
	return names
}
