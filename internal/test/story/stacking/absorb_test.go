package stacking

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestARepairGoesToThePullRequestsThatOwnItsLines(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Agent(story.Fixing(scripted.Write("a1", "new\n"), scripted.Write("tests/a1", "new\n"), scripted.Write("c1", "mended\n"),
			scripted.Leave("tests.json", `{"changed": "a1 is new now"}`), scripted.Say("R1: renewed it")))
		s.Configure("run:\n  verify: cmp a1 tests/a1\n")
		s.Branch("A", "main")
		s.Commit("a1", "a1", "old\n", "tests/a1", "old\n")
		s.Open("A", "main")
		s.Grow("B", "A")
		s.Grow("C", "B")
		s.Grow("S", "A")
		s.Settle()
		s.CommentOnLine("C", "c1", 1, "Renew a1.")
		before := s.Heads("A", "B", "C", "S")
		s.Forge.Inject(standin.Fault{Method: http.MethodPost, Path: "/git-receive-pack$", LoseReply: true, Status: 502})

		reply := s.Say("C", "/harness fix --absorb")

		link := map[bool]string{true: "!", false: "#"}[s.Is(standin.GitLab)]
		s.Shows("A", "main", "a1", fmt.Sprintf("Fix 1 review thread (from %s3, for %[1]s1)", link))
		s.Shows("B", "A", "b1", "b2")
		s.Shows("C", "B", "c1", "c2", "Fix 1 review thread")
		s.Shows("S", "A", "s1", "s2")
		require.Equal(s.T, []string{"new", "new", "mended"}, []string{s.File("A", "a1"), s.File("S", "a1"), s.File("C", "c1")})
		s.Says(reply, "Done", link+"1 got "+s.Repo.Head("A")[:10]+", which changes `a1:1`, `tests/a1:1`.", link+"2 was only restacked. Verified with `cmp a1 tests/a1`")
		s.Says(strings.Join(s.BotComments("A", "absorbed"), ""), "Part of a repair of "+link+"3", "verified only with changed tests")
		s.Says(s.Pull("A").Body, "verified only with changed tests", "a1 is new now")
		require.NotContains(s.T, s.Pull("B").Body+s.Pull("C").Body, "changed tests")

		story.NextSecond()
		s.Says(s.Say("C", "/harness undo"), "undone")
		require.Equal(s.T, before, s.Heads("A", "B", "C", "S"))
		require.NotContains(s.T, s.Pull("A").Body, "changed tests")
	})
}

func TestAbsorbingGivesWayToPeopleAndToTheForge(t *testing.T) {
	s := story.OnGitHub(t)
	s.Configure("run:\n  verify: test -f a1\n")
	s.Agent(story.Fixing(scripted.Write("a1", "one\n"), scripted.Say("R1: done")))
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.CommentOnLine("B", "b1", 1, "Mend a1.")
	s.Settle()
	s.Forge.BeforePush(func() {
		s.On("A")
		s.Commit("a3", "a3", "a3\n")
		s.Push("A")
	})

	s.Says(s.Say("B", "/harness fix --absorb"), "Done", "The whole repair stays in this pull request.** #2 is behind its parent")
	s.Shows("A", "main", "a1", "a2", "a3")
	require.Equal(t, "one", s.File("B", "a1"))

	s.Say("B", "/harness restack")
	s.Repo.SetRules(standin.Rules{MaxRefs: 1})
	s.Agent(story.Fixing(scripted.Write("a2", "two\n"), scripted.Say("R1: done")))
	s.Says(s.Say("B", "/harness fix --absorb\nAnd a2."), "Done", "The push of its parts was refused")
	require.Equal(t, []string{"a2", "two"}, []string{s.File("A", "a2"), s.File("B", "a2")})
	require.Equal(t, forge.Success, s.Status("A"))
}

func TestWhileThePartsOfARepairAreChecked(t *testing.T) {
	s := story.OnGitHub(t)
	gate := s.Gate()
	s.Configure(fmt.Sprintf("run:\n  verify: test -f b1 || { touch %[1]s; until test -e %[2]s; do sleep 0.05; done; }\n", gate.Reached, gate.Released))
	s.Agent(scripted.On("Mend a2 too.", scripted.Write("a2", "steered\n")), story.Fixing(scripted.Write("a1", "mended\n"), scripted.Say("R1: done")))
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.CommentOnLine("B", "b1", 1, "Mend a1.")
	before := s.Heads("A", "B")
	s.Comment("B", "/harness fix --absorb")
	gate.Await()

	s.Comment("B", "/harness cancel")
	s.Settle()

	s.Says(s.Replies("B")[0], "Cancelled")
	require.Equal(t, before, s.Heads("A", "B"))
	require.Equal(t, "mended", s.File(s.WipBranches()[0], "a1"))

	s.Must(os.Remove(gate.Reached))
	s.Comment("B", "/harness retry")
	gate.Await()
	s.Commit("b3", "b3", "b3\n")
	s.Push("B")
	s.Comment("B", "/harness steer Mend a2 too.")
	s.Until("the steer is taken", func() bool { return strings.Contains(strings.Join(s.Replies("B"), ""), "Mend a2 too.") })
	gate.Open()
	s.Settle()

	s.Shows("B", "A", "b1", "b2", "b3")
	require.Equal(t, []string{"mended", "steered"}, []string{s.File("A", "a1"), s.File("A", "a2")})
	require.Empty(t, s.WipBranches())
}

