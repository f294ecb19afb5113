package watch_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	quickjson "github.com/go-json-experiment/json"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

// The world is a forge, git, a database and a runner in memory. All of package watch but its Mirror
// is the real code, and so are the rules of a landing and the graph. A commit adds one patch, which is a number.

var (
	asker, writer = forge.User{ID: 1, Login: "asker"}, forge.User{ID: 2, Login: "writer"}
	stranger, bot = forge.User{ID: 3, Login: "stranger"}, forge.User{ID: 4, Login: "bot"}
	linter        = forge.User{ID: 5, Login: "linter", Bot: true}
	errFlaky      = errors.New("try again")
)

type crash struct{}

type commit struct {
	parent   string
	patch    int
	byPerson bool
}

type pull struct {
	forge.Pull
	// upstream is the last commit that is not its own, and had all that ever were its head or below that.
	upstream string
	had      map[string]bool
	// formerParent is set once a person has aimed it at the trunk.
	formerParent *pull
	verdicts     []forge.PullReview
	threads      []forge.Thread
	oracle
}

type world struct {
	*rand.Rand
	now      time.Time
	id       int
	settings config.Repo
	// calm is set when nothing fails any more, and nobody acts in the middle of a pass.
	calm, inPass bool
	// mishaps is the chance that a request fails, and that it crashes the server.
	mishaps     float64
	flaw        string
	log, faults []string

	commits  map[string]commit
	trunk    string
	pulls    []*pull
	checks   map[string][]forge.CheckResult
	clashes  map[int]int // a patch of the trunk, and the one that it conflicts with
	resolved map[int]int
	writers  map[int64]bool
	comments map[string]bool

	// What is stored is copied, so that a crash loses all else.
	watches      map[int][]byte
	storedGraph  []byte
	runs         []*run.Run
	landings     map[string][]byte
	openLandings map[string][]byte
	events       []forge.Event
	commands     []func(*watch.Watches) error
	wakeAt       time.Time
	finished     map[string]bool // the runs whose jobs are

	// These last for one pass.
	graph    graph.Graph
	heads    map[string]string
	observed bool
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func decode[T any](data []byte) (v T) {
	if err := quickjson.Unmarshal(data, &v); err != nil {
		panic(err)
	}
	return v
}

func decodeAll[T any, K cmp.Ordered](rows map[K][]byte) (all []T) {
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		all = append(all, decode[T](rows[key]))
	}
	return all
}

func (w *world) next() int             { w.id++; return w.id }
func (w *world) chance(p float64) bool { return w.Float64() < p }

// call is a request: people may act before it, and it may fail or crash the server, before or after its effect.
func (w *world) call(effect func()) error {
	w.now = w.now.Add(time.Millisecond)
	if w.calm {
		effect()
		return nil
	}
	if w.chance(0.02) {
		w.happen()
	}
	fails, crashes := w.chance(w.mishaps), w.chance(w.mishaps)
	if !fails && !crashes || w.chance(0.5) {
		effect()
	}
	if crashes {
		panic(crash{})
	} else if fails {
		return errFlaky
	}
	return nil
}

func read[T any](w *world, get func() T) (v T, err error) {
	if err := w.call(func() { v = get() }); err != nil {
		return *new(T), err
	}
	return v, nil
}

// Git.

func (w *world) commit(parent string, patch int, byPerson bool) string {
	id := fmt.Sprint("commit", w.next())
	w.commits[id] = commit{parent, patch, byPerson}
	return id
}

// line lists the commits of head down to, and without, stop.
func (w *world) line(head, stop string) (ids []string) {
	for ; head != stop && head != ""; head = w.commits[head].parent {
		ids = append(ids, head)
	}
	return ids
}

func (w *world) patches(head, stop string) (patches []int) {
	for _, id := range slices.Backward(w.line(head, stop)) {
		patches = append(patches, w.commits[id].patch)
	}
	return patches
}

