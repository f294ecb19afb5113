package forge

import (
	"fmt"
	"slices"
)

// Method is a way to merge.
type Method string

// The methods. With DefaultMethod, the repository's settings choose.
const (
	DefaultMethod Method = ""
	MergeCommit   Method = "merge"
	Squash        Method = "squash"
	Rebase        Method = "rebase"
)

// Methods are the ways to merge that a person can ask for.
var Methods = []Method{MergeCommit, Squash, Rebase}

// CIState is how far the forge's own CI has got with a pull request, at its present head and
// base. It says nothing of an outside service, which shows only in the checks that it reports.
type CIState string

// The states of CI.
const (
	// CIUnknown means that the forge cannot tell.
	CIUnknown CIState = ""
	// CIAbsent means that the repository does not use the forge's CI.
	CIAbsent CIState = "absent"
	// CINoneApplies means that it does, but has nothing to run for this pull request.
	CINoneApplies CIState = "none-applies"
	// CIUnstarted means that some may apply which has not begun.
	CIUnstarted CIState = "unstarted"
	// CIBegun means that all that applies has begun. Until it has ended, a check is pending.
	CIBegun CIState = "begun"
	// CIByWorkflows means that the workflow files tell what applies, and Readiness.Workflows what has begun.
	CIByWorkflows CIState = "by-workflows"
)

// ErrRuleHidden is wrapped with the remedy, for the user to read.
var ErrRuleHidden = fmt.Errorf("the bot may not read who can merge into this protected branch: %w", ErrRejected)

// Merge wraps these. After any other ErrRejected or ErrDenied, waiting does not help.
var (
	// ErrHeadMoved means that the head is not the commit that was to be merged.
	ErrHeadMoved = fmt.Errorf("the pull request has a new head: %w", ErrRejected)
	// ErrNotReady means that a rule is not met yet, or that the forge has yet to see that it is.
	ErrNotReady = fmt.Errorf("the pull request is not ready to merge: %w", ErrRejected)
)

// StackMerge is how far the merge of a pull request in a native stack has got. It is zero once that is merged.
type StackMerge struct {
	// Pending is the id of a request that is under way.
	Pending string
	Queued  bool
}

// The names of the bot's own statuses.
const (
	ChainStatus = "harness/chain"
	RunStatus   = "harness/run"
)

// OwnStatus reports whether a status or check is the bot's own.
func OwnStatus(name string) bool { return name == ChainStatus || name == RunStatus }

// CheckResult is the latest state of a check, a status or a CI job.
type CheckResult struct {
	Name     string      `json:"name"`
	State    StatusState `json:"state"`
	URL      string      `json:"url,omitempty"`
	Required bool        `json:"required,omitempty"`
	// Detail says why it is red or held, where its name does not. It is not to be trusted.
	Detail string `json:"detail,omitempty"`
	// Cancelled is set for a Failure that is no verdict on the commit.
	Cancelled bool `json:"-"`
	// Source is empty for a required check that has not begun.
	Source Source `json:"-"`
}

// Source is what reports a check.
type Source string

// The sources of a check.
const (
	// FromJob is a job of the forge's own CI.
	FromJob Source = "job"
	// FromRun is a whole run or pipeline of it, whose state none of its jobs shows.
	FromRun     Source = "run"
	FromOutside Source = "outside"
)

// OutsideNames names the checks FromOutside, without the bot's own.
func OutsideNames(checks []CheckResult) (names []string) {
	for _, check := range checks {
		if check.Source == FromOutside && !OwnStatus(check.Name) {
			names = append(names, check.Name)
		}
	}
	return names
}

// Readiness is what stands between a pull request and its merge. Of one that is
// not open it has only State, Base and Head.
type Readiness struct {
	State PullState
	Base  string
	// Head is the commit that the rest is about. It may lag behind a push.
	Head string
	// Checks are sorted by name. A required one that has not begun is pending.
	// The bot's own are left out unless they are required.
	Checks []CheckResult
	CI     CIState
	// Workflows is set with CIByWorkflows.
	Workflows *Workflows
	// Methods are the ways to merge that the repository, and the rules and queue of Base, allow.
	Methods []Method
	// MissingApprovals is 1 where the forge does not say how many.
	MissingApprovals int
	// Approvals may lack a rule that has none yet.
	Approvals        []ApprovalRule
	ChangesRequested bool
	Draft            bool
	Conflicts        bool
	// Behind is set only where a rule wants the head to hold the tip of Base.
	Behind bool
	Queued bool
	// Undecided means that the forge is still working out whether it can merge.
	// No event tells when it has.
	Undecided bool
	// Blocked names any other rule that is not met, such as "a thread is unresolved".
	Blocked string
}

// ChecksIn returns the checks in one state, required or not.
func (r Readiness) ChecksIn(state StatusState) []CheckResult {
	return slices.DeleteFunc(slices.Clone(r.Checks), func(c CheckResult) bool { return c.State != state })
}

// Forbids returns an ErrRejected if the pull request may not be merged by a method.
func (r Readiness) Forbids(method Method) error {
	if method == DefaultMethod || slices.Contains(r.Methods, method) {
		return nil
	}
	return fmt.Errorf("%s does not take the method %s: %w", r.Base, method, ErrRejected)
}

// Ready reports whether Merge would go ahead. Checks that are not required have no say.
func (r Readiness) Ready() bool { return r.Obstacle() == "" }

// Obstacle names the first thing in the way of a merge, as plain text.
func (r Readiness) Obstacle() string {
	unmet := slices.IndexFunc(r.Checks, func(c CheckResult) bool { return c.Required && c.State != Success })
	switch {
	case r.State != Open:
		return "it is " + string(r.State)
	case r.Queued:
		return "it is in the merge queue"
	case r.Draft:
		return "it is a draft"
	case r.Conflicts:
		return "it conflicts with " + r.Base
	case r.Behind:
		return "it is behind " + r.Base
	case r.ChangesRequested:
		return "a reviewer requests changes"
	case unmet >= 0:
		return "the required check " + r.Checks[unmet].Name + " has not passed"
	case r.MissingApprovals > 0:
		return "it lacks an approval"
	case r.Undecided:
		return "the forge is still working out whether it can be merged"
	}
	return r.Blocked
}
