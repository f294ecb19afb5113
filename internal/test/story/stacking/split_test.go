package stacking

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// large opens the pull request "big", whose commits are in three folders.
func large(s *story.Story) {
	s.T.Helper()
	s.Branch("big", "main")
	s.Commit("db 1", "db/table", "1\n")
	s.Commit("api 1", "api/route", "1\n")
	s.Commit("db 2 for @everyone, ```closes #1```", "db/table", "2\n")
	s.Commit("web 1", "web/page", "1\n")
	s.Open("big", "main")
}

// grouping writes out the ids of the commits of "big" in place of $1, $2 and so on.
func grouping(s *story.Story, text string) string {
	s.T.Helper()
	for i, id := range story.Lines(s.Git("rev-list", "--reverse", "--no-merges", "main..big")) {
		text = strings.ReplaceAll(text, fmt.Sprint("$", i+1), id[:8])
	}
	return text
}

// splitInto checks that these are all the pull requests after the original, and that the last has its tree.
func splitInto(s *story.Story, branches ...string) {
	s.T.Helper()
	for i, branch := range branches {
		s.Pulls[branch] = s.Pulls["big"] + 1 + i
		require.Equal(s.T, branch, s.Pull(branch).Branch)
	}
	top := branches[len(branches)-1]
	require.Zero(s.T, s.Repo.Pull(s.Pulls[top]+1).Number, "a pull request too many")
	require.Equal(s.T, s.OnForge("rev-parse", "big^{tree}"), s.OnForge("rev-parse", top+"^{tree}"))
	require.Equal(s.T, s.Git("rev-parse", "big"), s.Repo.Head("big"))
	require.Equal(s.T, forge.Open, s.Pull("big").State)
}

func splitByFolder(s *story.Story) {
	s.T.Helper()
	splitInto(s, "big--db", "big--api", "big--web")
	s.Shows("big--db", "main", "db 1", "db 2 for @everyone, ```closes #1```")
	s.Shows("big--api", "big--db", "api 1")
	s.Shows("big--web", "big--api", "web 1")
}

// toPaste is what the copy button of a proposal's code block gives.
var toPaste = regexp.MustCompile("(?s) ?(/harness split --apply\n.*)\n ?`{4,}\n")

func TestSplitProposesAndThenMakesAChainThatIsRestacked(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		large(s)
		s.Says(s.Say("big", "/harness split"), "could be a chain of 3", "pr big--db", "pr big--api api 1")
		require.Empty(s.T, s.Forge.Pushes())

		s.Says(s.Say("big", "/harness split --apply\n\nThanks!"), "is split into a chain of 3", "exactly the files of `big`")
		splitByFolder(s)
		s.Says(s.Pull("big--db").Body, "Part 1 of 3", "`db 1`")
		s.Says(s.ChainComment("big--api"), "`big--db`", "`big--web`")
		require.Empty(s.T, s.Pull("big").QuickActions)

		s.Says(s.Say("big", "/harness split --apply"), "is split into a chain of 3")
		splitByFolder(s)
		require.Len(s.T, s.Forge.Pushes(), 1)

		s.Squash("big--db")
		s.Shows("big--api", "main", "api 1")
		s.Says(s.Say("big", "/harness split --apply"), "Nothing was made")
		splitInto(s, "big--db", "big--api", "big--web")
	})
}

func TestSplitTakesAnEditedProposalAndRefusesAStaleOne(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		large(s)
		s.CommentOnLine("big", "web/page", 1, "/harness split") // a proposal in a thread counts too
		s.Settle()
		s.Commit("web 2", "web/page", "2\n")
		s.Push("big")
		s.Says(s.Say("big", "/harness split --apply"), "Nothing was made", "has changed since")

		edited := toPaste.FindStringSubmatch(s.Say("big", "/harness split"))[1]
		edited = regexp.MustCompile(`pr big--api .*`).ReplaceAllString(edited, "")
		edited = regexp.MustCompile(`pr big--web .*`).ReplaceAllString(edited, "pr pages The pages")
		s.Says(s.Say("big", strings.ReplaceAll(edited, "\n", "\r\n")), "is split into a chain of 2")
		splitInto(s, "big--db", "pages")
		s.Shows("pages", "big--db", "web 1", "web 2")
		require.Equal(s.T, "The pages", s.Pull("pages").Title)
	})
}

func TestSplitGoesByPhaseAndMergesProgressByMeaning(t *testing.T) {
	s := story.OnGitHub(t)
	s.OnMain("add the spec", story.TasksFile, story.TaskList)
	s.Branch("big", "main")
	list := story.TaskList
	for _, id := range []string{"T002", "T004", "T003", "T005"} {
		list = strings.Replace(list, "[ ] "+id, "[x] "+id, 1)
		s.Commit("feat: "+id, "src/"+id, "done\n", story.TasksFile, list)
	}
	s.Open("big", "main")
	s.Say("big", "/harness split --apply")
	splitInto(s, "big--phase-1-setup", "big--phase-2-reports")
	s.Shows("big--phase-1-setup", "main", "feat: T002", "feat: T003")
	s.Says(s.File("big--phase-1-setup", story.TasksFile), "[x] T002", "[x] T003", "[ ] T004")
	require.Equal(t, "Phase 2: Reports", s.Pull("big--phase-2-reports").Title)
}