// TestAbsorbingKeepsTheAgentsTreeAndVerifiesEachHead gives random repairs to random chains. Each line declares a
// name, and may use another. The check wants each name that is used declared, and notes the trees that pass.
func TestAbsorbingKeepsTheAgentsTreeAndVerifiesEachHead(t *testing.T) {
	s := story.OnGitHub(t)
	passed := filepath.Join(s.Dir, "passed")
	s.OnMain("add the check", "check", "awk '{has[$1]; uses[$2]} END {for (n in uses) if (n != \"\" && !(n in has)) exit 1}' f\ngit rev-parse HEAD^{tree} >> "+passed+"\n")
	s.Configure("run:\n  verify: sh -e check\n")
	s.Agent()
	histories, _ := strconv.Atoi(os.Getenv("HARNESS_TEST_HISTORIES"))
	divided, whole := 0, 0
	for seed := range max(histories, 3) {
		random := rand.New(rand.NewPCG(17, uint64(seed)+2))
		text := []string{"t0\n", "t1\n", "t2\n"}
		var branches []string
		base := "main"
		for n := range 2 + random.IntN(2) {
			branch := fmt.Sprintf("s%dp%d", seed, n)
			text = slices.Insert(text, random.IntN(len(text)+1), branch+"a\n", branch+"b\n", branch+"c\n")
			s.Branch(branch, base)
			s.Commit(branch, "f", strings.Join(text, ""))
			s.Open(branch, base)
			branches, base = append(branches, branch), branch
		}
		for range 3 {
			at, used := random.IntN(len(text)), strings.Fields(text[random.IntN(len(text))])[0]
			text[at] = strings.Fields(text[at])[0] + " " + used + "\n"
		}
		s.Agent(story.Fixing(scripted.Write("f", strings.Join(text, "")), scripted.Say("R1: done")))
		s.Write("f", strings.Join(text, ""))
		agents, before := s.Git("write-tree"), s.Heads(branches...)
		s.Git("reset", "--quiet", "--hard")
		s.CommentOnLine(base, "f", 1, "Mend this.")

		reply := s.Say(base, "/harness fix --absorb")

		require.Equal(t, agents, s.OnForge("rev-parse", base+"^{tree}"), "seed %d", seed)
		after, below := s.Heads(branches...), len(branches)-1
		for i, head := range after {
			if head != before[i] {
				require.Contains(t, s.Read(passed), s.OnForge("rev-parse", head+"^{tree}"), "seed %d: %s", seed, branches[i])
			}
			if i > 0 {
				s.OnForge("merge-base", "--is-ancestor", after[i-1], head)
			}
		}
		if strings.Contains(reply, "would not pass at its new head") {
			require.Equal(t, before[:below], after[:below], "seed %d", seed)
			whole++
		} else if !slices.Equal(before[:below], after[:below]) {
			divided++
		}
	}
	t.Logf("%d repairs were divided, and %d stayed whole for a failed check", divided, whole)
	require.True(t, divided > 0 && whole > 0, "the seeds must reach both ends")
}

func TestAbsorbingOutlastsARestartAndKeepsTheStyle(t *testing.T) {
	s := story.OnGitHub(t)
	gate := s.Gate()
	s.Configure(fmt.Sprintf("commits:\n  style: conventional\n  signOff: true\nrun:\n  verify: test -f b1 || { touch %s; until test -e %s; do sleep 0.05; done; }\n", gate.Reached, gate.Released))
	s.Agent(story.Fixing(scripted.Write("a1", "mended\n"), scripted.Say("R1: done")))
	s.Grow("A", "main")
	s.Grow("B", "A")
	s.CommentOnLine("B", "b1", 1, "Mend a1.")
	s.Comment("B", "/harness fix --absorb")
	gate.Await()

	s.Stop()
	gate.Open()
	s.Start()
	s.UntilReply("B", "Done")

	s.Shows("A", "main", "a1", "a2", "fix: 1 review thread (from #2, for #1)")
	s.Shows("B", "A", "b1", "b2")
	require.Equal(t, s.OnForge("log", "-1", "--format=%an <%ae>", "A"), s.OnForge("log", "-1", "--format=%(trailers:key=Signed-off-by,valueonly,separator=)", "A"))
}
