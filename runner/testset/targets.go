package testset

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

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
	// scriptRunners take the names of a package.json's scripts.
	scriptRunners = []string{"npm", "pnpm", "yarn", "bun", "npm-run-all", "run-s", "run-p"}

	// A rule of make or just is a line with its names and what they need, and the indented lines below.
	rule         = lazy.Regexp(`(?m)^@?([\w%./][^\n:=#]*)::?([^=\n][^\n]*|$)((?:\n(?:[ \t]+[^\n]*|#[^\n]*|))*)`)
	makeVariable = lazy.Regexp(`(?m)^(\w+)[ \t]*[:?]?=[ \t]*([^\n#]*)`)
	// taskCommand finds one in a Taskfile, whichever task it is of.
	taskCommand = lazy.Regexp(`(?m)^\s*(?:- (?:cmd: )?|cmd: )['"]?(.+?)['"]?\s*$`)
)

// valueOf returns what follows one of some flags, or "".
func valueOf(words []string, flags ...string) string {
	for i, word := range words {
		name, value, joined := strings.Cut(word, "=")
		if joined && slices.Contains(flags, name) {
			return value
		}
		if slices.Contains(flags, word) && i+1 < len(words) {
			return words[i+1]
		}
	}
	return ""
}

// followTargets goes through the rules that a call of a task runner reaches.
func (f *finder) followTargets(words []string, in scope) {
	names := taskRunners[words[0]]
	if f.first("tool " + words[0]) {
		f.tools = append(f.tools, names)
	}
	in.folder = path.Join(in.folder, valueOf(words, "-C", "--directory", "--dir", "-d"))
	files := slices.DeleteFunc(slices.Sorted(maps.Keys(f.Old)), func(file string) bool { return path.Dir(file) != in.folder || !names.MatchString(path.Base(file)) })
	if named := valueOf(words, "-f", "--file", "--justfile", "-t", "--taskfile"); named != "" {
		files = []string{path.Join(in.folder, named)}
		_, f.scripts[files[0]] = f.Old[files[0]]
	}
	for _, file := range files {
		if !f.first(file + " " + strings.Join(words, " ")) {
			continue
		}
		in.file = file
		if words[0] != "task" {
			f.followRules(f.text(file), words[1:], in)
			continue
		}
		for _, command := range taskCommand().FindAllStringSubmatch(f.text(file), -1) {
			f.followShell(command[1], in)
		}
	}
}

func (f *finder) followRules(text string, wanted []string, in scope) {
	text = strings.NewReplacer("\\\r\n", " ", "\\\n", " ", "\r\n", "\n").Replace(text)
	expansions := []string{"$$", "$", "$(MAKE)", "make", "${MAKE}", "make"}
	for _, variable := range makeVariable().FindAllStringSubmatch(text, -1) {
		expansions = append(expansions, "$("+variable[1]+")", variable[2], "${"+variable[1]+"}", variable[2])
	}
	expand := strings.NewReplacer(expansions...).Replace
	rules := slices.DeleteFunc(rule().FindAllStringSubmatch(text, -1), func(r []string) bool { return r[1][0] == '.' })
	makes := func(r []string) bool {
		return slices.ContainsFunc(strings.Fields(r[1]), func(name string) bool { return slices.Contains(wanted, name) })
	}
	if len(rules) > 0 && !slices.ContainsFunc(rules, makes) {
		wanted = strings.Fields(rules[0][1])
	}
	for i := slices.IndexFunc(rules, makes); i >= 0; i = slices.IndexFunc(rules, makes) {
		needs, recipe, _ := strings.Cut(expand(rules[i][2]), ";")
		for line := range strings.Lines(recipe + expand(rules[i][3])) {
			f.followShell(strings.TrimLeft(line, " \t@-+"), in)
		}
		wanted, rules = slices.Concat(wanted, strings.Fields(needs)), slices.Delete(rules, i, i+1)
	}
}

// followPackageScripts takes each word that names a script for a call of it.
func (f *finder) followPackageScripts(words []string, in scope) {
	in.folder = path.Join(in.folder, valueOf(words, "--prefix", "--cwd", "--dir", "-C", "--workspace", "-w"))
	in.file = path.Join(in.folder, "package.json")
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(strings.TrimPrefix(f.text(in.file), "\ufeff")), &manifest) // one that cannot be read runs nothing
	for _, word := range words {
		for _, name := range []string{"pre" + word, word, "post" + word} {
			if script, exists := manifest.Scripts[name]; exists && f.first(in.file+" "+name) {
				f.followShell(script, in)
			}
		}
	}
}
