package stacking

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// jars is a file whose first and last lines merge apart from each other.
func jars(first, last string) string { return first + "\n2\n3\n4\n5\n6\n7\n8\n" + last + "\n" }

func resolving(actions ...scripted.Action) scripted.Rule {
	return scripted.On("# Resolve a restack conflict", actions...)
}

var bothJams = scripted.Write("jars", jars("plum and fig", "lid"))

// inConflict is main ← B ← C after A was squashed, where b1 conflicts in the first line of jars and b2 changes the last.
func inConflict(s *story.Story, settings string, rules ...scripted.Rule) {
	s.T.Helper()
	s.Agent(rules...)
	s.OnMain("add jars", "jars", jars("empty", "open"), ".agent-harness.yml", "version: 1\n"+settings)
	s.Grow("A", "main")
	s.Branch("B", "A")
	s.Write("jars", jars("fig", "open"))
	s.Git("commit", "--quiet", "--author", "reader <reader@example.com>", "--message", "b1\n\nFigs keep well.")
	s.Commit("b2", "jars", jars("fig", "lid"))
	s.Commit("b3", ".github/workflows/test.yml", "on: push\n")
	s.Open("B", "A")
	s.Grow("C", "B")
	s.OnMain("plum", "jars", jars("plum", "open"))
	s.Squash("A")
	s.Says(s.ChainComment("B"), "conflicts with `main`", "/harness resolve")
}

// conflictIn makes B conflict with main. Each of the three takes pairs of a path and its content.
func conflictIn(s *story.Story, before, onMain, onB []string, rules ...scripted.Rule) {
	s.T.Helper()
	s.Agent(rules...)
	s.OnMain("before", before...)
	s.Grow("A", "main")
	s.Branch("B", "A")
	s.Commit("b1", append(onB, "b1", "b1\n")...)
	s.Open("B", "A")
	s.OnMain("meanwhile", onMain...)
	s.Squash("A")
}

func TestResolveRestacksTheChainAndUndoTakesItBack(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		prompt := filepath.Join(s.Dir, "prompt")
		inConflict(s, "run:\n  verify:\n    - {paths: ['.github/**'], command: grep -q 'plum and fig' jars}\n    - {paths: [elsewhere], command: 'false'}\n",
			resolving(scripted.SavePrompt(prompt), scripted.Run("cat jars >> "+prompt), bothJams, scripted.Write("label", "mixed\n"),
				scripted.Say("Answers\n- **jars**: kept both, @reader")))
		before := s.Heads("B", "C")
		log := func(span string) string { return s.OnForge("log", "--format=%an %ae %ad %B", span) }
		written := log("B~3..B")

		reply := s.Say("B", "/harness resolve\nMix them.<!-- secretly -->")

		s.Shows("B", "main", "b1", "b2", "b3")
		s.Shows("C", "B", "c1", "c2")
		require.Equal(s.T, written, log("main..B"))
		require.Equal(s.T, jars("plum and fig", "open"), s.File("B~2", "jars")+"\n")
		require.Equal(s.T, jars("plum and fig", "lid"), s.File("C", "jars")+"\n")
		require.Subset(s.T, s.Files("B"), []string{".github/workflows/test.yml", "label"})
		require.Equal(s.T, forge.Success, s.Status("B"))
		s.Says(reply, "Done: the conflict with `main`", "`jars` · **a new version** · kept both, @\u2060reader", "+plum and fig", "- `label`",
			"Verified with `grep -q 'plum and fig' jars`.", s.Repo.Head("B")[:10])
		s.Says(s.Read(prompt), "Mix them.", "`jars`: it has markers in 1 place", "<<<<<<< the new base\nplum\n=======\nfig\n>>>>>>> this pull request\n")
		require.NotContains(s.T, s.Read(prompt), "secretly")
		require.Empty(s.T, s.WipBranches())
		s.Says(s.ChainComment("B"), "How its diff changed", "-<<<<<<< the new base\n-plum\n", "+plum and fig")
		s.Says(s.Say("B", "/harness resolve"), "not in conflict")

		s.Say("B", "/harness undo")
		require.Equal(s.T, before, s.Heads("B", "C"))
		s.Says(s.Say("B", "/harness resolve"), "paused")
	})
}

