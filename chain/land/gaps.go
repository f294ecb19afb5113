package land

import (
	"cmp"
	"path"
	"slices"

	"github.com/agentharness/agent-harness/chain/land/workflow"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Gap is CI that applies to a head, or may, and has given no verdict on it.
type Gap struct {
	Why Reason `json:"why"`
	// Name is that of a check, or the path of a file. It is empty for the forge's CI as a whole.
	Name string `json:"name,omitempty"`
}

// Reason is why there is a gap.
type Reason string

// The reasons for a gap.
const (
	// NotRun is a workflow that only a push starts, and NotRunYet one that a retarget starts too.
	NotRun    Reason = "not-run"
	NotRunYet Reason = "not-run-yet"
	// NotPushed is a workflow that runs only for a push which changes certain files.
	NotPushed Reason = "not-pushed"
	// SkippedJobs is a workflow that may have skipped jobs for the former base, or for a draft.
	SkippedJobs Reason = "skipped-jobs"
	// Dropped is a workflow that would apply if the pull request did not change it.
	Dropped    Reason = "dropped"
	Unreadable Reason = "unreadable"
	// NotFollowed is a workflow that is to follow another, and has no run that surely did.
	NotFollowed Reason = "not-followed"
	NoPipeline  Reason = "no-pipeline"
	// Hidden is a file of a CI whose runs the forge does not show.
	Hidden Reason = "hidden"
	// Silent is an outside check that other commits have, and NeverReported the file of an outside CI.
	Silent        Reason = "silent"
	NeverReported Reason = "unheard"
	// Expected is a required check that has not begun.
	Expected Reason = "expected"
)

// IsWorkflow reports whether such a gap names the file of a workflow.
func (r Reason) IsWorkflow() bool {
	return slices.Contains([]Reason{NotRun, NotRunYet, NotPushed, SkippedJobs, Dropped, Unreadable, NotFollowed}, r)
}

// Files is what git shows of the next step's CI.
type Files struct {
	// OnTrunk and OnHead are the workflows of both sides.
	OnTrunk, OnHead []workflow.Workflow
	Change          workflow.Change
	// OwnCI and OutsideCI are a path at which either side sets up the CI of some forge, or another. They may be empty.
	OwnCI, OutsideCI string
	// SkipsCI is set if the head's message tells CI not to run.
	SkipsCI bool
}

// Baseline has the outside checks of other commits, as the landing began.
type Baseline struct {
	OnTrunk []string `json:"onTrunk,omitempty"`
	// OnMerged are those of the pull request that was last merged into the trunk, if HasMerged.
	OnMerged  []string `json:"onMerged,omitempty"`
	HasMerged bool     `json:"hasMerged,omitempty"`
}

// Gaps lists what the next step's checks leave out.
func (l *Landing) Gaps(f Facts) []Gap {
	s := l.Next()
	gaps := slices.Concat(f.Unfollowed, l.outsideGaps(f))
	switch f.CI {
	case forge.CIByWorkflows:
		gaps = append(gaps, s.workflowGaps(f)...)
	case forge.CIUnstarted:
		if s.started() != forge.CINoneApplies {
			return append(gaps, Gap{Why: NoPipeline})
		}
	case forge.CIUnknown:
		if f.OwnCI != "" {
			gaps = append(gaps, Gap{Hidden, f.OwnCI})
		}
	case forge.CIBegun:
		return gaps
	default:
	}
	gaps = slices.DeleteFunc(gaps, func(gap Gap) bool { return s.Disabled[gap.Name] })
	for _, check := range f.Checks {
		if check.Source == "" && check.State == forge.Pending && !forge.OwnStatus(check.Name) {
			gaps = append(gaps, Gap{Expected, check.Name})
		}
	}
	return gaps
}

// outsideGaps knows an outside CI only by its traces. The weaker one is, the less it asks of the head.
func (l *Landing) outsideGaps(f Facts) (gaps []Gap) {
	s, before := l.Next(), cmp.Or(l.Baseline, &Baseline{})
	begun := slicesx.Filter(f.Checks, func(c forge.CheckResult) bool { return c.Source != "" })
	present := checkNames(begun)

	expected := slices.Clone(s.Checks)
	if i := slices.Index(l.Steps, s); i > 0 {
		expected = append(expected, l.Steps[i-1].Final...)
	}
	for _, name := range before.OnTrunk {
		if slices.Contains(before.OnMerged, name) {
			expected = append(expected, name)
		}
	}
	// A service may use other names on a branch than on a pull request, or only deploy the trunk.
	onlyDeploys := before.HasMerged && len(before.OnMerged) == 0
	switch {
	case len(expected) > 0:
	case present == nil:
		expected = slices.Concat(before.OnTrunk, before.OnMerged)
	case forge.OutsideNames(begun) == nil && !onlyDeploys:
		expected = before.OnTrunk
	}
	for _, name := range slicesx.Union(expected) {
		if !slices.Contains(present, name) {
			gaps = append(gaps, Gap{Silent, name})
		}
	}
	if gaps == nil && present == nil && f.OutsideCI != "" {
		return []Gap{{NeverReported, f.OutsideCI}}
	}
	return gaps
}

// workflowGaps goes by the files that a merge would leave. The trunk's own version of one
// that the pull request changes counts too, since no change vouches for itself.
func (s *Step) workflowGaps(f Facts) (gaps []Gap) {
	changed := func(w workflow.Workflow) bool { return slices.Contains(f.Change.Paths, w.Path) }
	add := func(w workflow.Workflow, reasons ...Reason) {
		if why := cmp.Or(reasons...); why != "" {
			gaps = append(gaps, Gap{why, w.Path})
		}
	}
	for _, w := range f.OnHead {
		if changed(w) {
			add(w, s.lacks(f, w, workflow.PullRequest), s.lacks(f, w, workflow.Push))
		}
	}
	for _, w := range f.OnTrunk {
		switch {
		case !changed(w):
			add(w, s.lacks(f, w, workflow.Target), s.lacks(f, w, workflow.PullRequest), s.lacks(f, w, workflow.Push))
		case f.drops(w):
			add(w, Dropped)
		default:
			add(w, s.lacks(f, w, workflow.Target))
		}
	}
	return gaps
}

// drops reports whether a workflow of the trunk would test the pull request, and no changed or renamed version of it does.
func (f Facts) drops(old workflow.Workflow) bool {
	tests := func(w workflow.Workflow) bool {
		return w.Tests(workflow.PullRequest, f.Change) || w.Tests(workflow.Push, f.Change)
	}
	return tests(old) && !slices.ContainsFunc(f.OnHead, func(w workflow.Workflow) bool {
		same := path.Base(w.Path) == path.Base(old.Path) || w.Name != "" && w.Name == old.Name && slices.Contains(f.Change.Paths, w.Path)
		return same && (tests(w) || w.Unreadable)
	})
}

// lacks returns why a workflow owes a run for an event, or "".
func (s *Step) lacks(f Facts, w workflow.Workflow, event string) Reason {
	all := w.Runs(f.Workflows.Runs)
	runs := slicesx.Filter(all, func(run forge.WorkflowRun) bool {
		// Older versions of Gitea report both events of a pull request under one name.
		return run.Event == event || event == workflow.Target && run.Event == workflow.PullRequest && run.File == ""
	})
	switch {
	case w.Unreadable && len(all) == 0:
		return Unreadable
	case !w.Tests(event, f.Change):
		return ""
	case len(runs) > 0 && event != workflow.Push && s.mayHaveSkipped(f, w, event, runs):
		return SkippedJobs
	case len(runs) > 0:
		return ""
	case event == workflow.Push && w.FiltersPushes() && len(all) > 0:
		return ""
	case event == workflow.Push && w.FiltersPushes():
		return NotPushed
	case w.RunsOnRetarget(event):
		return NotRunYet
	}
	return NotRun
}

// mayHaveSkipped reports whether runs skipped jobs by a condition that may since have come true.
func (s *Step) mayHaveSkipped(f Facts, w workflow.Workflow, event string, runs []forge.WorkflowRun) bool {
	skipped := slices.ContainsFunc(runs, func(run forge.WorkflowRun) bool { return run.Skipped })
	worked := slices.ContainsFunc(runs, func(run forge.WorkflowRun) bool { return run.Worked })
	ranSince := w.RunsOnReady(event) && f.Now.Sub(f.ReadiedAt) >= StartDelay
	asDraft := s.WasDraft || !worked || !f.ReadiedAt.IsZero() && !ranSince
	return skipped && (w.AsksBase && f.Retargeted || w.AsksDraft && asDraft && !s.Restarted)
}
