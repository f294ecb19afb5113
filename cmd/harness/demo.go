package main

import (
	"context"
	"os"

	"github.com/agentharness/agent-harness/internal/demo"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

type demoCommand struct {
	Forge  string `enum:"github,gitlab" default:"github" help:"The forge to imitate: github or gitlab."`
	Serve  bool   `help:"Stay up afterwards, so that you can click through the pages."`
	Listen string `default:"127.0.0.1:0" help:"The address to serve on; by default, a free port."`
}

func (demoCommand) Help() string {
	return "Examples:\n\n  harness demo\n  harness demo --serve\n  harness demo --forge gitlab"
}

func (c *demoCommand) Run(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if !c.Serve {
		c.Listen = ""
	}
	return demo.Run(ctx, os.Stdout, forge.Kind(c.Forge), []string{self, "scripted-agent"}, c.Listen)
}

type scriptedAgentCommand struct {
	Script string `arg:""`
}

func (c *scriptedAgentCommand) Run(ctx context.Context) error {
	return scripted.Agent(ctx, c.Script, os.Stdin, os.Stdout)
}
