package checkout

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/repository"
)

// RestackReport is a chain's plan, carried out unless it is a dry run.
type RestackReport struct {
	*graph.Plan
	DryRun bool `json:"dryRun"`

	// pull is the command that follows it.
	pull string
}

// Err is not nil if a pull request was owed a restack and did not get it.
func (r RestackReport) Err() error {
	if !r.DryRun && slices.ContainsFunc(r.Steps, func(s *graph.Step) bool { return s.Verdict.Stops() }) {
		return refusal.Errorf("Not all of the chain was restacked.")
	}
	return nil
}

func (r RestackReport) print(p *printer) {
	p.markdown(render.Plan(r.Plan, r.DryRun, render.Terminal))
	if !r.DryRun && slices.ContainsFunc(r.Steps, func(s *graph.Step) bool { return s.Move != nil }) {
		p.headingf("Run '%s' to update the branches here.", r.pull)
	}
}

// UndoReport lists the pull requests that an undo moved back.
type UndoReport []*graph.PR

func (r UndoReport) print(p *printer) { p.markdown(render.Undone(r, render.Terminal)) }

// Restack does on the forge what the bot would, for the chain of the current
// branch or of the pull request with that number. No branch here is touched.
func (c *Checkout) Restack(ctx context.Context, number int, request restack.Request) (report RestackReport, err error) {
	report.DryRun, report.pull = request.DryRun, c.command("pull")
	err = c.withChain(ctx, number, func(chains *restack.Chains, pull forge.Pull) error {
		request.Pull = pull
		report.Plan, err = chains.Restack(ctx, request)
		if report.Plan != nil {
			report.Remote = c.Git.Remote
		}
		return err
	})
	return report, err
}

// Undo takes back the last restack that was made from this repository.
func (c *Checkout) Undo(ctx context.Context, number int) (report UndoReport, err error) {
	err = c.withChain(ctx, number, func(chains *restack.Chains, pull forge.Pull) error {
		report, err = chains.Undo(ctx, pull, rand.Text(), time.Now())
		return err
	})
	return report, err
}

func (c *Checkout) withChain(ctx context.Context, number int, work func(*restack.Chains, forge.Pull) error) error {
	client, err := c.Forge(ctx)
	if err != nil {
		return err
	}
	pull, err := c.choosePull(ctx, client, number)
	if err != nil {
		return err
	}
	hints, err := c.pullHints(ctx, client, pull)
	if err != nil {
		return err
	}
	return c.withMemory(ctx, func(m *memory) error {
		return c.onMirror(ctx, client, m, func(chains *restack.Chains) error {
			chains.Only, chains.Remote = pull.Number, c.Git.Remote
			if err := chains.NotePulls(ctx, hints...); err != nil {
				return err
			}
			return work(chains, pull)
		})
	})
}

// onMirror opens the chains on the checkout's own mirror.
func (c *Checkout) onMirror(ctx context.Context, client forge.Client, m *memory, work func(*restack.Chains) error) (err error) {
	repo := &repository.Repository{Forge: client, MayWrite: func(ctx context.Context) error { return ctx.Err() }}
	repo.By, err = c.Git.User(ctx)
	if err != nil {
		return err
	}
	repo.Mirror, err = git.OpenMirror(ctx, filepath.Join(filepath.Dir(m.path), "mirror.git"))
	if err != nil {
		return err
	}
	defer repo.Mirror.Close()
	err = repo.RetryIfDamaged(ctx, func() error {
		if err := repo.Mirror.Borrow(ctx, c.Git.Repo); err != nil {
			return err
		}
		chains, err := restack.Open(ctx, restack.On(client), repo, m, &comment.Board{Forge: client, Ledger: m})
		if err != nil {
			return err
		}
		return work(chains)
	})
	if refused, ok := refusal.From(err); ok && refused.Terminal != "" {
		return refusal.Errorf("%s", inTerminal(refused.Terminal))
	}
	return err
}

// choosePull takes a branch whose pull request has merged to mean one that is still aimed at it.
func (c *Checkout) choosePull(ctx context.Context, client pullReader, number int) (forge.Pull, error) {
	if number != 0 {
		return client.Pull(ctx, number)
	}
	branch, err := c.Git.Branch(ctx)
	if err != nil {
		return forge.Pull{}, err
	}
	open, err := client.OpenPulls(ctx)
	if err != nil {
		return forge.Pull{}, err
	}
	i := slices.IndexFunc(open, func(p forge.Pull) bool { return p.Branch == branch && !p.Fork })
	if i < 0 && !c.IsTrunk(branch) {
		i = slices.IndexFunc(open, func(p forge.Pull) bool { return p.Base == branch })
	}
	if i < 0 {
		return forge.Pull{}, refusal.Errorf("No open pull request comes from this branch. Switch to a branch of the chain, or give --pr NUMBER.")
	}
	return open[i], nil
}

// pullHints stand in for the webhooks that a checkout never gets: the recent pull
// requests whose branches it knows, with the heads that it has seen them have.
func (c *Checkout) pullHints(ctx context.Context, client pullReader, pull forge.Pull) ([]forge.PullChange, error) {
	recent, err := client.PullsUpdatedSince(ctx, pull.CreatedAt)
	if err != nil {
		return nil, err
	}
	heads, err := c.heads(ctx)
	if err != nil {
		return nil, err
	}
	var hints []forge.PullChange
	for _, other := range recent {
		known, err := c.Git.HasCommit(ctx, other.Head)
		if err != nil {
			return nil, err
		}
		if other.Fork || other.State == forge.Closed && other.Number != pull.Number || !known && !heads.has(other.Branch) {
			continue
		}
		hints = append(hints, forge.PullChange{Pull: other})
		if heads.remote[other.Branch] == "" {
			continue
		}
		former, err := c.Git.FormerHeads(ctx, c.Git.RemotePrefix()+other.Branch)
		if err != nil {
			return nil, err
		}
		for _, head := range former {
			hints = append(hints, forge.PullChange{Pull: other, FormerHead: head})
		}
	}
	return hints, nil
}