func TestResolveByMergeRewritesNothing(t *testing.T) {
	s := story.OnGitHub(t)
	inConflict(s, "chain:\n  strategy: merge\n", resolving(bothJams))
	before := s.Heads("B", "main")
	s.Says(s.Say("B", "/harness resolve"), "Done", "not verified")
	require.Equal(t, before, story.Lines(s.OnForge("rev-parse", "B^1", "B^2")))
	require.Equal(t, []string{".github/workflows/test.yml", "jars"}, story.Lines(s.OnForge("diff", "--name-only", "main...B")))
	require.Equal(t, jars("plum and fig", "lid"), s.File("C", "jars")+"\n")
}

func TestHalfResolvedWorkIsNeverPushed(t *testing.T) {
	s := story.OnGitHub(t)
	inConflict(s, "run:\n  verify: test -f label\n", resolving(scripted.Write("note", "later\n")))
	before := s.Heads("B", "C")
	s.Says(s.Say("B", "/harness resolve"), "Blocked", "Conflict markers are left", "jars:1:", "harness/wip/")

	s.Agent(resolving(scripted.Run("sed '/^[<>]/d' jars > new; mv new jars; touch label")))
	s.Says(s.Say("B", "/harness retry"), "Blocked", "Conflict markers are left", "`jars`")

	s.Agent(resolving(bothJams, scripted.Delete("label")))
	reply := s.Say("B", "/harness retry")
	s.Says(reply, "Blocked", "`test -f label` failed")
	require.NotContains(t, reply, "already failed")
	require.Equal(t, before, s.Heads("B", "C"))

	s.Agent(scripted.On("`test -f label` failed", scripted.Write("label", "mixed\n")))
	s.Says(s.Say("B", "/harness retry"), "Done")
	s.Shows("B", "main", "b1", "b2", "b3")
	require.Empty(t, s.WipBranches())
}

func TestResolveExplainsConflictsWithoutMarkers(t *testing.T) {
	s := story.OnGitHub(t)
	prompt := filepath.Join(s.Dir, "prompt")
	theirPicture := scripted.Run("git checkout HEAD^2 -- picture")
	conflictIn(s,
		[]string{"picture", "\x00old", "gone", "old\n", "moved", jars("a", "b")},
		[]string{"picture", "\x00main", "gone", "", "moved", "", "left", jars("a", "b")},
		[]string{"picture", "\x00mine", "gone", "changed\n", "moved", "", "right", jars("a", "b")},
		resolving(scripted.SavePrompt(prompt), theirPicture, scripted.Delete("left")))

	reply := s.Say("B", "/harness resolve")
	s.Says(reply, "Blocked", "nor said that they should stay as they are:**\n\n- `gone`\n\n")
	s.Says(s.Read(prompt), "`picture`: it is binary", "gone deleted in the new base and modified in this pull request",
		"moved renamed to left in the new base and to right in this pull request")

	s.Agent(scripted.Rule{When: []string{"`gone`: it has no markers"}, Unless: []string{"`picture`:"}, Do: []scripted.Action{scripted.NoChangeNeeded("gone: it is still used")}})
	s.Says(s.Say("B", "/harness retry"), "Done", "`gone` · **this pull request's version** · it is still used", "`picture` · **this pull request's version**", "`left` · **removed**")
	s.Shows("B", "main", "b1")
	require.Equal(t, []string{"README", "a1", "a2", "b1", "gone", "picture", "right"}, s.Files("B"))
	require.Equal(t, "\x00mine", s.File("B", "picture"))
}

func TestResolveLeavesProtectedPathsToAPerson(t *testing.T) {
	const workflow = ".github/workflows/test.yml"
	t.Run("in conflict", func(t *testing.T) {
		s := story.OnGitHub(t)
		started := filepath.Join(s.Dir, "started")
		conflictIn(s, []string{workflow, "old\n"}, []string{workflow, "main\n"}, []string{workflow, "mine\n"}, scripted.Always(scripted.SavePrompt(started)))
		s.Says(s.Say("B", "/harness resolve"), "Only a person can resolve", "are protected", workflow)
		require.NoFileExists(t, started)
	})
	t.Run("changed by the agent", func(t *testing.T) {
		s := story.OnGitHub(t)
		inConflict(s, "", resolving(bothJams, scripted.Write(workflow, "on: never\n")))
		before := s.Repo.Head("B")
		s.Says(s.Say("B", "/harness resolve"), "changed a protected path", "+on: never")
		require.Equal(t, before, s.Repo.Head("B"))
	})
}

