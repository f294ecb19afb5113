package main

import (
	"cmp"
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

// The page leaves what each flag means to the help, and flags that have a variable to the page of settings.
func TestReferenceOfPrograms(t *testing.T) {
	settings := slices.Concat(flagsOf("serve"), flagsOf("runner"))
	rows := [][]string{{"Command", "What it does"}}
	for _, program := range programs() {
		usage := usageOf(program)
		for _, flag := range program.Flags {
			if len(flag.Envs) == 0 {
				usage += " [" + spellingOf(flag) + "]"
			} else {
				assert.NotNil(t, named(settings, flag.Name), "no page would list --%s of %s", flag.Name, program.FullPath())
			}
		}
		rows = append(rows, []string{reference.Code(usage), reference.Plain(program.Help)})
	}
	reference.Section(t, "commands.md", "programs", reference.Table(rows...))
}

// flaglessSettings have a part of the operator's choice in their names.
var flaglessSettings = [][]string{
	{reference.Code("HARNESS_MCP_<NAME>"), "", "The URL of an MCP server that run.mcp can name, in the repositories that HARNESS_GRANTS names. It has no flag."},
	{reference.Code("HARNESS_MCP_<NAME>_TOKEN", "HARNESS_MCP_<NAME>_TOKEN_FILE"), "", "That server's key, if it needs one. It has no flag."},
}

func TestReferenceOfSettings(t *testing.T) {
	server, runner := flagsOf("serve"), flagsOf("runner")
	runnerOnly := apartFrom(runner, server)
	shared := apartFrom(runner, runnerOnly)
	for section, flags := range map[string][]*kong.Flag{"server": apartFrom(server, shared), "runner": runnerOnly, "both": shared} {
		rows := [][]string{{"Variable", "Default", "Meaning"}}
		for _, flag := range flags {
			require.NotEmpty(t, flag.Envs, "the page says that --%s is a variable too", flag.Name)
			if secret, isFile := strings.CutSuffix(flag.Name, "-file"); isFile && named(flags, secret) != nil {
				continue
			}
			variables := flag.Envs
			if file := named(flags, flag.Name+"-file"); file != nil {
				variables = slices.Concat(variables, file.Envs)
			}
			rows = append(rows, []string{reference.Code(variables...), reference.Code(flag.Default), meaning(flag)})
		}
		if section == "both" {
			rows = append(rows, flaglessSettings...)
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

func spellingOf(flag *kong.Flag) string {
	names := []string{"--" + flag.Name}
	for _, alias := range flag.Aliases {
		names = append(names, "--"+alias)
	}
	if flag.Short != 0 {
		names = append(names, "-"+string(flag.Short))
	}
	spelling := strings.Join(names, "|")
	if flag.IsBool() {
		return spelling
	}
	return spelling + " " + cmp.Or(flag.PlaceHolder, strings.Join(choicesOf(flag.Value), "|"), flag.Default)
}

// named returns nil if no flag has that name.
func named(flags []*kong.Flag, name string) *kong.Flag {
	if i := slices.IndexFunc(flags, func(flag *kong.Flag) bool { return flag.Name == name }); i >= 0 {
		return flags[i]
	}
	return nil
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
