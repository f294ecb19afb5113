package restack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/forge"
)

// row is what people do, and the outline of the pull requests once the bot has acted on it.
type row struct {
	given func(s *scene)
	want  []string
}

func check(t *testing.T, rows map[string]row) {
	t.Parallel()
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			row.given(s)
			require.Equal(t, row.want, s.outline())
		})
	}
}

const (
	aStays  = "A on main, up-to-date: a1, a2 | a1 a2"
	bMoves  = "B on main, moves: b1, b2 | b1 b2"
	cMoves  = "C on B, moves: c1, c2 | c1 c2"
	cMerges = "C on B, moves: c1, c2, Merge B into C | c1 c2"
	cWaits  = "C on B, waiting"
)

var (
	plain = restack.Request{}
	keep  = restack.Request{Keep: true}
	drop  = restack.Request{Drop: true}
)

// chain is main ← A ← B ← C.
func chain(s *scene) {
	s.grow("A", "main")
	s.grow("B", "A")
	s.grow("C", "B")
	s.pass()
}

// amendedParent is a chain in which A's last commit has lost a change that B still has.
func amendedParent(s *scene) {
	s.start("A", "main", "a1", "a1")
	s.commit("A", "a2", "a2", "regret")
	s.grow("B", "A")
	s.grow("C", "B")
	s.pass()
	s.amend("A", 0, "-regret")
}

// movedCommit is a chain in which a2 was taken out of A before its merge, and is still in B.
func movedCommit(s *scene) {
	chain(s)
	s.push("A", s.at("A", 1).ID)
	s.untouched(func() { s.squash("A") })
}

func TestPlanAfterEachKindOfMerge(t *testing.T) {
	rows := map[string]row{}
	for name, by := range map[string]method{"squash": squash, "rebase": rebase, "merge commit": mergeCommit, "fast-forward": fastForward} {
		rows[name+" of an amended parent"] = row{func(s *scene) {
			amendedParent(s)
			s.merge("A", by)
			s.pass()
		}, []string{bMoves, cMoves}}
		// B keeps its copies of A's commits, but for those that the trunk now has.
		copies := map[string]string{"squash": "a1, a2", "rebase": "a1, a2", "merge commit": "a2", "fast-forward": "a2"}[name]
		rows[name+" of an amended parent, by merge"] = row{func(s *scene) {
			s.restackByMerge()
			amendedParent(s)
			s.merge("A", by)
			s.pass()
		}, []string{"B on main, moves: " + copies + ", b1, b2, Merge main into B | b1 b2", cMerges}}
	}
	for name, by := range map[string]method{"merge commit": mergeCommit, "fast-forward": fastForward} {
		rows[name+" rewrites nothing"] = row{func(s *scene) {
			chain(s)
			s.merge("A", by)
			s.untouched(s.pass)
		}, []string{"B on main, up-to-date: b1, b2 | b1 b2", "C on B, up-to-date: c1, c2 | c1 c2"}}
	}
	check(t, rows)
}

func TestPlanLandsAWholeChainOneByOne(t *testing.T) {
	landThree := func(s *scene) {
		chain(s)
		s.grow("D", "C")
		for _, branch := range []string{"A", "B", "C"} {
			s.squash(branch)
		}
	}
	check(t, map[string]row{
		"by rebase": {landThree, []string{"D on main, moves: d1, d2 | d1 d2"}},
		"by merge": {func(s *scene) { s.restackByMerge(); landThree(s) }, []string{"D on main, moves: a1, a2, b1, b2, c1, c2, d1, d2, " +
			"Merge main into B, Merge B into C, Merge C into D, Merge main into C, Merge C into D, Merge main into D | d1 d2"}},
	})
}

