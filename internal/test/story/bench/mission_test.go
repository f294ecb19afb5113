package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// BenchmarkMission times the real program from an approval to a complete mission
// of 10 features and of 100, with an agent that takes no time to think. Each
// feature leaves 4 KiB of artifact and 1 KiB of notes. The CPU time is the
// server's, with its git and its agents.
func BenchmarkMission(b *testing.B) {
	measured := figures{}
	for b.Loop() {
		few, many := timeMission(story.New(b, story.AsApp), 10), timeMission(story.New(b, story.AsApp), 100)
		measured.time("10-features-ms", few.wall)
		measured.time("100-features-ms", many.wall)
		measured.add("wall-ratio", float64(many.wall)/float64(few.wall))
		measured.add("cpu-ratio", float64(many.cpu)/float64(few.cpu))
		measured.add("longest-prompt-KiB", float64(many.longestPrompt)/1024)
		require.LessOrEqual(b, many.longestPrompt, spec.DefaultBudget)
	}
	measured.report(b)
}

type missionCost struct {
	wall, cpu     time.Duration
	longestPrompt int
}

func timeMission(s *story.Story, size int) (cost missionCost) {
	var features []string
	for i := 1; i <= size; i++ {
		features = append(features, fmt.Sprintf(`{"id":%d,"description":"Count shelf %[1]d","context":{"shelf":%[1]d},"output_artifacts":["counts/%[1]d.md"]}`, i))
	}
	prompts := filepath.Join(s.Dir, "prompts")
	s.Agent(scripted.Always(scripted.SavePrompt(prompts), scripted.Run(
		`mkdir -p counts; n=$(($(ls counts | wc -l) + 1)); yes "jar $n" | head -c 4096 > counts/$n.md; yes "note $n" | head -c 1024 >> `+story.NotesFile)))
	server, _ := s.Serve("HARNESS_SWEEP_INTERVAL=1h")
	s.WithMission(`{"mission_root":"Count the jars","tasks":[` + strings.Join(features, ",\n") + "]}")
	s.Comment("A", "/harness plan")
	s.UntilReply("A", "The plan:")

	begun := time.Now()
	s.Comment("A", "/harness approve")
	for reply := ""; !strings.Contains(reply, "Done"); time.Sleep(20 * time.Millisecond) {
		reply = strings.Join(s.Replies("A")[1:], "")
		require.NotContains(s.T, reply, "Blocked")
		require.Less(s.T, time.Since(begun), time.Duration(size)*story.Patience)
	}
	cost.wall = time.Since(begun)
	require.Equal(s.T, "COMPLETE"+strings.Repeat(" COMPLETE", size), s.Stages("A"))
	s.Must(server.Process.Signal(syscall.SIGTERM))
	require.Zero(s.T, server.ExitCode())
	cost.cpu = server.ProcessState.UserTime() + server.ProcessState.SystemTime()

	told, err := os.ReadFile(prompts)
	s.Must(err)
	for prompt := range strings.SplitSeq(string(told), scripted.PromptEnd) {
		cost.longestPrompt = max(cost.longestPrompt, len(prompt))
	}
	return cost
}
