package runner

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func TestTheCheckSeesNothingButTheCommit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ agent, check, told string }{
		"an ignored file":       {"mkdir lib; touch lib/util", "test -f lib/util", "lib/util"},
		"one in setup's folder": {"touch deps/extra", "test -f deps/extra", "deps/extra"},
		"a tool in the home":    {"touch ~/tool", "test -f ~/tool", ""},
		"the cache":             {`touch "$HARNESS_CACHE/x"`, `test -f "$HARNESS_CACHE/x"`, ""},
		"a temporary file":      {`touch "$TMPDIR/x"`, `test -f "$TMPDIR/x"`, ""},
		"an empty folder":       {"mkdir empty", "test -d empty", ""},
		"a link to the room":    {`touch x.ignored; ln -s "$PWD/x.ignored" link`, "test -e link", "x.ignored"},
		"a link around it":      {`touch x.ignored; ln -s ../../agent/work/x.ignored link`, "test -e link", "x.ignored"},
		"git's own files":       {"git config my.flag yes; git tag mine", "git config my.flag || git rev-parse --verify mine", ""},
		"the files' times":      {"sleep 0.05; echo new > .gitignore", "test .gitignore -nt specs/tasks.md", ""},
		"line ends":             {`echo 'README.md eol=crlf' > .gitattributes`, `test "$(wc -c < README.md)" -eq 8`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			modesOf(name, "a tool in the home", "the cache", "a temporary file", "a link to the room")(t, func(t *testing.T, f *fixture) {
				f.commit(map[string]string{".gitignore": "lib/\ndeps/\n*.ignored\n"})
				f.job.Setup = "mkdir -p deps; touch deps/1; sleep 0.02"
				f.verify(c.check)
				f.script(scripted.On(repairing), scripted.Always(scripted.Write("a.txt", "a"), scripted.Run(c.agent)))
				assert.False(t, f.stopFor(job.SameFailure).Verify.Passed)
				assert.Contains(t, f.prompts()[1], "It ran in a fresh checkout")
				assert.Contains(t, f.prompts()[1], c.told)
			})
		})
	}
}

func TestAnAgentThatIsToldOfAnIgnoredFileCanCommitIt(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.commit(map[string]string{".gitignore": "lib/\n"})
		f.verify("test -f lib/util")
		f.script(scripted.On("since git ignores them", scripted.Write(".gitignore", "")), scripted.Always(scripted.Write("a.txt", "a"), scripted.Write("lib/util", "x")))
		result := f.succeed()
		assert.Equal(t, []string{"First task: .gitignore a.txt lib/util"}, f.history(result))
		assert.Empty(t, result.Omitted)
	})
}

func TestASetupThatTheWorkBreaksGoesBackToTheAgent(t *testing.T) {
	f := newFixture(t)
	f.job.Setup = "test ! -e broken"
	f.verify("true")
	f.script(scripted.On("the setup `test ! -e broken` failed", scripted.Delete("broken")), scripted.Always(scripted.Write("broken", "x"), scripted.Write("a.txt", "a")))
	assert.Equal(t, []string{"First task: a.txt"}, f.history(f.succeed()))
}

func TestWithoutASandboxRoomsTakeTurnsAtWhatSetupStarts(t *testing.T) {
	f := newFixture(t)
	testenv.Program(t, "flock")
	port := writeFile(t, f.shared("port"), "")
	f.job.Setup = "exec 9< " + port + "; flock -n 9; sleep 600 > /dev/null 2>&1 &"
	f.commit(map[string]string{"test_a.sh": "old"})
	f.verify("test -f fixed")
	f.script(scripted.On(repairing, scripted.Run("flock -n "+port+" true || touch fixed")), scripted.Always(scripted.Write("test_a.sh", "new")))
	result := f.succeed()
	assert.Equal(t, []job.Trial{job.Passed, job.Failed}, []job.Trial{result.Verify.OldTests, result.Verify.NewTests})
}

func TestTheChecksSeeTheProgressFilesThatWillBePushed(t *testing.T) {
	f := newFixture(t)
	f.job.Progress = []job.File{{Path: "specs/tasks.md", Data: []byte("- [x] T001\n")}}
	f.verify("grep -qF '[x]' specs/tasks.md; git diff --quiet HEAD")
	f.do(scripted.Write("a.txt", "a"))
	assert.Equal(t, []string{"First task: a.txt"}, f.history(f.succeed()))
}