func TestPlanTellsTheParentsCommitsFromTheChilds(t *testing.T) {
	check(t, map[string]row{
		"the parent squashed its own commits": {func(s *scene) {
			chain(s)
			s.push("A", squash(s, s.pull("A")))
			s.squash("A")
		}, []string{bMoves, cMoves}},
		"the parent reworded and changed a commit": {func(s *scene) {
			chain(s)
			last := s.at("A", 0)
			last.Message = "a better subject\n"
			s.push("A", s.write(last, writer, "a2=better").ID)
			s.squash("A")
		}, []string{bMoves, cMoves}},
		"the child makes a change again that its parent took back": {func(s *scene) {
			s.start("A", "main", "add a flag", "flag")
			s.commit("A", "not yet", "-flag", "a")
			s.start("B", "A", "now add the flag", "flag")
			s.commit("A", "more", "more")
			s.squash("A")
		}, []string{"B on main, moves: now add the flag | flag"}},
		"a change that the trunk took back stays the child's": {func(s *scene) {
			s.grow("A", "main")
			s.start("B", "A", "turn the flag on", "flag")
			s.commit("B", "b2", "b2")
			s.pass()
			s.onMain("try the flag", "flag")
			s.onMain("not yet", "-flag")
			s.rebase("A", "main")
			s.squash("A")
		}, []string{"B on main, moves: turn the flag on, b2 | b2 flag"}},
		"a plain merge of the trunk brings no amended change back": {func(s *scene) {
			amendedParent(s)
			s.onMain("other", "b2=main's words")
			s.squash("A")
			s.says(s.comment("B"), "conflicts")
			s.mergeMainIntoB("b2")
			s.pass()
			s.hasStatus("B", forge.Success)
		}, []string{"B on main, moves: b1, b2 | b1 b2", cMoves}},
		"a conflict that a merge resolved is not raised again": {func(s *scene) {
			s.grow("A", "main")
			s.start("B", "A", "b1", "README=B's words", "b1")
			s.onMain("other", "README=main's words")
			s.mergeMainIntoB("README=the words of both")
			s.squash("A")
			for _, c := range s.log("B", s.heads["main"]) {
				require.NotContains(s.t, s.file(c.ID, "README"), "<<<<")
			}
		}, []string{"B on main, moves: b1 | README=the words of both b1"}},
		"a stale force-push over a restack is marked": {func(s *scene) {
			amendedParent(s)
			stale := s.heads["B"]
			s.squash("A")
			s.heads["B"] = stale
			s.commit("B", "b3", "b3")
			s.untouched(s.pass)
			s.hasStatus("B", forge.Pending)
			s.ask("B", plain)
		}, []string{"B on main, moves: b1, b2, b3 | b1 b2 b3", cMoves}},
		"the child of an emptied pull request drops its grandparent's commits": {func(s *scene) {
			amendedParent(s)
			s.onMain("the same as B", "b1", "b2")
			s.squash("A")
			s.says(s.comment("B"), "Close it")
			s.close(s.pull("B"))
			s.pass()
			s.says(s.comment("C"), "change this pull request's base")
			s.retarget("C", "main")
			s.pass()
			s.ask("C", plain)
		}, []string{"C on main, up-to-date: c1, c2 | c1 c2"}},
	})
}

func TestPlanAsksAboutCommitsInDoubt(t *testing.T) {
	check(t, map[string]row{
		"one that was taken out of the parent": {func(s *scene) {
			s.restackByMerge()
			movedCommit(s)
			s.hasStatus("B", forge.Failure)
			s.says(s.comment("B"), "in doubt", "`a2`", "--keep", "--drop")
			s.untouched(func() { s.ask("B", plain) })
		}, []string{"B on main, in-doubt", cWaits}},
		"a removed one that undoes another": {func(s *scene) {
			s.start("A", "main", "add a flag", "flag")
			s.commit("A", "remove the flag", "-flag")
			s.grow("B", "A")
			s.pass()
			s.push("A", s.at("A", 1).ID)
			s.squash("A")
			s.says(s.comment("B"), "in doubt", "`remove the flag`")
		}, []string{"B on main, in-doubt"}},
		"a copy that differs only in indentation": {func(s *scene) {
			chain(s)
			s.amend("B", 2, "a2=  a2")
			s.untouched(func() { s.squash("A") })
			s.says(s.comment("B"), "in doubt", "`a2`")
			s.ask("B", keep)
		}, []string{"B on main, moves: a2, b1, b2 | a2=  a2 b1 b2", cMoves}},
		"a merge that was pushed over": {func(s *scene) {
			chain(s)
			stale := s.heads["A"]
			s.merge("B", squash)
			s.heads["A"] = stale
			s.amend("A", 0, "a2=better")
			s.untouched(s.pass)
			s.says(s.comment("C"), "in doubt", "`b1`")
			s.ask("C", keep)
		}, []string{"A on main, up-to-date: a1, a2 | a1 a2=better", "C on A, moves: b1, b2, c1, c2 | b1 b2 c1 c2"}},
		"keep leaves the parent's amendment": {func(s *scene) {
			chain(s)
			s.amend("B", 2, "fix")
			s.amend("A", 0, "reviewed")
			s.squash("A")
			s.says(s.ask("B", keep), "Restack done")
		}, []string{"B on main, moves: a2, b1, b2 | b1 b2 fix", cMoves}},
		"keep keeps a fix that removes": {func(s *scene) {
			s.start("A", "main", "a1", "a1")
			s.commit("A", "a2", "a2", "secret")
			s.grow("B", "A")
			s.pass()
			s.amend("B", 2, "-secret")
			s.onMain("other", "other")
			s.rebase("A", "main")
			s.squash("A")
			s.says(s.ask("B", keep), "Restack done")
		}, []string{"B on main, moves: a2, b1, b2 | b1 b2 -secret"}},
		"a plain merge of the trunk settles none": {func(s *scene) {
			movedCommit(s)
			s.mergeMainIntoB()
			s.pass()
			s.ask("B", drop)
		}, []string{bMoves, cMoves}},
		"an answer in advance does not linger": {func(s *scene) {
			movedCommit(s)
			s.says(s.ask("C", drop), "stopped short")
			s.amend("C", 2, "fix")
			s.pass()
			s.ask("B", keep)
			require.Equal(s.t, "fix\n", s.file(s.heads["C"], "fix"))
		}, []string{"B on main, moves: a2, b1, b2 | a2 b1 b2", "C on B, in-doubt"}},
	})
}

