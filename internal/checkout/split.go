package checkout

import (
	"context"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/chain/split"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// SplitProposal is a grouping. As text it is a file that ApplySplit takes.
type SplitProposal struct{ split.Grouping }

func (r SplitProposal) print(p *printer) {
	if len(r.Parts) == 1 {
		p.linef("# No task, phase or folder tells these commits apart. Add 'pr' lines to cut them.")
	}
	p.linef("# Each 'pr BRANCH TITLE' line starts a pull request on top of the one before.")
	p.linef("# Make this chain with 'harness split --apply', or save and edit it for 'harness split --apply FILE'.")
	p.linef("%s", strings.TrimSuffix(r.Text(), "\n"))
}

// SplitReport is the chain that a split made, from the bottom up.
type SplitReport struct {
	Original forge.Pull   `json:"original"`
	Chain    []forge.Pull `json:"chain"`
}

func (r SplitReport) print(p *printer) {
	p.markdown(split.Made(r.Original, r.Chain))
	p.headingf("The top of the chain is %s", r.Chain[len(r.Chain)-1].URL)
}

// ProposeSplit says how to cut the pull request of the current branch, or that with a number.
func (c *Checkout) ProposeSplit(ctx context.Context, number int) (report SplitProposal, err error) {
	err = c.withSplit(ctx, number, func(chains *restack.Chains, pull forge.Pull) error {
		report.Grouping, err = split.ProposeFor(ctx, chains, pull)
		return err
	})
	return report, err
}

// ApplySplit makes on the forge the chain that grouping describes, or the proposed one if that is nil.
func (c *Checkout) ApplySplit(ctx context.Context, number int, grouping io.Reader) (report SplitReport, err error) {
	var text string
	if grouping != nil {
		text, err = readGrouping(grouping)
		if err != nil {
			return report, err
		}
	}
	err = c.withSplit(ctx, number, func(chains *restack.Chains, pull forge.Pull) error {
		report.Original = pull
		report.Chain, err = split.Apply(ctx, chains, pull, forge.User{}, text)
		return err
	})
	return report, err
}

func readGrouping(from io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(from, split.MaxBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > split.MaxBytes {
		return "", refusal.Errorf("The grouping is longer than %d KiB.", split.MaxBytes>>10)
	}
	data, err = document.UTF8(data)
	if err == nil && !split.IsGrouping(string(data)) {
		err = refusal.Errorf("The grouping has no 'pr' line and no commit. 'harness split' prints one to start from.")
	}
	return string(data), err
}

// withSplit keeps to this branch's own pull request, and to commits that the forge has.
func (c *Checkout) withSplit(ctx context.Context, number int, work func(*restack.Chains, forge.Pull) error) error {
	return c.withChain(ctx, number, func(chains *restack.Chains, pull forge.Pull) error {
		if number != 0 {
			return work(chains, pull)
		}
		branch, err := c.Git.Branch(ctx)
		if err != nil {
			return err
		}
		if branch != pull.Branch {
			return refusal.Errorf("No open pull request comes from this branch. Open one, or give --pr NUMBER.")
		}
		unpushed, err := c.Git.Unpushed(ctx, "HEAD")
		if err != nil {
			return err
		}
		if len(unpushed) > 0 {
			return refusal.Errorf("This branch has %s that the pull request lacks. Push first, or give --pr %d to split what the forge has.", english.Plural(len(unpushed), "commit", ""), pull.Number)
		}
		return work(chains, pull)
	})
}
