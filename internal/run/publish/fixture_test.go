package publish

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
)

const (
	shelf     = "specs/001-shelf"
	tasksFile = shelf + "/tasks.md"
	taskList  = "# Tasks\n\n## Phase 1: Setup\n\n- [ ] T002 Paint it\n- [ ] T003 Count the items\n"
	verified  = "run: {verify: 'true'}"
)

// bench is a real repository in which the test plays the runner, and the people who push to the branch A.
type bench struct {
	*testing.T
	dir       string
	publisher *Publisher
	run       *run.Run
	// branches has the head of A, and of any kept work.
	branches map[string]string
	Delivery
}

// newBench gives a run of some tasks its first job.
func newBench(t *testing.T, settings string, ids ...string) *bench {
	b := &bench{T: t, dir: t.TempDir()}
	b.git("init", "--quiet", "--template=")
	b.commit("root", "README", "A shelf\n")
	b.branches = map[string]string{"A": b.commit("spec", tasksFile, taskList)}
	repo := git.Open(filepath.Join(b.dir, ".git"))
	t.Cleanup(func() { require.NoError(t, repo.Close()) })
	parsed, err := config.ParseRepo([]byte(settings))
	require.NoError(t, err)
	b.publisher = &Publisher{Git: repo, Config: parsed, By: git.Committer{Name: "bot", Email: "bot@example.com"},
		PinRefs: repo.SetRefs, Waiting: func(*spec.Spec) error { return nil }}
	s, err := spec.Load(repo.FS(t.Context(), b.branches["A"]), spec.FolderAt(shelf))
	require.NoError(t, err)
	selection, err := s.Select(strings.Join(ids, ","), false)
	require.NoError(t, err)
	b.run = &run.Run{ID: "1-1", Kind: kinds.Tasks, State: run.Active, Pull: forge.Pull{Number: 1, Branch: "A"},
		Phases: kinds.TaskPhases(selection), Request: run.Request{Spec: shelf, Agent: "claude"}}
	b.nextJob()
	return b
}

func (b *bench) try(args ...string) (string, error) {
	cmd := exec.CommandContext(b.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir, cmd.Env = b.dir, append(git.UserEnv(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func (b *bench) git(args ...string) string {
	b.Helper()
	out, err := b.try(args...)
	require.NoError(b, err, out)
	return out
}

// commit takes pairs of a path and its text. An empty text deletes the file.
func (b *bench) commit(subject string, files ...string) string {
	b.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(b.dir, files[i])
		require.NoError(b, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(b, os.WriteFile(path, []byte(files[i+1]), 0o600))
		if files[i+1] == "" {
			require.NoError(b, os.Remove(path))
		}
	}
	b.git("add", "--all")
	b.git("commit", "--quiet", "--allow-empty", "--message", subject)
	return b.git("rev-parse", "HEAD")
}

// moveBranch is a person's push to A.
func (b *bench) moveBranch(files ...string) {
	b.git("checkout", "--quiet", "--detach", b.branches["A"])
	b.branches["A"] = b.commit("meanwhile", files...)
}

func (b *bench) nextJob() {
	b.Helper()
	j, err := b.publisher.NextJob(b.Context(), b.branches["A"], b.branches, kinds.Input{Run: b.run})
	require.NoError(b, err)
	b.run.Job, b.Delivery = j.ID, Delivery{Job: *j, Bundle: filepath.Join(b.dir, ".git", j.ID+".bundle")}
	b.git("checkout", "--quiet", "--detach", j.Start)
}

// succeed reports that the job's tasks are done and checked, with all that has been committed.
func (b *bench) succeed() {
	head := b.git("rev-parse", "HEAD")
	b.Result = job.Result{Head: head}
	if b.Job.Verify != nil {
		b.Result.Verify = job.Verification{Commands: []string{"true"}, Passed: true, Commit: head}
	}
	for _, task := range b.Job.Tasks {
		b.Result.Tasks = append(b.Result.Tasks, job.TaskResult{ID: task.ID, Outcome: job.Changed, StartedAt: time.Now()})
	}
	if head != b.Job.Base {
		b.git("update-ref", job.BundleRef, head)
		b.git("bundle", "create", "--quiet", b.Bundle, job.BundleRef)
	}
}

func (b *bench) conclude() {
	b.Helper()
	require.NoError(b, b.publisher.Conclude(b.Context(), b.run, b.Delivery, b.branches["A"]))
}

// keep gives the work of a run that stopped its branch, and begins a retry.
func (b *bench) keep() (branch string) {
	branch = b.run.WIPBranch()
	b.run.Kept.Branch, b.branches[branch] = branch, b.run.Kept.Head
	b.run = b.run.Retry("1-2")
	return branch
}

func (b *bench) says(parts ...string) {
	b.Helper()
	for _, part := range parts {
		require.Contains(b, render.Run(b.run, render.RunStatus{}), part)
	}
}

// pushes lists the subjects that the run is about to add to A.
func (b *bench) pushes() []string {
	b.Helper()
	require.Equal(b, run.Pushing, b.run.Stage(), render.Run(b.run, render.RunStatus{}))
	b.git("merge-base", "--is-ancestor", b.branches["A"], b.run.Pushing.Head)
	return strings.Split(b.git("log", "--reverse", "--format=%s", b.branches["A"]+".."+b.run.Pushing.Head), "\n")
}

// keeps lists the files, other than progress, that any commit of the kept work touches.
func (b *bench) keeps() string {
	if b.run.Kept == nil {
		return ""
	}
	require.Equal(b, b.run.Kept.Head, b.git("rev-parse", b.run.Ref()))
	return strings.Join(strings.Fields(b.git("log", "--reverse", "--format=", "--name-only", b.run.Kept.Base+".."+b.run.Kept.Head+"~")), " ")
}
