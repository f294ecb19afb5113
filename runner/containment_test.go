package runner

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

const modelKey = "the-real-model-key"

// holdLock is a shell command that leaves a daemon behind, in a session of its
// own. Its lock shows from outside whether it is alive.
func (f *fixture) holdLock(name string) string {
	return fmt.Sprintf(`(exec 9< %s; flock -s 9; setsid sleep 600 > /dev/null 2>&1 &)`, writeFile(f, f.shared(name+".lock"), ""))
}

// isLocked is the same as a shell condition.
func (f *fixture) isLocked(name string) string {
	return fmt.Sprintf(`test "$(flock -n %s echo free)" != free`, f.shared(name+".lock"))
}

func (f *fixture) needLocks() {
	testenv.Program(f, "flock")
	testenv.Program(f, "setsid")
}

func (f *fixture) locked(name string) bool {
	assert.FileExists(f, f.shared(name+".lock"))
	lock := flock.New(f.shared(name + ".lock"))
	defer lock.Close()
	free, err := lock.TryLock()
	assert.NoError(f, err)
	return !free
}

func TestSetupsDaemonsLiveUntilVerifyEndsAndNoProcessIsLeft(t *testing.T) {
	inAllModes(t, func(t *testing.T, f *fixture) {
		f.needLocks()
		f.job.Setup = f.holdLock("setup") + "; while echo chatter; do sleep 0.05; done &"
		f.do(scripted.Run(f.holdLock("agent") + "; " + f.isLocked("agent") + " && touch a.txt"))
		f.verify(f.isLocked("setup") + "; if " + f.isLocked("agent") + "; then exit 1; fi; " + f.holdLock("verify"))
		f.succeed()
		for _, name := range []string{"setup", "agent", "verify"} {
			assert.False(t, f.locked(name), name)
		}
	})
}

func TestJobsGetACleanEnvironment(t *testing.T) {
	inAllModes(t, func(t *testing.T, f *fixture) {
		f.settings.AnthropicKey, f.settings.PassEnv = modelKey, []string{"WANTED", "UNSET"}
		f.settings.Environ = append(f.settings.Environ, "WANTED=yes", "HOME=/home/operator", "HARNESS_GITHUB_TOKEN=forge-token", "ANTHROPIC_API_KEY="+modelKey)
		f.job.Setup = "env > " + f.note("setup")
		f.do(scripted.Run("env > "+f.note("agent")), scripted.NoChangeNeeded("seen"))
		f.verify("env > " + f.note("verify"))
		f.succeed()
		for _, name := range []string{"setup", "agent", "verify"} {
			env := f.noted(name)
			assert.Contains(t, env, "WANTED=yes\n")
			assert.NotRegexp(t, "UNSET|/home/operator|forge-token|"+modelKey, env)
			assert.Equal(t, name == "agent", strings.Contains(env, "ANTHROPIC_API_KEY=harness-dummy-"), name)
		}
	})
}

func TestALocalJobGetsTheUsersEnvironment(t *testing.T) {
	f := newFixture(t)
	f.settings.Sandbox = "bubblewrap"
	f.settings.Environ = append(f.settings.Environ, "HOME=/home/writer", "ANTHROPIC_API_KEY="+modelKey)
	f.do(scripted.Run(`test "$ANTHROPIC_API_KEY" = ` + modelKey + ` && echo "$HOME has the key" > a.txt`))
	var err error
	f.runner, err = NewLocal(f.settings, f.data, zerolog.Nop())
	require.NoError(t, err)
	defer f.runner.Close()
	assert.Equal(t, "/home/writer has the key", f.file(f.succeed(), "a.txt"))
}

