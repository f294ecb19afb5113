package runner

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/lib/lfs"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func pointerTo(content string) lfs.Pointer {
	p, _ := lfs.PointerTo(strings.NewReader(content))
	return p
}

// withLFS has the real git-lfs serve the job, as in a checkout. Nobody has the object of lost.png.
func (f *fixture) withLFS() {
	testenv.Program(f, "git-lfs")
	f.git("config", "filter.lfs.process", "git-lfs filter-process")
	f.commit(map[string]string{
		".gitattributes": "*.png filter=lfs -text\n", "old.png": "old\n", "twin.png": "two\n", "plain.dat": "plain\n", "lost.png": string(pointerTo("lost\n").Text()),
	})
	f.job.Checkout = f.origin
}

func TestWritingFilesInLFS(t *testing.T) {
	t.Parallel()
	const secret = "a-value-that-is-secret"
	for name, c := range map[string]struct {
		work, changed string
		// stored has the content of files that must be pointers, and plain that of those that must not.
		stored, plain map[string]string
		cause         job.Cause
	}{
		"written": {
			work: "echo new > 'new one.png'; echo more >> old.png; cp -p twin.png copy.dat; touch twin.png empty.png", changed: "copy.dat empty.png new one.png old.png",
			stored: map[string]string{"new one.png": "new\n", "old.png": "old\nmore\n"}, plain: map[string]string{"copy.dat": "two", "empty.png": ""},
		},
		"with its size and time kept": {work: "touch -r old.png twin.png; cp -p twin.png old.png", changed: "old.png", stored: map[string]string{"old.png": "two\n"}},
		"moved": {
			work: "git mv old.png moved.png; mv lost.png gone.png; chmod -x twin.png", changed: "gone.png lost.png moved.png old.png twin.png",
			stored: map[string]string{"moved.png": "old\n", "twin.png": "two\n"},
		},
		"with other rules": {
			work: "printf '*.dat filter=lfs\\nlost.png filter=lfs\\n' > .gitattributes", changed: ".gitattributes old.png plain.dat twin.png",
			stored: map[string]string{"plain.dat": "plain\n"}, plain: map[string]string{"old.png": "old"},
		},
		"an edited pointer": {work: "echo more >> lost.png", cause: job.LFSRefused},
		"a made-up pointer": {work: "sed 's/size 5/size 6/' lost.png > new.png", cause: job.LFSRefused},
		"with a secret":     {work: "echo " + secret + " >> old.png", cause: job.SecretInWork},
		"another filter":    {work: "echo '*.env filter=git-crypt' > .git/rule; mkdir x; cp .git/rule x/.gitattributes; echo b > x/b.env", changed: "x/.gitattributes", cause: job.FilteredFile},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.withLFS()
			f.settings.Secrets = []string{secret}
			f.do(scripted.Run("echo a > a; " + c.work))
			result := f.execute()
			if c.cause == "" {
				require.Nil(t, result.Stop)
			} else {
				require.NotNil(t, result.Stop)
				assert.Equal(t, c.cause, result.Stop.Cause, result.Stop.Detail)
			}
			_, changed, _ := strings.Cut(f.history(result)[0], ": ")
			assert.ElementsMatch(t, strings.Fields("a "+c.changed), strings.Fields(changed))
			objects := lfs.Folder(filepath.Join(f.origin, ".git", "lfs", "objects"))
			for file, content := range c.stored {
				assert.Equal(t, string(pointerTo(content).Text()), f.file(result, file)+"\n")
				assert.True(t, objects.Has(pointerTo(content)), file)
			}
			for file, content := range c.plain {
				assert.Equal(t, content, f.file(result, file))
			}
			assert.False(t, objects.Has(pointerTo("old\n"+secret+"\n")))
			require.Len(t, result.Unfetched, 1)
			assert.Contains(t, f.prompts()[0], "lost.png: your git-lfs could not get")
		})
	}
}

