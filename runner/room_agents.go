package runner

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/untrusted"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// An agentsRoom is the room in which a job's agents work, one after another.
type agentsRoom struct {
	*room
	outbox   string
	agentEnv []string
	// isSetUp is unset until setup has run, and again when what it started has been ended.
	isSetUp bool
}

func (s *jobSpace) openAgentsRoom(ctx context.Context, j job.Job, layers roomLayers) (*agentsRoom, error) {
	r := &agentsRoom{room: s.newRoom("agent")}
	// The store is outside the room, since clean rooms borrow from it while the room is out of sight.
	r.outbox, r.tree.Store, r.tree.Ignored = r.path("outbox"), s.dir.path("git"), j.Ignored
	if s.usesSnapshots() {
		r.workDir, r.homeDir = workInside, homeInside // as they were for the install
	}
	if err := r.open(ctx, layers, borrowCache, j.Agent, r.outbox); err != nil {
		s.runner.storage.discard(r.tree.Store)
		return nil, err
	}
	if s.runner.local {
		r.agentEnv = r.env
		return r, nil
	}
	home := s.runner.agentHome(j.Agent, r.proxy)
	// What the operator passes comes last, and so outranks the defaults.
	r.agentEnv = slices.Concat(r.env, home.Env, r.tree.By.Identity(), s.runner.passedEnv(), r.trustEnv)
	if err := r.writeHomeFiles(home.Files); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// writeHomeFiles replaces whatever a snapshot has in their way.
func (r *agentsRoom) writeHomeFiles(files map[string]string) error {
	home, err := os.OpenRoot(r.path(homeFolder))
	if err != nil {
		return err
	}
	defer home.Close()
	for name, content := range files {
		if err := putInHome(home, r.space.runner.owner, name, []byte(content)); err != nil {
			return err
		}
	}
	return nil
}

// putInHome makes a new file in a folder that is at most one deep. It follows no link out of the home.
func putInHome(home *os.Root, owner sandbox.Owner, name string, content []byte) error {
	dir := filepath.Dir(name)
	if err := errors.Join(home.MkdirAll(dir, 0o700), owner.Give(home.Lchown, dir), home.RemoveAll(name)); err != nil {
		return err
	}
	if err := untrusted.Create(home, name, 0o600, bytes.NewReader(content)); err != nil {
		return err
	}
	return owner.Give(home.Lchown, name)
}

// hideFromCleanRooms does for want of a sandbox what one would: it keeps a clean room from
// meeting this one's ports, or its files at the end of a link. Nothing may use the room until back is called.
func (r *agentsRoom) hideFromCleanRooms() (back func() error, err error) {
	if r.space.runner.settings.Sandboxed() {
		return func() error { return nil }, nil
	}
	if r.box.EndLingering() {
		r.isSetUp = false
	}
	away := r.dir + "-" + rand.Text()
	return func() error { return os.Rename(away, r.dir) }, os.Rename(r.dir, away)
}

// maxGitAnswer bounds what is read of the agent's own git.
const maxGitAnswer = 1 << 20

func (r *agentsRoom) agentsGit(ctx context.Context) func(dir string, args ...string) (string, error) {
	return func(dir string, args ...string) (string, error) {
		answer := &excerpt.Tail{Limit: maxGitAnswer}
		err := r.box.Run(ctx, sandbox.Command{Argv: append([]string{"git"}, args...), Env: r.env, Dir: filepath.Join(r.workDir, dir), Stdout: answer, Stderr: io.Discard})
		return strings.TrimSuffix(answer.String(), "\n"), err
	}
}

// launcher starts agents in the box. Their standard error loses its secrets
// here, before a cut for length can leave half of one.
func (r *agentsRoom) launcher(hide secrets) agent.Launcher {
	return func(ctx context.Context, cmd agent.Command) (*agent.Process, error) {
		if r.space.image != nil {
			cmd.Args, _ = r.space.runner.inImage(cmd.Args)
		}
		if cmd.Args == nil {
			return nil, agent.ErrMissing
		}
		inR, inW := io.Pipe()
		outR, outW := io.Pipe()
		errR, errW := io.Pipe()
		stderr := hide.writer(errW)
		ctx, cancel := context.WithCancel(ctx)
		process, err := r.box.Start(ctx, sandbox.Command{Argv: cmd.Args, Env: cmd.Env, Dir: cmd.Dir, Stdin: inR, Stdout: outW, Stderr: stderr})
		if err != nil {
			cancel()
			inW.Close()
			if errors.Is(err, exec.ErrNotFound) {
				err = errors.Join(agent.ErrMissing, err)
			}
			return nil, err
		}
		wait := func() error {
			err := process.Wait()
			stderr.flush()
			outW.Close()
			errW.Close()
			inR.Close()
			return err
		}
		kill := func() {
			cancel()
			outW.Close() // or output that nobody reads any more would hold up wait
			<-process.Ended()
		}
		return &agent.Process{Stdin: inW, Stdout: outR, Stderr: errR, Wait: wait, Kill: kill}, nil
	}
}
