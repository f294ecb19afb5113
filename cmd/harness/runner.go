package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/secret"
	"github.com/agentharness/agent-harness/runner"
)

type runnerCommand struct {
	Settings runnerHost `embed:""`
	logFlags
}

func (runnerCommand) Help() string {
	return `The first interrupt lets running jobs finish. The second stops them, and they pass to another runner.

Example:

  harness runner --server-url https://harness.example.com --runner-token-file token --labels gpu`
}

func (c *runnerCommand) Run(untilInterrupt context.Context) error {
	settings, err := c.Settings.resolved()
	if err != nil {
		return usageError{err}
	}
	if _, err := git.Installed(); err != nil {
		return err
	}
	log := c.logger()
	r, err := runner.New(settings.Runner, settings.DataDir, log)
	if err != nil {
		return err
	}
	defer r.Close()

	untilSecond, stop := context.WithCancel(git.Shielded(context.WithoutCancel(untilInterrupt)))
	defer stop()
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-interrupts
		log.Info().Msg("Draining: running jobs may finish. Interrupt again to stop them")
		<-interrupts
		signal.Stop(interrupts)
		stop()
	}()
	return r.Serve(untilSecond, runner.Server{
		URL: settings.ServerURL, Token: settings.Token, Slots: settings.Slots, Once: settings.Once, Drain: untilInterrupt.Done(),
	})
}

// runnerHost holds the settings of a runner that joins a server from elsewhere.
type runnerHost struct {
	ServerURL string        `env:"HARNESS_SERVER_URL" required:"" placeholder:"URL" help:"The server to work for."`
	Token     string        `name:"runner-token" env:"HARNESS_RUNNER_TOKEN" placeholder:"TOKEN" help:"The server's runner token."`
	TokenFile string        `name:"runner-token-file" env:"HARNESS_RUNNER_TOKEN_FILE" placeholder:"FILE" help:"A file that holds that token."`
	Slots     int           `name:"runner-slots" env:"HARNESS_RUNNER_SLOTS" default:"2" help:"How many jobs to do at once."`
	Once      bool          `env:"HARNESS_ONCE" help:"Exit after one job."`
	DataDir   string        `env:"HARNESS_DATA_DIR" default:"harness-data" help:"The folder for mirrors, caches, worktrees and logs."`
	Runner    config.Runner `group:"Jobs" embed:""`
}

// resolved returns the settings with the token read from its file, or what is wrong with them.
func (h runnerHost) resolved() (runnerHost, error) {
	token, err := secret.Read("HARNESS_RUNNER_TOKEN", h.Token, h.TokenFile)
	switch {
	case err != nil:
		return h, err
	case token == "":
		return h, errors.New("set HARNESS_RUNNER_TOKEN or HARNESS_RUNNER_TOKEN_FILE to the server's runner token")
	case h.Slots < 1:
		return h, errors.New("HARNESS_RUNNER_SLOTS must be at least 1")
	}
	h.Runner.Secrets = append(slices.Clip(h.Runner.Secrets), token)
	h.Runner.SecretFiles = append(slices.Clip(h.Runner.SecretFiles), h.TokenFile)
	h.Token, h.TokenFile = token, ""
	return h, datadir.Check(h.DataDir)
}
