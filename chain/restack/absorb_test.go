package restack_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/restack"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// absorb has an agent make changes on a branch. It returns why they stay whole, if they have to.
func (s *scene) absorb(branch string, only []int, changes ...string) (stays string) {
	tip := s.at(branch, 0)
	work := s.write(git.Commit{Tree: tip.Tree, Parents: []string{tip.ID}, Message: "Fix\n"}, other, changes...)
	s.withChains(func(c *restack.Chains) ([]*graph.Plan, error) {
		a, err := c.Absorb(s.t.Context(), restack.Repair{Pull: *s.pull(branch), Work: git.Span{From: tip.ID, To: work.ID}, Only: only, Protects: func(string) bool { return false }})
		if refused, ok := refusal.From(err); ok {
			stays = refused.Comment
			return nil, nil
		} else if a == nil || err != nil {
			return nil, err
		}
		s.must(a.Push(s.t.Context()))
		for _, pull := range s.pulls {
			if moved := c.Graph[pull.Number].Moved; moved != nil {
				s.push(pull.Branch, moved.To)
			}
		}
		require.Equal(s.t, work.Tree, s.at(branch, 0).Tree)
		return nil, nil
	})
	s.untouched(s.pass)
	return stays
}

func TestAbsorbing(t *testing.T) {
	const (
		aGets = "A on main, up-to-date: a1, a2, Fix (from #3, for #1) | a1=A a2"
		bIs   = "B on A, up-to-date: b1, b2 | b1 b2"
		cIs   = "C on B, up-to-date: c1, c2 | c1 c2"
	)
	check(t, map[string]row{
		"each gets its own": {func(s *scene) { chain(s); s.absorb("C", nil, "a1=A", "b2=B", "c1=C", "new") },
			[]string{aGets, "B on A, up-to-date: b1, b2, Fix (from #3, for #2) | b1 b2=B", "C on B, up-to-date: c1, c2, Fix | c1=C c2 new"}},
		"those between, above and beside follow, and an undo takes all back": {func(s *scene) {
			chain(s)
			s.grow("D", "C")
			s.grow("S", "A")
			s.pass()
			before := maps.Clone(s.heads)
			s.absorb("C", []int{1, 3}, "a1=A")
			require.Equal(s.t, []string{aGets, bIs, cIs, "D on C, up-to-date: d1, d2 | d1 d2", "S on A, up-to-date: s1, s2 | s1 s2"}, s.outline())
			s.says(s.comment("A"), "Got its part of a repair")
			s.undo("C")
			require.Equal(s.t, before, s.heads)
			s.untouched(func() { s.ask("C", plain) })
		}, []string{aStays, bIs, cIs, "D on C, up-to-date: d1, d2 | d1 d2", "S on A, up-to-date: s1, s2 | s1 s2"}},
		"a sibling in conflict is told so": {func(s *scene) {
			chain(s)
			s.start("S", "A", "s1", "a1=S")
			s.absorb("C", nil, "a1=A")
		}, []string{aGets, bIs, cIs, "S on A, conflict"}},
		"with no force-push": {func(s *scene) { s.restackByMerge(); chain(s); s.absorb("C", nil, "a1=A", "new") },
			[]string{aGets, "B on A, up-to-date: b1, b2, Merge A into B | b1 b2", "C on B, up-to-date: c1, c2, Merge B into C, Fix | c1 c2 new"}},
		"the trunk's lines, merged in, are nobody's": {func(s *scene) {
			s.grow("A", "main")
			s.onMain("m", "m")
			s.push("A", s.merged("A", "main").ID)
			s.grow("B", "A")
			s.absorb("B", nil, "a1=A", "m=M")
		}, []string{"A on main, up-to-date: a1, a2, merge main, Fix (from #2, for #1) | a1=A a2", "B on A, up-to-date: b1, b2, Fix | b1 b2 m=M"}},
		"an owner that is behind its own parent": {func(s *scene) {
			chain(s)
			s.commit("A", "a3", "a3")
			s.absorb("C", nil, "b1=B")
		}, []string{"A on main, up-to-date: a1, a2, a3 | a1 a2 a3", "B on A, behind: b1, b2, Fix (from #3, for #2) | b1=B b2", cIs}},
		"the parts land one by one": {func(s *scene) {
			chain(s)
			s.absorb("C", nil, "a1=A", "b1=B", "c1=C")
			s.squash("A")
			s.squash("B")
		}, []string{"C on main, moves: c1, c2, Fix | c1=C c2"}},
	})
}

func TestWhyARepairStaysWhole(t *testing.T) {
	t.Parallel()
	for why, given := range map[string]func(s *scene){
		"#2 would have to move, and is left alone: it has the label":        func(s *scene) { s.pull("B").Labels = []string{graph.SkipLabel} },
		"#1 would have to move, and is left alone: its branch is protected": func(s *scene) { s.rules["A"] = forge.BranchRules{Protected: true, Closed: true} },
		"secrets":                   func(s *scene) { s.rules["A"] = forge.BranchRules{Protected: true, Secrets: true} },
		"#2 is behind its parent":   func(s *scene) { s.commit("A", "a3", "a3") },
		"#2 is behind its parent, ": func(s *scene) { s.amend("A", 1, "more") },
		"#3 would conflict":         func(s *scene) { s.commit("C", "there", "a1=C"); s.commit("C", "and back", "a1") },
		"may no longer push":        func(s *scene) { s.revoked = true },
		"is being landed": func(s *scene) {
			prs, err := s.LoadGraph(s.t.Context())
			s.must(err)
			prs[1].ToLand = true
			s.must(s.SaveGraph(s.t.Context(), prs))
		},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			chain(s)
			given(s)
			s.untouched(func() { s.says(s.absorb("C", nil, "a1=A"), why) })
		})
	}
	s := newScene(t)
	s.start("A", "main", "a1", "README=a", "tasks.md")
	s.start("B", "A", "b1", "README=b")
	s.grow("C", "B")
	s.untouched(func() {
		s.says(s.absorb("C", []int{1, 3}, "README=B"), "belongs to #2, which is someone else's")
		s.says(s.absorb("C", nil, "README=a"), "would leave #2 with no change")
		require.Empty(t, s.absorb("C", nil, "tasks.md=ticked"), "a progress file is nobody's")
	})
}
