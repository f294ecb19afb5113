package runner

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/imagetest"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

// pushTool makes the job's image one whose program "tool" prints a version.
func (f *fixture) pushTool(tag, version string) {
	f.pushImage(tag, []string{"PATH=/go/bin:/opt/tool:/usr/bin", "FLAVOUR=mint", "HOME=/root", "GOPATH=/go"}, imagetest.File("opt/tool/tool", "#!/bin/sh\necho "+version))
}

func TestEachRoomHasTheImageAndNothingBuiltInAnotherOne(t *testing.T) {
	t.Parallel()
	f := newImageFixture(t)
	tag := strings.ToLower(rand.Text())
	f.pushTool(tag, "1")
	f.job.Install.Command = `tool > installed.ignored; mkdir -p "$GOPATH/bin"; cp /opt/tool/tool "$GOPATH/bin/own"`
	f.do(scripted.Run(`echo $(tool) $(own) $FLAVOUR $(cat installed.ignored "$HARNESS_CACHE/warm" 2> /dev/null) > seen`))
	f.verify(`test "$(cat installed.ignored)" = "$(tool)"; test -w "$HOME"; test -z "$(command -v tar)"`)
	const warm = `echo warm$(tool) > "$HARNESS_CACHE/warm"`
	f.job.Warmup = &job.Warmup{Commit: f.job.Base, Install: f.job.Install, Setup: warm}
	assert.Equal(t, "1 1 mint 1", f.file(f.succeed(), "seen"))
	assert.Regexp(t, "(?s)== Pulling .* is sha256:.*== Installing", f.transcript())

	f.warmUp(warm)
	assert.Equal(t, "1 1 mint 1 warm1", f.file(f.succeed(), "seen"))
	assert.NotRegexp(t, "== (Pulling|Installing)", f.transcript())
	assert.False(t, f.runner.needsWarmup(f.job))

	f.pushTool(tag, "2")
	assert.Equal(t, "2 2 mint 2", f.file(f.succeed(), "seen"))
	assert.True(t, f.runner.needsWarmup(f.job))
}

func TestTheDefaultBranchNamesTheDevcontainersImage(t *testing.T) {
	t.Parallel()
	f := newImageFixture(t)
	const file = ".devcontainer/devcontainer.json"
	f.pushTool("", "trunk")
	f.git("switch", "--quiet", "--create", "main")
	f.commit(map[string]string{file: fmt.Sprintf("{\n// ours\n\"image\": %q,\n}", f.job.RootImage)})
	f.job.RootImage, f.job.Trunk = "devcontainer", f.job.Base
	f.git("switch", "--quiet", f.job.Branch)
	f.commit(map[string]string{file: `{"build": {}}`})
	f.do(scripted.Run("tool > seen"))
	assert.Equal(t, "trunk", f.file(f.succeed(), "seen"))

	f.job.Trunk = f.job.Base
	assert.Contains(t, f.stopFor(job.ImageFailed).Stop.Detail, file+" needs a build")
}

func TestARegistrysLoginServesOnlyTheRepositoriesThatAreGrantedIt(t *testing.T) {
	t.Parallel()
	f := newImageFixture(t)
	private := registry.Behind(t, func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == "password" {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	docker := t.TempDir()
	writeFile(t, docker+"/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, private, base64.StdEncoding.EncodeToString([]byte("runner:password"))))
	f.settings.Environ = append(f.settings.Environ, "DOCKER_CONFIG="+docker)
	f.settings.AllowedHosts, f.settings.Grants = []string{private}, "github:acme/web=registry:"+private
	f.job.RootImage, f.job.FullName = private+"/base", "github:acme/web"
	f.do(scripted.Write("a.txt", "a"))
	f.succeed()

	f.job.Repo, f.job.FullName = "other", "github:acme/other"
	assert.Contains(t, f.stopFor(job.ImageFailed).Stop.Detail, "HARNESS_GRANTS")
	f.job.RootImage = registry.Host + "/base"
	assert.Contains(t, f.stopFor(job.ImageFailed).Stop.Detail, "HARNESS_ALLOWED_HOSTS")
}

func TestAnImageNeedsASandbox(t *testing.T) {
	f := newFixture(t)
	f.job.RootImage = "localhost/base"
	f.do()
	assert.Contains(t, f.stopFor(job.NoSandbox).Stop.Detail, "run.image needs one")
}

func TestAnAgentThatCannotStartInAnImageIsExplained(t *testing.T) {
	t.Parallel()
	f := newImageFixture(t)
	f.showProgram("node")
	f.settings.AgentCommand = map[string]string{
		"claude": writeFile(t, f.shared("agent"), "#!/usr/bin/env -S node --no-warnings\n"),
		"hidden": writeFile(t, t.TempDir()+"/agent", "#!/bin/sh\n"), "missing": "no-such-agent",
	}
	assert.Regexp(t, `(?s)Node.js.* does not start in it.*error while loading shared libraries`, f.stopFor(job.ImageFailed).Stop.Detail)
	for name, words := range map[string]string{"hidden": "HARNESS_TOOL_DIRS", "missing": "was not found"} {
		f.job.Agent = name
		assert.Contains(t, f.stopFor(job.AgentMissing).Stop.Detail, words)
	}
}