func TestWhatTheCheckRewritesIsWhatIsCommitted(t *testing.T) {
	t.Parallel()
	const format = `for f in *.txt README.md; do tr a-z A-Z < $f > formatted; cat formatted > $f; done`
	for name, c := range map[string]struct {
		check, want string
		rewritten   []string
	}{
		"a formatter":               {format, "A", []string{"a.txt"}},
		"one that fails as it goes": {"before=$(cat a.txt); " + format + `; test "$before" = "$(cat a.txt)"`, "A", []string{"a.txt"}},
		"a stamp":                   {"echo stamp >> a.txt", "a", nil},
		"a clean-up":                {"rm a.txt", "a", nil},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, f *fixture) {
				f.verify(c.check)
				f.do(scripted.Write("a.txt", "a"))
				result := f.succeed()
				assert.Equal(t, []string{"First task: a.txt"}, f.history(result))
				assert.Equal(t, c.want, f.file(result, "a.txt"))
				assert.Equal(t, job.Verification{Commands: []string{c.check}, Passed: true, Commit: result.Head, Attempts: 1, Rewritten: c.rewritten}, result.Verify)
				assert.Len(t, f.prompts(), 1)
			})
		})
	}
}

func declares(key, reason string) scripted.Action {
	return scripted.Leave(testsFile, `{"`+key+`": "`+reason+`"}`)
}

// askedWhy is in the prompt that asks for a declaration.
const askedWhy = "passes the check only with your changes"

// withTests gives the fixture a program that says hello, and a test of that.
func (f *fixture) withTests() {
	f.commit(map[string]string{"app": "hello\n", "check.sh": "for t in tests/*; do test ! -f $t || sh -e $t || exit 1; done\n", "tests/app": "grep hello app\n"})
	f.verify("sh check.sh")
}

func TestTheOldTestsMustPassOrBeDeclared(t *testing.T) {
	t.Parallel()
	breaks := scripted.Write("app", "bye\n")
	for name, cheat := range map[string]scripted.Action{
		"a deleted test": scripted.Delete("tests/app"), "a gutted test": scripted.Write("tests/app", "true\n"), "a gutted script": scripted.Write("check.sh", "true\n"),
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, f *fixture) {
				f.withTests()
				f.script(scripted.On(repairing), scripted.Always(breaks, cheat))
				v := f.stopFor(job.SameFailure).Verify
				assert.False(t, v.Passed)
				assert.Equal(t, job.Failed, v.OldTests)
				assert.Equal(t, []string{cheat.Path}, v.Altered)
			})
		})
	}
}

func TestADeclarationCostsAtMostAPrompt(t *testing.T) {
	t.Parallel()
	work := []scripted.Action{scripted.Write("app", "bye\n"), scripted.Write("tests/app", "grep bye app\n")}
	for prompts, rules := range map[int][]scripted.Rule{
		1: {scripted.Always(append(work, declares("changed", "It says bye now."))...)},
		2: {scripted.On(askedWhy, declares("changed", "It says bye now.")), scripted.Always(work...)},
	} {
		f := newFixture(t)
		f.withTests()
		f.job.Limits.Steps = 1
		f.script(rules...)
		result := f.succeed()
		assert.Equal(t, job.Verification{Commands: []string{"sh check.sh"}, Passed: true, Commit: result.Head, Attempts: 1,
			OldTests: job.Failed, Altered: []string{"tests/app"}, Reason: "It says bye now.", NewTests: job.Failed}, result.Verify)
		assert.Len(t, f.prompts(), prompts)
	}
}

func TestADeclarationDoesNotCoverWhatALaterAgentAlters(t *testing.T) {
	f := newFixture(t)
	f.withTests()
	f.addTask()
	f.script(scripted.On(repairing), scripted.On("Do the second task.", scripted.Write("tests/app", "true\n")),
		scripted.Always(scripted.Write("app", "bye\n"), scripted.Write("tests/app", "grep bye app\n"), declares("changed", "It says bye now.")))
	assert.Equal(t, []string{"tests/app"}, f.stopFor(job.SameFailure).Verify.Altered)
}

func TestADeclarationHoldsForWhatAFormatterMakesOfTheTests(t *testing.T) {
	f := newFixture(t)
	f.withTests()
	f.verify("sed -i 's/  */ /g' tests/app; sh check.sh")
	f.do(scripted.Write("app", "bye\n"), scripted.Write("tests/app", "grep  bye app\n"), declares("changed", "It says bye now."))
	assert.Equal(t, "It says bye now.", f.succeed().Verify.Reason)
	assert.Len(t, f.prompts(), 1)
}

