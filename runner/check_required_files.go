package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// missingOutputs finds the required files that the work lacks. It looks at what is committed, since nothing else is handed in.
func (e *execution) missingOutputs(ctx context.Context) (*finding, error) {
	if len(e.job.Outputs) == 0 {
		return nil, nil
	}
	files, err := e.tree.Contents(ctx, e.job.OutputRoots())
	lacking := e.job.MissingOutputs(files)
	if lacking == nil || err != nil {
		return nil, err
	}
	list := strings.Join(lacking, "\n")
	return &finding{
		identity: list,
		problem:  "These files must exist and not be empty:\n\n" + excerpt.Quoted(list),
		brief:    e.sanitize(strings.Join(lacking, "; "), maxReason),
	}, nil
}

// mayChange reports whether an agent's edit of a file is kept.
func (e *execution) mayChange(file string) bool {
	return !job.Matches(e.job.Reserved, file) && (e.job.Only == nil || slices.Contains(e.job.Only, file))
}

// repairCanFinish reports whether an agent that did nothing is to be told which outputs are missing.
func (e *execution) repairCanFinish(ctx context.Context) bool {
	found, _ := e.missingOutputs(ctx) // without an answer, the job stops as it would have
	return found != nil && len(e.job.Tasks) == 1
}

// commitWork is commit, but reports no change if there was none outside the job's notes.
func (e *execution) commitWork(ctx context.Context) (bool, error) {
	parent := e.draft.parent
	if made, err := e.commit(ctx); !made || err != nil || e.job.Notes == "" {
		return made, err
	}
	changed, err := e.tree.ChangedSince(ctx, parent)
	return slices.ContainsFunc(changed, func(file string) bool { return file != e.job.Notes }), err
}

// criteriaPrompt tells a reviewer what it must hold the work to.
func (e *execution) criteriaPrompt() string {
	if e.job.Criteria == "" {
		return ""
	}
	return "\n\nAccept it only if you have checked that it meets each of these criteria:\n\n" + excerpt.Quoted(e.job.Criteria)
}
