package land

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Forge is all that Landings does to a forge. It may be a forge.WorkflowHost and a forge.StackHost too.
type Forge interface {
	CanMerge(ctx context.Context, user forge.User, branch string) (bool, error)
	Readiness(ctx context.Context, number int) (forge.Readiness, error)
	Checks(ctx context.Context, number int, head string) (forge.Readiness, error)
	PullsFrom(ctx context.Context, branch string) ([]forge.Pull, error)
	OutsideChecks(ctx context.Context, commit string) ([]string, error)
	StartCI(ctx context.Context, number int, head string) (forge.CIState, error)
	Merge(ctx context.Context, number int, head string, method forge.Method) (queued bool, err error)
	Dequeue(ctx context.Context, number int) error
	QuietUntil() time.Time
}

// Ledger remembers a repository's landings, and wakes it for them. Lists are oldest first.
type Ledger interface {
	OpenLandings(ctx context.Context) ([]*Landing, error)
	// RecentLandings has the closed ones too.
	RecentLandings(ctx context.Context) ([]*Landing, error)
	SaveLanding(ctx context.Context, l *Landing) error
	WakeBy(ctx context.Context, at time.Time) error
	WakeAgain(ctx context.Context) error
}

// Landings merges one repository's chains, for the length of one pass.
type Landings struct {
	Forge  Forge
	Chains *restack.Chains
	Ledger Ledger
	// Key gives the key of the comment that follows a landing.
	Key func(id string) string
	// HasRun reports whether a run that may push to a pull request is under way.
	HasRun func(ctx context.Context, pull int) (bool, error)
	// Askers lists those who had the bot open a pull request.
	Askers func(context.Context, *graph.PR) ([]forge.User, error)
	// CommandWaits reports whether a conversation that concerns the landing has a command that is not carried out yet.
	CommandWaits func(context.Context, *Landing) (bool, error)
	// MayMerge reports whether a watch has found, in this pass, that a person has approved the diff of a head.
	MayMerge func(pull int, head string) bool
}

// Begin pins the chain up to the pull request of order. Repeating it with the same id changes nothing.
func (s *Landings) Begin(ctx context.Context, id string, order forge.Comment, pull forge.Pull, options Options) error {
	recent, err := s.Ledger.RecentLandings(ctx)
	if err != nil || slices.ContainsFunc(recent, func(l *Landing) bool { return l.ID == id }) {
		return err
	}
	c := s.Chains
	c.Graph.Add(pull).Recheck = true
	if err := c.Observe(ctx); err != nil {
		return err
	}
	top := c.Graph.Find(pull.Number)
	if top == nil {
		return refusal.New("This pull request is " + string(c.Graph[pull.Number].State) + ", so there is nothing to land.")
	}
	l := Begin(id, order, top, time.Now().UTC())
	l.Options = options
	l.Method = cmp.Or(l.Method, forge.Method(c.Snapshot.Config.Land.Method))
	for _, step := range l.Steps {
		if other := slicesx.Find(recent, func(other *Landing) bool { return other.Active() && !other.Watched && other.Has(step.Number) }); other != nil {
			return refusal.New(alreadyLanding(step, other))
		}
		if running, err := s.HasRun(ctx, step.Number); err != nil {
			return err
		} else if running {
			return refusal.New(runUnderWay(step))
		}
	}
	if err := s.validate(ctx, l); err != nil {
		return err
	}
	if l.Stop != nil {
		return refusal.New(orderRefused(l))
	}
	l.Cautions, err = c.Cautions(ctx, top)
	if err != nil {
		return err
	}
	return s.open(ctx, l, recent)
}

// open trusts the pull requests, since a writer who has them merged also wants them restacked.
func (s *Landings) open(ctx context.Context, l *Landing, others []*Landing) error {
	for _, step := range l.Steps {
		p := s.Chains.Graph[step.Number]
		p.Trusted, p.Rejection, p.Recheck = true, nil, true
	}
	if err := s.Chains.Save(ctx); err != nil {
		return err
	}
	for _, other := range others {
		if other.Watched && other.Active() && l.Has(other.Next().Number) { // a person's order comes first
			if err := s.Withdraw(ctx, other); err != nil {
				return err
			}
		}
	}
	if err := s.Ledger.SaveLanding(ctx, l); err != nil {
		return err
	}
	return s.deferRestacks(ctx, append(others, l))
}

// validate gives a landing the stop that forbids it from the start, and notes what it must know of each head.
func (s *Landings) validate(ctx context.Context, l *Landing) (err error) {
	l.Stop, err = s.firstStop(forge.OneDecision(ctx), l)
	if forge.Refused(err) {
		l.Stop, err = &Stop{Cause: Refused, Link: topOf(l), Detail: err.Error()}, nil
	}
	return err
}

