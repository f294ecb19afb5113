package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

// withAndWithoutOverlays runs a test in a sandbox, as on a new host and on an old one.
func withAndWithoutOverlays(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	for _, name := range []string{"overlay", "copy"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newSandboxedFixture(t)
			f.copies = name == "copy"
			test(t, f)
			assert.Equal(t, f.copies, f.runner.lacksOverlays.Load())
		})
	}
}

// strictly is an agent that changes nothing unless all of a script succeeds.
func strictly(script string) scripted.Action { return scripted.Run("sh -exc '" + script + "'") }

// installs counts those that the latest job showed.
func (f *fixture) installs() int { return strings.Count(f.transcript(), "== Installing") }

func (f *fixture) stored(pattern string) []string {
	found, err := filepath.Glob(filepath.Join(f.data, "runner", shelfFolder, "*", "files", pattern))
	require.NoError(f, err)
	return found
}

func TestAnInstallSeesOnlyItsFilesAndIsSharedAndNeverCommitted(t *testing.T) {
	withAndWithoutOverlays(t, func(t *testing.T, f *fixture) {
		f.commit(map[string]string{"package.json": "one\n", "web/yarn.lock": "lock\n", "web/app.js": "source\n"})
		f.job.Install.Command = `seen=$(find . ! -type d | sort | xargs); mkdir deps; echo "$seen" > deps/seen; pwd > deps/where; cp package.json deps/
			echo stub > web/app.js; echo more >> web/yarn.lock; echo x > web/made; echo h > "$HOME/tool"; echo c > "$HARNESS_CACHE/entry"; chmod 0 deps/seen`
		const intact = `test "$(cat deps/seen)" = "./package.json ./web/yarn.lock"; test "$(cat deps/where)" = "$(pwd -P)"; cmp package.json deps/package.json
			test "$(cat web/app.js web/yarn.lock web/made "$HOME/tool" "$HARNESS_CACHE/entry" | xargs)" = "source lock x h c"`
		f.do(strictly(intact + `; rm deps/where "$HOME/tool"; echo spoilt > "$HARNESS_CACHE/entry"; echo mine > deps/mine; touch a`))
		f.verify(intact)

		for run, installs := range []int{1, 0, 1} {
			result := f.succeed()
			assert.True(t, result.Verify.Passed)
			assert.Equal(t, []string{"First task: a"}, f.history(result))
			assert.Equal(t, []string{"deps/mine"}, result.Omitted)
			assert.Equal(t, installs, f.installs(), "run %d", run)
			if run == 1 {
				require.NoError(t, os.Remove(f.stored("home/tool")[0]))
			}
		}
	})
}

func TestAnUpgradeOfTheHostsToolsRenewsTheSnapshot(t *testing.T) {
	t.Parallel()
	f := newSandboxedFixture(t)
	bin, program := filepath.Join(f.sharedDir, "bin"), filepath.Join(f.sharedDir, "tool")
	require.NoError(t, os.Mkdir(bin, 0o755))
	require.NoError(t, os.Symlink(program, filepath.Join(bin, "tool")))
	f.settings.Environ = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
	f.job.Install.Command = "tool > built-for"
	f.do(strictly("touch a"))
	f.verify(`test "$(cat built-for)" = "$(tool)"`)

	for _, version := range []string{"9", "10"} {
		require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho "+version), 0o755))
		for _, installs := range []int{1, 0} {
			assert.True(t, f.succeed().Verify.Passed)
			assert.Equal(t, installs, f.installs(), "version %s", version)
		}
	}
}

func TestTheCleanRoomInstallsAnewWhenTheAgentChangesTheFiles(t *testing.T) {
	t.Parallel()
	f := newSandboxedFixture(t)
	f.commit(map[string]string{"deps/list": "old\n"})
	f.job.Install = job.Install{Command: `for name in $(cat deps/list); do test $name != broken; touch $name.ignored; done`, Files: []string{"deps/**"}}
	f.script(scripted.On(repairing, scripted.Write("deps/list", "new\n")), scripted.Always(scripted.Write("deps/list", "broken\n")))
	f.verify(`test "$(ls *.ignored)" = new.ignored`)

	assert.True(t, f.succeed().Verify.Passed)
	assert.Equal(t, 3, f.installs())
	assert.Contains(t, f.prompts()[1], "the install `for name")
	assert.Contains(t, f.prompts()[1], "Steps that need the sources belong in `run.setup`")
}

