package kinds

import (
	"errors"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/spec"
)

// recordLayer journals the branch and the pull request that a run has just made.
func recordLayer(s *spec.Spec, r *run.Run) error {
	if r.Layer == nil || !r.Layer.Recording {
		return nil
	}
	record := func(name string, data spec.Payload) error {
		op := spec.Begin(data, r.Layer.OpenedAt).Completed(r.Layer.OpenedAt)
		op.ID = "op-" + r.ID + "-" + name
		return s.Record(op)
	}
	var err error
	if r.Layer.Chain != nil {
		err = record("chain", spec.PRChainInit{Branches: r.Layer.Chain, BaseRef: r.Pull.Base})
	}
	return errors.Join(err,
		record("branch", spec.BranchCreate{Branch: r.Pull.Branch, From: r.Pull.Base}),
		record("pr", spec.PRCreate{Branch: r.Pull.Branch, Base: r.Pull.Base, Title: r.Pull.Title, Draft: r.Pull.Draft}))
}
