package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/reference"
)

// programs leaves out what the help hides.
func programs() []*kong.Node {
	return slices.DeleteFunc(promised().Leaves(false), func(program *kong.Node) bool { return program.Hidden })
}

// promised has the hidden commands too, such as the one that users' git settings name.
// Only the demo starts its agent, and a hidden flag exists only to be refused with advice.
func promised() *kong.Node {
	root := kong.Must(&commands{}, kong.Name("harness")).Model.Node
	root.Children = slices.DeleteFunc(root.Children, func(program *kong.Node) bool { return program.Name == "scripted-agent" })
	for _, program := range root.Leaves(false) {
		program.Flags = slices.DeleteFunc(program.Flags, func(flag *kong.Flag) bool { return flag.Hidden })
	}
	return root
}

func flagsOf(name string) []*kong.Flag {
	all := programs()
	return all[slices.IndexFunc(all, func(program *kong.Node) bool { return program.Path() == name })].Flags
}

func TestReferenceOfPrograms(t *testing.T) {
	var page strings.Builder
	for _, program := range programs() {
		fmt.Fprintf(&page, "### %s\n\n%s\n\n", reference.Code(usageOf(program)), reference.Plain(program.Help))
		rows := [][]string{{"Argument or flag", "Default", "Meaning"}}
		for _, argument := range program.Positional {
			rows = append(rows, []string{reference.Code(argument.ShortSummary()), reference.Code(argument.Default), reference.Plain(argument.Help)})
		}
		flags := program.Flags
		if program.Path() == "runner" {
			flags = nil
			page.WriteString("It takes the [settings of a runner](server.md#settings-of-a-runner).\n\n")
		} else if slices.ContainsFunc(flags, func(f *kong.Flag) bool { return f.Name == "sweep-interval" }) {
			flags = apartFrom(flags, flagsOf("serve"))
			page.WriteString("It takes the [settings of the server](server.md#settings-of-the-server).\n\n")
		}
		for _, flag := range flags {
			rows = append(rows, []string{reference.Code(append(spellings(flag), flag.Envs...)...), reference.Code(flag.Default), meaning(flag)})
		}
		if len(rows) > 1 {
			page.WriteString(reference.Table(rows...) + "\n")
		}
	}
	reference.Section(t, "commands.md", "programs", page.String())
}

func TestReferenceOfSettings(t *testing.T) {
	server, runner := flagsOf("serve"), flagsOf("runner")
	runnerOnly := apartFrom(runner, server)
	shared := apartFrom(runner, runnerOnly)
	for section, flags := range map[string][]*kong.Flag{"server": apartFrom(server, shared), "runner": runnerOnly, "both": shared} {
		rows := [][]string{{"Variable", "Flag", "Default", "Meaning"}}
		for _, flag := range flags {
			rows = append(rows, []string{reference.Code(flag.Envs...), reference.Code(spellings(flag)...), reference.Code(flag.Default), meaning(flag)})
		}
		reference.Section(t, "server.md", section, reference.Table(rows...))
	}
}

func TestReferenceOfPromisedFlagsAndVariables(t *testing.T) {
	var flags, variables []string
	for word := range synonyms {
		flags = append(flags, "harness "+word)
	}
	root := promised()
	for _, program := range append(root.Leaves(false), root) {
		flags = append(flags, usageOf(program))
		for _, argument := range program.Positional {
			for _, choice := range choicesOf(argument) {
				flags = append(flags, fmt.Sprintf("%s <%s>=%s", program.FullPath(), argument.Name, choice))
			}
		}
		for _, flag := range program.Flags {
			for _, name := range append([]string{flag.Name}, flag.Aliases...) {
				flags = append(flags, fmt.Sprintf("%s --%s: %s", program.FullPath(), name, shapeOf(flag)))
			}
			if flag.Short != 0 {
				flags = append(flags, fmt.Sprintf("%s -%c: --%s", program.FullPath(), flag.Short, flag.Name))
			}
			for _, choice := range choicesOf(flag.Value) {
				flags = append(flags, fmt.Sprintf("%s --%s=%s", program.FullPath(), flag.Name, choice))
			}
			for _, variable := range flag.Envs {
				variables = append(variables, fmt.Sprintf("%s %s: --%s", program.FullPath(), variable, flag.Name))
			}
		}
	}
	reference.Promised(t, "flags", flags)
	reference.Promised(t, "settings", variables)
}

func TestAFlagAndItsVariableHaveOneName(t *testing.T) {
	for _, program := range programs() {
		for _, flag := range program.Flags {
			if len(flag.Envs) > 0 {
				assert.Equal(t, "HARNESS_"+strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")), flag.Envs[0])
			}
		}
	}
}

func TestReferenceOfAWorktreesVariables(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `exec 3>&1 >&2
		git init -q; mkdir -p specs/001-a; echo '- [ ] T1 a' > specs/001-a/tasks.md; git add .; git commit -qm First
		harness worktree create one; cat worktree/*/.env >&3`)
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(scriptGitConfig), 0o600))
	var said strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}, &said
	file, err := cmd.Output()
	require.NoError(t, err, &said)
	var names []string
	for line := range strings.Lines(string(file)) {
		if name, _, found := strings.Cut(line, "="); found && !strings.HasPrefix(line, "#") {
			names = append(names, name)
		}
	}
	reference.Promised(t, "worktree-variables", names)
}

func shapeOf(flag *kong.Flag) string {
	shape := flag.Target.Type().String()
	if flag.IsBool() { // --help has a type of the parser's own
		shape = "bool"
	}
	if flag.Required {
		shape += ", required"
	} else if flag.Default != "" {
		shape += ", default " + flag.Default
	}
	return shape
}

func choicesOf(value *kong.Value) []string {
	return strings.FieldsFunc(value.Enum, func(r rune) bool { return r == ',' })
}

func usageOf(program *kong.Node) string {
	usage := program.FullPath()
	for _, argument := range program.Positional {
		usage += " " + argument.Summary()
	}
	return usage
}

func spellings(flag *kong.Flag) []string {
	all := []string{"--" + flag.Name}
	if flag.PlaceHolder != "" {
		all[0] += " " + flag.PlaceHolder
	}
	for _, alias := range flag.Aliases {
		all = append(all, "--"+alias)
	}
	if flag.Short != 0 {
		all = append(all, "-"+string(flag.Short))
	}
	return all
}

func meaning(flag *kong.Flag) string {
	if flag.Required {
		return reference.Plain(flag.Help) + " Required."
	}
	return reference.Plain(flag.Help)
}

// apartFrom leaves out the flags that are the same among others.
func apartFrom(flags, others []*kong.Flag) []*kong.Flag {
	return slices.DeleteFunc(slices.Clone(flags), func(flag *kong.Flag) bool {
		return slices.ContainsFunc(others, func(other *kong.Flag) bool {
			return other.Name == flag.Name && other.Help == flag.Help && other.Default == flag.Default && slices.Equal(other.Aliases, flag.Aliases)
		})
	})
}
