package watch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
)

// Forge is all that Watches asks of a forge.
type Forge interface {
	Self(ctx context.Context) (forge.User, error)
	CanWrite(ctx context.Context, user forge.User) (bool, error)
	QuietUntil() time.Time

	Readiness(ctx context.Context, number int) (forge.Readiness, error)
	ChecksOn(ctx context.Context, commit string) ([]forge.CheckResult, error)
	FailedChecks(ctx context.Context, number int, commit string) ([]forge.FailedCheck, error)
	RerunChecks(ctx context.Context, number int, commit string, names []string) ([]string, error)

	Reviews(ctx context.Context, number int) ([]forge.PullReview, error)
	ReviewComments(ctx context.Context, number int) ([]forge.Comment, error)
	OpenThreads(ctx context.Context, number int) ([]forge.Thread, error)
	Comments(ctx context.Context, in forge.Conversation) ([]forge.Comment, error)
	RequestReviewAgain(ctx context.Context, number int, login string) error
}

// Branches is the stored graph, and what git knows of its pull requests.
type Branches interface {
	Graph() graph.Graph
	Save(ctx context.Context) error
	// Observe brings the graph up to date unless this pass has, and returns the settings. The methods below need it.
	Observe(ctx context.Context) (config.Repo, error)
	// Position reuses what still holds of the last.
	Position(ctx context.Context, n *graph.Node, last Position) (Position, error)
	// ForkOf tells from which commit a reviewer was shown the diff of one of its heads, or is empty.
	ForkOf(ctx context.Context, n *graph.Node, head string) (string, error)
	// SameChange reports whether a restack of one change would make the other, progress files aside.
	SameChange(ctx context.Context, from, to Change) (bool, error)
}

// Runs starts and stops repairs, and knows who asked for a pull request of the bot's.
type Runs interface {
	Add(ctx context.Context, asker forge.User, at time.Time, runs ...*run.Run) error
	Cancel(ctx context.Context, r *run.Run) error
	Askers(ctx context.Context, p *graph.PR) ([]forge.User, error)
}

// Landings merges for a watch.
type Landings interface {
	BeginWatched(ctx context.Context, order land.WatchOrder) (*land.Landing, error)
	Withdraw(ctx context.Context, l *land.Landing) error
	HeadsAsOrdered(ctx context.Context, order forge.Comment, top *graph.Node) (map[int]string, error)
}

// Ledger remembers a repository's watches, runs and landings, and wakes it.
type Ledger interface {
	Watches(ctx context.Context) ([]*Watch, error)
	// SaveWatches is atomic, and so is DeleteWatches.
	SaveWatches(ctx context.Context, watches ...*Watch) error
	DeleteWatches(ctx context.Context, watches ...*Watch) error

	OpenRuns(ctx context.Context) ([]*run.Run, error)
	RunsOf(ctx context.Context, in forge.Conversation) ([]*run.Run, error)
	SaveRun(ctx context.Context, r *run.Run) error
	OpenLandings(ctx context.Context) ([]*land.Landing, error)
	RecentLandings(ctx context.Context) ([]*land.Landing, error)

	WakeBy(ctx context.Context, at time.Time) error
	WakeAgain(ctx context.Context) error
}

// Board writes a comment once for each key.
type Board interface {
	Put(ctx context.Context, in forge.Conversation, key, text string) error
}

// Watches looks after one repository's watched pull requests, for the length of one pass.
type Watches struct {
	Forge    Forge
	Branches Branches
	Runs     Runs
	Landings Landings
	Ledger   Ledger
	Board    Board
	Now      func() time.Time
	// AgentCommands names the commands that give an agent a reviewer's words. A review that comes with one starts no repair.
	AgentCommands CommandNames
	// Repaired is told of the end of each repair.
	Repaired func(Cause, Outcome)

	// byPull is nil until load.
	byPull map[int]*Watch
	// looked has the pull requests that this pass has asked the forge about, and steps its last decision for each.
	looked map[int]bool
	steps  map[int]Step
	writes map[int64]bool
}

// load returns the watches in order of number.
func (s *Watches) load(ctx context.Context) ([]*Watch, error) {
	if s.byPull == nil {
		stored, err := s.Ledger.Watches(ctx)
		if err != nil {
			return nil, err
		}
		s.byPull, s.looked, s.steps, s.writes = map[int]*Watch{}, map[int]bool{}, map[int]Step{}, map[int64]bool{}
		for _, w := range stored {
			s.byPull[w.Pull] = w
		}
	}
	return slices.SortedFunc(maps.Values(s.byPull), func(a, b *Watch) int { return a.Pull - b.Pull }), nil
}

