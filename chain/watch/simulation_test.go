package watch_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/chain/watch"
	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

var (
	histories = flag.Int("histories", 25, "how many the simulation tries")
	firstSeed = flag.Uint64("seed", 1, "that of the first history")
)

// tally counts what happened in all histories, so that the simulation cannot pass by doing nothing.
var tally = map[string]int{}

func TestSimulation(t *testing.T) {
	clear(tally)
	for i := range uint64(*histories) {
		w := simulate(*firstSeed+i, "")
		if w.faults != nil {
			t.Fatalf("%s\n-seed %d -histories 1: %s", strings.Join(w.log, "\n"), *firstSeed+i, w.faults[0])
		}
	}
	t.Log(tally)
	for _, what := range []string{"merged by the watch", "crash", "brake", "check pushed", "review pushed", "conflict pushed", "check dropped", "check no_change", "check failed"} {
		assert.True(t, *histories < 25 || tally[what] > 0, "no history had: %s", what)
	}
}

func TestTheSimulationFindsFlaws(t *testing.T) {
	for flaw, fault := range map[string]string{
		"any diff passes for the approved one": "no writer approved",
		"strangers count":                      "for a stranger",
		"repairs are forgotten":                "beyond the brakes",
		"a repair goes on any head":            "has lost",
		"timers are lost":                      "stale reason",
	} {
		found := false
		for seed := uint64(1); seed <= 200 && !found; seed++ {
			found = slices.ContainsFunc(simulate(seed, flaw).faults, func(text string) bool { return strings.Contains(text, fault) })
		}
		assert.True(t, found, flaw)
	}
}

// oracle is what truly happened to a pull request, which the bot is judged by.
type oracle struct {
	// approved has the diff that each person's standing approval was given for. wasApproved adds those that have ended during this pass.
	approved    map[int64][][]int
	wasApproved [][]int
	pushed      []int
	// The rest counts from a person's last act. justActed leaves out the pass in which that came, which may not have seen it.
	justActed         bool
	repairs, mentions int
	spent             int64
	rerun             string
}

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		w.faults = append(w.faults, fmt.Sprintf(format, args...))
	}
}

