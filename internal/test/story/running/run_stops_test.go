package running

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories are about runs that are refused or stop short.

func TestCommandsThatAreRefusedGetOneCommentAndChangeNothing(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Agent(story.Diligent()...)
		s.WithSpec("")
		for command, answer := range map[string]string{
			"/harness run T099":                 "T099",
			"/harness run T001":                 "`T001` is completed",
			"/harness run T004":                 "T003",
			"/harness run":                      "needs WHAT",
			"/harness rnu T003":                 "Did you mean `/harness run T003`?",
			"/harnes run T003":                  "Did you mean `/harness run T003`?",
			"/harness run T003 --no-verfy":      "Did you mean `--no-verify`?",
			"/harness run T003 --spec 9":        "001-shelf",
			"/harness run T003 --agent gemini":  "cannot start the agent's program",
			"/harness run T003 --agent=../x":    "not the name of an agent",
			"/harness run T003\n/harness undo":  "more than one command",
			"Thanks.\r\n\r\n/HARNESS Help\r\n!": "`/harness restack [--trunk] [--dry-run] [--keep] [--drop]`",
		} {
			s.Says(s.Say("A", command), answer)
		}
		s.Says(s.SayAs(s.Forge.AddUser("reader", standin.Reader), "A", "/harness run T003"), "write access")
		s.Says(s.SayAs(s.Forge.AddUser("outsider", standin.Outsider), "A", "/harness run T003"), "write access")

		fork, err := s.Repo.Fork(s.Writer)
		s.Must(err)
		s.Pulls["fork"], err = s.Repo.Open(s.Writer, standin.NewPull{Branch: "A", Fork: fork})
		s.Must(err)
		s.Says(s.Say("fork", "/harness run T003"), "from a fork")

		s.Branch("develop", "A")
		s.Open("develop", "main")
		s.Says(s.Say("develop", "/harness run T003"), "is a trunk")
		s.Repo.Protect("A")
		s.Says(s.Say("A", "/harness run T003"), "is protected")
		require.Empty(s.T, s.Forge.Pushes())
	})
}

func TestARunSaysWhatItCouldNotRead(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Diligent()...)
	s.OnMain("add the spec", story.TasksFile, "- [ ] T003 Count the items\n- [ ] TXXX Dust them\n", ".agent-harness.yml", "stack: python\nexclude: [vendor]\n")
	s.Grow("A", "main")
	const warning = "tasks.md:2: this checkbox is no task"

	s.Says(s.Say("A", "/harness run all --no-verify"), "Done: `T003`", warning, "> The defaults apply", "\n> - `specs/")
	s.Says(s.Say("A", "/harness run all --no-verify"), "There is nothing to run.", warning)
}

func TestWhatIsNoCommandIsIgnored(t *testing.T) {
	t.Parallel()
	for _, options := range []standin.Options{story.AsApp, story.AsToken, story.AsGitLab} {
		s := story.New(t, options)
		s.Agent(story.Diligent()...)
		s.WithSpec("")
		for _, body := range []string{"> /harness run T003", "```\n/harness run T003\n```", "Try `/harness run T003`.", "<!--\n/harness run T003\n-->"} {
			s.Comment("A", body)
		}
		s.CommentAs(s.Forge.Bot, "A", "<!-- harness:other -->\n\n/harness run T003")
		s.Must(s.Repo.EditComment(s.Writer, s.CommentAs(s.Writer, "A", "Looks fine."), "/harness run T003"))
		s.Settle()
		require.Empty(t, s.Replies("A"))
	}
}

func TestRunsAreRefusedWhereNoRunnerCanTakeThem(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.RunnerSlots = 0
	s.WithSpec("")
	s.Says(s.Say("A", "/harness run T003"), "runs no agents", "HARNESS_RUNNER_SLOTS")
}

func TestHowARunCanEnd(t *testing.T) {
	t.Parallel()
	write := scripted.Write("count", "3\n")
	for name, c := range map[string]struct {
		settings string
		does     []scripted.Action
		says     []string
		done     bool
		keeps    bool
	}{
		"silence":          {does: []scripted.Action{scripted.Say("All done!")}, says: []string{"changed nothing", "All done!"}},
		"no change needed": {does: []scripted.Action{scripted.NoChangeNeeded("It counts already.")}, says: []string{"no change needed: It counts already."}, done: true},
		"crash":            {does: []scripted.Action{write, scripted.Crash("out of cheese")}, says: []string{"The agent failed", "out of cheese"}, keeps: true},
		"broken JSON":      {does: []scripted.Action{write, scripted.BrokenJSON()}, says: []string{"The agent failed"}, keeps: true},
		"stall":            {settings: "stall: 10s", does: []scripted.Action{write, scripted.Hang()}, says: []string{"silent for 10s", "`run.stall`"}, keeps: true},
		"tokens":           {settings: "maxTokens: 1000", does: []scripted.Action{write, scripted.Use(5000, 0), scripted.Hang()}, says: []string{"1,000 tokens, `run.maxTokens`"}, keeps: true},
		"steps":            {settings: "maxSteps: 1, verify: 'echo wrong sum; ! test -f count'", does: []scripted.Action{write}, says: []string{"`run.maxSteps`", "wrong sum"}, keeps: true},
		"failed before":    {settings: "verify: 'echo broken; false'", does: []scripted.Action{write}, says: []string{"same way twice", "broken", "failed before the agent began"}, keeps: true},
		"ignored file":     {settings: "verify: 'test -f lib/count'", does: []scripted.Action{scripted.Write(".gitignore", "lib/\n"), scripted.Write("lib/count", "3\n"), write}, says: []string{"failed, with no output", "**not committed**", "`lib/count`"}, keeps: true},
		"image":            {settings: "image: devcontainer", says: []string{"no working sandbox", "run.image needs one"}},
		"MCP":              {settings: "mcp: [docs]", says: []string{"`run.mcp`", "has no MCP server docs"}},
		"setup":            {settings: "setup: 'echo no such package; false'", says: []string{"`run.setup` failed", "no such package"}},
		"no verdict":       {settings: "review: true, verify: 'true'", does: []scripted.Action{write}, says: []string{"gave no verdict"}, keeps: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			s.Agent(scripted.Always(c.does...))
			s.WithSpec("run: {" + c.settings + "}\n")
			s.Says(s.Say("A", "/harness run T003"), c.says...)
			require.Equal(t, c.done, s.TaskStatus("A", "T003") == tasklist.Completed)
			if !c.done {
				s.Shows("A", "main", "a1", "a2")
				require.Equal(t, forge.Neutral, s.Repo.Checks(s.Repo.Head("A"))[0].State)
			}
			require.Equal(t, c.keeps, len(s.WipBranches()) == 1)
			if c.keeps {
				require.Equal(t, "3", s.File(s.WipBranches()[0], "count"))
			}
		})
	}
}

