package runner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/imagetest"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
)

// realProjects are those that testdata/real-images.sh puts in FOLDER. Each task adds a function and its test.
var realProjects = map[string]struct{ install, verify, work, others, version string }{
	"go": {
		install: "GOPROXY=file://FOLDER/go-modules/cache/download GOSUMDB=off go mod download", verify: "GOPROXY=off go test -vet=off .",
		work: `printf 'package cast\n\nfunc Twice(v any) int { return 2 * ToInt(v) }\n' > twice.go
			printf 'package cast\n\nimport "testing"\n\nfunc TestTwice(t *testing.T) {\n\tif Twice("2") != 4 {\n\t\tt.Fail()\n\t}\n}\n' > twice_test.go
			go version > seen`,
		others: "node", version: "go1.19",
	},
	"node": {
		install: `cp -r FOLDER/npm-cache "$npm_config_cache"; npm ci --offline --no-audit --ignore-scripts`, verify: "node_modules/.bin/tape 'test/*.js'",
		work: `echo "module.exports.line = s => module.exports(s.split(' '))" >> index.js
			echo "require('tape')('line', t => { t.equal(require('../').line('-n 2').n, 2); t.end() })" > test/line.js
			node --version > seen`,
		others: "go", version: "v18.",
	},
}

func TestOneRunnerVerifiesRealProjectsEachInItsOwnImage(t *testing.T) {
	folder := os.Getenv(realImages)
	if folder == "" {
		t.Skip("set " + realImages + " to a folder that testdata/real-images.sh has made")
	}
	if !scriptedtest.Isolated(t) {
		return
	}
	images := imagetest.NewRegistry()
	defer images.Close()
	model := scriptedtest.NewModelFunc(t, func(prompt string) scriptedtest.Answer {
		p := realProjects["go"]
		if strings.Contains(prompt, "Task: node") {
			p = realProjects["node"]
		}
		return scriptedtest.Answer{Text: "Done.", Shell: p.work + "; command -v " + p.others + " >> seen; true"}
	})
	host := newSandboxedFixture(t)
	host.showAgent("claude-agent-acp")
	host.settings.ToolDirs, host.settings.AllowedHosts = append(host.settings.ToolDirs, folder), []string{images.Host}
	host.settings.AnthropicKey, host.settings.AnthropicURL = modelKey, model.Endpoint("claude", "").URL
	for language, p := range realProjects {
		layer, err := os.ReadFile(filepath.Join(folder, language+".tar.gz"))
		require.NoError(t, err)
		f := newFixture(t)
		f.runner, f.data = host.open(), host.data
		require.NoError(t, os.Remove(filepath.Join(f.origin, "README.md")))
		require.NoError(t, os.Remove(filepath.Join(f.origin, ".gitignore")))
		require.NoError(t, os.CopyFS(f.origin, os.DirFS(filepath.Join(folder, language))))
		f.commit(nil)
		f.job.Repo, f.job.Tasks[0].Prompt, f.job.Limits.Timeout = language, "Task: "+language, 5*time.Minute
		f.job.RootImage = images.Push(t, language, imagetest.Build(t, []string{"GOPATH=/go", "CGO_ENABLED=0"}, layer))
		f.job.Install.Command = strings.ReplaceAll(p.install, "FOLDER", folder)
		f.verify(p.verify)
		for _, isFirst := range []bool{true, false} {
			began, result := time.Now(), f.succeed()
			t.Log(language, time.Since(began).Round(time.Millisecond), f.file(result, "seen"))
			assert.True(t, result.Verify.Passed)
			assert.Equal(t, job.Failed, result.Verify.NewTests, "on the old code")
			assert.Regexp(t, "^[^\n]*"+p.version+"[^\n]*$", f.file(result, "seen"), "its own toolchain, and not the other")
			assert.Equal(t, isFirst, strings.Contains(f.transcript(), "== Pulling"))
			assert.Equal(t, isFirst, strings.Contains(f.transcript(), "== Installing"))
		}
	}
}
