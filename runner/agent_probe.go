package runner

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/agentharness/agent-harness/runner/profile"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// CheckSandbox returns nil if jobs can run: in a sandbox, or without one by the
// operator's choice. Otherwise the error gives the cause and the fix.
func (r *Runner) CheckSandbox(ctx context.Context) error {
	if !r.settings.Sandboxed() {
		return nil
	}
	return r.probe(ctx, func(box *sandbox.Box) error { return r.findGit(ctx, box) })
}

func (r *Runner) findGit(ctx context.Context, box *sandbox.Box) error {
	if !r.boxHas(ctx, box, "git") {
		return &sandbox.UnavailableError{Cause: "git cannot be found inside it", Fix: "add the folder that git is installed under to HARNESS_TOOL_DIRS"}
	}
	return nil
}

// CheckAgent returns nil if a job would find the agent's program. Otherwise
// the error gives the cause and the fix.
func (r *Runner) CheckAgent(ctx context.Context, name string) error {
	return r.probe(ctx, func(box *sandbox.Box) error { return r.findAgent(ctx, box, profile.Name(name)) })
}

// probe lends an empty box of the kind that jobs get.
func (r *Runner) probe(ctx context.Context, use func(*sandbox.Box) error) error {
	dir, err := r.storage.newJobDir()
	if err != nil {
		return err
	}
	defer r.storage.discard(string(dir))
	box, err := r.openBox(ctx, sandbox.Options{Dir: dir.path("box")})
	if err != nil {
		return err
	}
	defer box.Close()
	return use(box)
}

type missingAgentError struct{ cause, fix string }

func (e *missingAgentError) Error() string { return e.cause + ": " + e.fix }

// Explain returns the two apart.
func (e *missingAgentError) Explain() (cause, fix string) { return e.cause, e.fix }

// findAgent returns a missingAgentError if the box lacks an agent's program.
func (r *Runner) findAgent(ctx context.Context, box *sandbox.Box, name string) error {
	switch command := r.commandOf(name); {
	case command != nil && r.boxHas(ctx, box, command[0]):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return r.whyMissing(name)
}

// commandOf is nil for an agent that is neither built in nor configured.
func (r *Runner) commandOf(name string) []string {
	if command := r.commands[name]; command != nil {
		return command
	}
	return profile.For(name).Command
}

func (r *Runner) whyMissing(name string) *missingAgentError {
	variable := variableFor("HARNESS_AGENT_", name)
	command, fix := r.commandOf(name), "correct "+variable
	if command == nil {
		return &missingAgentError{
			fmt.Sprintf("the runner knows no agent %q", name),
			fmt.Sprintf("choose one of %s, or set %s to the command line of an ACP agent", strings.Join(profile.Names(), ", "), variable),
		}
	}
	if r.commands[name] == nil {
		fix = fmt.Sprintf("install it with `%s`, or set %s", profile.For(name).Install, variable)
	}
	if found := r.findOnHost(command[0]); found != "" && r.settings.Sandboxed() {
		return &missingAgentError{
			found + " cannot be run inside the sandbox",
			"add the folder that it is installed under to HARNESS_TOOL_DIRS, and let every user read it",
		}
	}
	return &missingAgentError{"the program " + command[0] + " was not found", fix}
}

func (r *Runner) boxHas(ctx context.Context, box *sandbox.Box, program string) bool {
	return box.Run(ctx, sandbox.Command{
		Argv: []string{shell, "-c", `test -x "$(command -v "$0")"`, program}, Env: []string{"PATH=" + r.path()}, Dir: "/",
	}) == nil
}

func (r *Runner) findOnHost(program string) string {
	dirs := filepath.SplitList(r.path())
	if filepath.IsAbs(program) {
		dirs = []string{"/"}
	}
	for _, dir := range dirs {
		if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return found
		}
	}
	return ""
}
