// Package schedule moves one repository's runs through their life, a pass at a time.
// run.Next decides each step. The types here find out the facts, and take it.
package schedule

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/store"
)

// Policy is the operator's say in runs.
type Policy struct {
	// NoRunner says why no runner can ever take a job, if that is so.
	NoRunner error
	// DailyTokens caps all runs together, unless it is zero.
	DailyTokens int64
	// Site is the server's public address, to which comments link. It may be empty.
	Site string
	// RunsPerPerson caps one person's unfinished runs, unless it is zero.
	RunsPerPerson int
}

// Runs takes in what commands ask for, and has the steps of a pass. It lasts for one.
type Runs struct {
	Policy Policy
	Data   datadir.Dir
	Lease  *store.Lease
	Forge  Forge
	Repo   *repository.Repository
	Chains *restack.Chains
	Board  *comment.Board
	// SteerWaits is asked before each push of an agent's work.
	SteerWaits SteerWaits
	// Opened is told of each pull request that a layer opens, perhaps more than once.
	Opened Opened
	// Ended is told once of each run whose end has been reported.
	Ended func(*run.Run)

	// AtWork is set once Report has seen a run that will bring on another pass within seconds.
	AtWork bool

	// inSync is set when this pass has found no progress waiting.
	inSync bool
	// delays has the cause for each run, by id, that this pass could not take further.
	delays map[string]error
}

// scope is the repository that a pass works on.
type scope struct {
	lease  *store.Lease
	repo   *repository.Repository
	chains *restack.Chains
}

// parts do the work, one job each. They hold no state, and know nothing of Runs.
type parts struct {
	branches  Branches
	specs     Specs
	missions  Missions
	notes     notes
	kept      keptWork
	starter   starter
	collector collector
	reporter  reporter
	syncer    syncer
}

func (s *Runs) parts() (p parts) {
	in, f := scope{s.Lease, s.Repo, s.Chains}, s.Forge
	pulls := pullLookup{f.Pulls, s.Lease}
	site := kinds.Site{Repo: s.Repo, Chains: s.Chains, Board: s.Board, Reviews: f.Reviews, Save: s.Lease.SaveRun, UpdateGate: s.Lease.UpdateGate}
	p.branches, p.specs, p.kept = Branches{in, pulls}, Specs{in}, keptWork{in, f.Pulls}
	p.notes = notes{in, f.Pulls, f.Author}
	p.missions = Missions{in, pulls, p.specs, p.notes}
	p.starter = starter{in, pulls, p.branches, p.specs, site, f.Comments, f.Author, s.Policy.DailyTokens}
	p.collector = collector{in, pulls, p.branches, p.specs, site, f.Author, s.Data, s.SteerWaits, s.Opened}
	p.reporter = reporter{in, f.Reporter, site, p.kept, p.notes, p.missions, s.Policy.Site, s.Ended, s.delays, &s.AtWork}
	p.syncer = syncer{in, p.branches, p.specs, f.Comments}
	return p
}

// Branches finds where work starts.
func (s *Runs) Branches() Branches { return s.parts().branches }

// Specs reads specs, and commits their progress.
func (s *Runs) Specs() Specs { return s.parts().specs }

// Missions finds the mission that a command means.
func (s *Runs) Missions() Missions { return s.parts().missions }

// next asks for a run's step, and logs it with its reason.
func next(ctx context.Context, r *run.Run, facts run.Facts) run.Step {
	step := run.Next(r, facts)
	zerolog.Ctx(ctx).Debug().Str("run", r.ID).Str("stage", string(r.Stage())).Str("step", string(step.Action)).Str("reason", step.Reason).Msg("A run's next step")
	return step
}
