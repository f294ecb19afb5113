package runner

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/internal/test/testenv"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.RunHelper()
	scriptedtest.RunIfAgent()
	serveIfAsked()
	os.Exit(m.Run())
}

// repairing is in the prompt of each repair, and in no other.
const repairing = "Find the cause and fix it."

// A fixture is a repository, a job on it with one task, and a runner's settings.
type fixture struct {
	testing.TB
	origin, data string
	sharedDir    string
	notes        map[string]*note
	checkpoints  []job.Checkpoint
	// trace, if set, is what the server would be shown.
	trace      *trace
	settings   config.Runner
	job        job.Job
	progress   []job.Progress
	onProgress func(job.Progress)
	runner     *Runner
	steers     steers
	// copies makes the host one without overlays.
	copies bool
}

func newFixture(t testing.TB) *fixture {
	testenv.Slow(t, "runs whole jobs")
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	f := &fixture{
		TB: t, origin: filepath.Join(root, "origin"), data: filepath.Join(root, "data"),
		settings: config.Runner{Sandbox: "none", Environ: []string{"PATH=" + os.Getenv("PATH")}},
		job: job.Job{
			ID: "job-1", Repo: "repo", Branch: "001-greet", Ref: "refs/heads/001-greet", Agent: "claude",
			Tasks:  []job.Task{{ID: "T001", Prompt: "Do the first task.", Message: "First task"}},
			Limits: job.Limits{Steps: 5}, Author: job.Author{Name: "harness", Email: "harness@example.com"},
		},
	}
	f.sharedDir, f.notes = filepath.Join(root, "shared"), map[string]*note{}
	f.settings.ToolDirs = []string{f.sharedDir}
	require.NoError(t, errors.Join(os.Mkdir(f.origin, 0o755), os.Mkdir(f.sharedDir, 0o755), os.Chmod(f.sharedDir, 0o755)))
	f.git("init", "--quiet", "--initial-branch=001-greet")
	f.commit(map[string]string{"README.md": "read me\n", "specs/tasks.md": "- [ ] T001\n", ".gitignore": "*.ignored\n"})
	return f
}

func newSandboxedFixture(t testing.TB) *fixture {
	testenv.Program(t, "bwrap")
	f := newFixture(t)
	f.settings.Sandbox = "bubblewrap"
	f.showProgram("git")
	return f
}

// showProgram adds the folder that a program is installed under to the tools.
func (f *fixture) showProgram(name string) {
	prefix := filepath.Dir(filepath.Dir(testenv.Program(f, name)))
	if prefix != "/" {
		f.settings.ToolDirs = append(f.settings.ToolDirs, prefix)
	}
}

// inBothModes runs a test without a sandbox and with one.
func inBothModes(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	t.Run("none", func(t *testing.T) { test(t, newFixture(t)) })
	t.Run("bubblewrap", func(t *testing.T) { test(t, newSandboxedFixture(t)) })
}

