package testset

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/agentharness/agent-harness/internal/git"
)

// check is what the check's commands run of the old commit.
type check struct {
	scripts map[string]bool
	// tools has the names of the build files of each task runner that is called.
	tools []*regexp.Regexp
}

var (
	makefiles = regexp.MustCompile(`^(GNUmakefile|[mM]akefile(\..+)?|.+\.mk)$`)
	// taskRunners has the names of each one's files.
	taskRunners = map[string]*regexp.Regexp{
		"make":  makefiles,
		"gmake": makefiles,
		"just":  regexp.MustCompile(`^(?i:\.?justfile|.+\.just)$`),
		"task":  regexp.MustCompile(`^[tT]askfile(\..+)?\.ya?ml$`),
		"rake":  regexp.MustCompile(`^(Rakefile|.+\.rake)$`),
	}
	packageManagers = []string{"npm", "pnpm", "yarn", "bun"}

	interpreter = regexp.MustCompile(`^(\.|source|(ba|da|z|k|a)?sh|fish|python[\d.]*|node|tsx|ts-node|bun|ruby|perl|php|pwsh|lua|Rscript|elixir|run)$`)
	// wrapper matches what can stand before a command's name.
	wrapper = regexp.MustCompile(`^(env|exec|time|timeout|nice|nohup|xvfb-run|command|-.*|\w+=.*|[\d.]+[smh]?)$`)

	checkName  = regexp.MustCompile(`(?i)(^|[^a-z])(run)?(tests?|checks?|lint|verify|validate|ci|smoke)(all)?([^a-z]|$)`)
	scriptName = regexp.MustCompile(`\.((ba|z)?sh|py|[cm]?[jt]s|rb|pl|ps1)$`)
	word       = regexp.MustCompile(`[\w./@+-]+`)
)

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

// A finder follows the check's commands through the old commit.
type finder struct {
	Work
	check
	// unread has the files whose text may lead further, and seen each that ever was among them.
	unread []string
	seen   map[string]bool
	called map[string]bool
}

func findCheck(w Work) (check, error) {
	f := &finder{Work: w, check: check{scripts: map[string]bool{}}, seen: map[string]bool{}, called: map[string]bool{}}
	for _, command := range w.Commands {
		f.followShell(command, ".")
		f.followText(command, ".")
	}
	for len(f.unread) > 0 {
		file := f.unread[0]
		f.unread = f.unread[1:]
		text, err := w.Read(w.Old[file].ID)
		if err != nil {
			return check{}, err
		}
		if w.Old[file].IsLink() {
			f.addScript(path.Join(path.Dir(file), string(text)))
		} else {
			f.followText(string(text), path.Dir(file))
		}
	}
	return f.check, nil
}

func (f *finder) read(file string) {
	if !f.seen[file] {
		f.seen[file], f.unread = true, append(f.unread, file)
	}
}

func (f *finder) addScript(file string) {
	if entry := f.Old[file]; entry.IsFile() || entry.IsLink() {
		f.scripts[file] = true
		f.read(file)
	}
}

// followShell finds the scripts whose status is the command's. A program whose
// output is looked at, in a pipe or a substitution, is what is being tested.
func (f *finder) followShell(command, folder string) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return // the shell will refuse it too
	}
	var visit func(syntax.Node) bool
	visit = func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			return false
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				syntax.Walk(node.Y, visit)
				return false
			}
		case *syntax.Subshell:
			outer := folder
			for _, statement := range node.Stmts {
				syntax.Walk(statement, visit)
			}
			folder = outer
			return false
		case *syntax.CallExpr:
			folder = f.followCall(literals(node.Args), folder)
		}
		return true
	}
	syntax.Walk(parsed, visit)
}

// followCall returns the folder that the shell is in afterwards.
func (f *finder) followCall(words []string, folder string) string {
	for len(words) > 0 && wrapper.MatchString(words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return folder
	}
	if words[0] == "cd" && len(words) > 1 {
		return path.Join(folder, words[1])
	}
	if strings.Contains(words[0], "/") {
		f.addScript(path.Join(folder, words[0]))
	}
	for i, name := range words[:len(words)-1] {
		operands := words[i+1:]
		at := slices.IndexFunc(operands, func(operand string) bool { return !strings.HasPrefix(operand, "-") && operand != "pipefail" })
		switch {
		case at < 0:
		case taskRunners[words[0]] != nil && slices.Contains([]string{"-f", "--file", "--justfile", "-t", "--taskfile"}, name):
			f.addScript(path.Join(folder, operands[0]))
		case !interpreter.MatchString(path.Base(name)) || i > 0 && len(name) == 1:
		case at > 0 && strings.HasSuffix(name, "sh") && strings.HasSuffix(operands[at-1], "c"):
			f.followShell(operands[at], folder)
		case !slices.Contains(operands[:at], "--check") && !slices.Contains(operands[:at], "-n") && !slices.Contains(operands[:at], "-c"):
			f.addScript(path.Join(folder, operands[at]))
		}
	}
	return folder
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

// followText finds what a script or a build file calls. That is the product too, so
// a script counts here only if its name says that it checks.
func (f *finder) followText(text, folder string) {
	for _, name := range word.FindAllString(text, -1) {
		f.noteCall(name)
		if !checkName.MatchString(name) {
			continue
		}
		name = strings.TrimPrefix(name, "@")
		for _, file := range []string{path.Join(folder, name), path.Join(".", name)} {
			if scriptName.MatchString(file) || f.Old[file].IsExecutable() {
				f.addScript(file)
			}
		}
	}
}

func (f *finder) noteCall(program string) {
	names := taskRunners[strings.ToLower(program)]
	isManager := slices.Contains(packageManagers, program)
	if names == nil && !isManager || f.called[program] {
		return
	}
	f.called[program] = true
	if !isManager {
		f.tools = append(f.tools, names)
	}
	// Only those near the root are read, since a monorepo has thousands.
	const deepest = 2
	for _, file := range slices.Sorted(maps.Keys(f.Old)) {
		name := path.Base(file)
		if strings.Count(file, "/") <= deepest && f.Old[file].IsFile() && !isVendored(file) &&
			(isManager && name == "package.json" || !isManager && names.MatchString(name)) {
			f.read(file)
		}
	}
}
