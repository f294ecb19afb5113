package watch

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/forge"
)

var (
	noon     = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	reviewer = forge.User{ID: 2, Login: "reviewer"}
)

// scene is main ← #1 ← #2. Both are watched, to be landed, and green. Nobody has reviewed them.
type scene struct {
	Chain
	bottom, top *Member
}

func newScene() *scene {
	s := &scene{Chain: Chain{Trunk: "main", Now: noon}}
	base, order := "main", Order{ID: "order", Comment: forge.Comment{Author: forge.User{ID: 1, Login: "asker"}}}
	for number := 1; number <= 2; number++ {
		branch := fmt.Sprint("b", number)
		pull := forge.Pull{Number: number, Link: fmt.Sprint("#", number), State: forge.Open, Base: base, Branch: branch, Head: "head of " + branch}
		w := &Watch{Pull: number, Order: order, MayRepair: true, Land: &order, Trunk: "main", LookAt: noon.Add(time.Hour)}
		w.Seen = Observation{Position: Position{Change: Change{"head of " + base, pull.Head}, Base: base, Onto: "head of " + base},
			Checks: []Check{{Name: "lint", State: forge.Success, Source: forge.FromOutside}}, MaxRepairs: 3, MaxTokens: 1000}
		s.bottom, s.top, base = s.top, &Member{Watch: w, PR: &graph.PR{Pull: pull, Verdict: graph.UpToDate}, Parent: s.top}, branch
		s.Members = append(s.Members, s.top)
	}
	return s
}

// fails adds a failed check from outside, whose output has been read.
func (m *Member) fails() *Check {
	m.Seen.Checks = append(m.Seen.Checks, Check{Name: "test", State: forge.Failure, Source: forge.FromOutside, URL: "first"})
	check := &m.Seen.Checks[len(m.Seen.Checks)-1]
	m.AtHead = AtHead{RedAt: noon, Failure: "output", FailureOf: []Check{*check}}
	return check
}

func (m *Member) runs() { m.Seen.Checks[0].State = forge.Pending }
func (m *Member) approved() {
	m.Approvals = []Approval{{By: reviewer, Change: m.Seen.Change, Counts: true}}
}
func (m *Member) landing() {
	m.approved()
	m.ActiveLanding = &land.Landing{Wait: land.Wait{For: land.ForQueue}}
}
func (m *Member) objected() {
	m.Seen.Objectors, m.Seen.Requests = []string{"reviewer"}, []Request{{By: reviewer, At: noon, Keys: []string{"key"}, Objects: true}}
}
func (m *Member) conflicts() { m.PR.Verdict, m.PR.Conflicts = graph.Conflict, []string{"file"} }

func (m *Member) repaired(failure string, outcomes ...Outcome) {
	for _, outcome := range outcomes {
		m.Repairs = append(m.Repairs, Repair{Cause: RedCheck, About: []string{"test"}, Head: m.PR.Head, Failure: failure, Outcome: outcome, Tokens: 100})
	}
}