func TestPlanUnderEachStrategy(t *testing.T) {
	rows := map[string]row{}
	for name, c := range map[string]struct {
		given             func(s *scene)
		byRebase, byMerge []string
	}{
		"a deleted file stays deleted": {func(s *scene) {
			s.grow("A", "main")
			s.start("B", "A", "remove a1", "-a1")
			s.grow("C", "B")
			s.squash("A")
		}, []string{"B on main, moves: remove a1 | -a1", cMoves}, []string{"B on main, moves: a1, a2, remove a1, Merge main into B | -a1", cMerges}},
		"a revert on the trunk stands": {func(s *scene) {
			s.grow("A", "main")
			s.grow("B", "A")
			s.onMain("a mistake", "mistake")
			s.mergeMainIntoB()
			s.onMain("revert the mistake", "-mistake")
			s.squash("A")
		}, []string{bMoves}, []string{"B on main, moves: a1, a2, b1, b2, merge main, Merge main into B | b1 b2"}},
		"nothing would be left": {func(s *scene) {
			chain(s)
			s.onMain("the same as B", "b1", "b2")
			s.untouched(func() { s.squash("A") })
			s.says(s.comment("B"), "Nothing would be left")
		}, []string{"B on main, nothing-left", cWaits}, []string{"B on main, nothing-left", cWaits}},
		"a commit in doubt is kept": {func(s *scene) {
			movedCommit(s)
			s.ask("B", keep)
		}, []string{"B on main, moves: a2, b1, b2 | a2 b1 b2", cMoves}, []string{"B on main, moves: a1, a2, b1, b2, Merge main into B | a2 b1 b2", cMerges}},
		"a kept commit is not asked about again": {func(s *scene) {
			movedCommit(s)
			s.ask("B", keep)
			s.says(s.ask("B", plain), "Restack done")
			s.squash("B")
		}, []string{"C on main, moves: c1, c2 | c1 c2"},
			[]string{"C on main, moves: a1, a2, b1, b2, c1, c2, Merge main into B, Merge B into C, Merge main into C | c1 c2"}},
		"a commit in doubt is dropped": {func(s *scene) {
			movedCommit(s)
			s.ask("B", drop)
			s.says(s.comment("B"), "Dropped, as asked", "`a2`")
		}, []string{bMoves, cMoves}, []string{"B on main, moves: a1, a2, b1, b2, Merge main into B | b1 b2", cMerges}},
	} {
		rows[name+", by rebase"] = row{c.given, c.byRebase}
		rows[name+", by merge"] = row{func(s *scene) { s.restackByMerge(); c.given(s) }, c.byMerge}
	}
	check(t, rows)
}

func TestPlanByMerge(t *testing.T) {
	rows := map[string]row{
		"the bot's own merge raises no doubt": {func(s *scene) {
			amendedParent(s)
			s.says(s.ask("B", plain), "Restack done")
			require.Equal(s.t, []string{"b1", "b2"}, s.changes(*s.pull("B")))
			s.squash("A")
		}, []string{"B on main, moves: a1, a2, b1, b2, a2, Merge A into B, Merge main into B | b1 b2", "C on B, moves: c1, c2, Merge B into C, Merge B into C | c1 c2"}},
		"a second restack adds no second merge": {func(s *scene) {
			chain(s)
			s.onMain("other", "other")
			s.merge("A", rebase)
			s.pull("A").Landed = "" // GitLab does not say
			s.pass()
			s.untouched(func() { s.ask("B", plain) })
		}, []string{"B on main, up-to-date: a1, a2, b1, b2, Merge main into B | b1 b2", "C on B, up-to-date: c1, c2, Merge B into C | c1 c2"}},
	}
	for name, r := range rows {
		rows[name] = row{func(s *scene) { s.restackByMerge(); r.given(s) }, r.want}
	}
	check(t, rows)
}