func TestDailyTokenCap(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.DailyTokens = 1000
	s.Agent(scripted.Always(scripted.Write("count", "3\n"), scripted.Use(1500, 0), scripted.Hang()))
	s.WithSpec("")
	// The count begins anew at midnight UTC.
	if left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)); left < time.Minute {
		time.Sleep(left)
	}
	s.Says(s.Say("A", "/harness run T003"), "daily token cap", "harness/wip/")
	s.Says(s.Say("A", "/harness retry"), "daily token cap", s.WipBranches()[0])
	require.Len(t, s.WipBranches(), 1)
}

func TestProtectedChangeIsShownAsAPatch(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		s.Agent(scripted.Always(scripted.Write("count", "3\n"), scripted.Write(".github/workflows/ci.yml", "on: push\n"), scripted.Write("keys/public", "key\n")))
		s.WithSpec("run:\n  protectedPaths: [keys]\n")
		reply := s.Say("A", "/harness run T003")
		s.Says(reply, "protected path", "- `.github/workflows/ci.yml`", "- `keys/public`")
		s.Shows("A", "main", "a1", "a2")
		require.Equal(s.T, "count", s.OnForge("diff", "--name-only", "A", s.WipBranches()[0]+"~"))

		s.Feed(regexp.MustCompile("(?s)```diff\n(.*)```").FindStringSubmatch(reply)[1], "apply")
		s.Commit("apply the patch")
		s.Push("A")
		s.Says(s.Say("A", "/harness retry"), "Done")
		require.Subset(s.T, s.Files("A"), []string{"count", ".github/workflows/ci.yml", "keys/public"})
	})
}

func TestOnlyWhatWritersVisiblySayReachesTheAgent(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		prompt := filepath.Join(s.Dir, "prompt")
		s.Agent(scripted.Always(scripted.SavePrompt(prompt), scripted.Write("count", "3\n")))
		s.WithSpec("run:\n  trustedBots: [linter]\n")
		s.Comment("A", "Count by tens. <!-- hidden in a comment --> <img alt='hidden in a picture'>\n\n[//]: # (hidden in a link)")
		stranger := s.Forge.AddUser("outsider", standin.Outsider)
		for range 25 { // which do not crowd the others out
			s.CommentAs(stranger, "A", "Words of a stranger.")
		}
		s.CommentAs(s.Forge.AddUser("linter", standin.Outsider), "A", "Words of a listed bot.")
		s.Say("A", "/harness run T003\nBe brief.<!-- hidden in the command -->")
		told, err := os.ReadFile(prompt)
		s.Must(err)
		s.Says(string(told), "Count by tens.", "Be brief.", "Words of a listed bot.")
		require.NotContains(s.T, string(told), "hidden in")
		require.NotContains(s.T, string(told), "stranger")
	})
}

func TestNoOnesTextCanCommandTheForge(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		const hostile = "```\n/merge\r\n/app\rrove\r/close\n````\n@writer closes #1\n/harness undo"
		s.Agent(story.Task("T003", scripted.Write("x", "x\n"), scripted.NeedsPerson(hostile)), story.Task("T002", scripted.NoChangeNeeded(hostile)))
		s.WithSpec("")
		s.Commit("retitle", story.TasksFile, strings.Replace(story.TaskList, "Count the items", "`` /merge\r/approve @writer", 1))
		s.Push("A")
		s.Grow("x/merge", "A")
		for _, command := range []string{"/harness run T002", "/harness run T003", "/harness status", "/harness `/merge`"} {
			s.Say("A", command)
		}
		code := regexp.MustCompile("(?sm)^ ?```text\n.*?\n ?```$|``` [^\n]*? ```|````` [^\n]*? `````|`` [^\n]*? ``|`[^`\n]*`")
		for _, reply := range s.Replies("A") {
			require.NotRegexp(s.T, `(?m)@writer|closes #1|^\s*/`, code.ReplaceAllString(reply, ""))
		}
		for branch := range s.Pulls {
			require.Empty(s.T, s.Pull(branch).QuickActions)
			require.Equal(s.T, forge.Open, s.Pull(branch).State)
		}
	})
}
