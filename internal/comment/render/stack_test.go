package render

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

func TestAStackMarksALayerThatIsVerifiedOnlyOnTop(t *testing.T) {
	done := &run.Run{State: run.Done, Pull: forge.Pull{Number: 1}, Layer: &run.Layer{Title: "Setup"},
		Phases: []run.Phase{{Published: true, Verify: job.Verification{Passed: true, InstalledOnTop: true}}}}
	next := &run.Run{State: run.Active, Phases: []run.Phase{{}}, Layer: &run.Layer{Title: "Build"}}
	require.Contains(t, Stack([]*run.Run{done, next}, make([]RunStatus, 2)), "· ⚠️ verified only on top of the default branch's dependencies")
}

func TestAStackSaysWhyALayerGetsNoJob(t *testing.T) {
	layer := &run.Run{State: run.Active, Phases: []run.Phase{{}}, Layer: &run.Layer{Title: "Setup"}}
	text := Stack([]*run.Run{layer}, []RunStatus{{Delay: errors.New("the forge is away")}})
	require.Contains(t, text, "`Setup` · delayed")
	require.Contains(t, text, "the forge is away")
}
