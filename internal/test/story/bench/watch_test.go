package bench

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// BenchmarkWatch times the real program on a watched chain of three: from the end of
// the last check to the prompt of the repair's agent, and from the approval to the merge.
func BenchmarkWatch(b *testing.B) {
	measured := figures{}
	for b.Loop() {
		timeWatch(story.New(b, story.AsApp), measured)
	}
	measured.report(b)
}

func timeWatch(s *story.Story, measured figures) {
	prompt := filepath.Join(s.Dir, "prompt")
	s.Agent(story.Fixing(scripted.SavePrompt(prompt), scripted.Write("a1", "mended\n")))
	server, _ := s.Serve("HARNESS_SWEEP_INTERVAL=1h", "HARNESS_AGENT_CLAUDE="+s.Settings.Runner.AgentCommand["claude"])
	s.Configure("run:\n  verify: test -s a1\n")
	s.Chain()
	report := func(name string, state forge.StatusState) {
		s.Repo.Report(s.Writer, standin.Result{Commit: s.Repo.Head("A"), Name: name, State: state})
	}
	rest := func(text string) {
		s.Until("A says "+text, func() bool { return strings.Contains(strings.Join(s.BotComments("A", "chain"), ""), text) })
		time.Sleep(time.Second)
	}
	timeUntil := func(figure string, act func(), happened func() bool) {
		begun := time.Now()
		act()
		s.Until(figure, happened)
		measured.time(figure, time.Since(begun))
	}

	report("lint", forge.Pending)
	report("unit", forge.Failure)
	s.Comment("C", "/harness watch --land")
	rest("for `lint` to end")
	timeUntil("check-to-prompt-ms", func() { report("lint", forge.Success) }, func() bool { _, err := os.Stat(prompt); return err == nil })

	rest("Waiting for the approval")
	report("lint", forge.Success)
	report("unit", forge.Success)
	rest("Waiting for the approval")
	reviewer := s.Forge.AddUser("reviewer", standin.Writer)
	timeUntil("approval-to-merge-ms", func() { s.Must(s.Repo.Review(reviewer, s.Pulls["A"], forge.Approved)) }, func() bool { return s.Pull("A").State == forge.Merged })
	s.Must(server.Process.Kill())
	server.ExitCode()
}
