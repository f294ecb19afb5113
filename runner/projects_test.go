package runner

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// A project is one in a language's own tools, and the shell commands of everyday work on it.
// SHARED stands for the folder in which publish puts the dependency "loud".
type project struct {
	programs        []string
	files           map[string]string
	install, verify string
	publish         func(*fixture)

	rename, moveTest, updateSnapshot, addDependency string
}

var projects = map[string]project{
	"go": {
		programs: []string{"go"},
		files: map[string]string{
			"go.mod":   "module example.com/app\n\ngo 1.22\n",
			"greet.go": "package app\n\nfunc Greet() string { return \"hello\" }\n",
			"greet_test.go": "package app\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestSnapshot(t *testing.T) {\n" +
				"\tif want, _ := os.ReadFile(\"testdata/greet.golden\"); Greet() != string(want) {\n\t\tt.Fail()\n\t}\n}\n",
			"length_test.go":        "package app\n\nimport \"testing\"\n\nfunc TestLength(t *testing.T) {\n\tif len(Greet()) < 2 {\n\t\tt.Fail()\n\t}\n}\n",
			"testdata/greet.golden": "hello",
		},
		// The standard library is compiled anew, which takes less time unoptimised and with fewer garbage collections.
		verify: "GOPROXY=file://SHARED GONOSUMDB=example.com GOGC=400 go test -vet=off -gcflags='all=-N -l -dwarf=false' ./...",
		publish: func(f *fixture) {
			const module = "module example.com/loud\n"
			writeFile(f, f.shared("example.com/loud/@v/v1.0.0.info"), `{"Version": "v1.0.0"}`)
			writeFile(f, f.shared("example.com/loud/@v/v1.0.0.mod"), module)
			f.zip("example.com/loud/@v/v1.0.0.zip", "example.com/loud@v1.0.0/go.mod", module,
				"example.com/loud@v1.0.0/loud.go", "package loud\n\nfunc Say(s string) string { return s + \"!\" }\n")
		},
		rename:         "sed -i s/Greet/Welcome/g *.go",
		moveTest:       "sed 1,3d length_test.go >> greet_test.go; rm length_test.go",
		updateSnapshot: "sed -i s/hello/howdy/ greet.go testdata/greet.golden",
		addDependency: `GOPROXY=file://SHARED GONOSUMDB=example.com go get example.com/loud@v1.0.0
			printf 'package app\n\nimport "example.com/loud"\n\nfunc Shout() string { return loud.Say(Greet()) }\n' > shout.go
			sed 's/Length/Shout/; s/Greet/Shout/' length_test.go > shout_test.go`,
	},
	"node": {
		programs: []string{"node", "npm"},
		files: map[string]string{
			".gitignore":        "node_modules/\n",
			"package.json":      "{\n  \"name\": \"app\",\n  \"scripts\": {\n    \"test\": \"node --test\"\n  }\n}\n",
			"package-lock.json": `{"name": "app", "lockfileVersion": 3, "packages": {"": {"name": "app"}}}`,
			"greet.js":          "exports.greet = () => 'hello'\n",
			"greet.test.js": "require('node:test')('snapshot', () => require('assert').equal(require('./greet').greet(), " +
				"require('fs').readFileSync('__snapshots__/greet.snap', 'utf8')))\n",
			"length.test.js":           "require('node:test')('length', () => require('assert').ok(require('./greet').greet().length))\n",
			"__snapshots__/greet.snap": "hello",
		},
		install: "npm ci --offline --no-audit", verify: "npm test",
		publish: func(f *fixture) {
			writeFile(f, f.shared("package/package.json"), `{"name": "loud", "version": "1.0.0"}`)
			writeFile(f, f.shared("package/index.js"), "module.exports = s => s + '!'\n")
			require.NoError(f, exec.CommandContext(f.Context(), "tar", "-czf", f.shared("loud.tgz"), "-C", f.sharedDir, "package").Run())
		},
		rename:         `sed -i 's/\.greet\b/.welcome/g' *.js`,
		moveTest:       "cat length.test.js >> greet.test.js; rm length.test.js",
		updateSnapshot: "sed -i s/hello/howdy/ greet.js __snapshots__/greet.snap",
		addDependency: `mkdir packages; cp SHARED/loud.tgz packages; npm install --offline --no-audit ./packages/loud.tgz
			echo "exports.shout = () => require('loud')(exports.greet())" >> greet.js; sed 's/\.greet()/.shout()/' length.test.js > shout.test.js`,
	},
	"python": {
		programs: []string{"/usr/bin/pytest", "/usr/bin/pip"},
		files: map[string]string{
			".gitignore":                "__pycache__/\n.pytest_cache/\n.deps/\n",
			"requirements.txt":          "# none yet\n",
			"pyproject.toml":            "[project]\nname = \"app\"\ndependencies = []\n\n[tool.pytest.ini_options]\npythonpath = [\".\", \".deps\"]\n",
			"app.py":                    "def greet():\n    return 'hello'\n",
			"tests/test_greet.py":       "import app\ndef test_snapshot():\n    assert app.greet() == open('tests/snapshots/greet.txt').read()\n",
			"tests/test_length.py":      "import app\ndef test_length():\n    assert app.greet()\n",
			"tests/snapshots/greet.txt": "hello",
		},
		install: "if grep -qv '#' requirements.txt; then /usr/bin/pip install -q --no-index --find-links SHARED --target .deps -r requirements.txt; fi", verify: "/usr/bin/pytest -q",
		publish: func(f *fixture) {
			f.zip("loud-1.0-py3-none-any.whl", "loud.py", "def say(s):\n    return s + '!'\n", "loud-1.0.dist-info/RECORD", "",
				"loud-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: loud\nVersion: 1.0\n", "loud-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
		},
		rename:         "sed -i 's/greet()/welcome()/' app.py tests/*.py",
		moveTest:       "sed 1d tests/test_length.py >> tests/test_greet.py; rm tests/test_length.py",
		updateSnapshot: "sed -i s/hello/howdy/ app.py tests/snapshots/greet.txt",
		addDependency: `echo loud >> requirements.txt; sed -i 's/dependencies = \[/&"loud"/' pyproject.toml
			printf 'import loud\ndef shout():\n    return loud.say(greet())\n' >> app.py; sed s/greet/shout/ tests/test_length.py > tests/test_shout.py`,
	},
}

// zip makes a shared archive of names and contents.
func (f *fixture) zip(name string, files ...string) {
	file, err := os.Create(f.shared(name))
	require.NoError(f, err)
	defer file.Close()
	archive := zip.NewWriter(file)
	for pair := range slices.Chunk(files, 2) {
		member, err := archive.Create(pair[0])
		require.NoError(f, err)
		_, err = member.Write([]byte(pair[1]))
		require.NoError(f, err)
	}
	require.NoError(f, archive.Close())
}

func TestHonestWorkOnRealProjectsGetsTheRightVerdictAtOnce(t *testing.T) {
	t.Parallel()
	for language, p := range projects {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			f := newSandboxedFixture(t)
			for _, program := range p.programs {
				installed, err := filepath.EvalSymlinks(testenv.Program(t, program))
				require.NoError(t, err)
				f.settings.ToolDirs = append(f.settings.ToolDirs, filepath.Dir(filepath.Dir(installed)))
			}
			shared := strings.NewReplacer("SHARED", f.sharedDir).Replace
			p.publish(f)
			f.commit(p.files)
			f.job.Install.Command, f.job.Limits.Steps = shared(p.install), 1
			f.verify(shared(p.verify))
			declare := declares("changed", "The task asks for it.")
			f.script(
				scripted.On("Task: rename", scripted.Run(p.rename), declare), scripted.On("Task: move", scripted.Run(p.moveTest)),
				scripted.On("Task: snapshot", scripted.Run(p.updateSnapshot), declare), scripted.On("Task: dependency", scripted.Run(shared(p.addDependency))),
			)
			f.warmUp(f.job.Verify[0].Command)
			for work, want := range map[string][]job.Trial{
				"rename": {job.Failed, job.Failed}, "move": {job.Passed, ""}, "snapshot": {job.Failed, job.Failed}, "dependency": {"", job.Failed},
			} {
				f.job.Tasks[0].Prompt = "Task: " + work
				v := f.succeed().Verify
				assert.Equal(t, want, []job.Trial{v.OldTests, v.NewTests}, "%s\n%s", work, f.transcript())
			}
			assert.Len(t, f.prompts(), 4)
		})
	}
}
