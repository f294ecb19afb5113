package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/runner/profile"
)

// maxInstructions bounds the project guidance that is added to a prompt.
const maxInstructions = 64 << 10

// Program is an agent that runs as a process, a new one for each run. It reads
// and writes files itself: the caller's process does neither on its behalf.
// A Program may be used by several goroutines at once.
type Program struct {
	// Name is claude, gemini, codex or aider, or any other for an ACP agent that Command starts.
	Name string
	// Command replaces the command line that Name implies. For aider and gemini, options are appended to it.
	Command []string
	// Model is optional. An ACP agent that offers no choice of model ignores it.
	Model string
	// Env is the program's environment, as KEY=value. Nil means this process's.
	Env []string
	// MCP are servers whose tools the agent gets. gemini uses them only in a folder that it trusts, where it also
	// obeys .gemini and .env. So with any, its trust is left to Env and its own settings, and no longer denied.
	MCP []MCPServer
	// Launch starts the process. The default is [Launch], which contains nothing.
	Launch Launcher
}

// Run starts the program, gives it the prompt and ends it, with whatever it started.
// While the model is overloaded, rate-limited or out of reach, it waits and tries
// again: until ctx's deadline, or for 15 minutes if there is none.
func (p Program) Run(ctx context.Context, req Request) (Result, error) {
	return streamed(ctx, req, Start{Agent: p.Name, Model: p.Model}, func(ctx context.Context, events *stream) error {
		req, err := withAbsolutePaths(req)
		if err != nil {
			return err
		}
		req.Prompt += instructions(req.Dir, p.profile().Instructions)
		if p.Name == profile.Aider {
			if len(p.MCP) > 0 {
				return ErrNoMCP
			}
			return p.runAider(ctx, withoutImages(req), events)
		}

		err = p.runSession(ctx, req, events)
		if errors.Is(err, errImagesRejected) {
			// The images would stay in that conversation, and fail each later prompt too.
			return p.runSession(ctx, withoutImages(req), events)
		}
		return err
	})
}

func (p Program) runSession(ctx context.Context, req Request, events *stream) error {
	child, err := p.start(ctx, req, events)
	if err != nil {
		return err
	}
	defer child.end()
	return newSession(child, req.DenyTools, p.MCP).run(ctx, req, p.profile(), p.Model)
}

func (p Program) profile() profile.Profile {
	if len(p.MCP) > 0 {
		return profile.For(p.Name).WithMCP()
	}
	return profile.For(p.Name)
}

func (p Program) start(ctx context.Context, req Request, events *stream, options ...string) (*child, error) {
	agentProfile := p.profile()
	args, env, launch := p.Command, p.Env, p.Launch
	if len(args) == 0 {
		args = agentProfile.Command
	}
	if len(args) == 0 {
		return nil, fmt.Errorf("%w: %q has no command line and is none of %s", ErrMissing, p.Name, strings.Join(profile.Names(), ", "))
	}
	if env == nil {
		env = os.Environ()
	}
	if launch == nil {
		launch = Launch
	}

	// Environ keeps the last value of each key.
	merged := exec.Cmd{Env: slices.Concat(env, agentProfile.Env(p.Model), []string{"PWD=" + req.Dir})}
	args = slices.Concat(args, agentProfile.Options(args, req.Outbox), options)
	process, err := launch(ctx, Command{Args: args, Dir: req.Dir, Env: merged.Environ()})
	if errors.Is(err, ErrMissing) && len(p.Command) == 0 {
		return nil, fmt.Errorf("%w; install it with `%s`", err, agentProfile.Install)
	}
	if err != nil {
		return nil, err
	}
	return watch(ctx, process, req, events), nil
}

// withAbsolutePaths also proves that Dir exists, since exec would blame the program for it.
func withAbsolutePaths(req Request) (Request, error) {
	var err error
	req.Dir, err = filepath.Abs(req.Dir)
	if err != nil {
		return req, err
	}
	if _, err := fs.Stat(os.DirFS(req.Dir), "."); err != nil {
		return req, fmt.Errorf("the agent's folder %s: %w", req.Dir, errors.Unwrap(err))
	}
	if req.Outbox != "" {
		req.Outbox, err = filepath.Abs(req.Outbox)
	}
	return req, err
}

// instructions returns the project's guidance as the last part of a prompt.
// The file is often a link to AGENTS.md, so links within dir are followed.
func instructions(dir, name string) string {
	if name == "" {
		return ""
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	text, err := readRegular(root, name, maxInstructions)
	switch {
	case errors.Is(err, errTooLarge):
		return fmt.Sprintf("\n\nRead %s for this project's instructions.\n", name)
	case err != nil:
		return ""
	default:
		return fmt.Sprintf("\n\n# This project's instructions, from %s\n\n%s", name, text)
	}
}
