package render

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run"
)

func TestAStackSaysWhyALayerGetsNoJob(t *testing.T) {
	layer := &run.Run{State: run.Active, Phases: []run.Phase{{}}, Layer: &run.Layer{Title: "Setup"}}
	text := Stack([]*run.Run{layer}, []RunStatus{{Delay: errors.New("the forge is away")}})
	require.Contains(t, text, "`Setup` · delayed")
	require.Contains(t, text, "the forge is away")
}
