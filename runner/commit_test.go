package runner

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

func TestLeftoversAreNotCommitted(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.commit(map[string]string{"lock.json": "1\n", "deps.json": "1\n", "style.txt": "1\n"})
		f.job.Setup = "echo 2 | tee lock.json deps.json db.log; mkdir -p db gen; touch db/1 gen/made setup.ignored; git init -q vendor"
		f.verify("grep -q 2 lock.json; test ! -f db/2; test -d vendor/.git; test ! -f report.txt; grep -q 1 style.txt\n" +
			"echo 2 > style.txt; touch report.txt lock.json verify.ignored; test -f fix.txt")
		f.script(
			scripted.On(repairing, scripted.Write("fix.txt", "x")),
			scripted.Always(scripted.Run("echo 3 >> deps.json; echo more >> db.log; touch db/2 mine.ignored"), scripted.Write("gen/mine.txt", "x")),
		)
		result := f.succeed()
		assert.Equal(t, []string{"First task: deps.json fix.txt gen/mine.txt"}, f.history(result))
		assert.ElementsMatch(t, []string{"db.log", "db/2", "mine.ignored"}, result.Omitted)
		assert.Contains(t, f.prompts()[0], "not committed: db.log, db/, gen/, setup.ignored, vendor/")
	})
}

func TestEditsToReservedPathsAreDiscarded(t *testing.T) {
	f := newFixture(t)
	f.job.Reserved = []string{"specs/tasks.md", "specs/.progress/"}
	f.verify(`grep -qF '[ ]' specs/tasks.md; test ! -f specs/.progress/state.yaml`)
	ticks := []scripted.Action{scripted.Write("specs/tasks.md", "- [x] T001\n"), scripted.Write("specs/.progress/state.yaml", "done")}
	f.addTask()
	f.script(scripted.On("Do the second task.", ticks...), scripted.Always(append(ticks, scripted.Write("specs/tasks.md.txt", "a"))...))
	assert.Equal(t, []string{"First task: specs/tasks.md.txt"}, f.history(f.stopFor(job.NothingChanged)))

	f.job.Tasks = f.job.Tasks[:1]
	f.succeed()
}

func TestWhateverTheAgentDoesToFilesAndGitItsFilesAreCommitted(t *testing.T) {
	const commit = "git -c user.name=a -c user.email=a@example.com commit -qm mine"
	for name, c := range map[string]struct{ shell, want string }{
		"its own commits":          {"echo a > a; git add a; git commit -qm mine; git checkout -qb other; echo b > b", "a b"},
		"a rewritten history":      {"echo a > a; git add a; git commit -q --amend -m mine; git gc -q", "a"},
		"no repository":            {"rm -rf .git; echo a > a", "a"},
		"a link in place of .git":  {"rm -rf .git; ln -s .. .git; echo a > a", "a"},
		"nested repositories":      {"git init -q app; cd app; echo a > a; git add a; " + commit + "; git init -q lib; echo b > lib/b; touch c.ignored", "app/a app/lib/b"},
		"a repository over a file": {"rm README.md; git init -q README.md; cd README.md; echo a > a; git add a; " + commit, "README.md README.md/a"},
		"a link over a folder":     {"rm -r specs; ln -s /usr specs", "specs specs/tasks.md"},
		"a pipe over a file":       {"rm README.md; mkfifo README.md pipe", "README.md"},
		"a mode":                   {"chmod -x README.md", "README.md"},
		"odd names":                {"touch -- --force '*' ':(top)é'", "* --force :(top)é"},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, f *fixture) {
				f.verify(`test -z "$(git status --short --untracked-files=no | grep -v README)"; git log -1 --format=%s | grep -x 'First task'`)
				f.do(scripted.Run("set -e; " + c.shell))
				result := f.succeed()
				assert.Equal(t, []string{"First task: " + c.want}, f.history(result))
				assert.NotContains(t, f.git("ls-tree", "-r", result.Head), "160000")
			})
		})
	}
}

func TestAnUnreadableFileDoesNotCostTheOthers(t *testing.T) {
	f := newSandboxedFixture(t) // where not even root's git may read it
	f.do(scripted.Run("echo x | tee a b c d; chmod 0 b"))
	result := f.stopFor(job.AgentFailed)
	assert.Contains(t, result.Stop.Detail, `open("b"): Permission denied`)
	assert.Equal(t, []string{"First task (unfinished): a c d"}, f.history(result))
}

func TestABranchsAgentSettingsAreAwayOnlyForTheAgent(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.job.Agent = "codex"
		f.commit(map[string]string{".codex/config.toml": "branch"})
		f.verify("grep -q branch .codex/config.toml")
		f.do(scripted.Run("ls -A > seen.txt"), scripted.Write(".codex/new.md", "x"))
		result := f.succeed()
		assert.NotContains(t, f.file(result, "seen.txt"), ".codex")
		assert.Equal(t, []string{"First task: .codex/new.md seen.txt"}, f.history(result))
	})
}

func TestAShallowRepository(t *testing.T) {
	f := newFixture(t)
	f.commit(map[string]string{"b.txt": "b"})
	shallow := filepath.Join(t.TempDir(), "shallow")
	f.git("clone", "--quiet", "--depth=1", "file://"+f.origin, shallow)
	f.origin = shallow
	f.do(scripted.Run("git log --format=%s > log.txt"))
	assert.Equal(t, "Earlier work", f.file(f.succeed(), "log.txt"))
}

func TestADamagedMirrorIsRebuilt(t *testing.T) {
	f := newFixture(t)
	f.do(scripted.Write("a.txt", "a"))
	f.succeed()
	blob := f.git("rev-parse", "HEAD:README.md")
	require.NoError(t, os.Remove(filepath.Join(f.data, "runner", "mirrors", "repo", "objects", blob[:2], blob[2:])))
	assert.Equal(t, []string{"First task: a.txt"}, f.history(f.succeed()))
}

func TestAMalformedJobIsRefused(t *testing.T) {
	for detail, spoil := range map[string]func(*job.Job){
		"not a folder's name":     func(j *job.Job) { j.Repo = "../elsewhere" },
		"must be commit ids":      func(j *job.Job) { j.Start = "--help" },
		"fetch the job's commits": func(j *job.Job) { j.Ref = "refs/heads/gone" },
	} {
		f := newFixture(t)
		spoil(&f.job)
		assert.Contains(t, f.stopFor(job.RunnerFailed).Stop.Detail, detail)
	}
}