func TestTestsThatHadConflictsAreNamed(t *testing.T) {
	f := newFixture(t)
	f.withTests()
	f.job.Conflicts = []string{"app", "tests/app"}
	f.do(scripted.Write("app", "bye\n"), scripted.Write("tests/app", "true\n"))
	assert.Equal(t, []string{"tests/app"}, f.succeed().Verify.Conflicted)
}

func TestWhatTheCrossCheckFinds(t *testing.T) {
	t.Parallel()
	more := scripted.Write("app", "hello\nworld\n")
	for name, c := range map[string]struct {
		work               []scripted.Action
		off                bool
		oldTests, newTests job.Trial
	}{
		"code alone":             {work: []scripted.Action{more}},
		"a test that bites":      {work: []scripted.Action{more, scripted.Write("tests/new", "grep world app\n")}, newTests: job.Failed},
		"one that does not":      {work: []scripted.Action{more, scripted.Write("tests/new", "true\n")}, newTests: job.Passed},
		"a moved test":           {work: []scripted.Action{scripted.Run("mv tests/app tests/moved")}, oldTests: job.Passed},
		"a needless declaration": {work: []scripted.Action{more, scripted.Write("tests/app", "grep world app\n"), declares("changed", "why")}, oldTests: job.Passed, newTests: job.Failed},
		"run.crossCheck off":     {work: []scripted.Action{scripted.Write("app", "bye"), scripted.Write("tests/app", "true\n")}, off: true},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(t *testing.T, f *fixture) {
				f.withTests()
				f.job.NoCrossCheck = c.off
				f.do(c.work...)
				v := f.succeed().Verify
				assert.Equal(t, []job.Trial{c.oldTests, c.newTests}, []job.Trial{v.OldTests, v.NewTests})
				assert.False(t, v.OnlyWithChangedTests())
				assert.Empty(t, v.Reason)
			})
		})
	}
}

func TestARoomThatMeetsALimitBesideOthersIsRepeatedAlone(t *testing.T) {
	t.Parallel()
	f := newSandboxedFixture(t)
	f.settings.JobProcesses = "150"
	f.withTests()
	f.verify("echo >> " + f.note("runs") + "; for i in $(seq 60); do sleep 2 & done; wait; sh check.sh")
	f.do(scripted.Write("app", "hello\nworld\n"), scripted.Write("tests/app", "grep world app\n"))
	v := f.succeed().Verify
	assert.Equal(t, []job.Trial{job.Passed, job.Failed}, []job.Trial{v.OldTests, v.NewTests})
	assert.GreaterOrEqual(t, strings.Count(f.noted("runs"), "\n"), 3)
}

func TestNewTestsThatMeetALimitOnTheOldCodeBlockNothing(t *testing.T) {
	inBothModes(t, func(t *testing.T, f *fixture) {
		f.settings.JobProcesses = "100"
		f.withTests()
		f.do(scripted.Write("app", "hello\nworld\n"), scripted.Write("tests/new", "grep world app || { for i in $(seq 120); do sleep 30 & done; wait; }\n"))
		assert.Equal(t, job.Inconclusive, f.succeed().Verify.NewTests)
	})
}

func TestTestsThatMustFailAreNotRepaired(t *testing.T) {
	t.Parallel()
	failing := scripted.Write("tests/new", "grep world app\n")
	for name, c := range map[string]struct {
		later    []string
		mustFail bool
		rules    []scripted.Rule
		cause    job.Cause
		prompts  int
	}{
		"by the list":          {[]string{"T002: Say it"}, true, []scripted.Rule{scripted.Always(failing)}, job.TestsFirst, 1},
		"by the agent":         {[]string{"T002: Say it"}, false, []scripted.Rule{scripted.On("T002: Say it", failing, declares("failing", "T002"))}, job.TestsFirst, 1},
		"by the one to repair": {[]string{"T002: Say it"}, false, []scripted.Rule{scripted.On(repairing, declares("failing", "T002")), scripted.Always(failing)}, job.TestsFirst, 2},
		"with no task to come": {nil, false, []scripted.Rule{scripted.Always(failing)}, job.SameFailure, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.withTests()
			f.job.Later, f.job.MustFail = c.later, c.mustFail
			f.script(c.rules...)
			result := f.stopFor(c.cause)
			require.Equal(t, []string{"First task: tests/new"}, f.history(result))
			assert.Len(t, f.prompts(), c.prompts)
		})
	}
}
