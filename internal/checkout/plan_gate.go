package checkout

import (
	"context"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

func (c *Checkout) updateGate(ctx context.Context, specPath string, change func(*mission.Gate)) error {
	return c.withMemory(ctx, func(m *memory) error { return m.updateGate(ctx, specPath, change) })
}

func (m *memory) updateGate(_ context.Context, specPath string, change func(*mission.Gate)) error {
	if m.Gates == nil {
		m.Gates = map[string]mission.Gate{}
	}
	gate := m.Gates[specPath]
	change(&gate)
	m.Gates[specPath] = gate
	return m.save()
}

// admit ties a request for a mission's features to the plan that was approved here, or refuses it.
func (c *Checkout) admit(request *run.Request, s *spec.Spec) error {
	m, err := c.memory()
	if err != nil {
		return err
	}
	return kinds.Admit(request, s, m.Gates[s.Path])
}
