package checkout

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/datadir"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/runner"
	"github.com/agentharness/agent-harness/runner/profile"
)

// localRunner runs the user's own agent, with their environment and login. Its
// worktrees are not under .git, since test tools and agents treat such paths specially.
func (c *Checkout) localRunner(ctx context.Context, agent string) (_ *runner.Runner, dir string, err error) {
	settings, err := c.agentSettings(agent)
	if err != nil {
		return nil, "", err
	}
	settings.Environ = c.withOwnImports(ctx, settings.Environ)
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, "", err
	}
	sum := sha256.Sum256([]byte(c.Root))
	dir = filepath.Join(cache, "harness", fmt.Sprintf("%.50s-%x", filepath.Base(c.Root), sum[:6]))
	own, err := runner.NewLocal(settings, dir, zerolog.Nop())
	return own, dir, err
}

// requireCopyable refuses a repository that the runner's mirror could not fetch from, before any task is marked as blocked.
func (c *Checkout) requireCopyable(ctx context.Context) error {
	head, err := c.Git.Resolve(ctx, "HEAD")
	if err != nil || head == "" {
		return err
	}
	if len(head) == 2*sha256.Size {
		return refusal.Errorf("This repository has SHA-256 ids, and a run needs one with SHA-1 ids.")
	}
	lacks, err := c.Git.LacksHistory(ctx, head)
	if err != nil || !lacks {
		return err
	}
	remote, err := c.Git.Promisor(ctx)
	if err != nil {
		return err
	}
	return refusal.Errorf("This is a partial clone, and a run needs the files of the whole history. Get them with:\n"+
		"  git config --unset %s\n  git fetch --refetch %s", shellWords("remote."+remote+".partialCloneFilter"), shellWords(remote))
}

// requireCommittable refuses a spec that git ignores, since a run has only what is committed.
func (c *Checkout) requireCommittable(ctx context.Context, s *spec.Spec, r *run.Run) error {
	needed := kinds.Of(r).SpecFile
	if needed == nil {
		return nil
	}
	file := s.File(needed(s))
	if ignored, err := c.Git.Ignores(ctx, file); err != nil || !ignored {
		return err
	}
	return refusal.Errorf("Git ignores %s, and a run has only what is committed. This shows the rule to take out:\n  %s",
		file, shellWords("git", "check-ignore", "--verbose", filepath.Join(c.Root, file)))
}

// otherRunnerDirs lists the runners' folders of the user's other checkouts. One that was deleted has no run of its own to clear up after it.
func otherRunnerDirs(dir string) (others []datadir.Dir) {
	entries, _ := os.ReadDir(filepath.Dir(dir)) // what cannot be listed waits for the next run
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != filepath.Base(dir) {
			others = append(others, datadir.Dir(filepath.Join(filepath.Dir(dir), entry.Name())))
		}
	}
	return others
}

// agentSettings applies agents.*Path, unless HARNESS_AGENT_<NAME> gives a whole command line.
func (c *Checkout) agentSettings(agent string) (config.Runner, error) {
	settings := config.Runner{
		Environ:   git.UserEnv(),
		JobMemory: os.Getenv("HARNESS_JOB_MEMORY"), JobDisk: os.Getenv("HARNESS_JOB_DISK"), JobProcesses: os.Getenv("HARNESS_JOB_PROCESSES"),
		DiskReserve: os.Getenv("HARNESS_DISK_RESERVE"),
	}
	given, err := profile.Commands(settings)
	paths := c.Config.Agents
	path := map[string]string{"claude": paths.ClaudePath, "gemini": paths.GeminiPath, "codex": paths.CodexPath, "aider": paths.AiderPath}[agent]
	if err != nil || given[agent] != nil || path == "" || path == agent {
		return settings, err
	}
	if home, ok := strings.CutPrefix(path, "~/"); ok {
		path = filepath.Join(os.Getenv("HOME"), home)
	} else if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = filepath.Join(c.Root, path)
	}
	program, err := exec.LookPath(path)
	if err != nil {
		return settings, refusal.Errorf("agents.%sPath in %s names no program: %v.", agent, config.RepoFile, err)
	}
	// claude and codex speak ACP through an adapter. The path can name either.
	agentProfile := profile.For(agent)
	if agentProfile.PathVariable != "" && !strings.Contains(filepath.Base(program), "acp") {
		settings.Environ = append(settings.Environ, agentProfile.PathVariable+"="+program)
	} else {
		settings.AgentCommand = map[string]string{agent: shellquote.Join(append([]string{program}, agentProfile.Command[1:]...)...)}
	}
	return settings, nil
}