func TestResolveMergesProgressByMeaning(t *testing.T) {
	s := story.OnGitHub(t)
	edit := func(pairs ...string) []string {
		return []string{story.TasksFile, strings.NewReplacer(pairs...).Replace(story.TaskList)}
	}
	conflictIn(s, edit(), edit("[ ] T002", "[x] T002", "Print them", "Print twice"), edit("[ ] T003", "[x] T003", "Print them", "Print once"),
		resolving(scripted.Run("sed '/^<<<<<<</,/^=======/d; /^>>>>>>>/d' "+story.TasksFile+" > new; mv new "+story.TasksFile)))
	s.Says(s.Say("B", "/harness resolve"), "Done")
	require.Equal(t, edit("[ ] T002", "[x] T002", "[ ] T003", "[x] T003", "Print them", "Print once")[1], s.File("B", story.TasksFile)+"\n")
}

func TestResolveWaitsForDoubtsToBeSettled(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(resolving(scripted.Write("a2", "both\n")))
	s.Chain()
	s.On("A")
	s.Git("reset", "--quiet", "--hard", "HEAD~")
	s.Push("A")
	s.OnMain("another a2", "a2", "main's\n")
	s.Squash("A")
	s.Says(s.Say("B", "/harness resolve"), "in doubt", "--keep")
	s.Says(s.Say("C", "/harness resolve"), "Nothing can be resolved here yet")

	s.Say("B", "/harness restack --keep")
	s.Says(s.Say("B", "/harness resolve"), "Done")
	s.Shows("B", "main", "a2", "b1", "b2")
	s.Shows("C", "B", "c1", "c2")
	require.Equal(t, "both", s.File("B~2", "a2"))
}

func TestBranchesMoveDuringAResolve(t *testing.T) {
	begin := func(t *testing.T, meanwhile func(s *story.Story)) (s *story.Story, prompts int) {
		s = story.OnGitHub(t)
		working, told := s.Gate(), filepath.Join(s.Dir, "prompts")
		inConflict(s, "", scripted.On("`lids`: it has markers", scripted.SavePrompt(told), scripted.Write("lids", "both\n")),
			resolving(scripted.SavePrompt(told), bothJams, working.Action()))
		s.Comment("B", "/harness resolve")
		working.Await()
		meanwhile(s)
		working.Open()
		s.Settle()
		return s, strings.Count(s.Read(told), scripted.PromptEnd)
	}
	t.Run("the trunk, elsewhere", func(t *testing.T) {
		s, prompts := begin(t, func(s *story.Story) { s.OnMain("elsewhere", "elsewhere", "new\n") })
		s.Shows("B", "main", "b1", "b2", "b3")
		require.Equal(t, 1, prompts)
		require.Equal(t, forge.Success, s.Status("B"))
	})
	t.Run("both, into a new conflict", func(t *testing.T) {
		s, prompts := begin(t, func(s *story.Story) {
			s.OnMain("lids", "lids", "tin\n")
			s.On("B")
			s.Commit("b4", "lids", "glass\n", "b4", "b4\n")
			s.Push("B")
		})
		s.Shows("B", "main", "b1", "b2", "b3", "b4")
		require.Equal(t, 2, prompts)
		require.Equal(t, "both", s.File("C", "lids"))
		require.Equal(t, jars("plum and fig", "lid"), s.File("C", "jars")+"\n")
	})
	t.Run("the branch, in the same line", func(t *testing.T) {
		s, _ := begin(t, func(s *story.Story) {
			s.On("B")
			s.Commit("b4", "jars", jars("pear", "lid"))
			s.Push("B")
		})
		s.Says(s.Replies("B")[0], "The branch moved", "jars")
		require.Equal(t, s.Git("rev-parse", "B"), s.Repo.Head("B"))
	})
	t.Run("a person resolves it first", func(t *testing.T) {
		s, _ := begin(t, func(s *story.Story) {
			s.On("B")
			s.Git("rebase", "--quiet", "--strategy-option=theirs", "--onto", fetched(s, "main"), "A")
			s.Push("B")
		})
		s.Says(s.Replies("B")[0], "not in conflict")
		require.Equal(t, s.Git("rev-parse", "B"), s.Repo.Head("B"))
	})
}