// releasedIntegration is a long-lived branch that no setting names, and that was merged into main once.
func releasedIntegration(s *scene) {
	s.grow("integration", "main")
	s.merge("integration", mergeCommit)
	s.pass()
	s.commit("integration", "unreleased", "unreleased")
	s.grow("A", "integration")
	s.grow("B", "A")
	s.pass()
}

func TestPlanFindsTheBase(t *testing.T) {
	check(t, map[string]row{
		"a restack leaves a long-lived base": {func(s *scene) {
			releasedIntegration(s)
			s.ask("A", plain)
		}, []string{"A on integration, up-to-date: a1, a2 | a1 a2", "B on A, up-to-date: b1, b2 | b1 b2"}},
		"an undo leaves a long-lived base": {func(s *scene) {
			releasedIntegration(s)
			s.squash("A")
			require.Equal(s.t, []string{"B on integration, moves: b1, b2 | b1 b2"}, s.outline())
			s.undo("B")
			s.commit("B", "b3", "b3")
			s.pass()
		}, []string{"B on integration, paused"}},
		"opened on a branch that was merged": {func(s *scene) {
			s.grow("A", "main")
			s.squash("A")
			s.grow("B", "A")
			s.pass()
			s.says(s.comment("B"), "before this pull request was opened")
			s.grow("C", "A")
			s.ask("C", plain)
			s.squash("B")
			s.says(s.comment("B"), "never reached")
		}, []string{"C on main, moves: c1, c2 | c1 c2"}},
		"a child on a newer trunk keeps it": {func(s *scene) {
			chain(s)
			s.onMain("needed by C", "needed")
			s.rebase("C", "main")
			s.pass()
			s.untouched(func() { s.ask("C", plain) })
		}, []string{aStays, "B on A, up-to-date: b1, b2 | b1 b2", "C on B, ahead"}},
	})
}

func TestPlanStopsUntilAPersonActs(t *testing.T) {
	check(t, map[string]row{
		"a branch that heads two pull requests": {func(s *scene) {
			chain(s)
			s.push("backport", s.heads["main"])
			second := s.open("B", "backport")
			s.untouched(func() { s.squash("A") })
			s.says(s.comment("B"), "another open pull request")
			s.close(second)
			s.pass()
		}, []string{bMoves, cMoves}},
		"a cycle of bases": {func(s *scene) {
			s.grow("A", "main")
			s.grow("B", "main")
			s.retarget("A", "B")
			s.retarget("B", "A")
			s.untouched(func() { s.says(s.ask("A", plain), "The bases form a cycle") })
		}, []string{"B on A, cycle"}},
		"a chain over the limit": {func(s *scene) {
			s.start("P0", "main", "work", "work")
			for i := range graph.MaxSize + 1 {
				s.push(fmt.Sprint("P", i+1), s.heads["P0"])
				s.open(fmt.Sprint("P", i+1), fmt.Sprint("P", i))
			}
			s.untouched(func() { s.squash("P0") })
			s.says(s.comment("P1"), "more than 200")
		}, []string{"P1 on main, too-long"}},
	})
}

func TestPlanMovesEachBranchAsItsOwnRuleAllows(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	amendedParent(s)
	s.grow("D", "C")
	s.rules["C"] = forge.BranchRules{Protected: true, NoForcePush: true}
	before := s.heads["C"]
	s.squash("A")
	require.Equal(t, before, s.at("C", 1).ID)
	require.Equal(t, []string{bMoves, "C on B, moves: a1, a2, b1, b2, c1, c2, Merge B into C | c1 c2", "D on C, moves: d1, d2 | d1 d2"}, s.outline())

	s.amend("B", 0, "-b2", "b3")
	s.squash("B")
	require.Regexp(t, `^C on main, moves: .* \| c1 c2\nD on C, moves: d1, d2 \| d1 d2$`, strings.Join(s.outline(), "\n"))
	s.squash("C")
	require.Equal(t, []string{"D on main, moves: d1, d2 | d1 d2"}, s.outline())
}

func TestPlanWhenTheForgeRetargetsAChildThatTheBotHasNotSeen(t *testing.T) {
	unheard := func(s *scene) (merge forge.PullChange) {
		s.grow("A", "main")
		s.grow("B", "A")
		s.grow("C", "B")
		s.merge("A", squash)
		merge = s.hints[len(s.hints)-1]
		s.retarget("B", "main")
		delete(s.heads, "A")
		s.hints = nil
		return merge
	}
	check(t, map[string]row{
		"it learns of both at once": {func(s *scene) {
			merge := unheard(s)
			s.hints = append(s.hints, merge)
			s.pass()
		}, []string{bMoves, cMoves}},
		"it learns of the merge later": {func(s *scene) {
			merge := unheard(s)
			s.pass()
			s.hints = append(s.hints, merge)
			s.pass()
		}, []string{bMoves, cMoves}},
	})
}