// observe takes in the pull request of a command, and returns it with those below it, from the bottom up.
func (s *Watches) observe(ctx context.Context, pull forge.Pull) (line []*graph.PR, top *graph.Node, err error) {
	if _, err := s.load(ctx); err != nil {
		return nil, nil, err
	}
	s.Branches.Graph().Add(pull)
	if _, err := s.Branches.Observe(ctx); err != nil {
		return nil, nil, err
	}
	top = s.Branches.Graph().Find(pull.Number)
	return slicesx.Map(top.Line(), func(n *graph.Node) *graph.PR { return n.PR }), top, nil
}

// Begin watches a pull request and those below it, and returns the reply. It is safe to repeat.
func (s *Watches) Begin(ctx context.Context, order Order, pull forge.Pull, lands bool) (string, error) {
	line, top, err := s.observe(ctx, pull)
	if err != nil {
		return "", err
	} else if top == nil {
		return "", refusal.New("This pull request is not open, so there is nothing to watch.")
	}
	self, err := s.Forge.Self(ctx)
	if err != nil {
		return "", err
	}
	var watches []*Watch
	var readOnly []*graph.PR
	for _, p := range line {
		mayRepair := p == top.PR || p.Author.ID == order.Comment.Author.ID || p.Author.Login == self.Login
		w := s.addOrder(p.Number, order, mayRepair, lands)
		if lands {
			w.Trunk = top.Root().Onto
		}
		if !w.MayRepair {
			readOnly = append(readOnly, p)
		}
		// A writer who has it repaired or merged also wants it restacked.
		p.Trusted, p.Recheck, watches = p.Trusted || mayRepair || lands, true, append(watches, w)
	}
	if err := s.Branches.Save(ctx); err != nil {
		return "", err
	}
	return begun(line, readOnly, s.byPull[pull.Number].Land != nil), s.Ledger.SaveWatches(ctx, watches...)
}

// BeginAfterRun is Begin for an order to land that has started a run. What that leaves undone is not landed unasked.
func (s *Watches) BeginAfterRun(ctx context.Context, order Order, pull forge.Pull) error {
	if _, err := s.Begin(ctx, order, pull, true); err != nil {
		return err
	}
	s.byPull[pull.Number].Awaits = order.ID
	return s.Ledger.SaveWatches(ctx, s.byPull[pull.Number])
}

func (s *Watches) addOrder(pull int, order Order, mayRepair, lands bool) *Watch {
	if s.byPull[pull] == nil {
		s.byPull[pull] = &Watch{Pull: pull}
	}
	s.byPull[pull].AddOrder(order, mayRepair, lands)
	return s.byPull[pull]
}

// Adopt watches the pull request that a layer has opened, if its command or the settings ask for that.
func (s *Watches) Adopt(ctx context.Context, r *run.Run, pull int, settings config.Run) error {
	order := Order{ID: r.Layer.Stack, Comment: forge.Comment{Conversation: r.Conversation(), Series: forge.EventSeries, Author: r.Request.By, CreatedAt: r.CreatedAt.Truncate(time.Second)}}
	if r.Request.Land != nil {
		order.Comment = *r.Request.Land
	} else if !settings.Watch || r.Request.By.ID == 0 {
		return nil
	}
	if _, err := s.load(ctx); err != nil {
		return err
	}
	return s.Ledger.SaveWatches(ctx, s.addOrder(pull, order, true, r.Request.Land != nil))
}

// Approve takes an order to land for its author's approval, if a watch is to land all that it covers. Otherwise the reply is empty.
func (s *Watches) Approve(ctx context.Context, order Order, pull forge.Pull) (string, error) {
	if _, err := s.load(ctx); err != nil || s.byPull[pull.Number] == nil {
		return "", err
	}
	line, top, err := s.observe(ctx, pull)
	if top == nil || slices.ContainsFunc(line, func(p *graph.PR) bool {
		w := s.byPull[p.Number]
		return w == nil || w.Land == nil || w.Trunk != "" && w.Trunk != top.Root().Onto
	}) {
		return "", err
	}
	heads, err := s.Landings.HeadsAsOrdered(ctx, order.Comment, top)
	if err != nil {
		return "", err
	}
	var watches []*Watch
	for n := top; n != nil; n = n.Parent {
		w, by := s.byPull[n.PR.Number], order.Comment.Author
		change, err := s.changeAt(ctx, w, n, heads[w.Pull])
		if err != nil {
			return "", err
		}
		w.Approvals = slices.DeleteFunc(w.Approvals, func(a Approval) bool { return a.ByCommand && a.By.ID == by.ID })
		w.Approvals = append(w.Approvals, Approval{Key: order.ID, By: by, Change: change, ByCommand: true})
		w.NoteCommand(order.ID)
		w.LookAt, watches = time.Time{}, append(watches, w)
	}
	return approvedByCommand(line), s.Ledger.SaveWatches(ctx, watches...)
}

