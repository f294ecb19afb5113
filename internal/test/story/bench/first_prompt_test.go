package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// prompted is the agent's first answer, which a job's log shows at once.
const prompted = "I have the prompt."

// BenchmarkFirstPrompt times the real program from a command's webhook to the agent's first prompt, warm, at 20,000 files.
// Its peer is git worktree add or, with 30,000 installed files, the install itself, which here needs no network.
func BenchmarkFirstPrompt(b *testing.B) {
	agent := buildAgent(b, scripted.Say(prompted), scripted.NeedsPerson("This is a benchmark."))
	for _, sandbox := range []string{"none", "bubblewrap"} {
		b.Run(sandbox, func(b *testing.B) {
			s := serveManyFiles(b, agent, sandbox)
			s.WithSpec("")
			tree := filepath.Join(s.Dir, "worktree")
			compareFirstPrompt(b, s, "git-worktree-ms", func() { s.Git("worktree", "add", "--quiet", "--detach", tree) }, func() { s.Git("worktree", "remove", tree) })
		})
	}
	b.Run("installed", func(b *testing.B) {
		const install = "npm ci --offline --no-audit --no-fund"
		node, err := filepath.EvalSymlinks(testenv.Program(b, "node"))
		require.NoError(b, err)
		s, project := serveManyFiles(b, agent, "bubblewrap", filepath.Dir(filepath.Dir(node))), b.TempDir()
		shell := func(script string) {
			cmd := exec.CommandContext(b.Context(), "sh", "-ec", script)
			cmd.Dir, cmd.Env = project, append(os.Environ(), "npm_config_cache="+b.TempDir())
			out, err := cmd.CombinedOutput()
			require.NoError(b, err, "%s", out)
		}
		s.OnMain("add the dependencies", packDependencies(s, project, shell)...)
		s.WithSpec("run:\n  install: " + install + "\n")
		compareFirstPrompt(b, s, "install-ms", func() { shell(install) }, func() { shell("test $(find node_modules -name '*.js' | wc -l) = 30000; rm -r node_modules") })
	})
}

func serveManyFiles(b *testing.B, agent []string, sandbox string, tools ...string) *story.Story {
	s := story.New(b, story.AsApp)
	importShape(s, 20_000, 1)
	s.Serve("HARNESS_SWEEP_INTERVAL=1h", "HARNESS_SANDBOX="+sandbox, "HARNESS_AGENT_CLAUDE="+shellquote.Join(agent...),
		"HARNESS_TOOL_DIRS="+strings.Join(append(tools, filepath.Dir(agent[0])), ","))
	return s
}

// packDependencies makes a Node project with 100 packages of 300 files, and returns its files' names and contents.
func packDependencies(s *story.Story, project string, shell func(script string)) (files []string) {
	for i := range 300 {
		dir := filepath.Join(project, "package", "lib", fmt.Sprint(i%30))
		s.Must(os.MkdirAll(dir, 0o755))
		s.Must(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".js")), []byte(strings.Repeat(fmt.Sprintf("// line of file %d\n", i), 200)), 0o644))
	}
	shell(`for i in $(seq 100); do echo "{\"name\": \"p$i\", \"version\": \"1.0.0\"}" > package/package.json; tar -czf p$i.tgz package; done
		rm -r package; echo {} > package.json; echo node_modules > .gitignore; npm install --offline --no-audit --package-lock-only ./*.tgz`)
	entries, err := os.ReadDir(project)
	s.Must(err)
	for _, entry := range entries {
		files = append(files, entry.Name(), s.Read(filepath.Join(project, entry.Name())))
	}
	return files
}

func compareFirstPrompt(b *testing.B, s *story.Story, metric string, peer, undo func()) {
	logs := filepath.Join(s.Settings.DataDir, "runner", "logs", "*")
	firstPrompt := func() time.Duration {
		earlier, _ := filepath.Glob(logs)
		before, begun := len(s.Replies("A")), time.Now()
		s.Comment("A", "/harness run T003")
		for log := ""; !strings.Contains(log, prompted); time.Sleep(2 * time.Millisecond) {
			if now, _ := filepath.Glob(logs); len(now) > len(earlier) {
				log = s.Read(now[len(now)-1])
				require.True(b, strings.Contains(log, prompted) || !strings.Contains(log, "== Stopped"), log)
			}
		}
		took := time.Since(begun)
		s.Until("the run ends", func() bool { return strings.Contains(strings.Join(s.Replies("A")[before:], ""), "Blocked") })
		quiet(s)
		return took
	}
	cold := firstPrompt()
	measured := figures{}
	measured.time("cold-ms", cold)
	for b.Loop() {
		measured.time("harness-ms", firstPrompt())
		begun := time.Now()
		peer()
		measured.time(metric, time.Since(begun))
		undo()
		quiet(s)
	}
	measured.report(b)
}
