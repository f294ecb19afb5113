package testenv

import (
	"context"
	"fmt"
	"os/exec"
)

// BuildHarness puts the program of this tree at path, whose folder must exist.
func BuildHarness(path string) error {
	// Unlike go build, go run keeps what it has linked in the build cache, for the tests of the next package.
	out, err := exec.CommandContext(context.Background(), "go", "run", "-exec", "cp", "github.com/agentharness/agent-harness/cmd/harness", path).CombinedOutput()
	if err != nil {
		return fmt.Errorf("build harness: %w: %s", err, out)
	}
	return nil
}