func (f *fixture) git(args ...string) string {
	f.Helper()
	// Maintenance would go on in the background while the folder is removed.
	cmd := exec.CommandContext(f.Context(), "git", append([]string{"-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir = f.origin
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}, git.Committer{Name: "writer", Email: "writer@example.com"}.Identity()...)
	out, err := cmd.CombinedOutput()
	require.NoError(f, err, "%s", out)
	return strings.TrimSpace(string(out))
}

func writeFile(t testing.TB, path, content string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// commit adds files to the branch, and makes that the job's base.
func (f *fixture) commit(files map[string]string) {
	for name, content := range files {
		writeFile(f, filepath.Join(f.origin, name), content)
	}
	f.git("add", "--all")
	f.git("commit", "--quiet", "--message=Earlier work")
	f.job.Base = f.git("rev-parse", "HEAD")
	f.job.Start = f.job.Base
}

// script makes the scripted agent the job's. It saves each prompt.
func (f *fixture) script(rules ...scripted.Rule) {
	for i, rule := range rules {
		rules[i].Do = append([]scripted.Action{scripted.SavePrompt(f.note("prompts"))}, rule.Do...)
	}
	command := scriptedtest.Command(f, rules...)
	script := command[len(command)-1]
	require.NoError(f, os.Chmod(script, 0o644))
	f.settings.AgentCommand = map[string]string{f.job.Agent: shellquote.Join(command...)}
	f.settings.ToolDirs = append(f.settings.ToolDirs, command[0], script)
}

func (f *fixture) do(actions ...scripted.Action) { f.script(scripted.Always(actions...)) }

func (f *fixture) verify(command string) { f.job.Verify = []job.Check{{Command: command}} }

func (f *fixture) addTask() {
	f.job.Tasks = append(f.job.Tasks, job.Task{ID: "T002", Prompt: "Do the second task.", Message: "Second task"})
}

func (f *fixture) prompts() []string {
	return strings.Split(strings.TrimSuffix(f.noted("prompts"), scripted.PromptEnd), scripted.PromptEnd)
}

func (f *fixture) open() *Runner {
	if f.runner == nil {
		var err error
		if f.settings.AgentCommand == nil && len(f.job.Tasks) == 0 {
			f.do() // or a check that fails would start whatever claude this machine has
		}
		f.runner, err = New(f.settings, f.data, zerolog.Nop())
		require.NoError(f, err)
		f.runner.lacksOverlays.Store(f.copies)
		f.Cleanup(func() { require.NoError(f, f.runner.Close()) })
	}
	return f.runner
}

func (f *fixture) execute() job.Result { return f.executeIn(f.Context()) }

// executeIn runs the job, checks what holds for each, and fetches the bundle into the origin.
func (f *fixture) executeIn(ctx context.Context) job.Result {
	f.Helper()
	bundle := filepath.Join(f.TempDir(), "bundle")
	result := f.open().execute(ctx, f.job, git.Remote{URL: filepath.Join(f.origin, ".git")}, bundle, job.Observer{
		Progress: func(p job.Progress) {
			f.progress = append(f.progress, p)
			if f.onProgress != nil {
				f.onProgress(p)
			}
		},
		Checkpoint: func(c job.Checkpoint) { f.checkpoints = append(f.checkpoints, c) },
	}, f.runner.secretsWith(), f.trace, &f.steers)
	f.requireNoWorktree()
	if result.Head == "" || result.Head == f.job.Base {
		return result
	}
	f.git("-c", "fetch.fsckObjects=true", "fetch", "--quiet", bundle, job.BundleRef)
	require.Equal(f, result.Head, f.git("rev-parse", "FETCH_HEAD"))
	return result
}

func (f *fixture) requireNoWorktree() {
	f.Helper()
	left, err := os.ReadDir(filepath.Join(f.data, "runner", "jobs"))
	require.NoError(f, err)
	require.Empty(f, left)
}

func (f *fixture) succeed() job.Result {
	f.Helper()
	result := f.execute()
	require.Nil(f, result.Stop, "%s", f.transcript())
	return result
}

func (f *fixture) stopFor(cause job.Cause) job.Result {
	f.Helper()
	result := f.execute()
	require.NotNil(f, result.Stop, "%s", f.transcript())
	require.Equal(f, cause, result.Stop.Cause, result.Stop.Detail)
	return result
}

// transcript returns the latest job's log.
func (f *fixture) transcript() string {
	logs, _ := filepath.Glob(filepath.Join(f.data, "runner", "logs", "*"))
	if len(logs) == 0 {
		return ""
	}
	content, err := os.ReadFile(logs[len(logs)-1])
	require.NoError(f, err)
	return string(content)
}

// history describes each commit above the base, oldest first, as "subject: paths".
func (f *fixture) history(result job.Result) (commits []string) {
	for id := range strings.FieldsSeq(f.git("rev-list", "--reverse", f.job.Base+".."+result.Head)) {
		subject, paths, _ := strings.Cut(f.git("-c", "core.quotePath=false", "show", "--format=%s", "--name-only", "--no-renames", id), "\n\n")
		commits = append(commits, subject+": "+strings.ReplaceAll(paths, "\n", " "))
	}
	return commits
}

func (f *fixture) file(result job.Result, name string) string {
	return f.git("show", result.Head+":"+name)
}
