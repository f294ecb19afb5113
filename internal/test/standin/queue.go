package standin

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Enqueue puts a pull request into GitHub's merge queue, which locks its branch,
// or on GitLab's merge train. It stays until RunQueue, Merge or Dequeue.
func (r *Repo) Enqueue(by *User, number int) error {
	return r.actOnOpen(number, func(p *pull) error { return p.enqueue(by) })
}

func (p *pull) queued() bool { return slices.Contains(p.repo.queue, p) }

func (p *pull) enqueue(by *User) error {
	r := p.repo
	base := r.branches[p.Base]
	trial, err := p.land(base, MergeCommit)
	if err != nil || p.queued() {
		return err
	}
	r.queue = append(r.queue, p)
	p.changed(change{what: enqueued, by: by})
	if !r.forge.quirks.githubFeatures {
		return nil
	}
	p.queueBranch = fmt.Sprintf("gh-readonly-queue/%s/pr-%d-%s", p.Base, p.Number, base)
	return r.setBranch(by, p.queueBranch, trial)
}

// Queue returns the numbers of the queued pull requests, first in first.
func (r *Repo) Queue() []int {
	defer r.forge.lock()()
	return slicesx.Map(r.queue, func(p *pull) int { return p.Number })
}

// RunQueue merges all that is queued, as the forge does when their checks pass.
func (r *Repo) RunQueue(by *User) error {
	defer r.forge.lock()()
	for _, p := range slices.Clone(r.queue) {
		if err := p.merge(by, r.usualMethod(), r.rules.AutoDelete); err != nil {
			return err
		}
	}
	return nil
}

// Dequeue takes a pull request out of the merge queue.
func (r *Repo) Dequeue(by *User, number int) error {
	return r.act(number, func(p *pull) error { return p.dequeue(by) })
}

func (p *pull) dequeue(by *User) error {
	if !p.queued() {
		return nil
	}
	branch := p.queueBranch
	p.queueBranch, p.repo.queue = "", without(p.repo.queue, p)
	p.changed(change{what: dequeued, by: by})
	if branch == "" {
		return nil
	}
	return p.repo.setBranch(by, branch, "")
}

// Stack joins pull requests, bottom first, into one of GitHub's native stacks.
// When one is merged, the forge itself retargets and rebases those above it.
func (r *Repo) Stack(by *User, numbers ...int) error {
	defer r.forge.lock()()
	if !r.forge.quirks.githubFeatures {
		return errNotOnThisKind
	}
	var stack []*pull
	for _, number := range numbers {
		p := r.pull(number)
		if p == nil || p.State != forge.Open || p.source != r || len(stack) > 0 && p.Base != stack[len(stack)-1].Branch {
			return fmt.Errorf("pull request %d does not fit into the stack", number)
		}
		stack = append(stack, p)
	}
	for _, p := range stack {
		p.stack = stack
		p.changed(change{what: stacked, by: by})
	}
	return nil
}

func (p *pull) restackAbove(by *User) error {
	r := p.repo
	upstream := p.Head
	for _, above := range p.stack[slices.Index(p.stack, p)+1:] {
		if above.State != forge.Open {
			break
		}
		if above.Base == p.Branch {
			above.setBase(by, p.Base, "automatic_base_change_succeeded")
		}
		tip, err := r.replay(r.branches[above.Base], upstream, above.Head)
		if errors.Is(err, errUnmergeable) {
			break // a conflict is left to people
		}
		if err != nil {
			return err
		}
		upstream = above.Head
		if err := r.setBranch(by, above.Branch, tip); err != nil {
			return err
		}
	}
	return nil
}
