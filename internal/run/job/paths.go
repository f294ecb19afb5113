package job

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matches reports whether a pattern is the file or a folder above it, as it stands or as a glob.
func Matches(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.TrimPrefix(path.Clean("/"+pattern), "/")
		for name := path.Clean(file); name != "." && name != "/"; name = path.Dir(name) {
			if name == pattern || doublestar.MatchUnvalidated(pattern, name) {
				return true
			}
		}
		return pattern == ""
	})
}

// AppliesTo reports whether the check is to run for work that changed these files.
func (c Check) AppliesTo(changed []string) bool {
	return len(c.Paths) == 0 || slices.ContainsFunc(changed, func(file string) bool { return Matches(c.Paths, file) })
}
