package land_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/forge"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// begin orders the landing of main ← 1 ← 2 ← 3. Beside them, 4 is on 1 and 5 on 3, and 6 is in no chain.
func begin() (*land.Landing, graph.Graph) {
	g := graph.Graph{}
	for number, parent := range map[int]int{1: 0, 2: 1, 3: 2, 4: 1, 5: 3, 6: 0} {
		g[number] = &graph.PR{Parent: parent, Pull: forge.Pull{Number: number, Link: fmt.Sprint("#", number), State: forge.Open,
			Branch: fmt.Sprint("b", number), Head: fmt.Sprint("h", number), Base: fmt.Sprint("b", parent)}}
		if parent == 0 {
			g[number].Base = "main"
		}
	}
	return land.Begin("id", forge.Comment{Conversation: forge.Conversation{Pull: 3}}, g.Find(3), noon), g
}

func TestFollow(t *testing.T) {
	restack := func(p *graph.PR, move graph.Move) {
		move.From, move.To = p.Head, "moved"
		p.Head, p.Moved = move.To, &move
	}
	for name, c := range map[string]struct {
		change func(g graph.Graph)
		stop   *land.Stop
		next   int
	}{
		"nothing happens":        {func(graph.Graph) {}, nil, 1},
		"the bottom is merged":   {func(g graph.Graph) { g[1].State = forge.Merged }, nil, 2},
		"the bot restacks":       {func(g graph.Graph) { restack(g[2], graph.Move{}) }, nil, 1},
		"a push above the top":   {func(g graph.Graph) { g[5].Head = "new" }, nil, 1},
		"a push to a later step": {func(g graph.Graph) { g[3].Head = "new" }, &land.Stop{Cause: land.Pushed, Link: "#3", Detail: "new"}, 1},
		"a push that the bot then restacks": {func(g graph.Graph) { g[2].Head = "new"; restack(g[2], graph.Move{}) },
			&land.Stop{Cause: land.Pushed, Link: "#2", Detail: "moved"}, 1},
		"a push after the bot's restack": {func(g graph.Graph) { restack(g[2], graph.Move{}); g[2].Head = "new" },
			&land.Stop{Cause: land.Pushed, Link: "#2", Detail: "new"}, 1},
		"a person has commits dropped": {func(g graph.Graph) { restack(g[2], graph.Move{Dropped: []chain.Commit{{}}}) },
			&land.Stop{Cause: land.Pushed, Link: "#2", Detail: "moved"}, 1},
		"a part of a repair comes": {func(g graph.Graph) { restack(g[2], graph.Move{Absorbed: true}) },
			&land.Stop{Cause: land.Pushed, Link: "#2", Detail: "moved"}, 1},
		"a person merges another head": {func(g graph.Graph) { g[1].State, g[1].Head = forge.Merged, "new" },
			&land.Stop{Cause: land.Pushed, Link: "#1", Detail: "new"}, 2},
		"the middle is closed":    {func(g graph.Graph) { g[2].State = forge.Closed }, &land.Stop{Cause: land.Closed, Link: "#2"}, 1},
		"the forge closes it":     {func(g graph.Graph) { g[1].State, g[2].State, g[2].Reopen = forge.Merged, forge.Closed, true }, nil, 2},
		"the middle is forgotten": {func(g graph.Graph) { delete(g, 2) }, &land.Stop{Cause: land.Closed, Link: "#2"}, 1},
		"a step is aimed aside":   {func(g graph.Graph) { g[3].Parent, g[3].Base = 4, "b4" }, &land.Stop{Cause: land.Retargeted, Link: "#3", Detail: "b4"}, 1},
		"another trunk":           {func(g graph.Graph) { g[1].Base = "release" }, &land.Stop{Cause: land.Retargeted, Link: "#1", Detail: "release"}, 1},
		"merged into its parent":  {func(g graph.Graph) { g[2].State = forge.Merged }, &land.Stop{Cause: land.MergedAside, Link: "#2", Detail: "b1"}, 1},
		"a native stack":          {func(g graph.Graph) { g[2].NativeStack = true }, nil, 1},
		"an undo":                 {func(g graph.Graph) { g[2].Paused = true }, &land.Stop{Cause: land.NotRestacked, Link: "#2", Verdict: graph.Paused}, 1},
		"the skip label": {func(g graph.Graph) { g[3].Labels = []string{graph.SkipLabel} },
			&land.Stop{Cause: land.NotRestacked, Link: "#3", Verdict: graph.Skipped}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			l, g := begin()
			c.change(g)
			assert.Equal(t, c.stop, l.Follow(g, "main", noon))
			assert.Equal(t, c.next, l.Next().Number)
		})
	}
}

