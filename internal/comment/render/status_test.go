package render

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec"
)

func TestTheNextTasksIDStaysCode(t *testing.T) {
	status := Status(spec.Summary{Next: spec.Action{Text: "Start GH-012.", Command: "run GH-012"}}, nil)
	require.Contains(t, status, "Start `GH-012`.")
	require.NotContains(t, prose(status), "GH-012")
}
