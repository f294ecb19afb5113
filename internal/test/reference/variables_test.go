package reference

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const modulePath = "github.com/agentharness/agent-harness"

// The variables of flags are in struct tags, and have a listing of their own.
func TestReferenceOfVariablesReadByName(t *testing.T) {
	var entries []string
	packages := []string{"/cmd/harness"}
	for i := 0; i < len(packages); i++ {
		dir := filepath.Join(Root(t), packages[i])
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		for _, entry := range files {
			if !strings.HasSuffix(entry.Name(), ".go") || strings.HasSuffix(entry.Name(), "_test.go") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, entry.Name()), nil, parser.SkipObjectResolution)
			require.NoError(t, err)
			entries = append(entries, variablesIn(file)...)
			for _, imported := range file.Imports {
				if name, ours := strings.CutPrefix(textOf(imported.Path), modulePath); ours && !slices.Contains(packages, name) {
					packages = append(packages, name)
				}
			}
		}
	}
	Promised(t, "variables", entries)
}

func TestAVariableIsFoundHoweverItIsRead(t *testing.T) {
	for source, want := range map[string][]string{
		`var a, b = os.Getenv("HOME"), r.getenv("path")`:                  {"HOME", "path"},
		`var read, names = os.LookupEnv, []string{"A_TOKEN", "lower"}`:    {"A_TOKEN", "lower"},
		`var all, name, method = os.Environ(), "A_TOKEN", "GET"`:          {"A_TOKEN"},
		`var dir, _ = os.UserCacheDir()`:                                  {"XDG_CACHE_HOME"},
		`var own, family, state = "HARNESS_A", "HARNESS_B_", "NOT_FOUND"`: {"HARNESS_A", "HARNESS_B_<NAME>"},
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; "+source, parser.SkipObjectResolution)
		require.NoError(t, err)
		assert.Equal(t, want, variablesIn(file), source)
	}
}

var (
	reader   = regexp.MustCompile(`^(?i:getenv|lookupenv|environ)$`)
	variable = regexp.MustCompile(`^[A-Z][A-Z0-9]*(_[A-Z0-9]+)+_?$`)
	// implied has the functions of package os that read a variable of their own.
	implied = map[string]string{"UserHomeDir": "HOME", "UserCacheDir": "XDG_CACHE_HOME", "UserConfigDir": "XDG_CONFIG_HOME"}
)

// variablesIn finds each HARNESS_ name. Names often reach a reader through a table, so in a file
// that reads the environment it also takes all that looks like one, and the rest of a list that has one.
func variablesIn(file *ast.File) (names []string) {
	reads := false
	for node := range ast.Preorder(file) {
		if word, ok := node.(*ast.Ident); ok {
			reads = reads || reader.MatchString(word.Name) || word.Name == "TokenVariables" // of a forge.Provider
			names = append(names, implied[word.Name])
		}
	}
	isName := func(e ast.Expr) bool {
		return variable.MatchString(textOf(e)) && (reads || strings.HasPrefix(textOf(e), "HARNESS_"))
	}
	for node := range ast.Preorder(file) {
		var found []ast.Expr
		switch node := node.(type) {
		case *ast.BasicLit:
			if isName(node) {
				found = []ast.Expr{node}
			}
		case *ast.CompositeLit:
			if slices.ContainsFunc(node.Elts, isName) {
				found = node.Elts
			}
		case *ast.CallExpr:
			if called := types.ExprString(node.Fun); reader.MatchString(called[strings.LastIndex(called, ".")+1:]) {
				found = node.Args
			}
		}
		for _, e := range found {
			names = append(names, regexp.MustCompile(`_$`).ReplaceAllString(textOf(e), "_<NAME>"))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(without(names, []string{""}))))
}

// textOf is empty unless e is a string literal.
func textOf(e ast.Expr) (text string) {
	if literal, ok := e.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		text, _ = strconv.Unquote(literal.Value)
	}
	return text
}
