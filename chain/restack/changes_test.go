package restack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/comment/render"
)

func (s *scene) compare(branch, former string) (comparison *graph.Comparison) {
	s.withChains(func(c *restack.Chains) (_ []*graph.Plan, err error) {
		s.must(c.Observe(s.t.Context()))
		comparison, err = c.Compare(s.t.Context(), s.pull(branch).Number, former)
		return nil, err
	})
	return comparison
}

// changedLines leaves out headers and context.
func changedLines(diff graph.Diff) string {
	var lines []string
	for _, line := range strings.Split(diff.Patch, "\n") {
		if strings.IndexAny(line, "+-") == 0 && !strings.HasPrefix(line, "+++") && !strings.HasPrefix(line, "---") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, " ")
}

func TestCompareShowsOnlyThePullRequestsOwnChanges(t *testing.T) {
	t.Parallel()
	edit := func(s *scene) { s.commit("B", "edit", "b1=edited") }
	const edited = "-b1 +edited"
	// Each begins with main ← A ← B, and a review of B.
	for name, row := range map[string]struct {
		then          func(s *scene)
		edits, shed   string
		onlyRestacked bool
		says          string
	}{
		"nothing": {then: func(*scene) {}, onlyRestacked: true, says: "Nothing has changed"},
		"an amended parent, squashed": {then: func(s *scene) {
			s.amend("A", 0, "-regret")
			s.onMain("other", "other")
			s.squash("A")
		}, onlyRestacked: true, says: "Nothing is new"},
		"edits before and after a restack": {then: func(s *scene) {
			edit(s)
			s.amend("A", 0, "-regret")
			s.squash("A")
			s.commit("B", "more", "-b2")
		}, edits: edited + " -b2"},
		"restacks by merge": {then: func(s *scene) {
			s.restackByMerge()
			s.amend("A", 0, "-regret")
			s.squash("A")
			s.onMain("other", "other")
			s.ask("B", toTrunk)
			s.says(s.comment("B"), "Its diff is unchanged")
			edit(s)
		}, edits: edited},
		"a parent's commit that it kept, by merge": {then: func(s *scene) {
			s.restackByMerge()
			s.push("A", s.at("A", 1).ID)
			s.squash("A")
			s.ask("B", keep)
		}, edits: "+a2 +regret"},
		"the trunk merged in above its parent": {then: func(s *scene) {
			s.onMain("other", "other")
			s.mergeMainIntoB()
			edit(s)
		}, edits: edited},
		"a parent that it has yet to follow": {then: func(s *scene) {
			s.amend("A", 0, "-regret")
			edit(s)
		}, edits: edited, says: "its parent has changed or dropped"},
		"a retarget that brings its parent's commits": {then: func(s *scene) { s.retarget("B", "main") }, edits: "+a1 +a2 +regret"},
		"a part that the trunk got otherwise": {then: func(s *scene) {
			s.onMain("the same", "b2")
			s.squash("A")
			s.says(s.comment("B"), "Its diff changed", "the base has it now", "\n-b2\n")
		}, shed: "-b2", onlyRestacked: true},
		"a file that the trunk renamed": {then: func(s *scene) {
			s.commit("B", "use it", "a1=a1\nused")
			s.merge("A", mergeCommit)
			s.onMain("rename", "-a1", "moved=a1")
			s.ask("B", toTrunk)
			s.says(s.comment("B"), "Its diff changed", "the base has renamed")
		}, edits: "+used"},
		"a resolved conflict": {then: func(s *scene) {
			s.merge("A", mergeCommit)
			s.onMain("clash", "b2=main's")
			s.mergeMainIntoB("b2=both")
		}, edits: "-<<<<<<< the new base -main's -======= -b2 ->>>>>>> the earlier change +both", says: "- `b2`"},
		"a file that the trunk deleted": {then: func(s *scene) {
			s.commit("B", "use it", "a1=used")
			s.merge("A", mergeCommit)
			reviewed := s.heads["B"]
			s.onMain("delete", "-a1")
			s.mergeMainIntoB("a1=used")
			require.Equal(s.t, []string{"a1"}, s.compare("B", reviewed).Conflicts)
		}, edits: "+used"},
		"a file where the trunk has made a folder": {then: func(s *scene) {
			s.merge("A", mergeCommit)
			s.onMain("folder", "b2/inside")
			s.commit("B", "make room", "-b2")
			s.mergeMainIntoB()
		}, edits: "-b2", says: "conflicts with the present base"},
		"text that could act or hide": {then: func(s *scene) { s.commit("B", "edit", "b1=```\u202e\r@all \xff") },
			edits: "-b1 +```\u202e\r@all \uFFFD", says: "\n+```<U+202E>^M@all \uFFFD\n````"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			s.start("A", "main", "a1", "a1")
			s.commit("A", "a2", "a2", "regret")
			s.grow("B", "A")
			s.pass()
			reviewed := s.heads["B"]
			row.then(s)
			got := s.compare("B", reviewed)
			require.Equal(t, row.edits, changedLines(got.Edits))
			require.Equal(t, row.shed, changedLines(got.Shed))
			require.Equal(t, row.onlyRestacked, got.OnlyRestacked())
			s.says(render.SinceReview(got), row.says)
		})
	}
}

func TestCompareKeepsToTheSizeOfAComment(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.grow("A", "main")
	reviewed := s.heads["A"]
	require.Nil(t, s.compare("A", strings.Repeat("1", 40)), "a commit that nobody has")

	s.commit("A", "generate", "0.lock="+strings.Repeat("generated\n", 9000), "z=by hand")
	reply := render.SinceReview(s.compare("A", reviewed))
	s.says(reply, "too large", "`0.lock` +9001 −0", "+by hand", "git fetch origin "+reviewed+" "+s.heads["A"], "git diff "+reviewed[:12]+" "+s.heads["A"][:12])
	require.NotContains(t, reply, "+generated")

	s.onMain("other", "other")
	s.ask("A", toTrunk)
	s.says(render.SinceReview(s.compare("A", reviewed)), s.root.ID[:12]+".."+reviewed[:12]+" "+s.heads["main"][:12]+".."+s.heads["A"][:12])

	for _, text := range []string{strings.Repeat("`", 30000), strings.Repeat("\x01\x02\n", 8000), strings.Repeat("long ", 20000)} {
		reviewed = s.heads["A"]
		s.commit("A", "odd", fmt.Sprint("odd", len(text), "=", text))
		require.Less(t, len(render.SinceReview(s.compare("A", reviewed))), 50000)
	}
}
