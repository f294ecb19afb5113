package runner

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/grant"
	"github.com/agentharness/agent-harness/runner/image"
	"github.com/agentharness/agent-harness/runner/sandbox"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

func (r *Runner) newImageStore() *image.Store {
	allowed := r.allowed.ForPulls()
	return &image.Store{Shelf: r.storage.shelf, Registries: image.Registries{Allowed: allowed, Transport: r.route.Restrict(allowed, time.Minute), Logins: r.dockerFolder()}}
}

// dockerFolder is where `docker login` keeps the logins of the runner's user. It is empty for one without a home.
func (r *Runner) dockerFolder() string {
	dir := r.getenv("DOCKER_CONFIG")
	if home := r.getenv("HOME"); home != "" {
		dir = cmp.Or(dir, filepath.Join(home, ".docker"))
	}
	return dir
}

// useImage gives the job's rooms their root, if the repository names one. The mirror must have the default branch.
func (s *jobSpace) useImage(ctx context.Context, onPull func(name string)) (err error) {
	if s.imageName != "" && s.image == nil {
		s.image, err = s.getImage(ctx, onPull)
	}
	if err == nil {
		s.runner.storage.caches.dropIfOtherImage(s.repo, s.imageDigest())
	}
	return err
}

func (s *jobSpace) getImage(ctx context.Context, onPull func(name string)) (_ *image.Image, err error) {
	r, name := s.runner, s.imageName
	if !r.settings.Sandboxed() {
		return nil, stop(job.NoSandbox, "run.image needs one, and this runner has HARNESS_SANDBOX=none. Use run.labels to choose a runner with a sandbox, or remove run.image.")
	}
	if name == image.Devcontainer {
		err = r.storage.withMirror(ctx, s.repo, func(mirror *git.Repo) error {
			name, err = image.OfDevcontainer(mirror.FS(ctx, s.trunk))
			return err
		})
		if err != nil {
			return nil, stop(job.ImageFailed, "%v", err)
		}
	}
	limit := r.shelfLimit
	if disk, err := quota.SpaceOf(string(s.dir)); err == nil {
		limit = min(limit, disk.Free/2)
	}
	found, err := r.images().Get(ctx, image.Request{
		Name: name, Limit: limit, OnPull: func() { onPull(name) },
		MayLogIn: func(registry string) bool { return r.grants.Allows(s.fullName, grant.Registry, registry) },
	})
	if err != nil {
		return nil, stop(job.ImageFailed, "%s: %v", name, err)
	}
	return found, nil
}

// imageDigest is empty for a job that has the host's system.
func (s *jobSpace) imageDigest() string {
	if s.image == nil {
		return ""
	}
	return s.image.Digest
}

func (e *execution) useImage(ctx context.Context) error {
	if err := e.space.useImage(ctx, func(name string) { e.announce("Pulling " + name) }); err != nil || e.space.image == nil {
		return err
	}
	root := e.space.image
	e.transcript.add("The image " + root.Name + " is " + root.Digest + "\n")
	if root.IsStale {
		e.announce("The registry does not answer, so this is the last known " + root.Name)
	}
	return nil
}

// inImage returns the command line that starts one of the runner's programs in an image, or nil if the runner lacks it.
// A script for Node.js gets the runner's, since the image may have none, or one for the project alone.
func (r *Runner) inImage(command []string) (words []string, isNode bool) {
	program := r.findOnHost(command[0])
	if program == "" {
		return nil, false
	}
	words = append([]string{sandbox.FromHost(program)}, command[1:]...)
	node := nodeOf(program)
	if node == nil {
		return words, false
	}
	if found := r.findOnHost(node[0]); found != "" {
		return slices.Concat([]string{sandbox.FromHost(found)}, node[1:], words), true
	}
	return words, false
}

// nodeOf returns the words of a script's #! line from node on. It is nil for any other program.
func nodeOf(program string) []string {
	const longestLine = 256 // the kernel's
	file, err := os.Open(program)
	if err != nil {
		return nil
	}
	defer file.Close()
	line, _ := bufio.NewReader(io.LimitReader(file, longestLine)).ReadString('\n')
	line, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if i := slices.IndexFunc(words, func(word string) bool { return filepath.Base(word) == "node" }); isScript && i >= 0 {
		return words[i:]
	}
	return nil
}

// findAgent looks for the agent's program in the agents' room. In an image, it also tries whether Node.js starts there.
func (e *execution) findAgent(ctx context.Context) error {
	r, name := e.runner, e.job.Agent
	if e.space.image == nil || r.commandOf(name) == nil {
		return r.findAgent(ctx, e.box, name)
	}
	if err := r.CheckAgent(ctx, name); err != nil {
		return err
	}
	words, isNode := r.inImage(r.commandOf(name))
	if !isNode {
		return nil
	}
	output := &excerpt.Tail{Limit: maxReason}
	err := e.box.Run(ctx, sandbox.Command{Argv: []string{words[0], "--version"}, Env: e.agentEnv, Dir: "/", Stdout: output})
	if _, failed := errors.AsType[sandbox.ExitError](err); !failed {
		return context.Cause(ctx) // any other fault is not the image's
	}
	return stop(job.ImageFailed, "%s: the runner's Node.js, which runs the agent, does not start in it:\n%s\n"+
		"The image needs libstdc++ and a glibc that is new enough, and the runner a Node.js that needs nothing else, such as that of nodejs.org.",
		e.space.image.Name, strings.TrimSpace(printable(output.String())))
}