func TestATrunkThatHeadsAPullRequest(t *testing.T) {
	l, g := begin()
	g[6].Branch = "main"
	assert.Equal(t, &land.Stop{Cause: land.OpenBase, Link: "#1", Detail: "#6"}, l.Follow(g, "production", noon))
	assert.Nil(t, l.Follow(g, "main", noon), "it is the default branch")
	g[6].Fork = true
	assert.Nil(t, l.Follow(g, "production", noon), "it is a fork's branch of that name")
}

func check(name string, state forge.StatusState) forge.CheckResult {
	return forge.CheckResult{Name: name, State: state, Source: forge.FromOutside}
}

func required(name string, state forge.StatusState) forge.CheckResult {
	return forge.CheckResult{Name: name, State: state, Required: true, Source: forge.FromOutside}
}

func TestJudge(t *testing.T) {
	type checks = []forge.CheckResult
	merge, catchUp := land.Decision{}, land.Decision{Action: land.CatchUp}
	wait := func(what land.Awaited) land.Decision { return land.Decision{Wait: &land.Wait{For: what}} }
	rules := func(w land.Wait) land.Decision { w.For = land.ForRules; return land.Decision{Wait: &w} }
	stop := func(cause land.Cause, red ...forge.CheckResult) land.Decision {
		return land.Decision{Stop: &land.Stop{Cause: cause, Link: "#2", Checks: red}}
	}
	// turn is that of step 2, which has been aimed at the trunk a second ago.
	type turn struct {
		land.Facts
		*land.Step
		landing *land.Landing
	}
	later := noon.Add(land.Grace)
	for name, c := range map[string]struct {
		given func(*turn)
		want  land.Decision
	}{
		"nothing is in the way":       {func(*turn) {}, merge},
		"the forge shows an old head": {func(t *turn) { t.Facts.Head = "old" }, wait(land.ForForge)},
		"the forge shows an old base": {func(t *turn) { t.Base = "b1" }, wait(land.ForForge)},
		"the forge is undecided":      {func(t *turn) { t.Undecided = true }, wait(land.ForForge)},

		"an optional check is red": {func(t *turn) { t.Facts.Checks = checks{check("lint", forge.Failure), required("ci", forge.Pending)} },
			stop(land.RedCheck, check("lint", forge.Failure))},
		"with none required, all checks count": {func(t *turn) {
			t.Facts.Checks = checks{check("ci", forge.Pending), required(forge.ChainStatus, forge.Success)}
		},
			rules(land.Wait{Checks: []string{"ci"}})},
		"and with some required too": {func(t *turn) { t.Facts.Checks = checks{required("ci", forge.Success), check("slow", forge.Pending)} },
			rules(land.Wait{Checks: []string{"slow"}})},
		"all that is unmet is listed": {func(t *turn) {
			t.Facts.Checks, t.MissingApprovals, t.ChangesRequested, t.Draft = checks{required("ci", forge.Pending)}, 2, true, true
		}, rules(land.Wait{Checks: []string{"ci"}, Approvals: 2, Changes: true, Draft: true})},
		"another rule": {func(t *turn) { t.Blocked = "a thread" }, rules(land.Wait{Other: "a thread"})},

		"a red check never comes back": {func(t *turn) { t.Red, t.Now, t.landing.NoChecks = []string{"ci"}, later, true }, rules(land.Wait{Checks: []string{"ci"}})},
		"a red check comes back green": {func(t *turn) { t.Red, t.Facts.Checks = []string{"ci"}, checks{check("ci", forge.Success)} }, merge},
		"a red run comes back green": {func(t *turn) {
			t.Red, t.Workflows = []string{"CI"}, &forge.Workflows{Runs: []forge.WorkflowRun{{Name: "CI", State: forge.Success}}}
		}, merge},

		"it conflicts":               {func(t *turn) { t.Conflicts = true }, catchUp},
		"the conflict is stale news": {func(t *turn) { t.Conflicts, t.HoldsTrunk = true, true }, wait(land.ForForge)},
		"it must be up to date":      {func(t *turn) { t.Behind, t.MissingApprovals = true, 1 }, catchUp},
		"a second restack waits for the rest": {func(t *turn) { t.Behind, t.MissingApprovals, t.Rewritten = true, 1, true },
			rules(land.Wait{Approvals: 1})},
		"and is then made":       {func(t *turn) { t.Behind, t.Rewritten = true, true }, catchUp},
		"the trunk keeps moving": {func(t *turn) { t.Behind, t.CatchUps = true, land.MaxCatchUps }, stop(land.TrunkKeptMoving)},

		"it is in the queue":  {func(t *turn) { t.Facts.Queued = true }, wait(land.ForQueue)},
		"it has just left it": {func(t *turn) { t.Queued = true }, wait(land.ForQueueResult)},
		"no merge came with that": {func(t *turn) {
			t.Queued, t.Now = true, later
			t.landing.Await(land.Wait{For: land.ForQueueResult}, noon)
		}, stop(land.LeftQueue)},
	} {
		t.Run(name, func(t *testing.T) {
			l, g := begin()
			g[1].State = forge.Merged
			require.Nil(t, l.Follow(g, "main", noon))
			now := &turn{land.Facts{Readiness: forge.Readiness{State: forge.Open, Base: "main", Head: "h2"}, Now: noon.Add(time.Second)}, l.Next(), l}
			c.given(now)
			assert.Equal(t, c.want, l.Judge(now.Facts))
		})
	}
}

