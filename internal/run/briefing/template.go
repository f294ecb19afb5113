package briefing

import (
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/document"
)

// Template returns the template for pull requests that is at the first of places, or "". One that cannot be read counts as none.
func Template(files fs.FS, places []string) string {
	for _, place := range places {
		found := matchAnyCase(files, ".", strings.Split(place, "/"))
		if len(found) != 1 { // among several, only a person can choose
			continue
		}
		file, err := files.Open(found[0])
		if err != nil {
			continue
		}
		data, err := io.ReadAll(io.LimitReader(file, render.MaxTemplateBytes))
		file.Close()
		if err == nil {
			data, err = document.UTF8(data)
		}
		if err == nil {
			return strings.TrimSpace(strings.ToValidUTF8(string(data), ""))
		}
	}
	return ""
}

// matchAnyCase lists what is below dir and fits a pattern in lower case, given in its parts.
func matchAnyCase(files fs.FS, dir string, pattern []string) (found []string) {
	if len(pattern) == 0 {
		return []string{dir}
	}
	entries, _ := fs.ReadDir(files, dir) // a file has none
	for _, entry := range entries {
		if fits, _ := path.Match(pattern[0], strings.ToLower(entry.Name())); fits {
			found = slices.Concat(found, matchAnyCase(files, path.Join(dir, entry.Name()), pattern[1:]))
		}
	}
	return found
}
