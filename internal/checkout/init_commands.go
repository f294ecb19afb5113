package checkout

import (
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// A toolchain has the commands for a project with one of its files at the root.
type toolchain struct{ files, install, verify string }

// toolchains lists the toolchains of each language, of which the first that fits counts.
// No install may need the sources, so each leaves the project's own package out.
var toolchains = [][]toolchain{
	{{"go.work", "go mod download", "go test work"}, {"go.mod", "go mod download", "go test ./..."}},
	{{"Cargo.toml", "", "cargo test"}}, // cargo fetch refuses a package without its sources
	{
		{"pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"},
		{".yarnrc.yml", "yarn install --immutable", "yarn test"},
		{"yarn.lock", "yarn install --frozen-lockfile", "yarn test"},
		{"bun.lock bun.lockb", "bun install --frozen-lockfile", "bun run test"},
		{"package-lock.json npm-shrinkwrap.json", "npm ci", "npm test"},
		{"package.json", "npm install --no-package-lock", "npm test"},
	},
	{
		{"uv.lock", "uv sync --frozen --no-install-workspace", "uv run --frozen pytest"},
		{"poetry.lock", "poetry install --no-root", "poetry run python -m pytest"},
		{"Pipfile.lock", "pipenv sync --dev", "pipenv run python -m pytest"},
		{"requirements-dev.txt", "python3 -m venv .venv && .venv/bin/pip install -r requirements-dev.txt", ".venv/bin/python -m pytest"},
		{"requirements.txt", "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt pytest", ".venv/bin/python -m pytest"},
		{"pyproject.toml setup.py", "", "pytest"},
	},
	{{".rspec", bundleInstall, "bundle exec rspec"}, {"Gemfile", bundleInstall, "bundle exec rake test"}},
	{{"composer.json", "composer install --no-scripts --no-autoloader", "composer dump-autoload && vendor/bin/phpunit"}},
	{{"mix.exs", "mix deps.get", "mix test"}},
	{{"mvnw", "./mvnw -B dependency:go-offline", "./mvnw -B verify"}, {"pom.xml", "mvn -B dependency:go-offline", "mvn -B verify"}},
	{{"gradlew", "", "./gradlew check"}},
}

const bundleInstall = "bundle config set --global path ~/gems && bundle install"

// A Proposal is what the files at a repository's root suggest for run.install and run.verify.
type Proposal struct {
	Install string   `json:"install,omitempty"`
	Verify  []string `json:"verify,omitempty"`
}

var makesTest = regexp.MustCompile(`(?m)^test\s*:`)

func proposeCommands(root fs.FS) (p Proposal) {
	exists := func(name string) bool {
		_, err := fs.Stat(root, name)
		return err == nil
	}
	var installs []string
	for _, language := range toolchains {
		i := slices.IndexFunc(language, func(t toolchain) bool { return slices.ContainsFunc(strings.Fields(t.files), exists) })
		if i < 0 {
			continue
		}
		if language[i].install != "" {
			installs = append(installs, language[i].install)
		}
		if isNode := language[len(language)-1].files == "package.json"; !isNode || hasTestScript(root) {
			p.Verify = append(p.Verify, language[i].verify)
		}
	}
	p.Install = strings.Join(installs, " && ")
	if makefile, _ := fs.ReadFile(root, "Makefile"); p.Verify == nil && makesTest.Match(makefile) {
		p.Verify = []string{"make test"}
	}
	return p
}

// hasTestScript passes over the one that npm init writes, which only fails.
func hasTestScript(root fs.FS) bool {
	var manifest struct{ Scripts struct{ Test string } }
	text, _ := fs.ReadFile(root, "package.json")
	_ = json.Unmarshal([]byte(strings.TrimPrefix(string(text), "\ufeff")), &manifest) // a broken one has no script
	return manifest.Scripts.Test != "" && !strings.Contains(manifest.Scripts.Test, "no test specified")
}

// lines are keys of run, in YAML.
func (p Proposal) lines() (lines []string) {
	if p.Install != "" {
		lines = append(lines, "install: "+p.Install)
	}
	if len(p.Verify) == 1 {
		return append(lines, "verify: "+p.Verify[0])
	}
	for i, command := range p.Verify {
		if i == 0 {
			lines = append(lines, "verify:")
		}
		lines = append(lines, "  - "+command)
	}
	return lines
}
