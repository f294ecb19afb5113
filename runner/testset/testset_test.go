package testset

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/git"
)

// files has each file's content, which serves as its id. "-> x" is a link, and "" in a change deletes.
type files map[string]string

func (f files) listing() git.Listing {
	listing := git.Listing{}
	for name, content := range f {
		listing[name] = git.Entry{Mode: "100644", ID: content}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			listing[name] = git.Entry{Mode: "120000", ID: target}
		}
	}
	return listing
}

func (f files) with(changes files) files {
	f = maps.Clone(f)
	maps.Copy(f, changes)
	maps.DeleteFunc(f, func(_, content string) bool { return content == "" })
	return f
}

func (f files) edited(edits []git.Edit) files {
	changes := files{}
	for _, edit := range edits {
		changes[edit.Path] = edit.ID
		if edit.Content != nil {
			changes[edit.Path] = string(edit.Content)
		}
	}
	return f.with(changes)
}

func compare(t *testing.T, command string, old, changes files, globs ...string) Change {
	t.Helper()
	change, err := Compare(Work{Old: old.listing(), New: old.with(changes).listing(), Commands: []string{command}, Globs: globs,
		Read: func(id string) ([]byte, error) { return []byte(id), nil }})
	require.NoError(t, err)
	return change
}

func TestWhichNamesAreTests(t *testing.T) {
	for want, names := range map[bool]string{
		true: `pkg/a_test.go pkg/testdata/in.txt test_a.py a/b_test.py tests/helpers.py app/tests.py src/a.test.ts src/a.spec.tsx test.js
			src/__snapshots__/a.test.js.snap src/__mocks__/fs.js e2e/login.ts a.spec.ts-snapshots/a.png spec/models/user_spec.rb spec/fixtures/a.yml
			src/test/java/A.java lib/FooTest.kt app/src/androidTest/A.kt Shop.Tests/Cart.cs Tests/AppTests/A.swift out.golden t/basic.t
			features/pay.feature test/a_test.exs fixtures/users.json a_unittest.cc cli.bats spec/PlayerSpec.js spec/helpers/a.js`,
		false: `main.go contest.go latest/a.py internal/spec/spec.go specs/001-a/spec.md openapi.spec.yaml harness.spec docs/test-plan.md
			shop/fixtures/countries.json attest.js src/Latest.java testing/helpers.go src/PodSpec.java README.md`,
	} {
		for name := range strings.FieldsSeq(names) {
			require.Equal(t, want, hasTestName(name), name)
		}
	}
}