func (w *world) fork(head, onto string) string {
	below, line := w.line(onto, ""), w.line(head, "")
	return line[slices.IndexFunc(line, func(id string) bool { return slices.Contains(below, id) })]
}

func without(patches, others []int) []int {
	return slices.DeleteFunc(slices.Clone(patches), func(p int) bool { return slices.Contains(others, p) })
}

func (w *world) parentOf(p *pull) *pull {
	if i := slices.IndexFunc(w.pulls, func(q *pull) bool { return q.Branch == p.Base }); i >= 0 {
		return w.pulls[i]
	}
	return nil
}

func (w *world) onto(p *pull) string {
	if parent := w.parentOf(p); parent != nil {
		return parent.Head
	}
	return w.trunk
}

// clashing lists the patches of a head that conflict with some of onto which it lacks.
func (w *world) clashing(head, onto string) (own []int) {
	has := w.patches(head, "")
	for _, patch := range without(w.patches(onto, ""), has) {
		if slices.Contains(has, w.clashes[patch]) {
			own = append(own, w.clashes[patch])
		}
	}
	return own
}

func (w *world) push(p *pull, head string) {
	p.Head = head
	for _, id := range w.line(head, "") {
		p.had[id] = true
	}
	w.checks[head] = []forge.CheckResult{{Name: "lint", State: forge.Pending, Source: forge.FromOutside}, {Name: "test", State: forge.Pending, Source: forge.FromJob}}
	w.hook(forge.Event{Pull: &forge.PullChange{Pull: p.Pull}})
}

// replay restacks a pull request, with a new patch in place of each that conflicts.
func (w *world) replay(p *pull) {
	onto := w.onto(p)
	head, clashing := onto, w.clashing(p.Head, onto)
	for _, patch := range without(w.patches(p.Head, p.upstream), w.patches(onto, "")) {
		if slices.Contains(clashing, patch) {
			w.resolved[patch] = cmp.Or(w.resolved[patch], w.next())
			patch = w.resolved[patch]
		}
		head = w.commit(head, patch, false)
	}
	p.upstream = onto
	w.push(p, head)
}

func (w *world) merge(p *pull) {
	for _, patch := range without(w.patches(p.Head, w.fork(p.Head, w.trunk)), w.patches(w.trunk, "")) {
		w.trunk = w.commit(w.trunk, patch, false)
	}
	p.State = forge.Merged
	w.hook(forge.Event{Pull: &forge.PullChange{Pull: p.Pull}})
}

// hook loses some webhooks, and doubles others.
func (w *world) hook(event forge.Event) {
	for range []int{0, 1, 1, 2}[w.IntN(4)] {
		w.events = append(w.events, event)
		w.wake(w.now)
	}
}

func (w *world) wake(at time.Time) {
	if w.wakeAt.IsZero() || at.Before(w.wakeAt) {
		w.wakeAt = at
	}
}

// watch.Branches

func (w *world) Graph() graph.Graph { return w.graph }
func (w *world) Save(context.Context) error {
	return w.call(func() { w.storedGraph = encode(w.graph) })
}

func (w *world) Observe(ctx context.Context) (config.Repo, error) {
	if w.observed {
		return w.settings, nil
	}
	err := w.call(func() {
		w.heads = map[string]string{"main": w.trunk}
		for _, p := range w.pulls {
			known := w.graph.Add(p.Pull)
			known.Update(p.Pull, w.now)
			known.Observed, known.Trusted, known.Parent, w.heads[p.Branch] = true, true, 0, p.Head
			if parent := w.parentOf(p); parent != nil {
				known.Parent = parent.Number
			}
			if known.Recheck {
				w.wake(w.now)
			}
		}
	})
	if err == nil {
		err = w.Save(ctx)
	}
	w.observed = err == nil
	return w.settings, err
}

func (w *world) Position(_ context.Context, n *graph.Node, _ watch.Position) (watch.Position, error) {
	head, onto := n.PR.Head, w.heads[n.PR.Base]
	return watch.Position{Change: watch.Change{Fork: w.fork(head, onto), Head: head}, Base: n.PR.Base, Onto: onto,
		Conflicts: w.clashing(head, onto) != nil, ByPerson: w.commits[head].byPerson}, nil
}

