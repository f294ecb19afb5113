package runner

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

const shell = "/bin/sh"

func (r *Runner) getenv(name string) (value string, ok bool) {
	for _, entry := range slices.Backward(r.settings.Environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

func (r *Runner) path() string {
	path, _ := r.getenv("PATH")
	return cmp.Or(path, "/usr/local/bin:/usr/bin:/bin")
}

func (r *Runner) passedEnv() (env []string) {
	for _, name := range r.settings.PassEnv {
		name = strings.TrimSpace(name)
		if value, ok := r.getenv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// cleanEnv is all that a server's job knows of its surroundings. An image's variables outrank only the first two.
func (r *Runner) cleanEnv(home, temp, cache string, image ...string) []string {
	return slices.Concat([]string{"PATH=" + r.path(), "LANG=C.UTF-8"}, image, []string{
		"HOME=" + home, "TMPDIR=" + temp, "USER=harness", "TERM=dumb", "CI=true",
		"HARNESS_CACHE=" + cache,
		"XDG_CACHE_HOME=" + cache,
		"npm_config_cache=" + filepath.Join(cache, "npm"),
		"GOMODCACHE=" + filepath.Join(cache, "go-mod"),
	}, r.passedEnv())
}