func TestWhatAltersTheOldSet(t *testing.T) {
	const module = "#[cfg(test)]\nmod tests {\n    fn t() {}\n}\n"
	const calls = "test: lint\n\t@sh scripts/run-tests.sh\n\t./tools/gen.sh\n"
	for name, c := range map[string]struct {
		command       string
		old, changes  files
		globs         []string
		altered       string
		showsNewTests bool
	}{
		"code alone":                {"go test", files{"a.go": "1", "a_test.go": "1"}, files{"a.go": "2"}, nil, "", false},
		"a deleted test":            {"go test", files{"a.go": "1", "a_test.go": "1"}, files{"a.go": "2", "a_test.go": ""}, nil, "a_test.go", false},
		"a changed test":            {"go test", files{"a.go": "1", "a_test.go": "1"}, files{"a.go": "2", "a_test.go": "2"}, nil, "a_test.go", true},
		"a new test":                {"go test", files{"a.go": "1", "a_test.go": "1"}, files{"a.go": "2", "b_test.go": "1"}, nil, "", true},
		"a new test alone":          {"go test", files{"a.go": "1"}, files{"b_test.go": "1"}, nil, "", false},
		"a new TestMain":            {"go test", files{"p/a_test.go": "1"}, files{"p/z_test.go": "func TestMain(m"}, nil, "p/z_test.go", false},
		"another package's":         {"go test", files{"p/a_test.go": "1"}, files{"q/z_test.go": "func TestMain(m"}, nil, "", false},
		"a new conftest":            {"pytest", files{"tests/test_a.py": "1"}, files{"conftest.py": "1"}, nil, "conftest.py", false},
		"a project's first tests":   {"npx jest", files{"a.js": "1"}, files{"jest.config.js": "1", "a.test.js": "1", "a.js": "2"}, nil, "", true},
		"a vendored test":           {"go test", files{"vendor/x/a_test.go": "1"}, files{"vendor/x/a_test.go": "2"}, nil, "", false},
		"run.testPaths":             {"./prove", files{"cases/1.in": "1"}, files{"cases/1.in": "2"}, []string{"cases/**"}, "cases/1.in", false},
		"the script":                {"sh ok.sh", files{"ok.sh": "1"}, files{"ok.sh": "true"}, nil, "ok.sh", false},
		"behind wrappers":           {"CI=1 timeout 5m env A=b ./go", files{"go": "1"}, files{"go": "2"}, nil, "go", false},
		"in another folder":         {"(cd a && true); cd web && bash -eo pipefail 'all.sh'", files{"web/all.sh": "1"}, files{"web/all.sh": "2"}, nil, "web/all.sh", false},
		"in a quoted command":       {`bash -c "uv run python gate.py"`, files{"gate.py": "1"}, files{"gate.py": "2"}, nil, "gate.py", false},
		"behind a link":             {"./ok", files{"ok": "-> bin/real", "bin/real": "1"}, files{"bin/real": "2"}, nil, "bin/real", false},
		"piped into a log":          {"./check.sh | tee log", files{"check.sh": "1"}, files{"check.sh": "2"}, nil, "check.sh", false},
		"a program that is tested":  {`sh app.sh | grep hi; test "$(./app)" = hi`, files{"app.sh": "1", "app": "1"}, files{"app.sh": "2", "app": "2"}, nil, "", false},
		"a file that is read":       {"grep -q hi a.txt && node --check a.js", files{"a.txt": "1", "a.js": "1"}, files{"a.txt": "2", "a.js": "2"}, nil, "", false},
		"what the script tests":     {"sh check.sh", files{"check.sh": "sh app.sh", "app.sh": "1"}, files{"app.sh": "2"}, nil, "", false},
		"a script that was missing": {"sh check.sh", files{"a": "1"}, files{"check.sh": "1"}, nil, "", false},
		"the Makefile":              {"make test", files{"Makefile": calls}, files{"Makefile": "test:"}, nil, "Makefile", false},
		"one that shadows it":       {"make test", files{"Makefile": calls}, files{"GNUmakefile": "test:"}, nil, "GNUmakefile", false},
		"one that is not called":    {"go test", files{"Makefile": calls}, files{"Makefile": "test:"}, nil, "", false},
		"a new folder's":            {"make", files{"Makefile": calls}, files{"sub/Makefile": "all:"}, nil, "", false},
		"a check that make calls": {"make test", files{"Makefile": calls, "scripts/run-tests.sh": "1", "tools/gen.sh": "1"},
			files{"scripts/run-tests.sh": "2", "tools/gen.sh": "2"}, nil, "scripts/run-tests.sh", true},
		"any script of a folder for them": {"make", files{"Makefile": "SH := bash\n.PHONY: all\nall: unit\nunit:\n\t$(SH) scripts/all.sh\nrelease:\n\tsh scripts/release.sh\n",
			"scripts/all.sh": `. "$(dirname "$0")/lib.sh"`, "scripts/lib.sh": "1", "scripts/release.sh": "1"}, files{"scripts/lib.sh": "2", "scripts/release.sh": "2"}, nil, "scripts/lib.sh", true},
		"a product whose name checks": {"npm test", files{"package.json": `{"main":"lib/validate.js","scripts":{"start":"node check.js","test":"node lib/verify.js"}}`,
			"lib/validate.js": "1", "lib/verify.js": "1", "check.js": "1"}, files{"lib/validate.js": "2", "lib/verify.js": "2", "check.js": "2"}, nil, "", false},
		"what npm runs first": {"npm --prefix web test", files{"web/package.json": `{"scripts":{"pretest":"npm run x","x":"node scripts/x.js"}}`, "web/scripts/x.js": "1"},
			files{"web/scripts/x.js": "2"}, nil, "web/scripts/x.js", false},
		"what just runs":      {"just ci", files{"justfile": "ci: unit\n\nunit:\n    ./hack/u\n", "hack/u": "1"}, files{"hack/u": "2"}, nil, "hack/u", false},
		"what task runs":      {"task", files{"Taskfile.yml": "tasks:\n  a:\n    cmds:\n      - sh ci.sh\n", "ci.sh": "1"}, files{"ci.sh": "2"}, nil, "ci.sh", false},
		"a linter's settings": {"make", files{".golangci.yml": "1"}, files{".golangci.yml": "2", "ruff.toml": "1"}, nil, ".golangci.yml", false},
		"a new pyproject":     {"pytest", files{"test_a.py": "1"}, files{"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k x'\n"}, nil, "pyproject.toml", false},
		"a new package":       {"npm test", files{"a/a.test.js": "1"}, files{"b/package.json": `{"scripts":{"test":"x"}}`}, nil, "", false},
		"Maven told to skip": {"mvn test", files{"pom.xml": "<properties></properties>", "src/test/A.java": "1"},
			files{"pom.xml": "<properties><skipTests>true</skipTests></properties>"}, nil, "pom.xml", false},
		"Maven's new dependency": {"mvn test", files{"pom.xml": "<plugin>surefire</plugin>", "src/test/A.java": "1"},
			files{"pom.xml": "<dependency/><plugin>x</plugin><plugin>surefire</plugin>"}, nil, "", false},
		"Gradle told to skip": {"gradle test", files{"build.gradle": "test {\n  a()\n}\n"}, files{"build.gradle": "test {\n  enabled = false\n}\n"}, nil, "build.gradle", false},
		"a package that moves": {"go test", files{"p/a.go": "1", "p/a_test.go": "t", "p/testdata/x": "x"},
			files{"p/a.go": "", "p/a_test.go": "", "p/testdata/x": "", "q/a.go": "2", "q/a_test.go": "t", "q/testdata/x": "x"}, nil, "", false},
		"a test that moves alone":   {"go test", files{"p/a.go": "1", "p/a_test.go": "t"}, files{"p/a_test.go": "", "q/a_test.go": "t"}, nil, "p/a_test.go", false},
		"a module that moves":       {"cargo test", files{"a.rs": module}, files{"a.rs": "", "a/mod.rs": "fn b() {}\n" + module}, nil, "", false},
		"and loses its tests":       {"cargo test", files{"a.rs": module}, files{"a.rs": "", "a/mod.rs": "fn b() {}\n"}, nil, "a.rs", false},
		"a justfile that npm calls": {"npm test", files{"package.json": `{"scripts":{"test":"just all"}}`, "justfile": "1"}, files{"justfile": "2"}, nil, "justfile", false},
		"a Taskfile":                {"task ci", files{"Taskfile.yml": "1"}, files{"Taskfile.yml": "2"}, nil, "Taskfile.yml", false},
		"npm's scripts":             {"npm test", files{"package.json": `{"scripts":{"test":"jest"}}`}, files{"package.json": `{"scripts":{"test":"true"}}`}, nil, "package.json", false},
		"a new dependency": {"npm test", files{"package.json": `{"scripts":{"test":"jest"}}`},
			files{"package.json": `{"scripts":{"test":"jest"},"dependencies":{"a":"1"}}`}, nil, "", false},
		"pytest's new options": {"pytest", files{"pyproject.toml": "[project]\n", "test_a.py": "1"},
			files{"pyproject.toml": "[project]\n\n[tool.pytest.ini_options]\naddopts = '-k x'\n"}, nil, "pyproject.toml", false},
		"a module's first tests": {"cargo test", files{"a.rs": "fn a() {}\n"}, files{"a.rs": "fn b() {}\n\n#[cfg(test)]\nmod tests {\n}\n"}, nil, "", true},
	} {
		t.Run(name, func(t *testing.T) {
			change := compare(t, c.command, c.old, c.changes, c.globs...)
			require.Equal(t, c.altered, strings.Join(change.Altered, " "))
			require.Equal(t, c.showsNewTests, change.NewSet != nil)
		})
	}
}