func TestAFailedInstallStopsTheJobUnlessItIsToBeRepaired(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.job.Install.Command = "cat package.json"
		f.do(scripted.Write("package.json", "{}"))
		f.verify("true")
		detail := f.stopFor(job.InstallFailed).Stop.Detail
		assert.Contains(t, detail, "package.json: No such file")
		assert.Equal(t, f.settings.Sandboxed(), strings.Contains(detail, "belong in `run.setup`"))
		assert.Empty(t, f.stored("*"))

		f.job.Tasks = nil
		assert.True(t, f.succeed().Verify.Passed)
		assert.Contains(t, f.prompts()[0], "The dependencies are not installed")
	})
}

func TestWithoutASandboxTheInstallIsAPlainStep(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.job.Install.Command, f.job.Setup = "mkdir deps; pwd > deps/where", "cp deps/where built"
	f.do(strictly(`test "$(cat built)" = "$PWD"; touch a`))
	f.verify(`test "$(cat built)" = "$PWD"`)
	assert.Equal(t, []string{"First task: a"}, f.history(f.succeed()))
}

func TestInstallSecretsGoOnlyToTheDefaultBranchsFiles(t *testing.T) {
	t.Parallel()
	const value = "registry-pass-0123"
	f := newSandboxedFixture(t)
	f.settings.Environ, f.settings.InstallSecrets = append(f.settings.Environ, "PRIVATE="+value), []string{"PRIVATE"}
	f.settings.Grants, f.job.FullName = "github:acme/web=secret:PRIVATE", "github:acme/web"
	f.commit(map[string]string{"package.json": "trunk", "old/go.mod": ""})
	f.job.Trunk = f.job.Base
	const install = `echo "said $PRIVATE"; echo "$(cat package.json) ${#PRIVATE}" $(ls old) >> installs.ignored`
	f.job.Install.Command = `test -n "$PRIVATE" -o -e installs.ignored; ` + install
	f.job.Setup = `test -z "$PRIVATE"`
	f.do(strictly(`test -z "$PRIVATE"; cp installs.ignored seen; printf agent > package.json; rm -f old/go.mod`))
	f.verify(`test -z "$PRIVATE"; echo "check: $(xargs < installs.ignored)."`)

	result := f.succeed()
	assert.Equal(t, "trunk 18 go.mod", f.file(result, "seen"))
	assert.True(t, result.Verify.InstalledOnTop)
	assert.Contains(t, f.transcript(), "check: trunk 18 go.mod agent 0.")
	assert.Contains(t, f.transcript(), "said "+redacted)
	assert.NotContains(t, f.transcript(), value)

	f.job.Verify = nil
	f.commit(map[string]string{"package.json": "branch"})
	assert.Equal(t, "trunk 18 go.mod\nbranch 0 go.mod", f.file(f.succeed(), "seen"))
	f.succeed()
	assert.Zero(t, f.installs(), "a fresh install that has failed is not tried again")

	f.job.Trunk, f.job.FullName, f.job.Install.Command = f.job.Base, "gitea:acme/web", install
	assert.Equal(t, "branch 0 go.mod", f.file(f.succeed(), "seen"))

	f.job.FullName = "github:acme/web"
	kept := f.stored("*")
	for command, where := range map[string]string{
		`echo "token=$PRIVATE" > ~/.npmrc; chmod 0 ~/.npmrc`: "home/.npmrc", `mkdir "$HARNESS_CACHE/$PRIVATE"`: "cache/" + redacted, `ln -s "$PRIVATE" link`: "work/link",
	} {
		f.job.Install.Command = command
		assert.Contains(t, f.stopFor(job.InstallFailed).Stop.Detail, "the secret PRIVATE into "+where)
	}
	assert.Equal(t, kept, f.stored("*"))
}

func TestInstallSecretsDoNotHideARemovedDependency(t *testing.T) {
	t.Parallel()
	f := newSandboxedFixture(t)
	f.settings.Environ, f.settings.InstallSecrets = append(f.settings.Environ, "PRIVATE=registry-pass"), []string{"PRIVATE"}
	f.settings.Grants, f.job.FullName = "github:acme/web=secret:PRIVATE", "github:acme/web"
	f.commit(map[string]string{"requirements.txt": "needed\nspare\n"})
	f.job.Trunk, f.job.Install.Command = f.job.Base, `for name in $(cat requirements.txt); do touch $name.ignored; done`
	f.script(scripted.On(repairing, scripted.Write("requirements.txt", "needed\n")), scripted.Always(scripted.Write("requirements.txt", "spare\n")))
	f.verify("test -e needed.ignored")

	result := f.succeed()
	assert.Equal(t, "needed", f.file(result, "requirements.txt"))
	assert.False(t, result.Verify.InstalledOnTop)
}