func TestNext(t *testing.T) {
	const mayMerge Action = "let its landing merge"
	type want struct {
		do   Action
		says string
	}
	unreviewed := want{"", "Waiting for the approval of a person with write access"}
	for name, c := range map[string]struct {
		arrange     func(s *scene)
		bottom, top want
	}{
		"nothing has happened": {func(*scene) {}, unreviewed, want{"", "with write access, and for #1 to be merged"}},
		"it is time to look":   {func(s *scene) { s.bottom.LookAt = noon }, want{Look, ""}, unreviewed},
		"it has a new head":    {func(s *scene) { s.bottom.approved(); s.bottom.PR.Head = "new" }, want{Look, ""}, unreviewed},
		"it has a new base":    {func(s *scene) { s.bottom.approved(); s.bottom.PR.Base = "other" }, want{Look, ""}, unreviewed},
		"the forge lags":       {func(s *scene) { s.bottom.approved(); s.bottom.Seen.Lags = true }, want{"", "the forge to catch up"}, unreviewed},
		"a restack is owed below": {func(s *scene) { s.top.fails(); s.bottom.PR.Recheck = true },
			want{"", "Waiting for a restack"}, want{"", "Waiting for a restack"}},

		"a check fails":          {func(s *scene) { s.top.fails() }, unreviewed, want{StartRepair, "Repairing the failed check `test` (repair 1 of at most 3)"}},
		"its output is not read": {func(s *scene) { s.top.fails().URL = "second" }, unreviewed, want{ReadFailure, ""}},
		"another still runs":     {func(s *scene) { s.top.fails(); s.top.runs() }, unreviewed, want{"", "Waiting up to 5 minutes for `lint`"}},
		"that has had its time":  {func(s *scene) { s.top.fails(); s.top.runs(); s.Now = noon.Add(MaxCheckWait) }, unreviewed, want{StartRepair, ""}},
		"that one is ignored":    {func(s *scene) { s.top.fails(); s.top.runs(); s.top.Seen.Checks[0].Idle = true }, unreviewed, want{StartRepair, ""}},
		"a job fails":            {func(s *scene) { s.top.fails().Source = forge.FromJob }, unreviewed, want{Rerun, "`test` once more"}},
		"the forge still shows that attempt": {func(s *scene) { s.top.fails(); s.top.AtHead.Reruns = s.top.AtHead.FailureOf },
			unreviewed, want{"", "`test` once more"}},
		"it fails again": {func(s *scene) {
			s.top.fails().Source = forge.FromJob
			s.top.AtHead.Rerun, s.top.AtHead.Reruns = true, []Check{{Name: "test", URL: "earlier"}}
		}, unreviewed, want{StartRepair, ""}},
		"it was cancelled, or is ignored": {func(s *scene) { s.bottom.approved(); s.bottom.fails().Idle = true }, want{"", "someone to make `test` pass"}, unreviewed},
		"the base fails it too":           {func(s *scene) { s.top.fails().OnBase = forge.Failure }, unreviewed, want{"", "its base, which fails `test` too"}},
		"the base still runs it":          {func(s *scene) { s.top.fails().OnBase = forge.Pending }, unreviewed, want{"", "Waiting up to 5 minutes for `test`"}},
		"the base that failed it has moved": {func(s *scene) { s.top.fails(); s.top.AtHead.Inherited, s.top.Seen.Onto = []string{"test"}, "moved" },
			unreviewed, want{"", "its base, which fails"}},
		"and is mended": {func(s *scene) {
			s.top.fails().OnBase = forge.Success
			s.top.AtHead.Inherited, s.top.Seen.Onto = []string{"test"}, "moved"
		}, unreviewed, want{Restack, ""}},

		"a review requests changes": {func(s *scene) { s.top.objected() }, unreviewed, want{StartRepair, "Repairing what `reviewer` asked for"}},
		"a thread is just opened":   {func(s *scene) { s.top.Seen.Requests = []Request{{By: reviewer, At: noon}} }, unreviewed, want{"", "catch up"}},
		"and no more of it comes":   {func(s *scene) { s.top.Seen.Requests = []Request{{By: reviewer, At: noon.Add(-reviewWindow)}} }, unreviewed, want{StartRepair, ""}},
		"the review is dealt with": {func(s *scene) { s.bottom.approved(); s.bottom.Seen.Objectors = []string{"other"} },
			want{"", "the review of `other`, who requested changes"}, unreviewed},

		"it clashes with its base":  {func(s *scene) { s.bottom.Seen.Conflicts = true }, want{Restack, ""}, unreviewed},
		"a restack changed nothing": {func(s *scene) { s.bottom.Seen.Conflicts, s.bottom.AtHead.RestackedOnto = true, s.bottom.Seen.Onto }, want{"", "a restack has left it"}, unreviewed},
		"its restack conflicts": {func(s *scene) { s.bottom.conflicts(); s.bottom.fails(); s.top.PR.Verdict = graph.Waiting },
			want{StartRepair, "the conflict in `file`"}, want{"", "waiting for its parent"}},
		"its commits are in doubt": {func(s *scene) { s.top.fails(); s.top.PR.Verdict = graph.InDoubt }, unreviewed, want{"", "has commits in doubt"}},

		"both need a repair": {func(s *scene) { s.bottom.objected(); s.top.fails() }, want{StartRepair, ""}, want{"", "work under way on #1"}},
		"the top is being repaired": {func(s *scene) { s.bottom.fails(); s.top.repaired("output", "") },
			want{"", "work under way on #2"}, want{"", "Repairing the failed check"}},
		"and the bottom is approved": {func(s *scene) { s.bottom.approved(); s.top.repaired("output", "") }, want{"", "work under way on #2"}, want{"", "Repairing"}},
		"someone queues it during a repair": {func(s *scene) { s.bottom.repaired("output", ""); s.bottom.Droppable, s.bottom.Seen.Queued = true, true },
			want{DropRepair, ""}, unreviewed},
		"someone pushes during a repair": {func(s *scene) { s.top.repaired("output", ""); s.top.Droppable, s.top.PR.Head = true, "new" },
			unreviewed, want{DropRepair, ""}},
		"a person's run is at work below": {func(s *scene) { s.bottom.approved(); s.bottom.Busy = true; s.top.fails() },
			want{"", "work under way on #1"}, want{"", "work under way on #1"}},

		"someone else wrote it": {func(s *scene) { s.bottom.fails(); s.bottom.MayRepair = false }, want{"", "repairs only the pull request that was commented on"}, unreviewed},
		"it is in a fork":       {func(s *scene) { s.bottom.fails(); s.bottom.Seen.Hold = graph.Forked }, want{"", "Left alone: its branch is in a fork"}, unreviewed},
		"it is skipped":         {func(s *scene) { s.bottom.approved(); s.bottom.Seen.Hold = graph.Skipped }, want{"", "`harness:skip`"}, unreviewed},
		"it is queued":          {func(s *scene) { s.bottom.objected(); s.bottom.Seen.Queued = true }, want{"", "it is in the merge queue"}, unreviewed},
		"a person said undo":    {func(s *scene) { s.bottom.fails(); s.bottom.PR.Paused = true }, want{"", "paused"}, unreviewed},
		"a person lands it":     {func(s *scene) { s.bottom.fails(); s.bottom.PR.Deferred = true }, want{"", "the landing that `/harness land` has begun"}, unreviewed},

		"the agent changed nothing":   {func(s *scene) { s.top.fails(); s.top.repaired("output", NoChange) }, unreviewed, want{"", "found no change needed"}},
		"the same failure is back":    {func(s *scene) { s.top.fails(); s.top.repaired("output", Pushed) }, unreviewed, want{PullBrake, "the same failure has come back"}},
		"its repair stopped short":    {func(s *scene) { s.top.fails(); s.top.repaired("output", Failed) }, unreviewed, want{PullBrake, "its repair stopped short"}},
		"its repair was dropped":      {func(s *scene) { s.top.fails(); s.top.repaired("output", Dropped) }, unreviewed, want{StartRepair, "repair 2 of"}},
		"the failure is another":      {func(s *scene) { s.top.fails(); s.top.repaired("other", Pushed, Pushed) }, unreviewed, want{StartRepair, "repair 3 of"}},
		"it has had its repairs":      {func(s *scene) { s.top.fails(); s.top.repaired("other", Pushed, Dropped, Pushed) }, unreviewed, want{PullBrake, "allows 3 repairs"}},
		"they have spent the tokens":  {func(s *scene) { s.top.fails(); s.top.repaired("other", Pushed); s.top.Seen.MaxTokens = 100 }, unreviewed, want{PullBrake, "`run.maxTokens`"}},
		"a brake holds for any cause": {func(s *scene) { s.bottom.conflicts(); s.bottom.Brake = SameFailure; s.top.fails() }, want{"", "Stopped at the conflict"}, want{StartRepair, ""}},
		"a command releases it": {func(s *scene) {
			s.top.fails()
			s.top.repaired("output", Pushed)
			s.top.Brake = SameFailure
			s.top.NoteCommand("command")
			s.top.LookAt = noon.Add(time.Hour)
		}, unreviewed, want{StartRepair, "repair 1 of"}},

		"both are approved":        {func(s *scene) { s.bottom.approved(); s.top.approved() }, want{Land, ""}, want{"", "Waiting for #1 to be merged."}},
		"without an order to land": {func(s *scene) { s.bottom.approved(); s.bottom.Land = nil }, want{"", "`/harness land` merges it"}, unreviewed},
		"by a stranger or a bot":   {func(s *scene) { s.bottom.approved(); s.bottom.Approvals[0].Counts = false }, unreviewed, unreviewed},
		"for another diff": {func(s *scene) { s.bottom.approved(); s.bottom.Approvals[0].Change.Head = "earlier" },
			want{"", "its diff has changed after that of `reviewer`"}, unreviewed},
		"at this head, against another base": {func(s *scene) { s.bottom.approved(); s.bottom.Approvals[0].Change.Fork = "parent" }, want{"", "a new approval"}, unreviewed},
		"a check is still running":           {func(s *scene) { s.bottom.approved(); s.bottom.runs() }, want{"", "Waiting for the check `lint`."}, unreviewed},
		"a required one has not begun":       {func(s *scene) { s.bottom.approved(); s.bottom.runs(); s.bottom.Seen.Checks[0].Source = "" }, want{Land, ""}, unreviewed},
		"a rule wants a second person":       {func(s *scene) { s.bottom.approved(); s.bottom.Seen.MissingApprovals = 1 }, want{"", "1 approval that a rule wants"}, unreviewed},
		"it is a draft":                      {func(s *scene) { s.bottom.approved(); s.bottom.Seen.Draft = true }, want{"", "since it is a draft"}, unreviewed},
		"the chain is on another trunk":      {func(s *scene) { s.bottom.approved(); s.Trunk = "release" }, want{"", "it was to land on `main`"}, want{"", "`release`"}},
		"a landing of this head stopped":     {func(s *scene) { s.bottom.approved(); s.bottom.Halt = &Halt{Why: "Why.", Head: s.bottom.PR.Head} }, want{"", "Stopped. Why."}, unreviewed},
		"for checks that have changed":       {func(s *scene) { s.bottom.approved(); s.bottom.Halt = &Halt{Head: s.bottom.PR.Head, Checks: "then"} }, want{Land, ""}, unreviewed},
		"it is being landed":                 {func(s *scene) { s.bottom.landing(); s.top.fails() }, want{mayMerge, "the merge queue"}, want{"", "work under way on #1"}},
		"but waits for a rule": {func(s *scene) {
			s.bottom.landing()
			s.bottom.ActiveLanding.Wait = land.Wait{For: land.ForRules, Other: "a thread is unresolved"}
			s.top.fails()
		}, want{mayMerge, "a thread is unresolved"}, want{StartRepair, ""}},
		"and is restacked for that": {func(s *scene) { s.bottom.landing(); s.bottom.PR.Recheck = true }, want{"", "a restack"}, want{"", "a restack"}},
		"and its approval is gone":  {func(s *scene) { s.bottom.landing(); s.bottom.Approvals, s.bottom.Seen.Queued = nil, true }, want{Withdraw, ""}, unreviewed},
		"and changes are requested": {func(s *scene) { s.bottom.landing(); s.bottom.objected() }, want{Withdraw, ""}, unreviewed},
		"and a person starts a run": {func(s *scene) { s.bottom.landing(); s.bottom.Busy = true }, want{Withdraw, ""}, want{"", "work under way on #1"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			c.arrange(s)
			steps := Next(s.Chain)
			require.Len(t, steps, 2)
			for i, want := range []want{c.bottom, c.top} {
				do := steps[i].Do
				if steps[i].MayMerge {
					do += mayMerge
				}
				assert.Equal(t, want.do, do, steps[i].PR.Link)
				assert.Contains(t, steps[i].note(steps[i].Reason).Text, want.says, steps[i].PR.Link)
			}
		})
	}
}