func (s *Landings) firstStop(ctx context.Context, l *Landing) (*Stop, error) {
	if stop := l.Follow(s.Chains.Graph, s.Chains.Snapshot.Default, l.TurnAt); stop != nil {
		return stop, nil
	}
	if stop, err := s.checkAllowed(ctx, l); stop != nil || err != nil {
		return stop, err
	}
	if !l.Watched {
		if stop, err := s.checkAges(ctx, l); stop != nil || err != nil {
			return stop, err
		}
	}
	next, err := s.readBaseline(ctx, l)
	if err != nil {
		return nil, err
	}
	return l.CheckMethod(next), nil
}

// checkAges returns the stop of the lowest step whose head is newer than the order.
func (s *Landings) checkAges(ctx context.Context, l *Landing) (*Stop, error) {
	repo := s.Chains.Repo
	for _, step := range l.Steps {
		p := s.Chains.Graph[step.Number]
		ordered := l.orderedHead(p)
		var committed time.Time
		has, err := repo.Obtain(ctx, ordered, p.HeadRef)
		if has {
			committed, err = repo.Mirror.CommittedAt(ctx, ordered)
		}
		if stop := l.CheckAge(step, p.PushedAt, committed); stop != nil || err != nil {
			return stop, err
		}
	}
	return nil, nil
}

// checkAllowed asks what must hold before each merge: that whoever gave the order
// may merge, and that the branch is not that of a pull request which has ended.
func (s *Landings) checkAllowed(ctx context.Context, l *Landing) (*Stop, error) {
	link := l.Next().Link
	if allowed, err := s.Forge.CanMerge(ctx, l.Order.Author, l.Trunk); err != nil {
		return nil, err
	} else if !allowed {
		return &Stop{Cause: NotAllowed, Link: link}, nil
	}
	branches := s.Chains.Branches
	hidden := branches.RulesOf(l.Trunk).Hidden
	if branches.Trunk(l.Trunk) || branches.Fixed(l.Trunk) && !hidden {
		return nil, nil
	}
	pulls, err := s.Forge.PullsFrom(ctx, l.Trunk)
	// A hidden rule may be one for all branches. That the branch has moved on is then the only sign of a trunk.
	ended := func(p forge.Pull) bool {
		return p.State != forge.Open && (!hidden || p.Head == branches.Heads[l.Trunk])
	}
	if i := slices.IndexFunc(pulls, ended); i >= 0 {
		return &Stop{Cause: DeadBase, Link: link, Detail: pulls[i].Link}, nil
	}
	return nil, err
}

// Cancel stops the landing that a pull request is part of, and returns it, or nil.
// Repeating it with the same id returns the same landing.
func (s *Landings) Cancel(ctx context.Context, id string, by forge.User, pull int) (*Landing, error) {
	recent, err := s.Ledger.RecentLandings(ctx)
	for _, l := range recent {
		if l.Stop != nil && l.Stop.Command == id {
			return l, nil
		}
		if l.Active() && l.Has(pull) {
			l.Stop = &Stop{Cause: Cancelled, Detail: by.Login, Command: id}
			return l, s.Ledger.SaveLanding(ctx, l)
		}
	}
	return nil, err
}

// deferRestacks makes the graph say which restacks are put off, and asks for a pass to do
// those that no longer are. It is derived anew each time, so a crash leaves none held for good.
func (s *Landings) deferRestacks(ctx context.Context, landings []*Landing) error {
	if released := DeferRestacks(s.Chains.Graph, landings); released {
		if err := s.Ledger.WakeAgain(ctx); err != nil {
			return err
		}
	}
	return s.Chains.Save(ctx)
}

// CloseEnded closes the active landings of which ended says that their comment tells their end. It leaves that comment as it is.
func (s *Landings) CloseEnded(ctx context.Context, ended func(in forge.Conversation, id string) (bool, error)) error {
	landings, err := s.Ledger.OpenLandings(ctx)
	if err != nil {
		return err
	}
	for _, l := range landings {
		if !l.Active() {
			continue
		}
		if isOver, err := ended(l.Order.Conversation, l.ID); err != nil {
			return err
		} else if !isOver {
			continue
		}
		zerolog.Ctx(ctx).Warn().Str("landing", l.ID).Msg("A landing has ended since the database was copied, and does not go on")
		l.Stop, l.ClosedAt = &Stop{Cause: Cancelled}, time.Now().UTC()
		if err := s.deferRestacks(ctx, landings); err != nil {
			return err
		}
		if err := s.Ledger.SaveLanding(ctx, l); err != nil {
			return err
		}
	}
	return nil
}