func TestFilesThatLFSDidNotTakeWaitForARetry(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.withLFS()
	f.script(scripted.On("An earlier attempt", scripted.Say("Done.")), scripted.Always(scripted.Run(`echo a > a
		mkdir -p new; echo new > new/one.png; chmod +x new/one.png; echo more >> old.png; echo more >> twin.png`)))
	objects := lfs.Folder(filepath.Join(f.origin, ".git", "lfs", "objects"))
	var obstacles []string
	for _, content := range []string{"new\n", "old\nmore\n", "two\nmore\n"} {
		obstacles = append(obstacles, writeFile(t, filepath.Dir(objects.Path(pointerTo(content))), ""))
	}
	stopped := f.stopFor(job.LFSRefused)
	assert.Equal(t, []string{"First task (unfinished): a"}, f.history(stopped))
	assert.Contains(t, stopped.Stop.Detail, "<data>/runner/unsent/repo-"+stopped.Unsent.Folder+"/files")

	// The outage lasts through one retry, and a person changes one of the files.
	f.job.Tasks, f.job.Unsent = nil, stopped.Unsent
	f.commit(map[string]string{"twin.png": "theirs\n"})
	f.job.Unsent = f.stopFor(job.LFSRefused).Unsent
	assert.Equal(t, []string{"new/one.png", "old.png"}, f.job.Unsent.Paths)
	assert.Len(t, f.unsent("old.png"), 1, "a retry adds no copy")
	assert.Contains(t, f.prompts()[1], "if the work lacks them: twin.png\n")
	for _, obstacle := range obstacles {
		require.NoError(t, os.Remove(obstacle))
	}
	result := f.succeed()
	assert.Nil(t, result.Unsent)
	assert.Empty(t, f.unsent("old.png"))
	assert.Len(t, f.unsent("twin.png"), 1, "no commit has it")
	assert.Equal(t, []string{job.RepairSubject + ": new/one.png old.png"}, f.history(result))
	assert.Equal(t, string(pointerTo("old\nmore\n").Text()), f.file(result, "old.png")+"\n")
	assert.True(t, objects.Has(pointerTo("new\n")))
	assert.Contains(t, f.git("ls-tree", result.Head, "new/one.png"), "100755")

	f.runner.storage.expire(time.Now().Add(datadir.MirrorMemory))
	assert.Empty(t, f.unsent("*"))
	assert.Equal(t, f.job.Base, f.succeed().Head)
	assert.Contains(t, f.prompts()[3], "if the work lacks them: new/one.png, old.png\n")
}

// unsent lists the runner's copies of a file that LFS did not take.
func (f *fixture) unsent(file string) []string {
	copies, err := filepath.Glob(filepath.Join(f.data, storageFolder, unsentFolder, "*", "files", file))
	require.NoError(f, err)
	return copies
}

// withoutUploads has LFS refuse each file with this content.
func (f *fixture) withoutUploads(content string) {
	objects := lfs.Folder(filepath.Join(f.origin, ".git", "lfs", "objects"))
	writeFile(f, filepath.Dir(objects.Path(pointerTo(content))), "")
}

func TestUnsentFilesReplaceNothingThatAPersonHasPutInTheirWay(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.withLFS()
	f.withoutUploads("new\n")
	f.script(scripted.On("An earlier attempt", scripted.Say("Done.")), scripted.Always(scripted.Run("mkdir art; echo new > art/one.png; echo new > two.png")))
	f.job.Tasks, f.job.Unsent = nil, f.stopFor(job.LFSRefused).Unsent
	f.commit(map[string]string{"art": "theirs\n", "two.png/notes": "theirs\n"})

	assert.Equal(t, f.job.Base, f.succeed().Head)
	assert.Contains(t, f.prompts()[1], "if the work lacks them: art/one.png, two.png\n")

	f.job.Repo = "another"
	f.git("rm", "-r", "art", "two.png")
	f.commit(map[string]string{"other": ""})
	assert.Equal(t, f.job.Base, f.succeed().Head, "nor do they go to another repository")
}

func TestUnsentFilesCannotFillTheRunnersDisk(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.withLFS()
	f.withoutUploads("new\n")
	f.settings.JobDisk = "20MiB"
	writeFile(t, filepath.Join(f.data, storageFolder, unsentFolder, "other-job", "files", "large.png"), strings.Repeat("x", 4<<20))
	f.do(scripted.Run("echo new > new.png"))

	assert.Contains(t, f.stopFor(job.LFSRefused).Stop.Detail, "the runner could not keep it either")
	assert.Empty(t, f.unsent("new.png"))
	assert.Len(t, f.unsent("large.png"), 1)
}

