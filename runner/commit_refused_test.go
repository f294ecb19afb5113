package runner

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

const (
	plainText = "correct-horse-battery"
	pointer   = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n"
)

// shown is all of a job that leaves its runner, but for the commits.
func (f *fixture) shown(result job.Result) string {
	recording := string(f.trace.recording.unsent)
	for line := range strings.Lines(recording) {
		data, _ := fileData([]byte(line))
		recording += string(data)
	}
	return fmt.Sprintf("%+v %+v %+v", result, result.Stop, f.progress) + string(f.trace.steps.unsent) + string(f.trace.log.unsent) + recording + f.transcript()
}

func TestTextThatGitShouldEncryptGoesNowhere(t *testing.T) {
	t.Parallel()
	writes := scripted.Run("mkdir -p secrets; echo PASSWORD=" + plainText + " | tee secrets/db.env; echo pw = hunter2 > copy.txt; seq 9999 >> secrets/db.env; echo B=hunter2 >> secrets/db.env; echo a > a.txt")
	for name, more := range map[string]scripted.Action{
		"plainly":               scripted.Say("I set " + plainText),
		"without the rule":      scripted.Write(".gitattributes", ""),
		"with a question":       scripted.NeedsPerson("Is " + plainText + " right?"),
		"by an agent that dies": scripted.Crash(plainText),
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, f *fixture) {
				f.commit(map[string]string{".gitattributes": "secrets/** filter=git-crypt diff=git-crypt\n"})
				f.trace = newTrace()
				f.do(writes, more)
				result := f.stopFor(job.FilteredFile)
				assert.Equal(t, "secrets/db.env (filter=git-crypt)\ncopy.txt (repeats the text of such a file)", result.Stop.Detail)
				assert.Equal(t, "a", f.file(result, "a.txt"))
				assert.NotContains(t, f.git("log", "--patch", result.Head), plainText)
				assert.NotContains(t, f.shown(result), plainText)
			})
		})
	}
}

func TestWhatWasHeldBackIsShownOnceTheFilesAreKnown(t *testing.T) {
	f := newFixture(t)
	f.commit(map[string]string{".gitattributes": "secrets/** filter=git-crypt\n"})
	f.trace = newTrace()
	f.do(scripted.Write("a.txt", "a"), scripted.Say("All done."))
	f.succeed()
	for _, stream := range []*stream{&f.trace.steps, &f.trace.log, &f.trace.recording} {
		assert.Contains(t, string(stream.unsent), "All done.", stream.name)
	}
}

func TestARuleThatComesWithTheWorkCountsToo(t *testing.T) {
	f := newFixture(t)
	f.addTask()
	f.script(scripted.On("Do the second task.", scripted.Write(".gitattributes", "*.env filter=crypt\n")), scripted.Always(scripted.Run("echo "+plainText+" | tee db.env copy")))
	result := f.stopFor(job.FilteredFile)
	assert.Equal(t, []string{"db.env", "copy"}, result.Filtered)
	assert.True(t, result.Confidential)
	assert.NotContains(t, f.transcript(), plainText)
}

func TestFilesOfGitLFS(t *testing.T) {
	t.Parallel()
	for work, want := range map[string]string{
		"echo picture > new.png": "",
		"echo more >> old.png":   "",
		"cp old.png old.dat":     "",
		"mv old.png moved.png":   "moved.png old.png",
		"rm old.png":             "old.png",
		"chmod -x old.png":       "old.png",
	} {
		t.Run(work, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.commit(map[string]string{".gitattributes": "*.png filter=lfs -text\n", "old.png": pointer})
			f.do(scripted.Run("touch a; " + work))
			if want == "" {
				assert.Equal(t, []string{"First task (unfinished): a"}, f.history(f.stopFor(job.FilteredFile)))
			} else {
				assert.Equal(t, []string{"First task: a " + want}, f.history(f.succeed()))
			}
		})
	}
}

