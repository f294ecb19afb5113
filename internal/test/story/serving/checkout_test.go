package serving

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// These stories use the built program in a checkout, with no server.

func TestRestackAndPullInACheckout(t *testing.T) {
	t.Parallel()
	for name, autoDelete := range map[string]bool{"branch kept": false, "forge retargeted": true} {
		t.Run(name, func(t *testing.T) {
			s := inCheckout(t)
			s.Repo.SetRules(standin.Rules{AutoDelete: autoDelete})
			s.Grow("X", "main")
			s.Grow("Y", "X")
			s.AmendedParent()
			s.On("C")
			s.Commit("unpushed", "unpushed", "work\n")
			s.Merge("X", standin.Squash)
			s.Merge("A", standin.Squash)
			before, other := s.Heads("B", "C"), s.Repo.Head("Y")

			var plan struct{ Steps []struct{ Verdict string } }
			s.Must(json.Unmarshal([]byte(s.Harness(0, "restack", "--dry-run", "--json")), &plan))
			require.Equal(t, "[{moves} {moves}]", fmt.Sprint(plan.Steps))
			require.Equal(t, before, s.Heads("B", "C"))

			s.Says(s.Harness(0, "restack"), "Restack done", "harness pull")
			s.Shows("B", "main", "b1", "b2")
			s.Shows("C", "B", "c1", "c2")
			require.NotContains(t, s.Files("C"), "regret")
			require.Equal(t, other, s.Repo.Head("Y"), "another chain is not its business")
			require.Empty(t, s.Repo.Comments(s.Pulls["Y"]))

			s.Harness(0, "pull")
			require.Equal(t, s.Heads("B", "C"), story.Lines(s.Git("rev-parse", "B", "C~")))
			s.Harness(0, "undo")
			require.Equal(t, before, s.Heads("B", "C"))
			require.Len(t, s.Repo.Comments(s.Pulls["B"]), 1)
		})
	}
}

func TestRunInACheckout(t *testing.T) {
	s := inCheckout(t)
	working := s.Gate()
	s.Agent(story.Task("T002", scripted.Write("half", "done\n"), working.Action()))
	s.WithSpec("run:\n  verify: test -f T003\n")
	s.Write("notes", "not committed\n")
	s.Git("reset", "--quiet")

	interrupted := s.Spawn(nil, "run", "phase", "1")
	working.Await()
	s.Must(interrupted.Process.Signal(os.Interrupt))
	require.Equal(t, 1, interrupted.ExitCode())
	s.Says(interrupted.Output.String(), "Cancelled", "harness/wip/", "`harness retry`")
	require.Equal(t, "?? notes", s.Git("status", "--short"))

	s.Agent(story.Diligent()...)
	s.Says(s.Harness(0, "run", "phase", "1"), "Done", "Verified with `test -f T003`")
	require.Subset(t, story.Lines(s.Git("ls-files")), []string{"half", "T002", "T003", story.JournalFile})
	require.Equal(t, "?? notes", s.Git("status", "--short"))
	require.Empty(t, s.Git("for-each-ref", "refs/heads/harness", "refs/harness"))
	s.Says(s.Harness(0, "status"), "3/5 tasks")
	s.Harness(0, "validate")

	s.Agent(scripted.Always(scripted.NeedsPerson("Which order?")))
	s.Says(s.Harness(1, "run", "next"), "Which order?")
	s.Says(s.Harness(0, "status"), "Which order?")
	s.Agent(story.Diligent()...)
	s.Says(s.Harness(0, "retry"), "Done: `T004`")
	s.Says(s.Harness(1, "run", "T9"), "T9")
}

func TestRunInACheckoutUsesTheConfiguredProgram(t *testing.T) {
	s := inCheckout(t)
	s.Agent(story.Diligent()...)
	s.WithSpec("agents: {default: gemini, geminiPath: ./my-gemini, codexPath: ./missing}\n")
	s.Must(os.WriteFile(filepath.Join(s.Path, "my-gemini"), []byte("#!/bin/sh\nexec "+s.Settings.Runner.AgentCommand["claude"]+"\n"), 0o700))
	s.Says(s.Harness(0, "run", "T003"), "Done", "gemini")
	s.Says(s.Harness(1, "run", "T002", "--agent", "codex"), "agents.codexPath")
}

