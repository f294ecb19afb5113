package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Definition is a command's grammar and help.
type Definition struct {
	Name string
	// Takes names its arguments in the help. If it is empty, there may be none.
	Takes string
	// Prose makes its arguments a person's words, which go on in the lines that follow, and may be none.
	Prose bool
	// OptionsFirst refuses an option after those words, where it may be one of them.
	OptionsFirst bool
	Flags        []Flag
	Help         string
}

// Flag is an option. Value names what follows it, if anything does.
type Flag struct {
	Name, Value string
	// Optional means that it may go without its value, which must then follow an equals sign unless it is Value itself.
	Optional bool
}

func (f Flag) usage() string {
	if f.Optional {
		return "[--" + f.Name + "[=" + f.Value + "]]"
	}
	return "[" + strings.TrimSpace("--"+f.Name+" "+f.Value) + "]"
}

// flag returns the one with a name, or the zero value.
func (d Definition) flag(name string) Flag {
	return slicesx.Find(d.Flags, func(f Flag) bool { return strings.EqualFold(f.Name, name) })
}

// Usage is the command's form in one line.
func (d Definition) Usage() string {
	first, last := d.Takes, strings.Join(slicesx.Map(d.Flags, Flag.usage), " ")
	if d.OptionsFirst {
		first, last = last, first
	}
	return strings.Join(strings.Fields(Prefix+" "+d.Name+" "+first+" "+last), " ")
}

// Call is a command that fits its definition.
type Call struct {
	Name      string
	Arguments string
	Following string
	// Preceding is the comment above a command that takes prose.
	Preceding string
	// Mention is set for a `do` that was typed as a mention of the bot.
	Mention bool
	flags   map[string]string
}

// Has reports whether a flag was given.
func (c Call) Has(flag string) bool { _, ok := c.flags[flag]; return ok }

// Value returns what followed a flag.
func (c Call) Value(flag string) string { return c.flags[flag] }

// Parse fits a line to one of the definitions. Its errors are refusals. A bare prefix asks for help.
func Parse(line Line, definitions []Definition) (Call, error) {
	words := line.Words[1:]
	call := Call{Name: "help", Following: line.Following, Mention: line.Mention, flags: map[string]string{}}
	if len(words) > 0 {
		// A command is often typed as a sentence.
		words = slices.Clone(words)
		words[len(words)-1] = strings.TrimRight(words[len(words)-1], ".!?…。！？")
		call.Name, words = strings.ToLower(strings.Trim(words[0], dashes+":,")), words[1:]
	}
	names := slicesx.Map(definitions, func(d Definition) string { return d.Name })
	i := slices.Index(names, call.Name)
	if i < 0 || !strings.EqualFold(line.Words[0], Prefix) {
		return call, unknown(line, call.Name, words, names)
	}
	if definitions[i].Prose {
		err := call.takeProse(definitions[i], line)
		return call, err
	}
	// Mail programs wrap long lines. Passing over such an option would make a --dry-run a real one.
	if next, _, _ := strings.Cut(line.Following, "\n"); definitions[i].optionAt(strings.Fields(next)) > 0 {
		return call, refusal.New("Nothing was done: " + render.Code(strings.Fields(next)[0]) + " must be on the same line as the command.")
	}
	return call, call.take(definitions[i], words)
}

func unknown(line Line, name string, words, names []string) error {
	reply := render.Code(strings.Join(line.Words[:min(2, len(line.Words))], " ")) + " is not a command."
	if nearest, ok := document.Nearest(name, names); ok {
		reply += " Did you mean " + render.Code(strings.Join(append([]string{Prefix, nearest}, words...), " ")) + "?"
	}
	return refusal.New(reply + " `/harness help` lists them all.")
}

func (c *Call) take(d Definition, words []string) error {
	misuse := func(format string, args ...any) error {
		return refusal.New(fmt.Sprintf(format, args...) + " Usage: " + render.Code(d.Usage()))
	}
	var arguments []string
	for ; len(words) > 0; words = words[1:] {
		name, isFlag := cutDashes(words[0])
		if !isFlag {
			arguments = append(arguments, unquote(words[0]))
			continue
		}
		name, value, hasValue := strings.Cut(name, "=")
		flag := d.flag(name)
		switch {
		case flag.Name == "":
			return misuse("%s is not an option of `%s`.%s", render.Code("--"+name), d.Name, nearestFlag(name, d.Flags))
		case flag.Value == "" && hasValue:
			return misuse("`--%s` takes no value.", flag.Name)
		case flag.Optional && !hasValue && (len(words) == 1 || !strings.EqualFold(unquote(words[1]), flag.Value)):
			c.flags[flag.Name] = ""
			continue
		case flag.Value != "" && !hasValue && len(words) > 1:
			words = words[1:]
			value = words[0]
		}
		if _, another := cutDashes(value); flag.Value != "" && (unquote(value) == "" || another) {
			return misuse("`--%s` needs a value.", flag.Name)
		}
		c.flags[flag.Name] = unquote(value)
	}
	c.Arguments = strings.TrimSpace(strings.Join(arguments, " "))
	switch {
	case d.Takes == "" && c.Arguments != "" && d.Name != "help":
		return misuse("`%s` takes no argument, but got %s.", d.Name, render.Code(c.Arguments))
	case d.Takes != "" && c.Arguments == "":
		return misuse("`%s` needs %s.", d.Name, d.Takes)
	}
	return nil
}

// dashes has those that phones, Macs and word processors make of hyphens.
const dashes = "-\u2010\u2011–—−"

func cutDashes(word string) (name string, isFlag bool) {
	name = strings.TrimLeft(word, dashes)
	isFlag = name != word && name != "" && (strings.HasPrefix(word, "--") || !strings.ContainsAny(name, "0123456789"))
	return name, isFlag
}

func unquote(word string) string { return strings.Trim(word, "\"'`“”„‘’«»") }

func nearestFlag(name string, flags []Flag) string {
	names := slicesx.Map(flags, func(flag Flag) string { return flag.Name })
	if nearest, ok := document.Nearest(strings.ToLower(name), names); ok {
		return " Did you mean `--" + nearest + "`?"
	}
	return ""
}