func TestSubmodules(t *testing.T) {
	t.Parallel()
	const clone = "git clone -q $LIBRARY sub; "
	for name, c := range map[string]struct{ setup, work, want string }{
		"untouched":                {"", "true", "sub first"},
		"a file in its folder":     {"", "echo x > sub/new", ""},
		"an ignored one":           {"", "echo x > sub/new.ignored", ""},
		"removed":                  {"", "git rm -q sub", ""},
		"its folder removed":       {"", "rmdir sub", ""},
		"moved":                    {"", "git mv sub lib", "lib first"},
		"moved by hand":            {"", "mv sub lib; git config -f .gitmodules submodule.sub.path lib", "lib first"},
		"set to another commit":    {"", "git update-index --cacheinfo 160000,$SECOND,sub", "sub second"},
		"with git spoilt":          {"", "rm -rf .git; git init -q", "sub first"},
		"fetched":                  {"", clone + "git -C sub checkout -q $FIRST", "sub first"},
		"fetched and updated":      {"", clone, "sub second"},
		"fetched and edited":       {"", clone + "echo x >> sub/file", ""},
		"with a commit of its own": {"", clone + "git -C sub commit -q --allow-empty -m mine", ""},
		"filled by setup":          {"echo x > sub/file", "true", "sub first"},
		"and edited then":          {"echo x > sub/file", "echo y >> sub/file", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, library := newFixture(t), newFixture(t)
			library.commit(map[string]string{"file": "1"})
			first := library.job.Base
			library.commit(map[string]string{"file": "2"})
			require.NoError(t, os.Mkdir(filepath.Join(f.origin, "sub"), 0o755))
			f.git("update-index", "--add", "--cacheinfo", "160000,"+first+",sub")
			f.commit(map[string]string{".gitmodules": "[submodule \"sub\"]\n\tpath = sub\n\turl = ../library\n"})
			f.job.Setup = c.setup
			f.do(scripted.Run("touch a; " + strings.NewReplacer("$LIBRARY", library.origin, "$FIRST", first, "$SECOND", library.job.Base).Replace(c.work)))
			result := f.execute()
			if c.want == "" && !strings.Contains(name, "removed") {
				require.Equal(t, &job.Stop{Cause: job.InSubmodule, Detail: "sub"}, result.Stop)
				assert.Equal(t, []string{"First task (unfinished): a"}, f.history(result))
				return
			}
			require.Nil(t, result.Stop)
			var found []string
			for line := range strings.Lines(f.git("ls-tree", "-r", "--format=%(objectmode) %(path) %(objectname)", result.Head)) {
				if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "160000 "); ok {
					found = append(found, strings.NewReplacer(first, "first", library.job.Base, "second").Replace(rest))
				}
			}
			assert.Equal(t, c.want, strings.Join(found, ", "))
		})
	}
}

func TestLineEndsThatTheAgentDidNotChangeAreNotItsWork(t *testing.T) {
	t.Parallel()
	for _, rule := range []string{"* text\n", "* text eol=crlf\n"} {
		for work, want := range map[string][]string{"true": nil, "touch *.bat": nil, "touch *.bat; echo a > a": {"First task: a"}} {
			f := newFixture(t)
			f.commit(map[string]string{"crlf.bat": "a\r\nb\r\n", "mixed.bat": "a\r\nb\n"})
			writeFile(t, filepath.Join(f.origin, ".gitattributes"), rule)
			f.git("add", ".gitattributes")
			f.git("commit", "--quiet", "--message=Attributes")
			f.job.Base = f.git("rev-parse", "HEAD")
			f.job.Start = f.job.Base
			f.do(scripted.Run(work))
			result := f.execute()
			assert.Equal(t, want, f.history(result), work)
			assert.Equal(t, want == nil, result.Stop != nil && result.Stop.Cause == job.NothingChanged, work)
		}
	}
}

func TestAFileThatIsTrackedInSpiteOfARuleSurvivesAMove(t *testing.T) {
	f := newFixture(t)
	writeFile(t, filepath.Join(f.origin, "assets", "manual[1].ignored"), "manual")
	f.git("add", "--force", "assets")
	f.commit(nil)
	f.do(scripted.Run("mv assets static; touch static/other.ignored"))
	assert.Equal(t, []string{"First task: assets/manual[1].ignored static/manual[1].ignored"}, f.history(f.succeed()))
}

func TestNoIgnoredFileIsRecordedOrCommitted(t *testing.T) {
	f := newFixture(t)
	f.addTask()
	f.commit(map[string]string{".gitignore": ".env\nbuild/\n"})
	f.trace = newTrace()
	encoded := base64.StdEncoding.EncodeToString([]byte(plainText))
	secret := "echo " + encoded + " | base64 -d"
	f.job.Setup = secret + " > .env"
	f.script(scripted.On("Do the second task.", scripted.Write(".gitignore", "build/\n"), scripted.Run("echo >> .env")),
		scripted.Always(scripted.Run("echo >> .env; mkdir -p build/x; "+secret+" > build/x/y"), scripted.Write("a.txt", "the work")))
	result := f.succeed()
	assert.Equal(t, []string{"First task: a.txt", "Second task: .gitignore"}, f.history(result))
	assert.Contains(t, f.shown(result), "the work")
	assert.NotContains(t, f.shown(result), plainText)
}
