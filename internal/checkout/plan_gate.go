package checkout

import (
	"context"
	"time"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

func (c *Checkout) updateGate(ctx context.Context, specPath string, change func(*mission.Gate)) error {
	return c.withMemory(ctx, func(m *memory) error {
		m.changeGate(specPath, change)
		return m.save()
	})
}

func (m *memory) changeGate(specPath string, change func(*mission.Gate)) {
	if m.Gates == nil {
		m.Gates = map[string]mission.Gate{}
	}
	gate := m.Gates[specPath]
	change(&gate)
	m.Gates[specPath] = gate
}

// present makes the report of a planning run show its plan, also after a retry.
func (m *memory) present(r *run.Run) error {
	digest, err := kinds.Present(r)
	if digest != "" {
		m.changeGate(r.Request.Spec, func(g *mission.Gate) { g.Show(terminal, digest, time.Now()) })
	}
	return err
}

// admit ties a request for a mission's features to the plan that was approved here, or refuses it.
func (c *Checkout) admit(request *run.Request, s *spec.Spec) error {
	m, err := c.memory()
	if err != nil {
		return err
	}
	return kinds.Admit(request, s, m.Gates[s.Path])
}