func TestOnlyAPersonReleasesTheBrakes(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*Observation)
		released bool
	}{
		"a check ends":             {func(s *Observation) { s.Checks = nil }, false},
		"the bot pushes":           {func(s *Observation) { s.Head = "new" }, false},
		"a person pushes":          {func(s *Observation) { s.Head, s.ByPerson = "new", true }, true},
		"or gives another verdict": {func(s *Observation) { s.Latest++ }, true},
		"or reviews":               {func(s *Observation) { s.Activity++ }, true},
	} {
		m := newScene().top
		m.repaired("output", Pushed, "")
		m.Brake = SameFailure
		seen := m.Seen
		c.change(&seen)
		m.See(seen, noon)
		assert.Equal(t, c.released, m.Brake == "" && len(m.Repairs) == 1, name)
		assert.NotNil(t, m.Repairing(), name)
	}
}

// docs/watching.md states these.
func TestTheBudgetOfLooks(t *testing.T) {
	looks := func(watches int, from, to time.Duration) (count int) {
		w := &Watch{ChangedAt: noon}
		for at := noon; at.Before(noon.Add(to)); at = w.NextLook(at, watches) {
			if !at.Before(noon.Add(from)) {
				count++
			}
		}
		return count
	}
	assert.LessOrEqual(t, looks(1, 0, 10*time.Minute), 15)
	assert.InDelta(t, 14, looks(1, time.Hour, 2*time.Hour), 1)
	for _, watches := range []int{17, 18, 50, 200} {
		assert.LessOrEqual(t, watches*looks(watches, 10*time.Hour, 110*time.Hour)/100, 240, watches)
	}
}