func TestEachRoomHasTheRealFilesAndAGitThatKnowsThem(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		if f.settings.Sandbox == "none" {
			f.job.Setup = "git lfs install"
		} else { // without git-lfs, and on an overlay
			for i := range leastSharedFiles {
				writeFile(t, filepath.Join(f.origin, "many", strconv.Itoa(i)), "")
			}
		}
		f.withLFS()
		const isClean = `test -z "$(git status --porcelain)"`
		f.do(scripted.Run(`set -e; grep -qx old old.png; ` + isClean + `; touch old.png; ` + isClean + `
			echo spoilt > twin.png; git checkout -q twin.png; grep -qx two twin.png
			echo NEW > old.png; git stash -q; grep -qx old old.png; git stash pop -q; grep -qx NEW old.png; echo fine > agent`))
		// The check's edit of old.png is committed, and that of twin.png is not.
		f.verify(isClean + "; grep -qx fine agent; grep -qx two twin.png; grep -qix new old.png; echo new > old.png; echo other > twin.png")
		result := f.succeed()
		assert.Equal(t, []string{"First task: agent old.png"}, f.history(result))
		assert.Equal(t, string(pointerTo("new\n").Text()), f.file(result, "old.png")+"\n")
	})
}

func TestADamagedObjectIsFetchedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.withLFS()
	writeFile(t, f.open().storage.lfsFolder(f.job.Repo).Path(pointerTo("old\n")), "bad\n")
	f.job.Tasks = nil
	f.verify("grep -qx old old.png")
	assert.True(t, f.succeed().Verify.Passed)
}

func TestObjectsPastALimitStayPointers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.withLFS()
	sized := func(size int64) string { return string(lfs.Pointer{OID: pointerTo("").OID, Size: size}.Text()) }
	f.commit(map[string]string{"huge.png": sized(job.MaxLFSBytes + 1), "large.png": sized(101 << 20)})
	f.settings.JobDisk = "500MiB"
	f.do(scripted.Run("cp old.png a; truncate -s 2049M twin.png"))
	result := f.stopFor(job.LFSRefused)
	assert.Equal(t, "twin.png: it is over 2 GiB, the limit for a file in LFS", result.Stop.Detail)
	assert.Equal(t, "old", f.file(result, "a"))
	require.Len(t, result.Unfetched, 3)
	assert.Contains(t, result.Unfetched[0].Reason, "over 2 GiB")
	assert.Contains(t, result.Unfetched[1].Reason, "HARNESS_JOB_DISK")
}

func TestFilledSubmodules(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		work, verify string
		cause        job.Cause
	}{
		"read":    {work: "git submodule status | grep '^ ' && git submodule update --init && git -C sub log && git diff --exit-code && cp sub/file a", verify: "cmp a sub/file"},
		"moved":   {work: "git mv sub lib; git config -f .gitmodules submodule.sub.path lib", verify: "test ! -e sub"},
		"updated": {work: "git update-index --cacheinfo 160000,$FIRST,sub", verify: "grep -qx 1 sub/file"},
		"edited":  {work: "echo x >> sub/file", cause: job.InSubmodule},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, library := newSandboxedFixture(t), newFixture(t)
			library.commit(map[string]string{"file": "1\n"})
			first := library.job.Base
			library.commit(map[string]string{"file": "2\n"})
			f.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.origin, "sub")
			require.NoError(t, os.Mkdir(filepath.Join(f.origin, "absent"), 0o755))
			f.git("update-index", "--add", "--cacheinfo", "160000,"+first+",absent")
			f.git("config", "--file", ".gitmodules", "submodule.absent.path", "absent")
			f.git("config", "--file", ".gitmodules", "submodule.absent.url", "../absent")
			f.git("config", "--file", ".gitmodules", "submodule.absent.update", "none")
			for i := 0; name == "moved" && i < leastSharedFiles; i++ {
				writeFile(t, filepath.Join(f.origin, "many", strconv.Itoa(i)), "") // so that the rooms are overlays
			}
			modules, err := os.ReadFile(filepath.Join(f.origin, ".gitmodules"))
			require.NoError(t, err)
			f.commit(map[string]string{".gitmodules": "\uFEFF" + strings.ReplaceAll(string(modules), "\n", "\r\n")}) // as Windows saves it
			f.job.Checkout = f.origin
			f.do(scripted.Run("touch a; " + strings.ReplaceAll(c.work, "$FIRST", first)))
			if c.cause != "" {
				f.stopFor(c.cause)
				return
			}
			f.verify(c.verify)
			assert.Equal(t, []job.Unfetched{{Path: "absent", Submodule: true, Reason: ".gitmodules has `update = none` for it"}}, f.succeed().Unfetched)
		})
	}
}
