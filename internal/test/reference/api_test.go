package reference

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// listed are the packages that other modules may import.
var listed = []string{".", "app", "chain", "config", "handlers", "runner", "runner/agent", "runner/step"}

func TestReferenceOfTheGoAPI(t *testing.T) {
	files := os.DirFS(Root(t))
	var entries []string
	unlisted := map[string]bool{}
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || slices.Contains([]string{"internal", "cmd", "testdata", "harness-data"}, entry.Name())):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(files, name)
		if !slices.Contains(listed, path.Dir(name)) {
			unlisted[path.Dir(name)] = unlisted[path.Dir(name)] || bytes.Contains(source, []byte("// It is a part of the program, and no API.\npackage "))
			return err
		}
		for _, export := range exportsOf(t, source) {
			entries = append(entries, path.Dir(name)+": "+export)
		}
		return err
	}))
	Promised(t, "go", entries)
	for dir, saysSo := range unlisted {
		assert.True(t, saysSo, "the package comment of %s must say that it is no API", dir)
	}
}

func TestAnEntryHasAllThatACallerDependsOn(t *testing.T) {
	require.Equal(t, []string{
		"const First Kind = iota (0)", "const Second Kind = iota (1)", `const Name = "n"`, "var ErrGone", "var Limit int",
		"type Box[any] struct", "field Box.Item T `json:\"item\"`", "field Box embeds *Base", "type Doer interface{Do(int) error}", "type Old = Kind",
		"func New[any](int, int, ...string) (*Box[T], error)", "func (*Box[T]) Open()",
	}, exportsOf(t, []byte(`package p
		import ("`+modulePath+`/internal/run/job"; work "`+modulePath+`/chain/graph")
		func Execute(j job.Job)
		var Runs []*work.Run
		const (First Kind = iota; Second; third; Name = "n")
		var ErrGone = errors.New("gone")
		var Limit, spare int
		type Box[T any] struct { Item T `+"`json:\"item\"`"+`; lid bool; *Base }
		type Doer interface { Do(times int) error }
		type Old = Kind
		type crate struct{ Item int }
		func New[T any](width, depth int, labels ...string) (box *Box[T], err error)
		func (b *Box[T]) Open()
		func (b *Box[T]) shut()
		func (c crate) Open()`)))
}

// exportsOf reads syntax alone, which is quick. It leaves out the names of parameters,
// and what has a type of a package that is not listed.
func exportsOf(t *testing.T, source []byte) (entries []string) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	require.NoError(t, err)
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			receiver := typesOf("(", d.Recv, ") ")
			if d.Name.IsExported() && (d.Recv == nil || token.IsExported(strings.TrimLeft(receiver, "(*"))) {
				entries = append(entries, "func "+receiver+d.Name.Name+typesOf("[", d.Type.TypeParams, "]")+strings.TrimPrefix(spelling(d.Type), "func"))
			}
		case *ast.GenDecl:
			entries = append(entries, exportedValues(d)...)
			for _, spec := range d.Specs {
				if named, ok := spec.(*ast.TypeSpec); ok && named.Name.IsExported() {
					entries = append(entries, exportedType(named)...)
				}
			}
		}
	}
	for _, imported := range file.Imports {
		if from, ours := strings.CutPrefix(strings.Trim(imported.Path.Value, `"`), modulePath+"/"); ours && !slices.Contains(listed, from) {
			name := path.Base(from)
			if imported.Name != nil {
				name = imported.Name.Name
			}
			entries = slices.DeleteFunc(entries, regexp.MustCompile(`^[^=]*\b`+name+`\.[A-Z]`).MatchString)
		}
	}
	return entries
}

func exportedValues(d *ast.GenDecl) (entries []string) {
	var model *ast.ValueSpec // a constant without a value repeats the one before
	for place, spec := range d.Specs {
		values, ok := spec.(*ast.ValueSpec)
		if !ok {
			return nil
		}
		if d.Tok == token.VAR || values.Values != nil {
			model = values
		}
		for i, name := range values.Names {
			entry := strings.TrimSpace(d.Tok.String() + " " + name.Name + " " + spelling(model.Type))
			if d.Tok == token.CONST {
				entry += " = " + spelling(model.Values[i])
			}
			if strings.Contains(entry, "iota") {
				entry += " (" + strconv.Itoa(place) + ")"
			}
			if name.IsExported() {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// exportedType makes one entry of an interface, because a further method breaks those who implement it.
func exportedType(named *ast.TypeSpec) []string {
	head := "type " + named.Name.Name + typesOf("[", named.TypeParams, "] ")
	head = strings.TrimSpace(head) + " "
	if named.Assign.IsValid() {
		head += "= "
	}
	structure, ok := named.Type.(*ast.StructType)
	if !ok {
		return []string{head + spelling(named.Type)}
	}
	entries := []string{head + "struct"}
	for _, field := range structure.Fields.List {
		rest := spelling(field.Type)
		if field.Tag != nil {
			if key, ok := reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Lookup("json"); ok {
				rest += " `json:\"" + key + "\"`"
			}
		}
		if field.Names == nil {
			entries = append(entries, "field "+named.Name.Name+" embeds "+rest)
		}
		for _, name := range field.Names {
			if name.IsExported() {
				entries = append(entries, "field "+named.Name.Name+"."+name.Name+" "+rest)
			}
		}
	}
	return entries
}

func typesOf(opening string, fields *ast.FieldList, closing string) string {
	if fields == nil {
		return ""
	}
	var spelt []string
	for _, field := range unnamed(fields).List {
		spelt = append(spelt, spelling(field.Type))
	}
	return opening + strings.Join(spelt, ", ") + closing
}

func spelling(expression ast.Expr) string {
	if expression == nil {
		return ""
	}
	ast.Inspect(expression, func(node ast.Node) bool {
		if function, ok := node.(*ast.FuncType); ok {
			function.Params, function.Results = unnamed(function.Params), unnamed(function.Results)
		}
		return true
	})
	return types.ExprString(expression)
}

func unnamed(fields *ast.FieldList) *ast.FieldList {
	if fields == nil {
		return nil
	}
	bare := &ast.FieldList{}
	for _, field := range fields.List {
		for range max(1, len(field.Names)) {
			bare.List = append(bare.List, &ast.Field{Type: field.Type})
		}
	}
	return bare
}
