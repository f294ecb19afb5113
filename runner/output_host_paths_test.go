package runner

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
)

func TestWithoutHostPaths(t *testing.T) {
	const data, work = "/home/me/my data", "/home/me/my data/runner/jobs/1/work"
	r := &Runner{settings: config.Runner{Environ: []string{"HOME=/home/me/"}}, storage: &storage{dir: data + "/runner"}}
	for text, want := range map[string]string{
		work + "/src/a.go:3: undefined":                  "src/a.go:3: undefined",
		`File "` + work + `/a.py", in ` + work + ".":     `File "a.py", in ..`,
		"cc -I" + work + "/include " + work + " " + work: "cc -Iinclude . .",
		"at file://" + work + "/a.js":                    "at file://a.js",
		data + "/runner/caches/r/go-mod/x.go":            "<data>/runner/caches/r/go-mod/x.go",
		"PATH=/home/me/bin:/home/me/.local/bin:/bin":     "PATH=~/bin:~/.local/bin:/bin",
		"/home/meg /home/me.old testdata/home/me/a":      "/home/meg /home/me.old testdata/home/me/a",
	} {
		require.Equal(t, want, r.withoutHostPaths(text, work))
	}
}