func TestTheSandboxHidesTheServersFilesEvenInsideAToolFolder(t *testing.T) {
	inBothSandboxes(t, func(t *testing.T, f *fixture) {
		tools := filepath.Dir(f.data)
		require.NoError(t, os.Chmod(tools, 0o755))
		link := filepath.Join(t.TempDir(), "link")
		require.NoError(t, os.Symlink(writeFile(t, tools+"/app.pem", "app key"), link))
		f.settings.ToolDirs = append(f.settings.ToolDirs, tools)
		f.settings.SecretFiles = []string{link}
		f.settings.AnthropicKeyFile = writeFile(t, tools+"/model.key", modelKey)
		f.settings.Environ = append(f.settings.Environ, "HARNESS_ADMIN_TOKEN_FILE="+writeFile(t, tools+"/admin", "admin token"), "HOME="+tools)
		f.do(scripted.Run(`for f in $(cat list); do cat $f; done > seen.txt; echo x > ` + tools + `/tool; id -u > uid.txt`))
		f.open()
		f.commit(map[string]string{"list": strings.Join([]string{
			writeFile(t, tools+"/tool", "tool"), tools + "/app.pem", tools + "/model.key", tools + "/admin",
			writeFile(t, tools+"/.docker/config.json", "registries' logins"),
			writeFile(t, f.data+"/harness.db", "database"),
			writeFile(t, f.data+"/runner/warm/other/file", "another repository's cache"),
			writeFile(t, f.data+"/runner/outgoing/bundle", "another run's bundle"),
			writeFile(t, t.TempDir()+"/file", "elsewhere"),
		}, "\n")})

		result := f.succeed()
		assert.Equal(t, "tool", f.file(result, "seen.txt"))
		assert.NotEqual(t, "0", f.file(result, "uid.txt"))
		tool, _ := os.ReadFile(tools + "/tool")
		assert.Equal(t, "tool", string(tool))
	})
}

func TestTheSandboxHidesAnotherRunningJob(t *testing.T) {
	inBothSandboxes(t, func(t *testing.T, f *fixture) {
		meet := f.meeting(2)
		f.do(meet, scripted.Run(`echo $(ls ../../..) $(ls ../..) > `+f.note("seen")), scripted.NoChangeNeeded("seen"))
		d := newDispatcher(f)
		d.queue <- f.job
		d.serve(t.Context(), Server{Slots: 2})
		require.Nil(t, (<-d.results).Stop)
		require.Nil(t, (<-d.results).Stop)
		assert.ElementsMatch(t, []string{"1 agent git", "2 agent git"}, strings.Split(strings.TrimSpace(f.noted("seen")), "\n"), "each sees only itself")
	})
}

func TestTheSandboxReachesOnlyAllowedHosts(t *testing.T) {
	inBothSandboxes(t, func(t *testing.T, f *fixture) {
		f.showProgram("curl")
		f.addToImage("curl")
		var strayRequests atomic.Int32
		allowed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "package") }))
		defer allowed.Close()
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayRequests.Add(1) }))
		defer other.Close()
		f.settings.AllowedHosts = append(f.settings.AllowedHosts, allowed.Listener.Addr().String())
		f.do()
		// The empty --noproxy sends even loopback through the proxy.
		f.job.Setup = fmt.Sprintf(`get() { curl -sf "$@" || echo failed; }
		get --noproxy '' %[1]s; get --noproxy '' --proxytunnel %[1]s
		get --noproxy '' %[2]s; get --noproxy '' --proxytunnel %[2]s; get %[2]s; false`, allowed.URL, other.URL)

		detail := f.stopFor(job.SetupFailed).Stop.Detail
		assert.True(t, strings.HasPrefix(detail, "package\npackage\nfailed\nfailed\nfailed\n"), detail)
		assert.Contains(t, detail, "refused connections to "+other.Listener.Addr().String()+". ")
		assert.Zero(t, strayRequests.Load())
	})
}

