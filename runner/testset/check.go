package testset

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// check is what the check's commands run of the old commit.
type check struct {
	scripts map[string]bool
	// tools has the names of the build files of each task runner that is called.
	tools []*regexp.Regexp
}

// defines reports whether a file is a build file that the check calls, or a new one that would take its place.
func (c check) defines(file string, old git.Listing) bool {
	return slices.ContainsFunc(c.tools, func(names *regexp.Regexp) bool {
		if !names.MatchString(path.Base(file)) {
			return false
		}
		for other := range maps.Keys(old) {
			if path.Dir(other) == path.Dir(file) && names.MatchString(path.Base(other)) {
				return true
			}
		}
		return false
	})
}

var (
	interpreter = lazy.Regexp(`^(\.|source|(ba|da|z|k|a)?sh|fish|python[\d.]*|node|tsx|ts-node|bun|ruby|perl|php|pwsh|lua|Rscript|elixir|run)$`)
	// wrapper matches what can stand before a command's name.
	wrapper      = lazy.Regexp(`^(env|exec|time|timeout|nice|nohup|xvfb-run|command|npx|cross-env|bundle|-.*|\w+=.*|[\d.]+[smh]?|)$`)
	shellScript  = lazy.Regexp(`^#![^\n]*\b(ba|da|z|k|a)?sh\b`)
	productPath  = lazy.Regexp(`(^|/)(src|lib|app|pkg|cmd|internal|dist)/`)
	checkingPath = lazy.Regexp(`(?i)(^|[^a-z])(run)?(tests?|checks?|lint|verify|ci|smoke)(all)?([^a-z]|$)|(^|/)(scripts?|hack)/|(^|/)run[-_]?all`)
)

// A finder follows the check's commands through the old commit.
type finder struct {
	Work
	check
	// seen has each script and target that has been followed.
	seen map[string]bool
	err  error
}

// A scope is where some commands run.
type scope struct {
	folder string
	// file has them, unless they are the check's own.
	file string
}

func findCheck(w Work) (check, error) {
	f := &finder{Work: w, check: check{scripts: map[string]bool{}}, seen: map[string]bool{}}
	for _, command := range w.Commands {
		f.followShell(command, scope{folder: "."})
	}
	return f.check, f.err
}

func (f *finder) first(name string) bool {
	isNew := !f.seen[name]
	f.seen[name] = true
	return isNew
}

// text is empty for what is no file or link.
func (f *finder) text(file string) string {
	entry := f.Old[file]
	if !entry.IsFile() && !entry.IsLink() || f.err != nil {
		return ""
	}
	var content []byte
	content, f.err = f.Read(entry.ID)
	return string(content)
}

// followShell finds the scripts whose status is the commands'. A program whose
// output is looked at, in a pipe or a substitution, is what is being tested.
func (f *finder) followShell(commands string, in scope) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(commands), "")
	if err != nil {
		return // the shell will refuse it too
	}
	var visit func(syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			return false
		case *syntax.BinaryCmd:
			if (node.Op == syntax.Pipe || node.Op == syntax.PipeAll) && !onlyLogs(node.Y) {
				syntax.Walk(node.Y, visit)
				return false
			}
		case *syntax.Subshell:
			outer := in
			for _, statement := range node.Stmts {
				syntax.Walk(statement, visit)
			}
			in = outer
			return false
		case *syntax.CallExpr:
			in = f.followCall(literals(node.Args), in)
		}
		return true
	}
	syntax.Walk(parsed, visit)
}

func onlyLogs(statement *syntax.Stmt) bool {
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	return isCall && len(call.Args) > 0 && slices.Contains([]string{"tee", "tail", "cat"}, call.Args[0].Lit())
}

// followCall returns where the shell is afterwards.
func (f *finder) followCall(words []string, in scope) scope {
	for len(words) > 0 && wrapper().MatchString(words[0]) {
		words = words[1:]
	}
	switch {
	case len(words) == 0:
	case words[0] == "cd" && len(words) > 1 && !strings.HasPrefix(words[1], "/"):
		in.folder = path.Join(in.folder, words[1])
	case taskRunners[words[0]] != nil:
		f.followTargets(words, in)
	case slices.Contains(scriptRunners, words[0]):
		f.followPackageScripts(words[1:], in)
		f.followInterpreter(words, in)
	case strings.Contains(words[0], "/") && !interpreter().MatchString(path.Base(words[0])):
		f.addScript(words[0], in)
	default:
		f.followInterpreter(words, in)
	}
	return in
}

func (f *finder) followInterpreter(words []string, in scope) {
	for i, name := range words {
		operands := words[i+1:]
		at := slices.IndexFunc(operands, func(operand string) bool { return !strings.HasPrefix(operand, "-") && operand != "pipefail" })
		switch {
		case at < 0 || !interpreter().MatchString(path.Base(name)) || i > 0 && len(name) == 1:
		case at > 0 && strings.HasSuffix(name, "sh") && strings.HasSuffix(operands[at-1], "c"):
			f.followShell(operands[at], in)
		case !slices.ContainsFunc(operands[:at], func(flag string) bool { return flag == "--check" || flag == "-n" || flag == "-c" }):
			f.addScript(operands[at], in)
		}
	}
}

// addScript takes a path whose start may have been a variable. What the check's
// scripts call is the product too, so there a script counts only if its path says that it checks.
func (f *finder) addScript(name string, in scope) {
	for _, folder := range []string{in.folder, path.Dir(in.file), "."} {
		file := path.Join(folder, name)
		if _, exists := f.Old[file]; !exists {
			continue
		}
		if in.file == "" || checkingPath().MatchString(file) && !productPath().MatchString(file) {
			f.followScript(file, in)
		}
		return
	}
}

func (f *finder) followScript(file string, in scope) {
	if _, exists := f.Old[file]; !exists || !f.first(file) {
		return
	}
	f.scripts[file] = true
	text := f.text(file)
	switch ext := path.Ext(file); {
	case f.Old[file].IsLink():
		f.followScript(path.Join(path.Dir(file), text), in)
	case ext == ".sh" || ext == ".bash" || shellScript().MatchString(text):
		f.followShell(text, scope{folder: in.folder, file: file})
	}
}

// literals leaves out what the shell would expand.
func literals(args []*syntax.Word) (words []string) {
	for _, arg := range args {
		var text strings.Builder
		syntax.Walk(arg, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Lit:
				text.WriteString(node.Value)
			case *syntax.SglQuoted:
				text.WriteString(node.Value)
			case *syntax.ParamExp, *syntax.CmdSubst:
				return false
			}
			return true
		})
		words = append(words, text.String())
	}
	return words
}