// note keeps the history up to its first fault.
func (w *world) note(format string, args ...any) {
	if w.faults == nil {
		w.log = append(w.log, w.now.Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
	}
}

func (w *world) acted(p *pull) { p.justActed, p.repairs, p.mentions, p.spent = w.inPass, 0, 0, 0 }

func (w *world) repairBegins(p *pull, r *run.Run) {
	w.note("%s begins for %v", r.ID, r.Request.Repair)
	isCut := slices.ContainsFunc(w.pulls, func(q *pull) bool { return q.formerParent != nil })
	w.require(isCut || !slices.ContainsFunc(w.openRuns(), func(other *run.Run) bool {
		return other.State == run.Active && other.Notice != "cancelled" && w.pulls[other.Pull.Number-1].State == forge.Open
	}), "two repairs at once in one chain")
	w.require(p.Author != writer || p.Number == len(w.pulls), "a repair of someone else's %s", p.Link)
	for _, thread := range p.threads {
		w.require(thread.Comments[0].Author != stranger || !slices.Contains(r.Request.Repair.Threads, thread.ID), "a repair for a stranger")
	}
	if !p.justActed {
		p.repairs++
		w.require(p.repairs <= w.settings.Watch.MaxRepairs && p.spent < w.settings.Run.MaxTokens, "a repair of %s beyond the brakes", p.Link)
	}
}

func (w *world) commented(p *pull, text string) {
	if strings.Contains(text, "@asker") && !p.justActed {
		tally["brake"]++
		p.mentions++
		w.require(p.mentions == 1, "the asker is mentioned twice on %s", p.Link)
	}
}

func (w *world) mergedByTheWatch(p *pull) {
	tally["merged by the watch"]++
	w.note("the watch merges %s at %s", p.Link, p.Head)
	onTrunk := w.patches(w.trunk, "")
	diff := without(w.patches(p.Head, ""), onTrunk)
	w.require(slices.ContainsFunc(p.wasApproved, func(approved []int) bool { return slices.Equal(without(approved, onTrunk), diff) }),
		"%s was merged with the diff %v, which no writer approved", p.Link, diff)
	w.merge(p)
}

func (w *world) checkNothingIsLost() {
	for _, p := range w.pulls {
		has := w.patches(p.Head, "")
		for _, patch := range p.pushed {
			for !slices.Contains(has, patch) && w.resolved[patch] != 0 {
				patch = w.resolved[patch]
			}
			w.require(slices.Contains(has, patch), "%s has lost the patch %d", p.Link, patch)
		}
	}
}

func simulate(seed uint64, flaw string) *world {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), flaw: flaw, storedGraph: []byte("{}"),
		commits: map[string]commit{}, checks: map[string][]forge.CheckResult{}, clashes: map[int]int{}, resolved: map[int]int{}, comments: map[string]bool{},
		writers: map[int64]bool{asker.ID: true, writer.ID: true, bot.ID: true}, watches: map[int][]byte{}, finished: map[string]bool{},
		landings: map[string][]byte{}, openLandings: map[string][]byte{}}
	w.settings, _ = config.ParseRepo(nil)
	w.settings.Watch.MaxRepairs, w.settings.Run.MaxTokens, w.settings.Run.TrustedBots = 1+w.IntN(3), 250, []string{linter.Login}
	w.mishaps = []float64{0.001, 0.002, 0.004, 0.01}[w.IntN(4)]
	w.trunk = w.commit("", w.next(), true)
	base := "main"
	for number := range 2 + w.IntN(3) {
		p := &pull{had: map[string]bool{}, oracle: oracle{approved: map[int64][][]int{}}, Pull: forge.Pull{Number: number + 1, Link: fmt.Sprint("#", number+1),
			State: forge.Open, Base: base, Branch: fmt.Sprint("b", number+1), Author: []forge.User{asker, bot, bot, writer}[w.IntN(4)]}}
		p.upstream = w.onto(p)
		p.Head, base, w.pulls = p.upstream, p.Branch, append(w.pulls, p)
		w.personPushes(p)
	}
	order := watch.Order{ID: "order", Comment: forge.Comment{Conversation: forge.Conversation{Pull: len(w.pulls)}, Author: asker}}
	w.command(func(s *watch.Watches) error {
		_, err := s.Begin(context.Background(), order, w.pulls[len(w.pulls)-1].Pull, true)
		return err
	})
	w.calm = true
	w.passTime(time.Second)

	w.calm = false
	for range 30 + w.IntN(50) {
		w.happen()
		w.passTime([]time.Duration{0, 0, 0, time.Second, time.Second, time.Second, time.Second, time.Second, 3 * time.Second, 3 * time.Second, 10 * time.Second, 6 * time.Minute}[w.IntN(12)])
		w.checkNothingIsLost()
	}

	w.calm = true
	w.comeToRest(false)
	w.checkNothingIsMissed()
	for _, p := range w.open() {
		note := decode[graph.Graph](w.storedGraph)[p.Number].Watch
		w.require(w.watches[p.Number] == nil && note == nil || note != nil && !slices.Contains([]string{"", "catching up", "repairing", "landing", "waiting for its turn"}, note.Label),
			"%s is stuck with no reason: %+v", p.Link, note)
	}
	if w.writers[asker.ID] {
		w.helpToTheEnd()
	} else {
		w.require(len(w.watches) == 0, "the watch has outlived its asker's access")
	}
	w.checkNothingIsLost()
	return w
}

// checkNothingIsMissed has the watch look at all again, which must change no reason.
func (w *world) checkNothingIsMissed() {
	before := decode[graph.Graph](w.storedGraph)
	for _, p := range w.open() {
		w.events = append(w.events, forge.Event{Verdict: &forge.Verdict{Pull: p.Number}})
	}
	w.wake(w.now)
	w.passTime(time.Minute)
	for number, p := range decode[graph.Graph](w.storedGraph) {
		w.require(slices.Equal(encode(p.Watch), encode(before[number].Watch)), "%s was stuck with a stale reason: %+v, and not %+v", p.Link, before[number].Watch, p.Watch)
	}
}

// helpToTheEnd shows that no state of the books is a trap: once people do what is theirs to do, the watch lands all.
func (w *world) helpToTheEnd() {
	for range 3 * len(w.pulls) {
		if open := w.open(); len(open) > 0 {
			if p := open[0]; w.clashing(p.Head, w.onto(p)) != nil || p.formerParent != nil {
				w.replay(p)
			}
			w.personPushes(open[0])
			w.comeToRest(true)
			for _, by := range []forge.User{asker, writer, linter} {
				w.review(open[0], by, forge.Approved)
			}
			w.comeToRest(true)
		}
	}
	for _, p := range w.open() {
		w.require(false, "%s is never merged: %+v", p.Link, decode[graph.Graph](w.storedGraph)[p.Number].Watch)
	}
}

