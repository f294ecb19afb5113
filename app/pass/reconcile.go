// Package pass makes one pass over a repository. It only puts the parts in order.
// It is a part of the program, and no API.
package pass

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/app/intake"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/handlers"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/schedule"
	"github.com/agentharness/agent-harness/internal/store"
)

// Reconciler holds what all passes share.
type Reconciler struct {
	Data    datadir.Dir
	Mirrors datadir.Mirrors
	By      git.Committer
	Policy  schedule.Policy
	// Restacked, RunEnded and Repaired are for the metrics.
	Restacked restack.Timer
	RunEnded  func(*run.Run)
	Repaired  func(watch.Cause, watch.Outcome)

	mu       sync.Mutex
	recalled map[string]*recalled
}

// recalled is what a server keeps of a repository between passes, to spare requests.
type recalled struct {
	comments comment.Recalled
	info     forge.RepoInfo
}

// recalledIn is for use during a turn at the repository's mirror, which only one pass has at a time.
func (r *Reconciler) recalledIn(repo string) *recalled {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recalled == nil {
		r.recalled = map[string]*recalled{}
	}
	if r.recalled[repo] == nil {
		r.recalled[repo] = &recalled{comments: comment.Recalled{}}
	}
	return r.recalled[repo]
}

// Pass does all that a repository is owed.
func (r *Reconciler) Pass(ctx context.Context, lease *store.Lease, client forge.Client) error {
	return r.WithMirror(ctx, lease.Repo.CacheName(), func(mirror *git.Repo) error { return r.passOn(ctx, mirror, lease, client) })
}

func (r *Reconciler) passOn(ctx context.Context, mirror *git.Repo, lease *store.Lease, client forge.Client) error {
	ctx = forge.GuardWrites(ctx, lease.Check)
	known := r.recalledIn(lease.Repo.CacheName())
	repo := &repository.Repository{Forge: client, Mirror: mirror, By: r.By, MayWrite: lease.Check, Pins: lease.Pins(), Keeper: lease, Known: &known.info}
	board := &comment.Board{Forge: client, Ledger: lease, Recalled: known.comments}
	err := repo.RetryIfDamaged(ctx, func() error {
		chains, err := restack.Open(ctx, restack.On(client), repo, lease, board)
		if err != nil {
			return err
		}
		chains.Timer = r.Restacked
		runs := &schedule.Runs{Policy: r.Policy, Data: r.Data, Lease: lease, Repo: repo, Chains: chains, Board: board, Ended: r.RunEnded,
			Forge:      schedule.Forge{Pulls: client, Author: client, Reporter: client, Comments: client, Reviews: client},
			SteerWaits: func(ctx context.Context, r *run.Run) (bool, error) { return intake.SteerWaits(ctx, lease, client, r) }}
		defer func() { savePage(ctx, lease, repo, chains.Graph, runs.AtWork) }()
		landings := &land.Landings{Forge: client, Chains: chains, Ledger: lease, Key: schedule.ReplyKey,
			HasRun: runs.WorksOn, Askers: runs.Askers,
			CommandWaits: func(ctx context.Context, l *land.Landing) (bool, error) {
				return intake.CommandWaits(ctx, lease, client, l)
			}}
		watches := &watch.Watches{Forge: client, Branches: watch.Mirror{Chains: chains, WakeAgain: lease.WakeAgain}, Runs: runs, Landings: landings,
			Ledger: lease, Board: board, Now: time.Now, AgentCommands: handlers.AgentCommands(), Repaired: r.Repaired}
		runs.Opened, landings.MayMerge = watches.Adopt, watches.MayMerge
		return pass{lease, client, handlers.Repository{Forge: client, Reviews: client, Board: board, Chains: chains, Runs: runs, Landings: landings, Watches: watches}}.run(ctx)
	})
	if err == nil && repo.Fetched() != nil {
		err = mirror.Tidy(ctx)
	}
	return err
}

type pass struct {
	lease *store.Lease
	forge confirmer
	handlers.Repository
}

// run goes on after a step fails: a chain in trouble should not hold up a run, nor the other way round.
func (p pass) run(ctx context.Context) error {
	if err := p.catchUp(ctx); err != nil {
		return err
	}
	var errs []error
	for _, step := range []func(context.Context) error{p.events, p.Runs.Publish, p.Runs.SyncOnTimer, p.restack, p.checkTrunks, p.Runs.UpdatePulls,
		p.Watches.Advance, p.Landings.Advance, p.Runs.Queue, p.Runs.Report, p.Watches.Report, p.Runs.ExpireWork, p.Runs.SetTimer} {
		err := step(ctx)
		errs = append(errs, err)
		if _, limited := errors.AsType[*forge.RateLimitError](err); limited || errors.Is(err, store.ErrLeaseLost) || ctx.Err() != nil {
			break
		}
	}
	return errors.Join(errs...)
}

// events takes the hints first, so that commands see the chains as they are.
func (p pass) events(ctx context.Context) error {
	events, listenErr := p.readActivity(ctx)
	var hints, commands []store.Event
	var seen []forge.Event
	for _, event := range events {
		if event.Comment != nil {
			commands = append(commands, event)
		} else {
			hints, seen = append(hints, event), append(seen, event.Event)
		}
	}
	if err := p.Hints(ctx, seen); err != nil {
		return errors.Join(listenErr, err)
	}
	return errors.Join(listenErr, p.lease.Handled(ctx, hints...), p.commands(ctx, commands))
}

func (p pass) restack(ctx context.Context) error {
	if !p.Chains.Pending() {
		return nil
	}
	if _, err := p.Chains.Converge(ctx); err != nil {
		for _, pull := range p.Chains.Delayed() {
			p.announceDelay(ctx, forge.Conversation{Pull: pull}, restack.CommentKey, render.Delayed("The restack of this pull request", err))
		}
		return fmt.Errorf("restack: %w", err)
	}
	if p.Chains.Pending() {
		return p.lease.WakeBy(ctx, time.Now().Add(2*time.Second))
	}
	return nil
}

// checkTrunks comes after the restacks, since it only informs.
func (p pass) checkTrunks(ctx context.Context) error {
	if changed, err := p.Chains.NoteTrunks(ctx); !changed || err != nil {
		return err
	}
	return p.restack(ctx)
}

// announceDelay keeps quiet about a single failure. Its text is replaced when the work is done.
func (p pass) announceDelay(ctx context.Context, in forge.Conversation, key, text string) {
	if p.lease.Repo.Failures == 0 {
		return
	}
	if err := p.Board.PutAtStage(ctx, in, key, comment.Delayed, text); err != nil {
		zerolog.Ctx(ctx).Debug().Err(err).Int(in.LogField()).Msg("Cannot announce the delay")
	}
}
