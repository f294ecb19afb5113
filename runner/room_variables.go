package runner

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

const shell = "/bin/sh"

func (r *Runner) lookupEnv(name string) (value string, ok bool) {
	for _, entry := range slices.Backward(r.settings.Environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

func (r *Runner) getenv(name string) string {
	value, _ := r.lookupEnv(name)
	return value
}

func (r *Runner) path() string { return cmp.Or(r.getenv("PATH"), "/usr/local/bin:/usr/bin:/bin") }

func variableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

func variableValue(entry string) string {
	_, value, _ := strings.Cut(entry, "=")
	return value
}

// variableFor reverses profile.Name.
func variableFor(prefix, name string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func (r *Runner) passedEnv() (env []string) {
	for _, name := range r.settings.PassEnv {
		name = strings.TrimSpace(name)
		if value, ok := r.lookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// checkPassedEnv refuses a variable that would give every job one of the runner's own secrets, or what only some may use.
func (r *Runner) checkPassedEnv(own secrets) error {
	if r.local {
		return nil
	}
	// These may be a part of a value, as in a URL or a header. Each has the words for it.
	withheld := map[string]string{}
	for _, entry := range r.installSecrets {
		withheld[longestLine(variableValue(entry))] = "the install secret " + variableName(entry)
	}
	for _, server := range r.mcp {
		withheld[server.Key] = "the key " + mcpVariable(server.Name) + "_TOKEN"
	}
	if r.settings.Sandboxed() { // without a sandbox, that is how a job gets out
		for _, login := range r.route.Logins() {
			withheld[login] = "the proxy's login"
		}
	}
	for _, entry := range r.passedEnv() {
		name, value, _ := strings.Cut(entry, "=")
		if slices.Contains(own, strings.TrimSpace(value)) {
			return fmt.Errorf("HARNESS_PASS_ENV would hand the secret in %s to agents; remove it, as the keys of models reach them without it", name)
		}
		for secret, words := range withheld {
			if len(secret) >= shortestSecret && strings.Contains(value, secret) {
				return fmt.Errorf("HARNESS_PASS_ENV would hand %s in %s to every job; remove it there, as the runner uses it for them itself", words, name)
			}
		}
	}
	return nil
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
