package image

import (
	"path"
	"slices"
	"strings"
)

// usualPath is what container engines give an image that has no PATH.
const usualPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// writtenFolders are the variables by which the languages' official images name a folder that tools write to.
var writtenFolders = []string{"GOPATH", "CARGO_HOME", "GEM_HOME", "BUNDLE_APP_CONFIG", "GRADLE_USER_HOME", "COMPOSER_HOME", "PNPM_HOME"}

// Env returns the image's variables, which always include PATH. Since its files are read-only, each folder
// that tools write to moves into home. The programs and gems that the image has there are still found.
func (i *Image) Env(home string) (env []string) {
	search := usualPath
	var moved []string
	for _, entry := range i.variables {
		switch name, value, ok := strings.Cut(entry, "="); {
		case !ok || name == "" || strings.Contains(entry, "\x00"):
		case name == "PATH":
			search = value
		case slices.Contains(writtenFolders, name) && path.IsAbs(value):
			moved = append(moved, path.Clean(value))
			env = append(env, name+"="+inHome(home, value))
			if name == "GEM_HOME" {
				env = slices.Insert(env, 0, "GEM_PATH="+value+":") // the last colon stands for Ruby's own
			}
		default:
			env = append(env, entry)
		}
	}
	var dirs []string
	for dir := range strings.SplitSeq(search, ":") {
		if slices.ContainsFunc(moved, func(folder string) bool { return strings.HasPrefix(dir+"/", folder+"/") }) {
			dirs = append(dirs, inHome(home, dir))
		}
		dirs = append(dirs, dir)
	}
	return append(env, "PATH="+strings.Join(dirs, ":"))
}

func inHome(home, folder string) string { return path.Join(home, ".image", path.Clean(folder)) }
