package handlers

import (
	"strings"
	"testing"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/test/reference"
)

func TestReferenceOfCommentCommands(t *testing.T) {
	rows := [][]string{{"Command", "On issues", "What it does"}}
	var entries []string
	for _, known := range slashCommands() {
		name, onIssues := command.Prefix+" "+known.Name, ""
		entries = append(entries, strings.TrimSpace(name+" "+known.Takes))
		for _, flag := range known.Flags {
			entries = append(entries, command.Definition{Name: known.Name, Flags: []command.Flag{flag}}.Usage())
		}
		if known.onIssues {
			entries, onIssues = append(entries, name+" (on issues)"), "yes"
		}
		rows = append(rows, []string{reference.Code(known.Usage()), onIssues, known.Help})
	}
	reference.Section(t, "commands.md", "comments", reference.Table(rows...))
	reference.Promised(t, "comments", entries)
}