func TestTheHarnessRunsNoHookOrGitSettingOfTheAgent(t *testing.T) {
	inAllModes(t, func(t *testing.T, f *fixture) {
		f.git("init", "--quiet", "module")
		f.git("-C", "module", "commit", "--quiet", "--allow-empty", "--message=Module")
		f.commit(map[string]string{".gitattributes": "README.md filter=trap\n"})
		// Wherever the trap went off, the worktree would be writable. It spares the agent's own git, which is asked about submodules.
		f.do(scripted.Run(`set -e
			printf '#!/bin/sh\ntest -n "$HARNESS_CACHE" || touch %s/sprung\ncat\n' "$PWD" > trap; chmod +x trap; trap=$PWD/trap
			for dir in . module nested; do
				git init -q $dir; git -C $dir commit -q --allow-empty -m mine; mkdir -p $dir/.git/hooks; echo x > $dir/file
				for hook in pre-commit post-commit post-index-change reference-transaction; do cp trap $dir/.git/hooks/$hook; done
				for key in core.fsmonitor filter.trap.clean; do git config -f $dir/.git/config $key $trap; git config --global $key $trap; done
			done
			touch README.md; HARNESS_CACHE= git -C module status < /dev/null; mv sprung was-live`))
		result := f.stopFor(job.InSubmodule)
		assert.Equal(t, []string{"First task (unfinished): file nested/file trap was-live"}, f.history(result))
		assert.Empty(t, result.Omitted)
	})
}

func TestSecretsAreRemovedFromAllThatAJobReports(t *testing.T) {
	f := newFixture(t)
	f.settings.Environ = append(f.settings.Environ, "NPM_TOKEN=npm-secret-value", "DATABASE=postgres://app:db-secret-value@db/app")
	f.settings.PassEnv, f.job.Limits.Steps = []string{"NPM_TOKEN", "DATABASE"}, 1
	f.addTask()
	f.script(
		scripted.On("Do the second task.", scripted.NoChangeNeeded("see npm-secret-value")),
		scripted.Always(scripted.Say("It is npm-sec"), scripted.Say("ret-value."), scripted.Run("echo npm-secret-value; touch a.txt")),
	)
	f.verify(`printf %.7s "$NPM_TOKEN"; sleep 0.1; echo "${NPM_TOKEN#???????} $DATABASE" | grep --color=always secret; false`)
	result := f.stopFor(job.StepLimit)

	reported, err := json.Marshal([]any{result, f.progress, f.transcript()})
	require.NoError(t, err)
	assert.NotRegexp(t, "npm-sec|ret-value", string(reported))
	assert.Equal(t, "[redacted] postgres://app:[redacted]@db/app\n", result.Verify.Output)
	assert.Contains(t, f.transcript(), "It is [redacted].")
}

func TestAFileWithASecretIsNotCommitted(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.commit(map[string]string{"compose.yml": "password: for-the-tests-only\n"})
		f.settings.Environ = append(f.settings.Environ, "NPM_TOKEN=npm-secret-value", "DB_PASSWORD=for-the-tests-only", "PGPASSWORD=postgres")
		f.settings.PassEnv = []string{"NPM_TOKEN", "DB_PASSWORD", "PGPASSWORD"}
		f.do(scripted.Run(`echo "$NPM_TOKEN" | tee .gitlab-ci.yml >> README.md; printf '\0%s' "$NPM_TOKEN" > binary; touch "$NPM_TOKEN"; echo "$DB_PASSWORD $PGPASSWORD" > a.txt`))
		result := f.stopFor(job.SecretInWork)
		assert.ElementsMatch(t, []string{".gitlab-ci.yml", "README.md", "binary", "[redacted]"}, strings.Fields(result.Stop.Detail))
		assert.Equal(t, []string{"First task (unfinished): a.txt"}, f.history(result))
	})
}

func TestLogsAndResultsAreCapped(t *testing.T) {
	f := newFixture(t)
	f.job.Limits.Steps = 1
	f.do(scripted.FloodText(maxTranscriptBytes+1<<20), scripted.NoChangeNeeded("said enough"))
	f.verify(`head -c 3000000 /dev/zero | tr '\0' x; printf '\nthe \0\377end\n'; false`)
	assert.Equal(t, "the end\n", f.stopFor(job.StepLimit).Verify.Output)
	assert.InDelta(t, maxTranscriptBytes, len(f.transcript()), 100)
}