func TestRunInACheckoutLeavesOutWhatTheUserIgnores(t *testing.T) {
	t.Parallel()
	for file, setting := range map[string]string{".config/git/ignore": "", "my ignores": "~/my ignores"} {
		t.Run(file, func(t *testing.T) {
			s := inCheckout(t)
			s.Agent(story.Task("T003", scripted.Write("T003", "done\n"), scripted.Write("sub/.DS_Store", "x"), scripted.Write("a.log", "x"),
				scripted.Write("wanted.log", "x"), scripted.Write("scratch", "x"), scripted.Run("git check-ignore scratch || rm T003")))
			s.WithSpec("run:\n  verify: test ! -e scratch\n")
			for path, lines := range map[string]string{
				filepath.Join(s.Dir, file):                 "\uFEFF.DS_Store\r\n*.log",
				filepath.Join(s.Path, ".git/info/exclude"): "\uFEFF/scratch\n!wanted.log\n",
			} {
				s.Must(os.MkdirAll(filepath.Dir(path), 0o700))
				s.Must(os.WriteFile(path, []byte(lines), 0o600))
			}
			if setting != "" {
				s.Git("config", "core.excludesFile", setting)
			}
			s.Says(s.Harness(0, "run", "T003"), "Done", "not committed", "`a.log`, `scratch`, `sub/.DS_Store`")
			require.Equal(t, []string{"T003", "wanted.log"}, story.Lines(s.Git("diff", "--name-only", "HEAD~2", "HEAD~")))
		})
	}
}

// In a container, a checkout that is mounted from the host often is.
func TestRunInACheckoutThatIsAnotherUsers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a folder to another user")
	}
	s := inCheckout(t)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	const nobody = 65534
	s.Must(errors.Join(os.Chown(s.Path, nobody, nobody), os.Chown(filepath.Join(s.Path, ".git"), nobody, nobody)))
	s.Says(s.Harness(1, "run", "T003"), "safe.directory")
	s.Git("config", "--global", "safe.directory", s.Path)
	s.Says(s.Harness(0, "run", "T003"), "Done")
}

func TestRunInACheckoutCommitsTheLineEndsThatTheUserWould(t *testing.T) {
	s := inCheckout(t)
	s.Agent(story.Task("T003", scripted.Run("echo more >> "+story.Shelf+"/plan.md && git stash && git stash pop")))
	s.WithSpec("")
	s.Git("config", "--global", "user.name", "writer")
	s.Git("config", "--global", "user.email", "writer@example.com")
	s.Git("config", "--global", "core.autocrlf", "true")
	s.Says(s.Harness(0, "run", "T003"), "Done")
	s.Says(s.Git("ls-files", "--eol", story.Shelf+"/plan.md"), "i/lf", "w/crlf")
}

func TestRunInACheckoutCommitsNothingPastAFilter(t *testing.T) {
	s := inCheckout(t)
	s.Agent(story.Task("T002", scripted.Run("mv old.key moved.key && ln -s moved.key link.key")), story.Task("T003", scripted.Write("new é.key", "plain\n")))
	s.WithSpec("")
	s.Git("config", "filter.hide.clean", "tr a-z A-Z")
	s.Git("config", "filter.hide.smudge", "tr A-Z a-z")
	s.Write(".gitattributes", "*.key filter=hide\n")
	s.Commit("add a key", "old.key", "old\n")
	s.Harness(0, "init")
	s.Says(s.Harness(0, "run", "T002"), "Done")

	before := s.Git("rev-parse", "HEAD")
	s.Says(s.Harness(1, "run", "T003"), "new é.key (filter=hide)")
	require.Equal(t, before, s.Git("rev-parse", "HEAD"))

	s.Must(os.WriteFile(filepath.Join(s.Path, ".git", "info", "attributes"), []byte("*.own filter=hide\n"), 0o600))
	s.Agent(scripted.Always(scripted.Write("new.own", "plain\n"), scripted.Write("other", "kept\n")))
	s.Says(s.Harness(1, "retry"), "new.own (filter=hide)", "harness/wip/")
	s.Says(s.Git("log", "--all", "--patch"), "+kept")
	require.NotContains(t, s.Git("log", "--all", "--patch"), "+plain")
}

