package restack_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/forge"
)

const (
	aMoves   = "A on main, moves: a1, a2 | a1 a2"
	aClashes = "A on main, trunk-conflict: a1, a2 | a1 a2"
	bFollows = "B on A, moves: b1, b2 | b1 b2"
	bStays   = "B on A, up-to-date: b1, b2 | b1 b2"
	cStays   = "C on B, up-to-date: c1, c2 | c1 c2"
)

var toTrunk = restack.Request{Trunk: true}

func TestPlanBringsAChainOntoItsTrunk(t *testing.T) {
	check(t, map[string]row{
		"with the siblings of the one that was asked": {func(s *scene) {
			chain(s)
			s.grow("D", "A")
			s.onMain("other", "other")
			s.ask("C", toTrunk)
		}, []string{aMoves, bFollows, cMoves, "D on A, moves: d1, d2 | d1 d2"}},
		"a sibling follows although the bottom stays": {func(s *scene) {
			s.start("A", "main", "a1", "a1")
			s.grow("B", "A")
			s.commit("A", "a2", "a2")
			s.grow("D", "A")
			s.ask("D", toTrunk)
		}, []string{aStays, bFollows, "D on A, up-to-date: d1, d2 | d1 d2"}},
		"a dry run leaves nothing owed, and an undo takes it back": {func(s *scene) {
			chain(s)
			s.onMain("other", "other")
			before := maps.Clone(s.heads)
			s.withChains(func(c *restack.Chains) ([]*graph.Plan, error) {
				plan, err := c.Restack(s.t.Context(), restack.Request{Pull: *s.pull("B"), Trunk: true, DryRun: true})
				s.must(err)
				require.NotNil(s.t, plan.Steps[2].Move)
				return nil, nil
			})
			s.untouched(func() { s.ask("B", plain) })
			s.ask("B", toTrunk)
			require.NotEqual(s.t, before, s.heads)
			s.undo("C")
			s.ask("B", plain)
			require.Equal(s.t, before, s.heads)
		}, []string{aStays, bStays, cStays}},
		"a lone pull request": {func(s *scene) {
			s.grow("A", "main")
			s.withChains(func(c *restack.Chains) ([]*graph.Plan, error) {
				_, err := c.Restack(s.t.Context(), restack.Request{Pull: *s.pull("A"), Trunk: true})
				require.ErrorContains(s.t, err, "on the head of `main` already")
				return nil, nil
			})
			s.onMain("other", "other")
			s.ask("A", toTrunk)
		}, []string{aMoves}},
		"without a force-push": {func(s *scene) {
			s.grow("A", "main")
			s.restackByMerge()
			s.ask("A", toTrunk)
		}, []string{"A on main, moves: a1, a2, Merge main into A | a1 a2"}},
		"a conflict holds those above": {func(s *scene) {
			chain(s)
			s.onMain("other", "b1=main's")
			s.says(s.ask("A", toTrunk), "stopped short", "`b1`")
		}, []string{aMoves, "B on A, conflict", cWaits}},
		"a label holds the bottom": {func(s *scene) {
			chain(s)
			s.pull("A").Labels = []string{graph.SkipLabel}
			s.onMain("other", "other")
			s.untouched(func() { s.ask("C", toTrunk) })
		}, []string{"A on main, skipped", bStays, cStays}},
	})
}

func TestPlanTellsOfAConflictWithTheTrunk(t *testing.T) {
	clash := func(s *scene) {
		chain(s)
		s.untouched(func() { s.trunkMoves("a2=main's") })
	}
	check(t, map[string]row{
		"mere movement says nothing": {func(s *scene) {
			chain(s)
			s.untouched(func() { s.trunkMoves("other") })
		}, []string{aStays, bStays, cStays}},
		"with the remedy": {func(s *scene) {
			clash(s)
			s.says(s.comment("A"), "conflicts with `main`", "- `a2`", "/harness resolve", "git rebase --onto origin/main "+s.root.ID)
			s.says(s.comment("C"), "`A` · in conflict with its trunk")
			s.hasStatus("A", forge.Failure)
			s.trunkMoves("a1=main's")
			s.says(s.comment("A"), "- `a1`\n- `a2`")
			s.untouched(func() { s.says(s.ask("C", plain), "conflicts with `main`") })
		}, []string{aClashes, bStays, cStays}},
		"only in progress files": {func(s *scene) {
			tasks := func(first, second string) string {
				return "specs/001-x/tasks.md=- [" + first + "] T001 One\n- [" + second + "] T002 Two"
			}
			s.onMain("plan", tasks(" ", " "))
			s.start("A", "main", "a1", "a1", tasks("x", " "))
			s.grow("B", "A")
			s.pass()
			s.untouched(func() { s.trunkMoves(tasks(" ", "x")) })
			s.says(s.comment("A"), "These are progress files", "/harness restack --trunk")
			s.ask("A", toTrunk)
		}, []string{"A on main, moves: a1 | a1 specs/001-x/tasks.md=- [x] T001 One\n- [x] T002 Two", bFollows}},
		"by merge": {func(s *scene) {
			s.restackByMerge()
			clash(s)
			s.says(s.comment("A"), "git merge --no-edit origin/main")
		}, []string{aClashes, bStays, cStays}},
		"until the trunk takes it back": {func(s *scene) {
			clash(s)
			s.untouched(func() { s.trunkMoves("-a2") })
			s.hasStatus("A", forge.Success)
		}, []string{aStays, bStays, cStays}},
		"until a person mends it": {func(s *scene) {
			clash(s)
			s.push("A", s.merged("A", "main", "a2").ID)
			s.ask("A", plain)
		}, []string{"A on main, up-to-date: a1, a2, merge main | a1 a2", bFollows, cMoves}},
	})
}