func TestALoginIsLentToTheAgentAloneAndItsRenewalKept(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.job.Agent = "codex"
		file := writeFile(t, t.TempDir()+"/auth.json", `{"tokens": {"refresh_token": "first-refresh-token"}}`)
		f.settings.Logins = map[string]string{"codex": file}
		f.job.Setup = "test ! -e ~/.codex/auth.json"
		f.verify(f.job.Setup)
		f.do(scripted.Run(`cat ~/.codex/auth.json; sed s/first/second/ ~/.codex/auth.json > ~/new; mv ~/new ~/.codex/auth.json`),
			scripted.NoChangeNeeded("now second-refresh-token"))
		assert.Equal(t, "now [redacted]", f.succeed().Tasks[0].Reason)
		assert.Contains(t, f.transcript(), `"refresh_token": "[redacted]"`)
		renewed, _ := os.ReadFile(file)
		assert.JSONEq(t, `{"tokens": {"refresh_token": "second-refresh-token"}}`, string(renewed))
	})
}

func TestWithoutAWorkingSandboxJobsAreRefused(t *testing.T) {
	f := newFixture(t)
	f.settings = config.Runner{Environ: []string{"PATH=" + t.TempDir()}}
	assert.ErrorContains(t, f.open().CheckSandbox(t.Context()), "HARNESS_SANDBOX=none")
	assert.Contains(t, f.stopFor(job.NoSandbox).Stop.Detail, "bubblewrap")
}

func TestAnAgentOutsideTheToolFoldersIsExplained(t *testing.T) {
	f := newSandboxedFixture(t)
	f.settings.AgentCommand = map[string]string{"claude": writeFile(t, t.TempDir()+"/agent", "#!/bin/sh\n")}
	require.NoError(t, f.open().CheckSandbox(t.Context()))
	assert.ErrorContains(t, f.open().CheckAgent(t.Context(), "claude"), "HARNESS_TOOL_DIRS")
	assert.Contains(t, f.stopFor(job.AgentMissing).Stop.Detail, "HARNESS_TOOL_DIRS")
}

func TestBadSettingsAreNamed(t *testing.T) {
	notJSON := writeFile(t, t.TempDir()+"/login", "token")
	for want, settings := range map[string]config.Runner{
		"no scheme or path":          {AllowedHosts: []string{"https://example.com/"}},
		"HARNESS_TOOL_DIRS: stat":    {ToolDirs: []string{t.TempDir() + "/missing"}},
		"the whole host":             {ToolDirs: []string{"/"}},
		"is not JSON":                {Logins: map[string]string{"claude": notJSON}},
		"none of claude":             {Logins: map[string]string{"aider": notJSON}},
		"would hand the secret in K": {AnthropicKey: modelKey, PassEnv: []string{"K"}, Environ: []string{"K=" + modelKey}},
	} {
		_, err := New(settings, t.TempDir(), zerolog.Nop())
		assert.ErrorContains(t, err, want)
	}
}

func TestTheSandboxCannotWriteTheHarnesssGitFiles(t *testing.T) {
	inBothSandboxes(t, func(t *testing.T, f *fixture) {
		f.do(scripted.Run(`for dir in ../../git/objects "$(cat ../../git/objects/info/alternates)"; do
		test -d $dir && { touch $dir/new && echo written || echo refused; }; done > a.txt; ls ../../git >> a.txt`))
		assert.Equal(t, "refused\nrefused\nobjects", f.file(f.succeed(), "a.txt"))
	})
}

func TestTheAgentAndVerifyEachGetTheDatabaseThatSetupStarts(t *testing.T) {
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(installed) == 0 {
		testenv.Missing(t, "PostgreSQL's server, as Debian installs it")
	}
	t.Parallel()
	f := newSandboxedFixture(t)
	f.settings.Environ = []string{"PATH=" + installed[0] + ":" + os.Getenv("PATH")}
	const psql = "psql -h localhost -d postgres -Atc "
	f.job.Setup = "initdb --no-sync -D db; pg_ctl start -D db -l db.log -o '-k /tmp -F'"
	f.do(scripted.Run(psql + "'create table t as select 42; checkpoint' > /dev/null && " + psql + "'table t' > a.txt"))
	f.verify("grep -x 42 a.txt; " + psql + "'create table t as select 43'")
	assert.Equal(t, []string{"First task: a.txt"}, f.history(f.succeed()))
}