func (w *world) ForkOf(_ context.Context, n *graph.Node, head string) (string, error) {
	p, below := w.pulls[n.PR.Number-1], w.line(w.heads[n.PR.Base], "")
	if p.formerParent != nil {
		return "", nil
	}
	line := w.line(head, "")
	return line[slices.IndexFunc(line, func(id string) bool { return slices.Contains(below, id) || p.Number > 1 && w.pulls[p.Number-2].had[id] })], nil
}

func (w *world) SameChange(_ context.Context, from, to watch.Change) (bool, error) {
	return w.flaw == "any diff passes for the approved one" || slices.Equal(without(w.patches(from.Head, from.Fork), w.patches(to.Fork, "")), w.patches(to.Head, to.Fork)), nil
}

// watch.Forge

func (w *world) Self(context.Context) (forge.User, error) { return bot, nil }
func (w *world) QuietUntil() time.Time                    { return time.Time{} }

func (w *world) CanWrite(_ context.Context, user forge.User) (bool, error) {
	return read(w, func() bool { return w.writers[user.ID] || w.flaw == "strangers count" })
}

func (w *world) Readiness(_ context.Context, number int) (forge.Readiness, error) {
	return read(w, func() forge.Readiness {
		p := w.pulls[number-1]
		return forge.Readiness{State: p.State, Base: p.Base, Head: p.Head, Checks: slices.Clone(w.checks[p.Head]), CI: forge.CIBegun, Conflicts: w.clashing(p.Head, w.onto(p)) != nil}
	})
}

func (w *world) ChecksOn(_ context.Context, commit string) ([]forge.CheckResult, error) {
	return read(w, func() []forge.CheckResult { return slices.Clone(w.checks[commit]) })
}

func (w *world) FailedChecks(_ context.Context, _ int, commit string) ([]forge.FailedCheck, error) {
	return read(w, func() (failed []forge.FailedCheck) {
		for _, c := range w.checks[commit] {
			failed = append(failed, forge.FailedCheck{Name: c.Name, Log: c.Detail})
		}
		return failed
	})
}

func (w *world) RerunChecks(_ context.Context, number int, commit string, names []string) ([]string, error) {
	return read(w, func() []string {
		p := w.pulls[number-1]
		w.require(p.rerun != commit, "%s was run again twice", commit)
		p.rerun = commit
		if !slices.Contains(names, "test") {
			return nil
		}
		w.checks[commit][1].State, w.checks[commit][1].URL = forge.Pending, fmt.Sprint(w.next())
		return []string{"test"}
	})
}

func (w *world) Reviews(_ context.Context, number int) ([]forge.PullReview, error) {
	return read(w, func() []forge.PullReview { return slices.Clone(w.pulls[number-1].verdicts) })
}

func (w *world) ReviewComments(_ context.Context, number int) ([]forge.Comment, error) {
	return read(w, func() (said []forge.Comment) {
		for _, thread := range w.pulls[number-1].threads {
			said = append(said, thread.Comments...)
		}
		return said
	})
}

func (w *world) OpenThreads(_ context.Context, number int) ([]forge.Thread, error) {
	return read(w, func() []forge.Thread { return slices.Clone(w.pulls[number-1].threads) })
}

func (w *world) Comments(context.Context, forge.Conversation) ([]forge.Comment, error) {
	return nil, nil
}
func (w *world) RequestReviewAgain(context.Context, int, string) error { return w.call(func() {}) }

// watch.Board

func (w *world) Put(_ context.Context, in forge.Conversation, key, text string) error {
	return w.call(func() {
		if !w.comments[key] {
			w.comments[key] = true
			w.commented(w.pulls[in.Pull-1], text)
		}
	})
}

// watch.Ledger

func (w *world) Watches(context.Context) ([]*watch.Watch, error) {
	return read(w, func() []*watch.Watch { return decodeAll[*watch.Watch](w.watches) })
}