func TestARunInACheckoutTestsItsOwnFilesAndNotAnEditableInstall(t *testing.T) {
	python := testenv.Program(t, "python3")
	s := inCheckout(t)
	s.Agent(scripted.Always(scripted.Write("src/shelf.py", "raise Exception('broken')\n")))
	s.OnMain("add the package", "src/shelf.py", "pass\n", "pyproject.toml", "[project]\n")
	s.WithSpec("run:\n  verify: python3 -c 'import shelf'\n")
	site, err := s.Try("", python, "-m", "site", "--user-site")
	s.Must(err)
	site = strings.TrimSpace(site)
	require.Contains(t, site, s.Dir)
	s.Must(os.MkdirAll(site, 0o700))
	s.Must(os.WriteFile(filepath.Join(site, "shelf.pth"), []byte(filepath.Join(s.Path, "src")), 0o600))
	s.Says(s.Harness(1, "run", "T003"), "Exception: broken")
}

func TestARunInACheckoutThatIsKilledKeepsItsFinishedTasks(t *testing.T) {
	s := inCheckout(t)
	working := s.Gate()
	s.Agent(story.Task("T002", scripted.Write("paint", "red\n")), story.Task("T003", working.Action()))
	s.WithSpec("run:\n  verify: test -f count\n")
	killed := s.Spawn(nil, "run", "phase", "1")
	working.Await()
	s.Must(killed.Process.Kill())
	killed.ExitCode()

	s.Agent(story.Task("T003", scripted.Run("cp paint count")))
	s.Says(s.Harness(0, "run", "phase", "1"), "Done: `T002`, `T003`")
	require.Empty(t, s.Git("for-each-ref", "refs/heads/harness", "refs/harness"))
}

func TestRunInACheckoutThatHidesItsRefs(t *testing.T) {
	s := inCheckout(t)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Git("config", "transfer.hideRefs", "refs")
	s.Says(s.Harness(0, "run", "T003"), "Done")
}

func TestACheckoutThatIgnoresItsSpecs(t *testing.T) {
	s := inCheckout(t)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Commit("ignore the specs", ".gitignore", "specs/\n")
	s.Says(s.Harness(0, "run", "T003"), "Done")
	s.Harness(0, "done", "T002")
	s.Says(s.Harness(0, "sync"), "Committed the progress")

	s.Git("rm", "-r", "--cached", "specs")
	s.Git("commit", "--message", "keep the specs private")
	s.Says(s.Harness(1, "run", "T004"), "Git ignores "+story.TasksFile)
	s.Says(s.Harness(1, "plan", "Count the jars"), "Git ignores", "mission.json")
}

func TestASparseCheckoutWithoutItsSpecsIsNamed(t *testing.T) {
	s := inCheckout(t)
	s.WithSpec("")
	s.Git("sparse-checkout", "set", "src")
	for _, command := range []string{"status", "approve"} {
		s.Says(s.Harness(1, command), "sparse checkout leaves out", story.Shelf)
	}
}

func TestACheckoutCommitsProgressThatGitIgnores(t *testing.T) {
	s := inCheckout(t)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Commit("ignore data", ".gitignore", "*.jsonl\n*.yaml\n")
	s.Harness(0, "done", "T002")
	s.Says(s.Harness(0, "run", "T003"), "Done")
	require.Empty(t, s.Git("status", "--short", "--ignored"))

	s.Commit("ignore the specs", ".gitignore", "specs/\n")
	s.Git("rm", "-r", "--cached", "specs")
	s.Git("commit", "--message", "keep the specs private")
	s.Harness(0, "sync")
	require.Empty(t, s.Git("ls-files", "specs"))
}

// inCheckout begins a story that has no server.
func inCheckout(t *testing.T) *story.Story {
	s := story.OnGitHub(t)
	s.WithoutServer()
	return s
}