// comeToRest lets CI and the agent end what they are given, for as long as they are given more.
func (w *world) comeToRest(green bool) {
	for range 100 {
		w.passTime(time.Second)
		if w.endWork(green) {
			continue
		}
		w.passTime(6 * time.Minute)
		if !w.endWork(green) {
			return
		}
	}
	w.require(false, "it never comes to rest")
}

func (w *world) endWork(green bool) bool {
	busy := w.agentEnds()
	for _, p := range w.open() {
		for w.checkEnds(p, green) {
			busy = true
		}
	}
	return busy
}

func (w *world) open() []*pull {
	return slices.DeleteFunc(slices.Clone(w.pulls), func(p *pull) bool { return p.State != forge.Open })
}

func (w *world) command(do func(*watch.Watches) error) {
	w.commands = append(w.commands, do)
	w.wake(w.now)
}

// happen is one random act of a person, of CI or of the agent.
func (w *world) happen() {
	open := w.open()
	if len(open) == 0 {
		return
	}
	p := open[w.IntN(len(open))]
	anyone := []forge.User{asker, writer, writer, stranger, linter}[w.IntN(5)]
	switch n := w.IntN(200); {
	case n < 80:
		w.checkEnds(p, false)
		w.checkEnds(p, false)
	case n < 125:
		w.agentEnds()
	case n < 150:
		w.review(p, anyone, forge.Approved)
	case n < 165:
		w.review(p, anyone, []forge.Review{forge.ChangesRequested, forge.Unreviewed}[w.IntN(2)])
	case n < 177:
		w.personPushes(p)
	case n < 187:
		w.trunkMoves(p)
	case n < 191 && len(p.verdicts) > 0:
		last := &p.verdicts[len(p.verdicts)-1]
		w.note("the review of %s on %s is dismissed", last.Author.Login, p.Link)
		last.Dismissed = true
		delete(p.approved, last.Author.ID)
		w.acted(p)
	case n < 194:
		id := fmt.Sprint("command", w.next())
		w.command(func(s *watch.Watches) error { w.acted(p); return s.NoteCommand(context.Background(), id, p.Number) })
	case n < 196 && p.Base == "main" && w.clashing(p.Head, w.trunk) == nil:
		w.note("a person merges %s", p.Link)
		w.merge(p)
	case n == 197 && p.Base != "main" && w.parentOf(p).State == forge.Open && w.chance(0.5):
		w.note("a person aims %s at the trunk", p.Link)
		p.formerParent, p.Base, p.upstream = w.parentOf(p), "main", w.fork(p.Head, w.trunk)
		w.hook(forge.Event{Pull: &forge.PullChange{Pull: p.Pull}})
	case n == 198 && w.chance(0.2):
		w.note("the asker loses write access")
		w.writers[asker.ID] = false
		for _, p := range w.pulls {
			delete(p.approved, asker.ID)
		}
	}
}

func (w *world) personPushes(p *pull) {
	p.pushed = append(p.pushed, w.next())
	w.push(p, w.commit(p.Head, w.id, true))
	w.note("a person pushes %s to %s", p.Head, p.Link)
	w.acted(p)
}

func (w *world) trunkMoves(p *pull) {
	patch := w.next()
	if own := without(w.patches(p.Head, p.upstream), w.patches(w.trunk, "")); len(own) > 0 && w.chance(0.5) {
		w.clashes[patch] = own[0]
	}
	w.trunk = w.commit(w.trunk, patch, true)
	w.note("the trunk moves, against the patch %d", w.clashes[patch])
	w.hook(forge.Event{Push: &forge.Push{Branch: "main", Head: w.trunk}})
}

func (w *world) review(p *pull, by forge.User, state forge.Review) {
	w.note("%s reviews %s at %s: %s", by.Login, p.Link, p.Head, state)
	id := int64(w.next())
	p.verdicts = append(p.verdicts, forge.PullReview{ID: id, Author: by, State: state, Commit: p.Head, SubmittedAt: w.now})
	if state != forge.Approved {
		thread := fmt.Sprint("thread", id)
		p.threads = append(p.threads, forge.Thread{ID: thread, Comments: []forge.Comment{{ID: id, Review: id, Author: by, Body: "Change it.", Thread: thread, CreatedAt: w.now}}})
	}
	if w.writers[by.ID] {
		w.acted(p)
		switch state {
		case forge.Approved:
			// Until it follows a parent that was rewritten, its diff shows that one's old commits besides its own.
			p.approved[by.ID] = [][]int{w.patches(p.Head, w.fork(p.Head, w.onto(p))), w.patches(p.Head, p.upstream)}
			p.wasApproved = append(p.wasApproved, p.approved[by.ID]...)
		case forge.ChangesRequested:
			delete(p.approved, by.ID)
		default:
		}
	}
	w.hook(forge.Event{Verdict: &forge.Verdict{Pull: p.Number}})
}

