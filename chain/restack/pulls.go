package restack

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// reading is the forge's answer about one pull request.
type reading struct {
	pull forge.Pull
	err  error
}

// readPulls returns the open pull requests, and the others that may have changed.
func (c *Chains) readPulls(ctx context.Context) (map[int]forge.Pull, error) {
	var open []forge.Pull
	var listing errgroup.Group
	listing.Go(func() (err error) {
		open, err = c.Forge.Pulls.OpenPulls(ctx)
		return err
	})
	early := c.readEach(ctx, c.hintedMerged)
	c.hintedMerged = nil
	if err := listing.Wait(); err != nil {
		return nil, err
	}
	pulls := map[int]forge.Pull{}
	for _, pull := range open {
		pulls[pull.Number] = pull
		if p := c.Graph[pull.Number]; p != nil {
			p.Missing = 0
		}
	}
	unsure := c.unsure(pulls)
	// What was read beside the list may be older than that, which a merge alone cannot suffer from.
	maps.DeleteFunc(early, func(_ int, answer *reading) bool { return answer.err == nil && answer.pull.State != forge.Merged })
	late := c.readEach(ctx, slicesx.Filter(unsure, func(number int) bool { return early[number] == nil }))
	for _, number := range unsure {
		var err error
		pulls[number], err = c.unlessMissing(ctx, c.Graph[number], cmp.Or(early[number], late[number]))
		if err != nil {
			return nil, err
		}
	}
	return pulls, nil
}

// unsure lists the pull requests whose state the list of open ones leaves in doubt.
func (c *Chains) unsure(open map[int]forge.Pull) (numbers []int) {
	for _, p := range c.Graph.All() {
		now, listed := open[p.Number]
		_, parentListed := open[p.Parent]
		switch {
		case !listed && (!p.Observed || p.State != forge.Merged && (p.IsOpen() || p.Recheck)):
			numbers = append(numbers, p.Number)
		case listed && parentListed && now.Base != p.Base && !slices.Contains(numbers, p.Parent):
			// The parent may have merged between two pages of the list.
			numbers = append(numbers, p.Parent)
		}
	}
	return numbers
}

func (c *Chains) readEach(ctx context.Context, numbers []int) map[int]*reading {
	answers := map[int]*reading{}
	var reads errgroup.Group
	reads.SetLimit(forge.ParallelReads)
	for _, number := range numbers {
		answer := &reading{}
		answers[number] = answer
		reads.Go(func() error {
			answer.pull, answer.err = c.Forge.Pulls.Pull(ctx, number)
			return nil
		})
	}
	_ = reads.Wait() // each answer has its own error
	return answers
}

// missesUntilDeleted counts passes, since a new pull request can be missing for a while.
const missesUntilDeleted = 6

// Deleted reports whether a pull request counts as closed because the forge no longer has it.
func Deleted(p *graph.PR) bool { return p.State == forge.Closed && p.Missing >= missesUntilDeleted }

func (c *Chains) unlessMissing(ctx context.Context, p *graph.PR, answer *reading) (forge.Pull, error) {
	if !errors.Is(answer.err, forge.ErrNotFound) {
		p.Missing = 0
		return answer.pull, answer.err
	}
	p.Missing++
	if p.Missing < missesUntilDeleted {
		return answer.pull, errors.Join(answer.err, c.Save(ctx))
	}
	pull := p.Pull
	pull.State, p.Reopen = forge.Closed, false
	return pull, nil
}