func TestTheMergeOfAPartLeavesTheOriginalAsItIs(t *testing.T) {
	s := story.OnGitHub(t)
	s.OnMain("add the spec", story.TasksFile, story.TaskList)
	s.Branch("big", "main")
	list := strings.Replace(story.TaskList, "[ ] T002", "[x] T002", 1)
	s.Commit("T002", "paint", "done\n", story.TasksFile, list)
	s.Commit("T003", "count", "done\n", story.TasksFile, strings.Replace(list, "[ ] T003", "[x] T003", 1))
	s.Open("big", "main")
	s.Say("big", "/harness split --apply")
	parts := []string{"big--t002-paint-it", "big--t003-count-the-items"}
	splitInto(s, parts...)
	s.Squash(parts[0])
	splitInto(s, parts...)
}

func TestSplitTakesMergesOfTheBaseUnlessTheyHoldWork(t *testing.T) {
	s := story.OnGitHub(t)
	large(s)
	s.OnMain("meanwhile", "other", "work\n")
	s.On("big")
	s.Git("merge", "--quiet", "--no-edit", "main")
	s.Amend("api/route", "changed in the merge\n")
	s.Push("big")
	s.Says(s.Say("big", "/harness split"), "merge commits", "`git rebase origin/main`")

	s.Amend("api/route", "1\n")
	s.Push("big")
	s.OnMain("later", "later", "work\n")
	s.Say("big", "/harness split --apply")
	splitByFolder(s)
}

func TestSplitRefusesWithTheCauseAndMakesNothing(t *testing.T) {
	s := story.OnGitHub(t)
	s.Configure("chain:\n  trunks: ['release/*']\n")
	s.Grow("old", "main")
	s.Must(s.Repo.Close(s.Writer, s.Pulls["old"]))
	s.Must(s.Repo.DeleteBranch(s.Writer, "old"))
	s.Git("push", "--quiet", "origin", "old:taken")
	large(s)
	named := func(branch string) string { return "pr first\n$1\n$2\npr " + branch + "\n$3\n$4" }
	for edited, cause := range map[string]string{
		named("taken"):               "`taken` exists already",
		named("old"):                 "`old` is the branch of #1, which is closed",
		named("big"):                 "is the original branch",
		named("big/part"):            "cannot exist in git beside `big`",
		named("release/1"):           "is a trunk",
		named("two..dots"):           "is not a name that a branch can have",
		"pr x\n$1\npr y\n$2\n$3":     "Left out: $4",
		"pr x\n$3\npr y\n$1\n$2\n$4": "conflicts in:\n\n- `db/table`",
	} {
		s.Says(s.Say("big", "/harness split --apply\n"+grouping(s, edited)), "Nothing was made", grouping(s, cause))
	}
	s.Says(s.Say("big", "/harness split\n"+grouping(s, named("second"))), "Nothing was made", "--apply")
	s.Says(s.Say("old", "/harness split"), "is closed")
	s.Says(s.SayAs(s.Forge.AddUser("reader", standin.Reader), "big", "/harness split --apply"), "write access")
	require.Empty(t, s.Forge.Pushes())
	require.Zero(t, s.Repo.Pull(s.Pulls["big"]+1).Number)

	s.Grow("flat", "main")
	s.Says(s.Say("flat", "/harness split"), "No task, phase or folder tells these commits apart")
	s.Git("reset", "--quiet", "--hard", "HEAD~")
	s.Push("flat")
	s.Says(s.Say("flat", "/harness split"), "has 1 commit")
}

func TestAnInterruptedSplitMakesNothingTwice(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		const opening = `/(pulls|merge_requests)$`
		large(s)
		s.Forge.Inject(standin.Fault{Path: "/git-receive-pack$", LoseReply: true, Status: http.StatusBadGateway})
		s.Forge.Inject(standin.Fault{Method: "POST", Path: opening, Skip: 1, LoseReply: true, Status: http.StatusBadGateway})
		lift := s.Forge.Inject(standin.Fault{Method: "POST", Path: opening, Skip: 1, Times: -1, Status: http.StatusBadGateway})
		s.Comment("big", "/harness split --apply")
		s.Until("two are open", func() bool { return s.Repo.Pull(3).Number != 0 })
		s.Stop()
		lift()
		story.NextSecond() // so that copies of the commits get other ids
		s.Settle()
		splitByFolder(s)
		require.Len(s.T, s.Forge.Pushes(), 1)
		require.Len(s.T, s.Replies("big"), 1)
		s.Says(s.Replies("big")[0], "is split into a chain of 3")
	})
}

func TestSplitInACheckout(t *testing.T) {
	s := story.OnGitHub(t)
	s.WithoutServer()
	large(s)
	var proposed struct{ Parts []struct{ Branch string } }
	s.Must(json.Unmarshal([]byte(s.Harness(0, "split", "--json")), &proposed))
	require.Equal(t, "[{big--db} {big--api} {big--web}]", fmt.Sprint(proposed.Parts))

	file := filepath.Join(s.Dir, "chain.txt")
	s.Must(os.WriteFile(file, []byte(strings.ReplaceAll(s.Harness(0, "split"), "big--web", "big")), 0o600))
	s.Says(s.Harness(2, "split", file), "--apply")
	s.Says(s.Harness(1, "split", "--apply", file), "is the original branch", "Run `harness split`")
	s.Commit("unpushed")
	s.Says(s.Harness(1, "split", "--apply"), "Push first")
	s.Git("reset", "--quiet", "HEAD~")

	s.Must(os.WriteFile(file, []byte(strings.ReplaceAll(s.Harness(0, "split"), "big--web", "pages")), 0o600))
	s.Says(s.Harness(0, "split", "--apply", file), "is split into a chain of 3")
	splitInto(s, "big--db", "big--api", "pages")
}
