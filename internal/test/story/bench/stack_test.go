package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
	"github.com/agentharness/agent-harness/runner/agent"
)

// newFile is work that conflicts with no other task's.
var newFile = scripted.Run("mktemp work.XXXXXXXX")

// timeCommand gives a command, and times it until its comment has the text. It has no deadline but the benchmark's.
func timeCommand(s *story.Story, branch, command, text string) time.Duration {
	before, begun := len(s.Replies(branch)), time.Now()
	s.Comment(branch, command)
	for ; ; time.Sleep(10 * time.Millisecond) {
		reply := strings.Join(s.Replies(branch)[before:], "")
		if strings.Contains(reply, text) {
			return time.Since(begun)
		}
		require.True(s.T, reply == "" || strings.Contains(reply, "⏳") || strings.Contains(reply, "⚙️"), reply)
	}
}

// buildAgent returns the command line of a scripted agent, from a folder that any user can read.
func buildAgent(b *testing.B, actions ...scripted.Action) []string {
	dir := b.TempDir()
	program, script := filepath.Join(dir, "agent"), filepath.Join(dir, "script.json")
	out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "./testdata/agent").CombinedOutput()
	require.NoError(b, err, "%s", out)
	require.NoError(b, errors.Join(scripted.New(scripted.Always(actions...)).Save(script), os.Chmod(script, 0o644), os.Chmod(program, 0o755), os.Chmod(dir, 0o755)))
	return []string{program, script}
}

// launchPlainly leaves out the search for an agent's descendants, which is the product's time.
func launchPlainly(ctx context.Context, command agent.Command) (*agent.Process, error) {
	cmd := exec.CommandContext(ctx, command.Args[0], command.Args[1:]...)
	cmd.Dir, cmd.Env = command.Dir, command.Env
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	process := &agent.Process{Stdin: stdin, Stdout: stdout, Stderr: stderr, Wait: cmd.Wait, Kill: func() { _ = cmd.Process.Kill() }}
	return process, errors.Join(inErr, outErr, errErr, cmd.Start())
}

// timeAgent starts an agent some times, with no server, runner or forge around it.
func timeAgent(b *testing.B, command []string, times int) time.Duration {
	dir, begun := b.TempDir(), time.Now()
	for range times {
		_, err := agent.Program{Name: "claude", Command: command, Launch: launchPlainly}.Run(b.Context(), agent.Request{Dir: dir, Prompt: "Do a task."})
		require.NoError(b, err)
	}
	return time.Since(begun)
}

// BenchmarkSpecToTrunk takes a real task list to a chain with one comment, and to the trunk with another.
// The product's own time is the whole, less the time in which the stand-in forge answers and that of the agent alone.
func BenchmarkSpecToTrunk(b *testing.B) {
	command := buildAgent(b, newFile)
	b.Run("none", func(b *testing.B) { specToTrunk(b, command, "none") })
	b.Run("bubblewrap", func(b *testing.B) {
		testenv.Program(b, "bwrap")
		specToTrunk(b, command, "bubblewrap")
	})
}

func specToTrunk(b *testing.B, command []string, sandbox string) {
	sample := testenv.Sample(b, "tasks", "Sorcha-Platform__Sorcha__020-validator-engine-validation.md")
	measured := figures{}
	for b.Loop() {
		s := story.New(b, story.AsApp)
		s.Repo.SetRules(standin.Rules{Methods: []standin.Method{standin.Squash}, AutoDelete: true})
		list := strings.NewReplacer("- [x]", "- [ ]", "- [X]", "- [ ]").Replace(s.Read(sample))
		server, _ := s.Serve("HARNESS_SWEEP_INTERVAL=1h", "HARNESS_SANDBOX="+sandbox,
			"HARNESS_AGENT_CLAUDE="+shellquote.Join(command...), "HARNESS_TOOL_DIRS="+filepath.Dir(command[0]))
		s.Planned(list, "run:\n  verify: ls work.*\n")

		stacking := timeCommand(s, "issue", "/harness run all --stack", "Done")
		branches := s.Opened()
		landing := timeCommand(s, branches[len(branches)-1], "/harness land", "Landed")
		forgeTime := s.Forge.Busy()

		tasks := s.Progress("main").State().Tasks
		require.GreaterOrEqual(b, len(tasks), 45)
		for _, task := range tasks {
			require.True(b, task.Status.Finished(), task.ID)
		}
		require.Len(b, s.Files("main"), len(tasks)+7, "a file for each task, beside the README, the settings and the spec's five")
		for _, branch := range branches {
			require.Equal(b, forge.Merged, s.Pull(branch).State)
		}
		s.Must(server.Process.Kill())
		server.ExitCode()
		phases := time.Duration(len(branches))
		measured.add("tasks", float64(len(tasks)))
		measured.add("phases", float64(phases))
		measured.time("stack-ms/phase", stacking/phases)
		measured.time("land-ms/phase", landing/phases)
		measured.time("whole-ms/phase", (stacking+landing)/phases)
		agentTime := timeAgent(b, command, len(tasks))
		measured.time("agent-ms/phase", agentTime/phases)
		measured.time("forge-ms/phase", forgeTime/phases)
		measured.time("own-ms/phase", (stacking+landing-agentTime-forgeTime)/phases)
		measured.time("cpu-ms/phase", (server.ProcessState.UserTime()+server.ProcessState.SystemTime())/phases)
	}
	measured.report(b)
}

// BenchmarkParallelStories times one story and four, on four slots, with an agent that takes ten seconds.
func BenchmarkParallelStories(b *testing.B) {
	var list string
	for n := 1; n <= 4; n++ {
		list += fmt.Sprintf("## Phase %d: User Story %[1]d\n\n- [ ] T00%[1]d [US%[1]d] Tell story %[1]d\n\n", n)
	}
	timeRun := func(what string, pulls int) time.Duration {
		s := story.New(b, story.AsApp)
		s.Agent()
		server, _ := s.Serve("HARNESS_SWEEP_INTERVAL=1h", "HARNESS_RUNNER_SLOTS=4")
		s.Planned(list, "run:\n  verify: ls work.*\n", scripted.Always(scripted.Sleep(10*time.Second), newFile))
		took := timeCommand(s, "issue", "/harness run "+what+" --stack --parallel", "Done")
		require.Len(b, s.Opened(), pulls)
		s.Must(server.Process.Kill())
		return took
	}
	measured := figures{}
	for b.Loop() {
		one, four := timeRun("US1", 1), timeRun("all", 4)
		measured.time("one-ms", one)
		measured.time("four-ms", four)
		measured.add("four/one", four.Seconds()/one.Seconds())
	}
	measured.report(b)
}