func (w *world) SaveWatches(_ context.Context, watches ...*watch.Watch) error {
	return w.call(func() {
		for _, one := range watches {
			stored := *one
			if w.flaw == "repairs are forgotten" && one.Repairing() == nil {
				stored.Repairs = nil
			}
			w.watches[one.Pull] = encode(stored)
		}
	})
}

func (w *world) DeleteWatches(_ context.Context, watches ...*watch.Watch) error {
	return w.call(func() {
		for _, one := range watches {
			delete(w.watches, one.Pull)
		}
	})
}

func (w *world) runsWhere(is func(*run.Run) bool) (runs []*run.Run) {
	for _, r := range w.runs {
		if is(r) {
			stored := *r
			stored.Phases = slices.Clone(r.Phases)
			runs = append(runs, &stored)
		}
	}
	return runs
}

func (w *world) openRuns() []*run.Run {
	return w.runsWhere(func(r *run.Run) bool { return !r.Reported })
}

func (w *world) OpenRuns(context.Context) ([]*run.Run, error) { return read(w, w.openRuns) }

func (w *world) RunsOf(_ context.Context, in forge.Conversation) ([]*run.Run, error) {
	return read(w, func() []*run.Run { return w.runsWhere(func(r *run.Run) bool { return r.Conversation() == in }) })
}

func (w *world) saveRun(r *run.Run) {
	w.runs[slices.IndexFunc(w.runs, func(stored *run.Run) bool { return stored.ID == r.ID })] = new(*r)
}

func (w *world) SaveRun(_ context.Context, r *run.Run) error { return w.call(func() { w.saveRun(r) }) }

func (w *world) OpenLandings(context.Context) ([]*land.Landing, error) {
	return read(w, func() []*land.Landing { return decodeAll[*land.Landing](w.openLandings) })
}

func (w *world) RecentLandings(context.Context) ([]*land.Landing, error) {
	return read(w, func() []*land.Landing { return decodeAll[*land.Landing](w.landings) })
}

func (w *world) saveLanding(l *land.Landing) error {
	return w.call(func() {
		w.landings[l.ID] = encode(l)
		w.openLandings[l.ID] = w.landings[l.ID]
		if !l.Active() {
			delete(w.openLandings, l.ID)
		}
	})
}

func (w *world) WakeBy(_ context.Context, at time.Time) error {
	return w.call(func() {
		if w.flaw != "timers are lost" {
			w.wake(at)
		}
	})
}

func (w *world) WakeAgain(context.Context) error { return w.call(func() { w.wake(w.now) }) }

// watch.Runs

func (w *world) Askers(context.Context, *graph.PR) ([]forge.User, error) { return nil, nil }

func (w *world) Add(_ context.Context, _ forge.User, _ time.Time, runs ...*run.Run) error {
	r := runs[0]
	return w.call(func() {
		w.repairBegins(w.pulls[r.Pull.Number-1], r)
		w.runs = append(w.runs, new(*r))
	})
}

// Cancel lets the run go on until its runner has handed in.
func (w *world) Cancel(_ context.Context, r *run.Run) error {
	return w.call(func() {
		stored := *r
		stored.Notice = "cancelled"
		w.saveRun(&stored)
	})
}

// watch.Landings

func (w *world) BeginWatched(_ context.Context, m land.WatchOrder) (*land.Landing, error) {
	l := land.Begin(m.ID, m.Order, w.graph.Find(m.Pull), w.now)
	l.Watched, l.Stop = true, l.Follow(w.graph, "main", w.now)
	if l.Stop != nil {
		return l, nil
	}
	return l, w.saveLanding(l)
}

func (w *world) Withdraw(_ context.Context, l *land.Landing) error {
	l.Stop = &land.Stop{Cause: land.Withdrawn}
	return w.saveLanding(l)
}

func (w *world) HeadsAsOrdered(context.Context, forge.Comment, *graph.Node) (map[int]string, error) {
	return nil, errors.ErrUnsupported
}
