package running

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestACompletedTaskIsDoneAgain(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(
		scripted.On("for this run\n\nUse oak.", scripted.NeedsPerson("There is no oak.")),
		scripted.On("asks for it to be done again", scripted.Write("T001", "better\n")))
	s.WithSpec("run:\n  verify: grep better T001\n")
	s.Says(s.Say("A", "/harness run T001"), "`T001` is completed", "`--again`")

	s.Says(s.Say("A", "/harness run T001 --again\nUse oak."), "Blocked", "There is no oak.")
	s.Says(s.Say("A", "/harness run T001 --again"), "✅ Done: `T001`", "grep better T001")

	require.Equal(t, "better", s.File("A", "T001"))
	require.Equal(t, tasklist.Completed, s.TaskStatus("A", "T001"))
}