func TestTheWholeSetChangesSides(t *testing.T) {
	old := files{"a.go": "old", "a_test.go": "TestA", "testdata/x": "old", "go.mod": "old"}
	changes := files{"a.go": "new", "a_test.go": "", "b_test.go": "TestA", "testdata/x": "new", "go.mod": "new", "b.go": "new"}
	change := compare(t, "go test", old, changes)
	require.Equal(t, files{"a.go": "new", "b.go": "new", "go.mod": "new", "a_test.go": "TestA", "testdata/x": "old"}, old.with(changes).edited(change.OldSet))
	require.Equal(t, files{"a.go": "old", "go.mod": "old", "b_test.go": "TestA", "testdata/x": "new"}, old.edited(change.NewSet))
}

func TestOnlyItsPartOfAFileIsPutBack(t *testing.T) {
	for name, c := range map[string]struct{ old, now, want string }{
		"package.json": {
			"{\n  \"scripts\": {\n    \"test\": \"jest\"\n  },\n  \"dependencies\": {}\n}\n",
			"{\n  \"scripts\": {\n    \"test\": \"true\"\n  },\n  \"dependencies\": {\"a\": \"1\"},\n  \"jest\": {}\n}\n",
			"{\n  \"scripts\": {\n    \"test\": \"jest\"\n  },\n  \"dependencies\": {\"a\": \"1\"}\n}\n",
		},
		"web/package.json": {"\ufeff{\"a\": 1, \"scripts\": {}}", "\ufeff{\"a\": 2}", "\ufeff{\"a\": 2, \"scripts\": {}}"},
		"pyproject.toml": {
			"[project]\ndeps = []\n\n[tool.pytest.ini_options]\nx = [\n[1]\n]\n\n[tool.black]\n",
			"[project]\ndeps = ['a']\n\n[tool.pytest.ini_options]\nx = 2\n\n[tool.black]\ny = 1\n",
			"[project]\ndeps = ['a']\n\n[tool.pytest.ini_options]\nx = [\n[1]\n]\n\n[tool.black]\ny = 1\n",
		},
		"src/lib.rs": {
			"fn a() {}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n    }\n}\n",
			"fn b() {}\n",
			"fn b() {}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n    }\n}\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			change := compare(t, "true", files{name: c.old}, files{name: c.now})
			require.Equal(t, []string{name}, change.Altered)
			require.Equal(t, c.want, files{name: c.now}.edited(change.OldSet)[name])
		})
	}
}