func fetched(s *story.Story, branch string) string {
	s.Git("fetch", "--quiet")
	return "origin/" + branch
}

func TestAResolveCanBeCancelledAndItsPushHappensOnce(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	inConflict(s, "", resolving(bothJams, working.Action()))
	before := s.Heads("B", "C")
	s.Comment("B", "/harness resolve")
	working.Await()
	s.Comment("B", "/harness cancel")
	s.Settle()
	s.Says(s.Replies("B")[0], "Cancelled: the conflict with `main`")
	require.Equal(t, before, s.Heads("B", "C"))

	s.Agent(scripted.On("An earlier attempt has dealt", scripted.NoChangeNeeded("It is right.")))
	s.Forge.Inject(standin.Fault{Path: "/git-receive-pack$", LoseReply: true, Status: 502})
	s.Says(s.Say("B", "/harness retry"), "Done", "+plum and fig")
	s.Shows("B", "main", "b1", "b2", "b3")
	s.Shows("C", "B", "c1", "c2")
	s.Say("B", "/harness undo")
	require.Equal(t, before, s.Heads("B", "C"))
}

func TestResolveTakesAStoryPastTheSiblingThatWasMerged(t *testing.T) {
	s := story.OnGitHub(t)
	const list = "## Sort\n- [ ] T001 [US1] Sort\n## Print\n- [ ] T002 [US2] Print\n"
	s.Planned(list, "", resolving(scripted.Write("label", "both\n")),
		story.Task("T001", scripted.Write("label", "sorted\n")), story.Task("T002", scripted.Write("label", "printed\n")))
	s.Say("issue", "/harness run all --parallel")
	merged, other := s.Opened()[0], s.Opened()[1]
	s.Says(s.Say(other, "/harness resolve"), "nothing to resolve")
	s.Squash(merged)

	s.Says(s.Say(other, "/harness resolve"), "Done: the conflict with `main`", "`label`")
	s.Squash(other)
	require.Equal(t, "both", s.File("main", "label"))
	require.Equal(t, story.Ticked(list), s.File("main", story.TasksFile)+"\n")
}

func TestResolveOnAnOpenParent(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(resolving(scripted.Run("git checkout HEAD^1 -- b1 b2")))
	s.Chain()
	s.On("A")
	s.Commit("a3", "b1", "the parent's\n", "b2", "the parent's\n")
	s.Push("A")
	s.Says(s.Say("B", "/harness resolve"), "not in conflict", "/harness restack")
	s.Say("B", "/harness restack")
	s.Says(s.Say("B", "/harness resolve"), "Blocked", "Nothing would be left")

	s.Agent(resolving(scripted.Write("b2", "both\n")))
	s.Says(s.Say("B", "/harness retry"), "Done", "`b1` · **the new base's version**")
	s.Shows("B", "A", "b1", "b2")
	s.Shows("C", "B", "c1", "c2")
}

func TestResolveNeedsNoAgentIfALaterCommitTakesTheConflictBack(t *testing.T) {
	s := story.OnGitHub(t)
	inConflict(s, "run:\n  verify: grep -q plum jars\n")
	s.On("B")
	s.Commit("b4", "jars", jars("empty", "lid"))
	s.Push("B")
	s.Says(s.Say("B", "/harness resolve"), "Done", "not as a whole", "Verified with")
	s.Shows("B", "main", "b1", "b2", "b3", "b4")
	require.Equal(t, jars("plum", "lid"), s.File("B", "jars")+"\n")
}

func TestASteerReachesAResolve(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	inConflict(s, "chain: {strategy: merge}\ncommits: {signOff: true}\n",
		scripted.On("Figs go first.", scripted.Write("jars", jars("fig and plum", "lid"))), resolving(bothJams, working.Action()))
	s.Comment("B", "/harness resolve")
	working.Await()

	s.Forge.Hooks.Hold()
	s.Comment("B", "/harness steer Figs go first.")
	working.Open()
	s.UntilReply("B", "Done")
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()

	require.Equal(t, jars("fig and plum", "lid"), s.File("C", "jars")+"\n")
	for _, merged := range []string{"B", "C"} {
		require.Regexp(t, `^Merge .*\n\nSigned-off-by: `, s.OnForge("log", "-1", "--format=%B", merged))
	}
}
