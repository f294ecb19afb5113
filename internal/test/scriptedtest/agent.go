// Package scriptedtest lets tests run the scripted agent, and run real agent
// programs against a scripted model with no way out of the machine.
package scriptedtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
)

const agentArgument = "scripted-agent"

// RunIfAgent goes first in TestMain. If the test binary was started by a
// command line from Command, it acts as the agent and exits.
func RunIfAgent() {
	if len(os.Args) != 3 || os.Args[1] != agentArgument {
		return
	}
	if err := scripted.Agent(context.Background(), os.Args[2], os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Command returns the command line of an agent that follows the rules.
func Command(t testing.TB, rules ...scripted.Rule) []string {
	t.Helper()
	command, err := CommandIn(t.TempDir(), rules...)
	require.NoError(t, err)
	return command
}

// CommandIn is Command with the script saved in dir, for instance one that a sandbox shows.
func CommandIn(dir string, rules ...scripted.Rule) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "script.json")
	return []string{self, agentArgument, path}, scripted.New(rules...).Save(path)
}

// Example is Command for a runnable example, which has no testing.TB. It also
// returns an empty folder to work in.
func Example(rules ...scripted.Rule) (dir string, command []string, cleanup func()) {
	root, err := os.MkdirTemp("", "example-")
	if err != nil {
		panic(err)
	}
	dir = filepath.Join(root, "project")
	command, err = CommandIn(root, rules...)
	err = errors.Join(err, os.Mkdir(dir, 0o755))
	if err != nil {
		panic(err)
	}
	return dir, command, func() { os.RemoveAll(root) }
}