func TestAHeadMustBeOlderThanTheOrder(t *testing.T) {
	ordered := noon.Add(-time.Minute)
	before, after := ordered.Add(-time.Hour), ordered.Add(time.Second)
	for name, c := range map[string]struct {
		pushed, committed time.Time
		stops             bool
	}{
		"both before":                {before, before, false},
		"in the same second":         {ordered, ordered, false},
		"an old commit pushed after": {after, before, true},
		"no delivery told of it":     {time.Time{}, after, true},
		"a clock that is far ahead":  {before, noon.Add(time.Hour), false},
	} {
		l, _ := begin()
		l.Order.CreatedAt = ordered
		assert.Equal(t, c.stops, l.CheckAge(l.Next(), c.pushed, c.committed) != nil, name)
	}
}

func TestEachStepHasItsOwnTimeout(t *testing.T) {
	l, g := begin()
	g[1].State = forge.Merged
	evening := noon.Add(8 * time.Hour)
	require.Nil(t, l.Follow(g, "main", evening))
	assert.Nil(t, l.Overdue(noon.Add(land.Timeout)))
	assert.Equal(t, &land.Stop{Cause: land.TimedOut, Link: "#2"}, l.Overdue(evening.Add(land.Timeout)))
}

func TestALongWaitIsLookedAtLessOften(t *testing.T) {
	l, _ := begin()
	for _, c := range []struct{ waited, pause time.Duration }{{0, time.Second}, {time.Minute, 15 * time.Second}, {time.Hour, 2 * time.Minute}} {
		now := noon.Add(c.waited)
		l.Await(land.Wait{For: land.ForRules}, now)
		assert.Equal(t, c.pause, l.NextLook(now).Sub(now))
	}
}

func TestTheWholeChainsRestacksAreDeferredUntilTheEnd(t *testing.T) {
	l, g := begin()
	those := func(are func(*graph.PR) bool) (numbers []int) {
		for _, p := range g.All() {
			if are(p) {
				numbers = append(numbers, p.Number)
			}
		}
		return numbers
	}
	deferred := func(p *graph.PR) bool { return p.Deferred }
	assert.False(t, land.DeferRestacks(g, []*land.Landing{l}))
	g[1].State, g[4].Due = forge.Merged, graph.DropParent // 4 is now in a chain of its own
	assert.False(t, land.DeferRestacks(g, []*land.Landing{l}))
	assert.Equal(t, []int{1, 2, 3, 4, 5}, those(deferred))
	assert.Equal(t, []int{1, 2, 3}, those(func(p *graph.PR) bool { return p.ToLand }))

	l.Stop = &land.Stop{Cause: land.Cancelled}
	assert.True(t, land.DeferRestacks(g, []*land.Landing{l}))
	assert.Empty(t, those(deferred))
	assert.Equal(t, []int{2, 3, 4, 5}, those(func(p *graph.PR) bool { return p.Recheck }), "each is restacked if that is owed, and shows its whole chain again")
}
