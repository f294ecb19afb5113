package running

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

var verdictPath = regexp.MustCompile("`(/[^`\n]*/verdict.json)`")

func writing(file, content string) scriptedtest.Answer {
	return scriptedtest.Answer{Shell: fmt.Sprintf("mkdir -p %s && echo %s > %s", filepath.Dir(file), shellquote.Join(content), file)}
}

// jarsModel plans and does a mission. The first time that it is asked for the second feature, it calls reached.
func jarsModel(reached func()) func(string) scriptedtest.Answer {
	var wasReached atomic.Bool
	return func(prompt string) scriptedtest.Answer {
		has := func(text string) bool { return strings.Contains(prompt, text) }
		switch {
		case has("# Plan a mission") && has("Name the shelf too."):
			return writing(story.MissionFile, strings.Replace(story.JarsPlan, "names the total", "names the total and the shelf", 1))
		case has("# Plan a mission") && has("A: last quarter"):
			return writing(story.MissionFile, story.JarsPlan)
		case has("# Plan a mission"):
			return writing(story.MissionFile, story.JarsInterview)
		case has(scripted.Reviewing) && has("An agent tried a repair"):
			return writing(verdictPath.FindStringSubmatch(prompt)[1], `{"verdict":"accept","reason":"Both are there."}`)
		case has(scripted.Reviewing):
			return writing(verdictPath.FindStringSubmatch(prompt)[1], `{"verdict":"reject","reason":"The shelf is not named."}`)
		case has("The shelf is not named."):
			return writing("report.md", "7 on the top shelf")
		case has("# Feature 2:"):
			if !wasReached.Swap(true) {
				reached()
			}
			return writing("report.md", "7")
		case has("ran out of context"):
			return scriptedtest.Answer{Shell: "mkdir counts && tail -n 1 " + story.NotesFile + " > counts/top.md"}
		case has("# Feature 1:"):
			return scriptedtest.Answer{Shell: "echo seven jars >> " + story.NotesFile + " && echo a-flood-of-output", Overflow: has("a-flood-of-output")}
		}
		return scriptedtest.Answer{}
	}
}

func TestTheRealClaudeCarriesOutAMission(t *testing.T) {
	installed := testenv.Agent(t, "claude-agent-acp")
	node, err := filepath.EvalSymlinks(testenv.Program(t, "node"))
	require.NoError(t, err)
	testenv.Program(t, "bwrap")
	t.Parallel()
	if !scriptedtest.Isolated(t) {
		return
	}
	var running atomic.Pointer[story.Process]
	killed := make(chan error, 1)
	model := scriptedtest.NewModelFunc(t, jarsModel(func() { killed <- running.Load().Process.Kill() }))
	s := story.New(t, story.AsApp)
	s.Settings.Runner.AgentCommand = nil
	_, url := s.Serve("HARNESS_RUNNER_SLOTS=0", "HARNESS_RUNNER_TOKEN=join")
	modules, _, _ := strings.Cut(installed, "node_modules")
	join := func(name string) {
		running.Store(s.Spawn([]string{"HARNESS_SERVER_URL=" + url, "HARNESS_RUNNER_TOKEN=join", "HARNESS_TOOL_DIRS=" + modules + "," + filepath.Dir(node),
			"ANTHROPIC_API_KEY=a-dummy-key-for-the-scripted-model", "ANTHROPIC_BASE_URL=" + model.URL},
			"runner", "--sandbox", "bubblewrap", "--data-dir", filepath.Join(s.Dir, name)))
	}
	// A real agent is slow to start, and one reply may take several.
	await := func(happened func(reply string) bool) {
		t.Helper()
		require.Eventually(t, func() bool {
			replies := s.Replies("A")
			return len(replies) > 0 && (happened(replies[len(replies)-1]) || strings.Contains(replies[len(replies)-1], "Blocked"))
		}, 6*story.Patience, 50*time.Millisecond)
		require.NotContains(t, strings.Join(s.Replies("A"), ""), "Blocked")
	}
	ask := func(command, reply string) {
		t.Helper()
		s.Comment("A", command)
		await(func(got string) bool { return strings.Contains(got, reply) })
	}
	join("first")
	s.Configure("run:\n  verify: grep -q seven counts/top.md\n")
	s.Grow("A", "main")

	ask("/harness plan Report on the jars", "3 questions")
	ask(`/harness answer 1b 2a,c 3 "last quarter"`, "The plan: 2 features")
	ask("/harness revise Name the shelf too.", "names the total and the shelf")
	require.Equal(t, "PLANNING PENDING PENDING", s.Stages("A"))
	s.Comment("A", "/harness approve")
	await(func(string) bool { return len(killed) > 0 })
	require.NoError(t, <-killed)
	require.Equal(t, "IN_PROGRESS COMPLETE PENDING", s.Stages("A"))
	require.Equal(t, "seven jars", s.File("A", "counts/top.md"), "the fresh agent found what the first had noted")

	join("second")
	await(func(reply string) bool { return strings.Contains(reply, "Done: the mission's 2 features") })
	require.Equal(t, "COMPLETE COMPLETE COMPLETE", s.Stages("A"))
	require.Equal(t, "7 on the top shelf", s.File("A", "report.md"))
	s.Shows("A", "main", "a1", "a2", "Plan the mission", "Record the answers", "Plan the mission with the answers", "Revise the plan", "Approve the plan",
		"1: Count the jars", "Record 1 as completed", "2: Write the report", "Record 2 as completed")
}
