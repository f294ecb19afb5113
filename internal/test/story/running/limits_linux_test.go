package running

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestAJobOverItsMemoryIsStoppedByNameWhileAnotherGoesOn(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.RunnerSlots, s.Settings.Runner.JobMemory = 2, "120MiB"
	honest := s.Gate()
	s.Agent(story.Task("T002", honest.Action(), scripted.Write("paint", "red\n")),
		story.Task("T003", scripted.Write("count", "3\n"), scripted.Run("head -c 150M /dev/zero | tail -c 150M | sleep 60")))
	s.WithSpec("")
	s.Grow("B", "main")
	s.Start()
	s.Comment("B", "/harness run T002")
	honest.Await()
	s.Comment("A", "/harness run T003")
	s.UntilReply("A", "Blocked")
	honest.Open()
	s.Settle()

	s.Says(s.Replies("A")[0], "memory limit", "`HARNESS_JOB_MEMORY`", "its limit is 120 MiB", "The work so far is kept")
	require.Equal(t, "3", s.File(s.WipBranches()[0], "count"))
	require.Equal(t, "red", s.File("B", "paint"))
}

func TestARunInACheckoutHasTheLimitsToo(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(story.Task("T003", scripted.Write("count", "3\n"), scripted.Run("head -c 20M /dev/zero > big")))
	s.WithoutServer()
	s.WithSpec("")
	s.Git("switch", "--quiet", "A")
	run := s.Spawn([]string{"HARNESS_JOB_DISK=10 MB"}, "run", "T003")
	require.Equal(t, 1, run.ExitCode())
	s.Says(run.Output.String(), "HARNESS_JOB_DISK", "limit of 10 MB", "big (")
	kept := s.Git("for-each-ref", "--format=%(refname)", "refs/heads/harness/wip")
	require.Equal(t, "count", s.Git("diff", "--name-only", "A", kept, "--", ":!specs"))
}
