package restack

import (
	"fmt"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Journal adds a pull request's retargets to a spec's journal, each once. A
// restack makes no commit of its own, so they wait for the next that is made.
func Journal(s *spec.Spec, p *graph.PR) error {
	for _, retarget := range p.Retargets {
		op := spec.Begin(spec.PRUpdateBase{PRNumber: p.Number, NewBase: retarget.Base}, retarget.At).Completed(retarget.At)
		op.ID = fmt.Sprintf("op-pr%d-%d", p.Number, retarget.At.UnixMilli())
		if err := s.Record(op); err != nil {
			return err
		}
	}
	return nil
}