// NoteCommand releases the brakes of the pull request on which a writer has given one.
func (s *Watches) NoteCommand(ctx context.Context, id string, pull int) error {
	if _, err := s.load(ctx); err != nil || s.byPull[pull] == nil {
		return err
	}
	s.byPull[pull].NoteCommand(id)
	return s.Ledger.SaveWatches(ctx, s.byPull[pull])
}

// Hints has the pull requests looked at that events may be about.
func (s *Watches) Hints(ctx context.Context, events []forge.Event) error {
	watches, err := s.load(ctx)
	watches = slices.DeleteFunc(watches, func(w *Watch) bool {
		p := s.Branches.Graph()[w.Pull]
		return p == nil || w.LookAt.IsZero() || !slices.ContainsFunc(events, func(e forge.Event) bool {
			if v := e.Verdict; v != nil {
				onBase := v.Commit == w.Seen.Onto || v.Pull != 0 && v.Pull == p.Parent
				return v.Pull == w.Pull || v.Commit == p.Head || onBase && slices.ContainsFunc(w.Seen.Checks, Check.failed)
			}
			return e.Pull != nil && e.Pull.Number == w.Pull || e.Push != nil && e.Push.Branch == p.Base
		})
	})
	if len(watches) == 0 {
		return err
	}
	for _, w := range watches {
		w.LookAt, w.ChangedAt = time.Time{}, s.Now() // the forge's lists may lag behind its webhook
	}
	return s.Ledger.SaveWatches(ctx, watches...)
}

// In lists the watched pull requests that a conversation is about: those that were
// handed over there, and if it is watched itself, those of its chain and of its orders.
func (s *Watches) In(ctx context.Context, in forge.Conversation) (prs []*graph.PR, err error) {
	watches, err := s.load(ctx)
	g, here := s.Branches.Graph(), s.byPull[in.Pull]
	var chain []*graph.Node
	if n := g.Find(in.Pull); n != nil && here != nil {
		chain = n.Root().Walk()
	}
	for _, w := range watches {
		isRelated := slices.ContainsFunc(w.orders(), func(order Order) bool {
			return order.Comment.Conversation == in || here != nil && slices.ContainsFunc(here.orders(), func(own Order) bool { return own.ID == order.ID })
		})
		if p := g[w.Pull]; p != nil && (isRelated || slices.ContainsFunc(chain, func(n *graph.Node) bool { return n.PR == p })) {
			prs = append(prs, p)
		}
	}
	return prs, err
}

// Cancel ends the watches of a comment's conversation, but for those that were asked for after it. The reply is empty if there are none.
func (s *Watches) Cancel(ctx context.Context, cancel forge.Comment) (string, error) {
	prs, err := s.In(ctx, cancel.Conversation)
	if err != nil {
		return "", err
	}
	prs = slices.DeleteFunc(prs, func(p *graph.PR) bool {
		return !slices.ContainsFunc(s.byPull[p.Number].orders(), func(order Order) bool { return !cancel.Before(order.Comment) })
	})
	var watches []*Watch
	places := map[forge.Conversation]bool{cancel.Conversation: true}
	for _, p := range prs {
		watches = append(watches, s.byPull[p.Number])
		if order := s.byPull[p.Number].Land; order != nil {
			places[order.Comment.Conversation] = true
		}
	}
	for in := range places {
		if err := s.revoke(ctx, in, cancel); err != nil {
			return "", err
		}
	}
	if watches == nil {
		return "", nil
	}
	return cancelled(prs), s.end(ctx, watches...)
}

// revoke keeps the runs of a conversation, and their retries, from handing over what they open later.
func (s *Watches) revoke(ctx context.Context, in forge.Conversation, cancel forge.Comment) error {
	runs, err := s.Ledger.RunsOf(ctx, in)
	for _, r := range runs {
		if order := r.Request.Land; order != nil && !cancel.Before(*order) {
			r.Request.Land = nil
			err = errors.Join(err, s.Ledger.SaveRun(ctx, r))
		}
	}
	return err
}

// end stops what the watches have begun before it forgets them, so that a crash leaves nothing that nobody would stop.
func (s *Watches) end(ctx context.Context, watches ...*Watch) error {
	work, err := s.readWork(ctx)
	if err != nil {
		return err
	}
	var dropped []Cause
	for _, w := range watches {
		if l := work.landingOf(w); l != nil && l.Active() {
			err = errors.Join(err, s.Landings.Withdraw(ctx, l))
		}
		if r := work.repairOf(w); r != nil && r.State == run.Active {
			err, dropped = errors.Join(err, s.Runs.Cancel(ctx, r)), append(dropped, w.Repairing().Cause)
		}
	}
	if err == nil {
		err = s.Ledger.DeleteWatches(ctx, watches...)
	}
	if err != nil {
		return err
	}
	for _, w := range watches {
		delete(s.byPull, w.Pull)
		delete(s.steps, w.Pull)
	}
	for _, cause := range dropped {
		s.Repaired(cause, Dropped)
	}
	return nil
}
