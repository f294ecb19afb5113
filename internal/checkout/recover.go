package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentharness/agent-harness/internal/spec"
)

// Recovery is what became of the operations that were left open.
type Recovery struct {
	DryRun     bool        `json:"dryRun"`
	Operations []Recovered `json:"operations"`
	// Resumable lists the commands that go on with tasks left in progress.
	Resumable []string `json:"resumable"`
}

// Recovered is one operation. If its State is still open, Note says why.
type Recovered struct {
	Spec  string       `json:"spec"`
	ID    string       `json:"id"`
	Type  string       `json:"type"`
	State spec.OpState `json:"state"`
	Note  string       `json:"note,omitempty"`
}

// Recover finishes, or with rollBack undoes, the open operations of one spec
// or of all. Either way it first looks at what really happened, and loses no work.
func (c *Checkout) Recover(ctx context.Context, specFlag string, rollBack, dryRun bool) (Recovery, error) {
	report := Recovery{DryRun: dryRun, Operations: []Recovered{}, Resumable: []string{}}
	unlock, err := c.lock(ctx)
	if err != nil {
		return report, err
	}
	defer unlock()
	folders, err := c.specs(ctx, specFlag)
	if err != nil {
		return report, err
	}
	var failures []error
	for _, folder := range folders {
		failures = append(failures, recovery{Checkout: c, folder: folder, rollBack: rollBack}.run(ctx, &report))
	}
	return report, errors.Join(failures...)
}

// recovery works on one spec.
type recovery struct {
	*Checkout
	folder   spec.Folder
	rollBack bool
}

// outcome is how an operation ends.
type outcome struct {
	completed bool // or else rolled back
	note      string
	record    func(*spec.Spec) error
}

func completed(format string, args ...any) outcome {
	return outcome{completed: true, note: fmt.Sprintf(format, args...)}
}

func rolledBack(format string, args ...any) outcome {
	return outcome{note: fmt.Sprintf(format, args...)}
}

func (r recovery) run(ctx context.Context, report *Recovery) error {
	s, err := r.loadSpec(r.folder)
	if err != nil {
		return err
	}
	for _, task := range s.Summary(nil).InProgress {
		name := r.folder.Name
		if named, _ := r.chooseSpec(ctx, name, ""); named != r.folder { // another package has that name too
			name = r.folder.Path
		}
		report.Resumable = append(report.Resumable, shellWords("harness", "run", task.ID, "--spec", name))
	}
	if !report.DryRun && s.DropTornLine() {
		if err := r.saveSpec(ctx, s); err != nil {
			return err
		}
	}
	var failures []error
	for _, op := range s.OpenOperations() {
		entry := Recovered{Spec: r.folder.Path, ID: op.ID, Type: op.Data.Type(), State: op.State}
		if !report.DryRun {
			if ended, note, err := r.settle(ctx, op); err != nil {
				entry.Note, failures = err.Error(), append(failures, fmt.Errorf("%s is still open", op.ID))
			} else {
				entry.State, entry.Note = ended, note
			}
		}
		report.Operations = append(report.Operations, entry)
	}
	return errors.Join(failures...)
}

func (r recovery) settle(ctx context.Context, op spec.Operation) (spec.OpState, string, error) {
	end, err := r.decide(ctx, op.Data)
	if err != nil {
		return "", "", err
	}
	if now := time.Now(); end.completed {
		op = op.Completed(now)
	} else {
		op = op.Failed(now, "interrupted; "+end.note).RolledBack(now)
	}
	return op.State, end.note, r.updateSpec(ctx, r.folder, func(s *spec.Spec) error {
		if end.record != nil {
			if err := end.record(s); err != nil {
				return err
			}
		}
		return s.Record(op)
	})
}

func (r recovery) decide(ctx context.Context, data spec.Payload) (outcome, error) {
	switch data := data.(type) {
	case spec.BranchCreate:
		return r.branchCreate(ctx, data)
	case spec.WorktreeCreate:
		return r.worktreeCreate(ctx, data)
	case spec.WorktreeDelete:
		return r.worktreeDelete(ctx, data)
	case spec.PRChainInit:
		return r.chainInit(ctx, data)
	case spec.PRCreate:
		return r.pullCreate(ctx, data)
	case spec.PRUpdateBase:
		return r.updateBase(ctx, data)
	}
	return rolledBack("the agent is gone, and a new run gives it the context again"), nil
}

func (r Recovery) print(p *printer) {
	if len(r.Operations) == 0 {
		p.linef("No operation was left open.")
	}
	for _, op := range r.Operations {
		p.linef("%s %s is %s: %s", op.Type, op.ID, op.State, cmp.Or(op.Note, "see "+op.Spec))
	}
	section(p, "To go on with the tasks in progress:", r.Resumable, func(command string) []string { return []string{command} })
}