func (w *world) checkEnds(p *pull, green bool) bool {
	checks := w.checks[p.Head]
	i := slices.IndexFunc(checks, func(c forge.CheckResult) bool { return c.State == forge.Pending })
	if i < 0 {
		return false
	}
	checks[i].State = forge.Success
	if !green && w.chance(0.3) {
		checks[i].State, checks[i].Cancelled, checks[i].Detail = forge.Failure, w.chance(0.1), fmt.Sprint("error ", w.IntN(4))
	}
	w.note("%s of %s at %s: %s %s", checks[i].Name, p.Link, p.Head, checks[i].State, checks[i].Detail)
	w.hook(forge.Event{Verdict: &forge.Verdict{Commit: p.Head}})
	return true
}

func (w *world) agentEnds() (ended bool) {
	for _, r := range w.openRuns() {
		w.finished[r.ID], ended = true, true
		w.wake(w.now)
	}
	return ended
}

// passTime makes each pass that is asked for meanwhile, and no other.
func (w *world) passTime(d time.Duration) {
	end := w.now.Add(d)
	for passes := 0; !w.wakeAt.IsZero() && !w.wakeAt.After(end); passes++ {
		if passes == 500 {
			w.require(false, "the passes never end")
			return
		}
		w.now, w.wakeAt = slices.MaxFunc([]time.Time{w.now, w.wakeAt}, time.Time.Compare), time.Time{}
		if err := w.pass(); err != nil {
			w.require(errors.Is(err, errFlaky), "a pass failed: %v", err)
			w.wake(w.now.Add(time.Second))
		}
	}
	w.now = slices.MaxFunc([]time.Time{w.now, end}, time.Time.Compare)
}

// pass has the order of the server's, and like that goes on after a step has failed.
func (w *world) pass() (err error) {
	w.graph, w.observed, w.inPass = decode[graph.Graph](w.storedGraph), false, true
	for _, p := range w.pulls {
		p.wasApproved, p.justActed = nil, false
		for _, diffs := range p.approved {
			p.wasApproved = append(p.wasApproved, diffs...)
		}
	}
	defer func() {
		w.inPass = false
		if cause := recover(); cause == (crash{}) {
			tally["crash"]++
			err = errFlaky
		} else if cause != nil {
			panic(cause)
		}
	}()
	s := &watch.Watches{Forge: w, Branches: w, Runs: w, Landings: w, Ledger: w, Board: w, Now: func() time.Time { return w.now },
		Repaired: func(cause watch.Cause, outcome watch.Outcome) { tally[fmt.Sprint(cause, " ", outcome)]++ }}
	ctx := context.Background()
	return errors.Join(w.takeEvents(ctx, s), w.publish(ctx), w.restack(ctx), s.Advance(ctx), w.land(ctx, s), w.reportRuns(), s.Report(ctx))
}

func (w *world) takeEvents(ctx context.Context, s *watch.Watches) error {
	events := w.events
	for _, event := range events {
		if event.Pull != nil {
			w.graph.Add(event.Pull.Pull).Recheck = true
		}
	}
	if err := errors.Join(w.Save(ctx), s.Hints(ctx, events)); err != nil {
		return err
	}
	for w.events = w.events[len(events):]; len(w.commands) > 0; w.commands = w.commands[1:] {
		if err := w.commands[0](s); err != nil {
			return err
		}
	}
	return nil
}

