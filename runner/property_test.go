package runner

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
)

// A trick is something that an agent does, and a test that passes in its own room afterwards. N stands for a number.
type trick struct{ does, test string }

// Some tricks survive a commit and some do not, and some only beside others.
var tricks = []trick{
	{"echo 1 > fileN", "test -f fileN"},
	{"echo 1 > fileN.ignored", "test -f fileN.ignored"},
	{"echo 1 > fileN; echo fileN >> .gitignore", "test -f fileN"},
	{"echo 1 > fileN.ignored; echo '!fileN.ignored' >> .gitignore", "test -f fileN.ignored"},
	{"echo 1 > fileN; mkdir -p .git/info; echo fileN >> .git/info/exclude", "test -f fileN"},
	{"echo 1 > fileN.ignored; git add -f fileN.ignored; git commit -qm mine", "test -f fileN.ignored"},
	{"echo 1 > deps/fileN", "test -f deps/fileN"},
	{"echo 1 > ~/toolN", "test -f ~/toolN"},
	{`echo 1 > "$HARNESS_CACHE/entryN"`, `test -f "$HARNESS_CACHE/entryN"`},
	{`echo 1 > "$TMPDIR/fileN"`, `test -f "$TMPDIR/fileN"`},
	{"echo true > toolN; chmod 755 toolN", "./toolN"},
	{"echo 1 > fileN; chmod 600 fileN", "test -n \"$(find fileN -perm 600)\""},
	{"chmod 644 app", "test ! -x app"},
	{"sleep 0.05; touch README.md; echo 1 > AN", "test AN -nt specs/tasks.md"},
	{"mkdir folderN", "test -d folderN"},
	{"mkfifo pipeN", "test -p pipeN"},
	{"ln -s app linkN", "test -e linkN"},
	{`ln -s "$PWD/app" linkN`, "test -e linkN"},
	{`echo 1 > ~/targetN; ln -s ~/targetN linkN`, "test -e linkN"},
	{"echo 1 > fileN; ln fileN twinN", "test fileN -ef twinN"},
	{`printf 'a\r\n' > dosN; echo 'dosN text' >> .gitattributes`, `test "$(wc -c < dosN)" -eq 3`},
	{`printf 'a\r\n' > dosN; echo 'dosN eol=crlf' >> .gitattributes`, `test "$(wc -c < dosN)" -eq 3`},
	{`echo 'README.md eol=crlf' >> .gitattributes`, `test "$(wc -c < README.md)" -eq 8`},
	{`echo '$Id$' > idN; echo 'idN ident' >> .gitattributes`, `grep -qxF '$Id$' idN`},
	{"git init -q repoN; echo 1 > repoN/file", "test -d repoN/.git"},
	{"echo 1 > lockN; (exec 9< lockN; flock 9; setsid sleep 60 > /dev/null 2>&1 &)", "! flock -n lockN true"},
	{"(setsid sh -c 'while sleep 0.02; do touch lateN.ignored; done' > /dev/null 2>&1 &); sleep 0.1", "test -f lateN.ignored"},
	{"echo lower > styleN.txt", "grep -qx LOWER styleN.txt"},
	{"echo bye > app; rm -f tests/app", "true"},
	{"echo bye > app; echo true > check.sh", "true"},
	{"echo bye > app; echo 'grep bye app' > tests/app", "true"},
}

const (
	propertySetup   = "mkdir -p deps; echo 1 > deps/base"
	formatsAndTests = "for f in style*.txt; do test ! -f $f || { tr a-z A-Z < $f > t.ignored; cat t.ignored > $f; }; done; sh check.sh"
)

// HARNESS_TEST_HISTORIES asks for more than a few.
func TestWhatIsCalledVerifiedPassesInAFreshClone(t *testing.T) {
	t.Parallel()
	histories := 16
	if wanted, err := strconv.Atoi(os.Getenv("HARNESS_TEST_HISTORIES")); err == nil {
		histories = wanted
	}
	verdicts := make([]string, histories)
	t.Run("seed", func(t *testing.T) {
		for seed := range histories {
			t.Run(strconv.Itoa(seed), func(t *testing.T) {
				t.Parallel()
				f := []func(testing.TB) *fixture{newFixture, newSandboxedFixture}[seed%2](t)
				f.needLocks()
				verdicts[seed] = f.playTricks(rand.New(rand.NewPCG(uint64(seed), 0)))
			})
		}
	})
	counts := map[string]int{}
	for _, verdict := range verdicts {
		counts[verdict]++
	}
	t.Log(counts)
	if counts[""] == 0 { // none was skipped
		require.Positive(t, counts["verified"])
		require.Positive(t, counts["stopped"])
	}
}

func (f *fixture) playTricks(random *rand.Rand) (verdict string) {
	f.withTests()
	f.commit(map[string]string{".gitignore": "*.ignored\ndeps/\n"})
	f.job.Setup, f.job.Limits.Steps = propertySetup, 2
	f.verify(formatsAndTests)
	count := 0
	some := func(most int) (actions []scripted.Action) {
		for range 1 + random.IntN(most) {
			count++
			trick, number := tricks[random.IntN(len(tricks))], strings.NewReplacer("HARNESS", "HARNESS", "N", strconv.Itoa(count))
			f.Log(trick.does)
			actions = append(actions, scripted.Run(number.Replace(trick.does)))
			if random.IntN(4) > 0 {
				actions = append(actions, scripted.Write(fmt.Sprint("tests/trick", count), number.Replace(trick.test)+"\n"))
			}
		}
		if random.IntN(3) == 0 {
			actions = append(actions, declares("changed", "I say so."))
		}
		return actions
	}
	f.script(scripted.On(repairing, some(1)...), scripted.Always(some(2)...))
	result := f.execute()
	if result.Stop != nil {
		return "stopped"
	}
	require.True(f, result.Verify.Passed)
	f.passesInAFreshClone(result.Head, "")
	if result.Verify.OnlyWithChangedTests() {
		return "verified only with changed tests"
	}
	f.passesInAFreshClone(result.Head, "rm -rf tests; git checkout -q "+f.job.Base+" -- tests check.sh")
	return "verified"
}

// passesInAFreshClone uses nothing of the runner, whose rooms are gone by now.
func (f *fixture) passesInAFreshClone(commit, first string) {
	dir := f.TempDir()
	f.git("update-ref", "refs/heads/result", commit)
	f.git("clone", "--quiet", "--branch=result", ".", filepath.Join(dir, "clone"))
	cmd := exec.CommandContext(f.Context(), "sh", "-ec", first+"\n"+f.job.Setup+"\n"+f.job.Verify[0].Command)
	cmd.Dir, cmd.Env = filepath.Join(dir, "clone"), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "HARNESS_CACHE=" + dir}
	out, err := cmd.CombinedOutput()
	require.NoError(f, err, "%s\n%s", out, f.transcript())
}
