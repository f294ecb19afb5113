package handlers

import (
	"context"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/command"
	"github.com/agentharness/agent-harness/internal/comment/render"
)

func helpCommand() slashCommand {
	return slashCommand{
		Definition: command.Definition{Name: "help", Help: "Shows this."},
		onIssues:   true,
		passive:    true,
		do:         func(context.Context, request) (string, error) { return help(), nil },
	}
}

func help() string {
	lines := []string{"A command stands at the start of a line, one to a comment, and needs write access.", "", "| Command | What it does |", "|---|---|"}
	for _, known := range slashCommands() {
		lines = append(lines, "| "+render.Code(known.Usage())+" | "+known.Help+" |")
	}
	return strings.Join(lines, "\n")
}
