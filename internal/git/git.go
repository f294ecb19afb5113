// Package git is the only product code that executes git.
package git

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// Repo is a repository on disk. Reading and writing objects starts helper
// processes, which Close ends.
type Repo struct {
	Dir string

	env []string
	// isMirror is set for one that we have made, and so know the format and settings of.
	isMirror bool

	mu      sync.Mutex // guards the rest
	reader  *batch
	merger  *batch
	writers map[objectType]*batch
	scratch *os.File
	commits map[string]Commit
	trees   treeCache
	// beyond has the spans whose To is known not to be held by their From.
	beyond map[Span]bool
}

// Open returns the repository at or above dir, as its user has configured it.
func Open(dir string) *Repo {
	return &Repo{Dir: dir, env: append(UserEnv(), "LC_ALL=C")}
}

// withEnv returns another handle on the repository, whose commands have more variables.
func (r *Repo) withEnv(env ...string) *Repo {
	return &Repo{Dir: r.Dir, env: slices.Concat(r.env, env)}
}

// UserEnv is this process's environment without what ties git to one working tree, or changes how it
// reads paths. A hook or an alias has those variables from the command that started it.
func UserEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
			"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"}, name)
	})
}

// isolatedEnv leaves out all configuration of the user and the system, so no
// hook, merge driver, filter or credential helper of theirs can run.
func isolatedEnv() []string {
	env := []string{"LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_ATTR_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1"}
	for _, name := range []string{"PATH", "TMPDIR", "GIT_EXEC_PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"http_proxy", "https_proxy", "no_proxy", "all_proxy", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// Version is a release of git.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

func (v Version) atLeast(other Version) bool {
	return v.Major > other.Major || v.Major == other.Major && v.Minor >= other.Minor
}

var (
	oldestSupported = Version{2, 39}
	// Before this, merge-tree --stdin holds its answers back until its input closes.
	mergeTreeFlushes = Version{2, 49}
)

// Installed returns the version of the git on PATH, and an error if it is missing or too old.
var Installed = sync.OnceValues(func() (Version, error) {
	var v Version
	out, err := (&Repo{env: isolatedEnv()}).run(context.Background(), "version")
	if err != nil {
		return v, fmt.Errorf("install git %s or later: %w", oldestSupported, err)
	}
	if _, err := fmt.Sscanf(out, "git version %d.%d", &v.Major, &v.Minor); err != nil {
		return v, fmt.Errorf("read git's version from %q: %w", out, err)
	}
	if !v.atLeast(oldestSupported) {
		return v, fmt.Errorf("git %s is too old: install %s or later", v, oldestSupported)
	}
	return v, nil
})
