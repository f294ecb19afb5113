package stacking

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// These stories do what the comment of a run that stopped says, to the letter.

const twoPhases = "## Phase 1: Setup\n\n- [ ] T001 Make the shelf\n\n## Phase 2: Paint\n\n- [ ] T002 Paint it\n"

func found(s *story.Story, pattern, text string) string {
	s.T.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(s.T, match, "%s is not in:\n%s", pattern, text)
	return match[1]
}

func TestAQuestionSaysHowToAnswerAndComesBackWithTheAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ where, command, asker string }{
		"on a pull request": {"A", "/harness run T002", "# Task T002:"},
		"on an issue":       {"issue", "/harness run T002", "# Task T002:"},
		"in a stack":        {"issue", "/harness run all --stack", "# Task T002:"},
		"in a fix":          {"A", "/harness fix", "# Fix this pull request"},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			prompt := filepath.Join(s.Dir, "prompt")
			s.Planned(twoPhases, "",
				scripted.On("The second.", scripted.SavePrompt(prompt), scripted.Write("colour", "blue\n")),
				scripted.On(c.asker, scripted.NeedsPerson("Red or blue?")))
			s.Grow("A", "main")
			remark(s, s.Writer, "a1", "Paint this.")

			reply := s.Say(c.where, c.command)

			s.Says(reply, "Red or blue?")
			answer := strings.Replace(found(s, "(?s)To answer, comment here.*?```text\n(.*?)```", reply), "YOUR ANSWER", "The second.", 1)
			s.Says(s.Say(c.where, answer), "Done")
			require.Regexp(t, `(?s)Red or blue\?\n`+"```"+`\s+The second\.`, s.Read(prompt))
		})
	}
}

func TestAProtectedChangeHasARemedyWhereverTheRunWasAskedFor(t *testing.T) {
	t.Parallel()
	const workflow = ".github/workflows/ci.yml"
	protected, other := scripted.Write(workflow, "on: push\n"), scripted.Write("paint", "blue\n")
	for name, c := range map[string]struct {
		command, branch string
		does            []scripted.Action
	}{
		"from an issue":         {"/harness run T002", "main", []scripted.Action{protected, other}},
		"with no other change":  {"/harness run T002", "main", []scripted.Action{protected}},
		"in a later phase":      {"/harness run all", "001-shelf/t001-to-t002", []scripted.Action{protected, other}},
		"in a stack's next one": {"/harness run all --stack", story.SetupBranch, []scripted.Action{protected, other}},
	} {
		t.Run(name, func(t *testing.T) {
			s := story.OnGitHub(t)
			s.Planned(twoPhases, "run:\n  verify: 'true'\n", story.Task("T002", c.does...))

			reply := s.Say("issue", c.command)

			branch := found(s, "commit it to `([^`]+)`", reply)
			require.Equal(t, c.branch, branch)
			s.Git("fetch", "--quiet")
			s.Git("switch", "--quiet", "--force-create", branch, "origin/"+branch)
			s.Feed(found(s, "(?s)```diff\n(.*?)```", reply), "apply")
			s.Commit("apply the patch")
			s.Push(branch)
			s.Agent(scripted.Always(scripted.Crash("the work is done, and no agent is needed")))
			s.Says(s.Say("issue", found(s, "then comment `([^`]+)` here", reply)), "Done")

			opened := s.Opened()
			top := opened[len(opened)-1]
			require.Contains(t, s.Files(top), workflow)
			s.Says(s.File(top, story.TasksFile), "[x] T002")
		})
	}
}

func TestTheLaterPhasesOfAStackGetTheQuestionToo(t *testing.T) {
	s := story.OnGitHub(t)
	prompt := filepath.Join(s.Dir, "prompt")
	s.Planned(twoPhases, "", scripted.Rule{Unless: []string{"The second."}, Do: []scripted.Action{scripted.NeedsPerson("Red or blue?")}},
		story.Task("T002", scripted.SavePrompt(prompt), scripted.Write("paint", "blue\n")))
	s.Say("issue", "/harness run all --stack")
	s.Says(s.Say("issue", "/harness retry\nThe second."), "Done")
	require.Regexp(t, `(?s)Red or blue\?\n`+"```"+`\s+The second\.`, s.Read(prompt))
}