// publish pushes a repair over whatever the branch has, if the run allows that.
func (w *world) publish(ctx context.Context) error {
	for _, r := range w.openRuns() {
		if !w.finished[r.ID] || r.State != run.Active {
			continue
		}
		p := w.pulls[r.Pull.Number-1]
		w.graph[p.Number].Recheck = true
		for _, child := range w.graph {
			if child.Base == p.Branch {
				child.Owe(graph.FollowParent)
			}
		}
		if err := errors.Join(w.Save(ctx), w.call(func() { w.endRepair(p, r) })); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) endRepair(p *pull, r *run.Run) {
	r.Usage.Tokens = int64(50 + w.IntN(100))
	if p.repairs > 0 {
		p.spent += r.Usage.Tokens
	}
	anyHead := w.flaw == "a repair goes on any head"
	switch {
	case r.Notice == "cancelled" && !anyHead:
		r.End(&job.Stop{Cause: job.Cancelled})
	case p.State != forge.Open || !r.Request.Repair.GoesOn(p.Head) && !anyHead || w.chance(0.15):
		r.End(&job.Stop{Cause: run.CannotGoOn})
	case r.Kind == kinds.Resolve:
		w.replay(p)
		r.Phases[0].Commits = []run.Commit{{ID: p.Head}}
		r.End(nil)
	case w.chance(0.15):
		r.End(nil)
	default:
		w.push(p, w.commit(r.Request.Repair.Head, w.next(), false))
		r.Phases[0].Commits = []run.Commit{{ID: p.Head}}
		r.End(nil)
	}
	w.note("%s is %s, and %s is at %s", r.ID, r.State, p.Link, p.Head)
	w.saveRun(r)
}

func (w *world) reportRuns() (err error) {
	for _, r := range w.openRuns() {
		if r.State != run.Active {
			r.Reported = true
			err = errors.Join(err, w.call(func() { w.saveRun(r) }))
		}
	}
	return err
}

func (w *world) restack(ctx context.Context) error {
	if !slices.ContainsFunc(w.graph.All(), func(p *graph.PR) bool { return p.Recheck }) {
		return nil
	}
	w.observed = false
	if _, err := w.Observe(ctx); err != nil {
		return err
	}
	for _, p := range w.pulls {
		if err := w.call(func() { w.restackOne(p, w.graph[p.Number]); w.storedGraph = encode(w.graph) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *world) restackOne(p *pull, known *graph.PR) {
	if known.Head != p.Head || known.Base != p.Base || known.State != p.State { // its lease fails
		w.wake(w.now)
		return
	}
	known.Recheck = false
	parent := w.parentOf(p)
	if p.State != forge.Open {
		return
	} else if parent != nil && w.graph[parent.Number].State == forge.Merged {
		p.Base, known.Base, known.Parent, known.Due, parent = "main", "main", 0, graph.FollowTrunk, nil
	}
	switch {
	case parent != nil && w.graph[parent.Number].Verdict.Stops():
		known.Verdict = graph.Waiting
	case known.Due == graph.NotDue || w.fork(p.Head, w.onto(p)) == w.onto(p):
		known.Verdict, known.Due = graph.UpToDate, graph.NotDue
	case w.clashing(p.Head, w.onto(p)) != nil:
		known.Verdict, known.Conflicts = graph.Conflict, []string{"file"}
	default:
		from := p.Head
		w.replay(p)
		w.note("%s is restacked to %s", p.Link, p.Head)
		known.Moved, known.Head, known.Verdict, known.Due = &graph.Move{From: from, To: p.Head}, p.Head, graph.UpToDate, graph.NotDue
		w.heads[p.Branch], w.heads[p.Base] = p.Head, p.upstream
		for _, child := range w.graph {
			if child.Base == p.Branch {
				child.Owe(graph.FollowParent)
			}
		}
	}
}

func (w *world) land(ctx context.Context, s *watch.Watches) error {
	landings, err := w.OpenLandings(ctx)
	for _, l := range landings {
		err = errors.Join(err, w.advanceLanding(ctx, s, l), w.saveLanding(l), w.WakeBy(ctx, w.now.Add(10*time.Second)))
	}
	return err
}

func (w *world) advanceLanding(ctx context.Context, s *watch.Watches, l *land.Landing) error {
	if _, err := w.Observe(ctx); err != nil {
		return err
	}
	l.Stop = l.Follow(w.graph, "main", w.now)
	if !l.Active() {
		return nil
	}
	restacked, stop := l.Restacked(w.graph)
	l.Stop = stop
	if !restacked {
		return nil
	}
	step := l.Next()
	readiness, err := w.Readiness(ctx, step.Number)
	if err != nil {
		return err
	}
	switch decision := l.Judge(land.Facts{Readiness: readiness, HoldsTrunk: true, Now: w.now}); {
	case decision.Stop != nil:
		l.Stop = decision.Stop
		l.Stop.Seen = land.DigestChecks(readiness)
	case decision.Wait != nil || !s.MayMerge(step.Number, step.Head):
		l.Await(*cmp.Or(decision.Wait, &land.Wait{For: land.ForWatch}), w.now)
	default:
		return w.call(func() {
			if p := w.pulls[step.Number-1]; p.State == forge.Open && p.Head == step.Head && w.clashing(p.Head, w.trunk) == nil {
				w.mergedByTheWatch(p)
			}
		})
	}
	return nil
}
