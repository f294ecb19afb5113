package testset

import (
	"path"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// Code that is taken for a test would be put back with the old tests, and hide what was done
// to it. So "spec" and "fixtures", which products use too, count only in their usual places.
var (
	testFolder = lazy.Regexp(
		`(?i:(^|/)(tests?|test[-_]?data|test[-_]?fixtures|testsuite|e2e|cypress|(unit|integration|functional|acceptance|e2e)[-_]?tests?)/)`,
		`(^|/)__(tests|snapshots|image_snapshots|file_snapshots|mocks|fixtures)__/`,
		`(^|/)src/[a-z]+Test/`,
		`(^|/)[\w.]+\.(Unit|Integration)?Tests?/`,
		`-snapshots/`,
		`^fixtures/`,
		`(^|/)spec/(.*(\.rb|[sS]pec\.[cm]?[jt]sx?)$|(fixtures|support|helpers)/)`,
	)
	testFile = lazy.Regexp(
		`^test[-_].+\.`+source+`$`,
		`[-_.]tests?\.`+source+`$`,
		`^tests?\.`+source+`$`,
		`[_.](spec|e2e-spec|cy)\.([cm]?[jt]sx?|rb|lua|cr|sh)$`,
		`(Tests?|IT|TestCase)\.(java|kt|scala|groovy|cs|fs|php|swift|mm?)$`,
		`(Spec|Suite)\.(scala|groovy|hs)$`,
		`_unittest\.(c|cc|cpp|py)$`,
		`\.(snap|snapshot|ambr|golden|bats|feature|t|tftest\.hcl)$`,
	)
	configurationFile = lazy.Regexp(
		`^(jest|vitest|playwright|cypress|karma|ava|wdio|nightwatch)\.(conf|config|setup|workspace)(\.\w+)+$`,
		`^(setupTests\.\w+|\.mocharc(\.\w+)?|mocha\.opts|\.nycrc(\.\w+)?|\.c8rc(\.\w+)?|\.taprc|jasmine\.json)$`,
		`^(conftest\.py|\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc|sitecustomize\.py)$`,
		`^(\.rspec|(spec|rails|test)_helper\.(rb|exs)|phpunit(\.dist)?\.xml(\.dist)?|nextest\.toml|testng\.xml|junit-platform\.properties|dart_test\.yaml|\.busted)$`,
		`\.runsettings$`,
	)
	lintFile = lazy.Regexp(
		`^(\.eslintrc(\.\w+)?|eslint\.config\.\w+|\.eslintignore|biome\.jsonc?|\.stylelintrc(\.\w+)?|\.golangci\.\w+|staticcheck\.conf)$`,
		`^(\.?ruff\.toml|\.flake8|\.?mypy\.ini|\.?pylintrc|pyrightconfig\.json|\.pre-commit-config\.yaml|\.rubocop\.yml|\.?clippy\.toml|\.shellcheckrc)$`,
	)
	vendored   = lazy.Regexp(`(^|/)(vendor|node_modules|third_party)/`)
	viteConfig = lazy.Regexp(`^vite\.config\.\w+$`)
)

const source = `(go|py|[cm]?[jt]sx?|rb|rs|c|cc|cpp|cxx|h|hpp|sh|bash|exs?|erl|dart|lua|php|pl|zig|clj[cs]?|ml|r|R|sql|ps1)`

func hasTestName(file string) bool {
	return testFolder().MatchString(file) || testFile().MatchString(path.Base(file))
}

func hasConfigurationName(file string) bool { return configurationFile().MatchString(path.Base(file)) }

func hasLintName(file string) bool { return lintFile().MatchString(path.Base(file)) }

// configurationSign returns the text by which a file of this name decides how other tests run, if it can.
func configurationSign(file string) string {
	switch name := path.Base(file); {
	case strings.HasSuffix(name, "_test.go"):
		return "func TestMain("
	case viteConfig().MatchString(name):
		return "test:"
	}
	return ""
}

// scopeOf returns the folder whose tests a file configures.
func scopeOf(file string) string {
	folder := path.Dir(file)
	if strings.HasPrefix(path.Base(folder), ".") {
		return path.Dir(folder)
	}
	return folder
}

func isVendored(file string) bool { return vendored().MatchString(file) }