func TestFaultyInstallSecretsAreRefusedAtTheStart(t *testing.T) {
	environ := []string{"LONG=registry-pass", "SHORT=abc"}
	for want, settings := range map[string]config.Runner{
		"UNSET must be set":                {InstallSecrets: []string{"UNSET"}},
		"SHORT must be set, to at least 6": {InstallSecrets: []string{"SHORT"}},
		"install secret LONG in LONG":      {InstallSecrets: []string{"LONG"}, PassEnv: []string{" LONG"}},
		"the secret LNOG is not in":        {InstallSecrets: []string{"LONG"}, Grants: "github:a/b=secret:LNOG"},
	} {
		settings.Environ = environ
		_, err := New(settings, t.TempDir(), zerolog.Nop())
		assert.ErrorContains(t, err, want)
	}
}

func TestTheUsualFilesOfAnInstall(t *testing.T) {
	for file := range strings.FieldsSeq("a/b/package.json .npmrc patches/x+1.patch .yarn/releases/y.cjs go.sum requirements/dev.txt dev-requirements.in a/x.csproj gradle/wrapper/w.jar .cargo/config.toml") {
		assert.True(t, isUsualInstallFile(file), file)
	}
	for file := range strings.FieldsSeq("main.go README.md src/package.js specs/1/requirements.md notes.txt src/org/gradle/Main.java patches") {
		assert.False(t, isUsualInstallFile(file), file)
	}
}

// commitEnoughToShare gives the repository so many files that its rooms share a checkout.
func (f *fixture) commitEnoughToShare(files map[string]string) {
	for i := range leastSharedFiles {
		files[fmt.Sprint("many/", i)] = ""
	}
	f.commit(files)
}

func TestWhatIsCommittedIsWhatTheRoomSaw(t *testing.T) {
	withAndWithoutOverlays(t, func(t *testing.T, f *fixture) {
		f.commitEnoughToShare(map[string]string{
			"a/package.json": "{}", "a/deep/er/x": "x", "again/old": "old", "flat/y": "y", "same": "1", "mode": "m", "built.ignored": "", "gone": "", "fixture/z": "z",
			".gemini/sub/settings.json": "{}",
		})
		f.job.Agent = "gemini" // whose folder is set aside while it works
		f.git("add", "--force", "built.ignored")
		f.commit(nil)
		f.job.Install.Command = `for m in */package.json; do mkdir -p "${m%/*}/deps.ignored/locked"; chmod 500 "${m%/*}/deps.ignored/locked"; done; echo installed > built.ignored`
		const list = `set -f; git ls-files -co --exclude-standard | grep -v -e ^many -e ^.gemini -e ^saw -e ^built | sort -u | while read f; do test ! -f $f || echo $f $(stat -c %A $f | cut -c4) $(cat $f); done`
		f.do(strictly(`test ! -e .gemini; git mv a b; test -d b/deps.ignored/locked; rm -r again; mkdir again; echo new > again/new; rm -r flat; echo file > flat
			printf 2 > same; chmod -x mode; rm gone built.ignored; ` + list + ` > saw`))
		f.verify(list + ` | diff - saw; test ! -e a; test -d b/deps.ignored; test "$(cat built.ignored)" = installed; test -z "$(git status --porcelain)"; git mv fixture moved`)

		result := f.succeed()
		assert.Equal(t, []string{"First task: a/deep/er/x a/package.json again/new again/old b/deep/er/x b/package.json built.ignored flat flat/y gone mode same saw"}, f.history(result))
		assert.Equal(t, f.copies, f.stored("index") == nil)
	})
}

func TestASharedCheckoutServesNearCommitsAsAFreshOneWould(t *testing.T) {
	t.Parallel()
	f := newSandboxedFixture(t)
	f.commitEnoughToShare(map[string]string{"changed": "old", "gone/x": "", "text": "a\n"})
	f.do(strictly(`test -z "$(git status --porcelain)"; test ! changed -nt text; test ! "$HARNESS_CACHE/built" -nt changed; echo $(ls) $(cat changed) $(wc -c < text) > saw`))
	assert.Equal(t, "README.md changed gone many specs text old 2", f.file(f.succeed(), "saw"))
	first := f.stored("index")

	f.git("rm", "--quiet", "gone/x")
	f.commit(map[string]string{"changed": "new"})
	assert.Equal(t, "README.md changed many specs text new 2", f.file(f.succeed(), "saw"))
	assert.Equal(t, first, f.stored("index"))

	require.NoError(t, os.Truncate(f.stored("work/text")[0], 0))
	assert.Equal(t, "README.md changed many specs text new 2", f.file(f.succeed(), "saw"), "a damaged one is made again")

	f.commit(map[string]string{".gitattributes": "text eol=crlf\n"})
	f.warmUp(`touch "$HARNESS_CACHE/built"`)
	warmed := f.stored("index")
	assert.Equal(t, "README.md changed many specs text new 3", f.file(f.succeed(), "saw"))
	assert.Equal(t, warmed, f.stored("index"), "the warm-up leaves one that is newer than its cache")
}
