package standin

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Gate is what a merge through the API must meet; Repo.Merge is bound by none
// of it. On GitHub it guards the Protected branches. On GitLab all but Mergers
// are settings of the whole project.
type Gate struct {
	// Checks must pass. GitLab takes them for the jobs of a pipeline, which must pass with every other status in it.
	Checks    []string
	Approvals int // by writers
	// DismissStale makes a push void the approvals.
	DismissStale bool
	// Mergers, if any, are the only ones who may merge, so name the bot too.
	// It sees them as an App or as an Admin.
	Mergers []*User
	// UpToDate wants the head to hold the tip of the base.
	UpToDate        bool
	ResolvedThreads bool
	// Queue has merges go through the merge queue or train. See Repo.RunQueue.
	Queue bool
	// Ruleset makes it one of GitHub's rulesets, and not a classic protection.
	Ruleset bool
}

// Guard protects a branch, and sets Rules.Gate.
func (r *Repo) Guard(branch string, gate Gate) {
	defer r.forge.lock()()
	r.rules.Protected, r.rules.Gate = append(slices.Clip(r.rules.Protected), branch), gate
}

// AllowMethods sets Rules.Methods.
func (r *Repo) AllowMethods(methods ...Method) {
	defer r.forge.lock()()
	r.rules.Methods = methods
}

// DelayMergeability has the forge answer that many times that it does not know yet whether a pull request can be merged.
func (r *Repo) DelayMergeability(number, times int) error {
	return r.actOnOpen(number, func(p *pull) error {
		p.unknownAnswers = times
		return nil
	})
}

func (r *Repo) allows(method Method) bool {
	return len(r.rules.Methods) == 0 || slices.Contains(r.rules.Methods, method)
}

func (r *Repo) usualMethod() Method {
	if len(r.rules.Methods) == 0 {
		return MergeCommit
	}
	return r.rules.Methods[0]
}

func (r *Repo) gateOf(branch string) Gate {
	if r.forge.quirks.projectWideGate || matches(r.rules.Protected, branch) {
		return r.rules.Gate
	}
	return Gate{}
}

func (r *Repo) mayMerge(user *User, branch string) bool {
	mergers := r.rules.Gate.Mergers
	return len(mergers) == 0 || !matches(r.rules.Protected, branch) || slices.Contains(mergers, user)
}

// obstacle is what keeps a pull request from being merged. Each protocol has its own words for these.
type obstacle int

const (
	noObstacle obstacle = iota
	undecided
	isDraft
	conflicting
	behind
	objected
	unapproved
	checksPending
	checksFailed
	unresolved
)

// reportObstacle is obstacle for a client that asks, and so counts towards DelayMergeability.
func (p *pull) reportObstacle() obstacle {
	found := p.obstacle()
	p.unknownAnswers = max(p.unknownAnswers-1, 0)
	return found
}

func (p *pull) obstacle() obstacle {
	gate := p.repo.gateOf(p.Base)
	switch {
	case p.unknownAnswers > 0:
		return undecided
	case p.Draft:
		return isDraft
	case p.conflicts():
		return conflicting
	case gate.UpToDate && !gate.Queue && !p.upToDate():
		return behind
	case gate.Approvals > 0 && p.count(forge.ChangesRequested) > 0:
		return objected
	case p.count(forge.Approved) < gate.Approvals:
		return unapproved
	case p.gateChecks(gate) == forge.Failure:
		return checksFailed
	case p.gateChecks(gate) == forge.Pending:
		return checksPending
	case gate.ResolvedThreads && slices.ContainsFunc(p.threads, func(t *thread) bool { return !t.resolved }):
		return unresolved
	}
	return noObstacle
}

func (p *pull) upToDate() bool {
	return p.repo.forge.history.contains(p.Head, p.repo.branches[p.Base])
}

func (p *pull) conflicts() bool {
	if p.State != forge.Open || p.upToDate() {
		return false
	}
	_, err := p.repo.mergeTrees(p.repo.branches[p.Base], p.Head)
	return err != nil
}

func (p *pull) gateChecks(gate Gate) forge.StatusState {
	if p.repo.forge.quirks.projectWideGate && len(gate.Checks) > 0 {
		return p.repo.pipeline(p.Head)
	}
	return p.repo.sum(p.Head, gate.Checks)
}

// verdicts returns the last review of each reviewer. One that only comments changes nothing.
func (p *pull) verdicts() []Review {
	latest := map[*User]Review{}
	for _, review := range p.Reviews {
		if _, reviewed := latest[review.By]; !reviewed || review.Verdict != forge.Unreviewed {
			latest[review.By] = review
		}
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b Review) int { return cmp.Compare(a.id, b.id) })
}

// bindingVerdicts returns the verdicts that have a say in a merge.
func (p *pull) bindingVerdicts() []Review {
	return slicesx.Filter(p.verdicts(), func(review Review) bool {
		return review.Verdict != forge.Unreviewed && p.repo.roleOf(review.By) >= Writer
	})
}

func (p *pull) count(verdict forge.Review) int {
	return len(slicesx.Filter(p.bindingVerdicts(), func(review Review) bool { return review.Verdict == verdict }))
}
