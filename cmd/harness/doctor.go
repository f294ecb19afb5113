package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/agentharness/agent-harness/app/doctor"
	"github.com/agentharness/agent-harness/config"
)

type doctorCommand struct {
	JSON      bool          `help:"Print the findings as JSON."`
	ServerURL string        `env:"HARNESS_SERVER_URL" placeholder:"URL" help:"On a runner host, the server to check in place of the forges."`
	Settings  config.Server `embed:""`
}

func (doctorCommand) Help() string {
	return `Give it the settings of 'harness serve' or 'harness runner', and run it as the same user. It changes nothing.`
}

func (c *doctorCommand) Run(ctx context.Context) error {
	report := doctor.Examine(ctx, c.Settings, c.ServerURL)
	var err error
	if c.JSON {
		out := json.NewEncoder(os.Stdout)
		out.SetIndent("", "  ")
		err = out.Encode(report)
	} else {
		err = report.Print(os.Stdout)
	}
	if err != nil {
		return err
	}
	return report.Err()
}
