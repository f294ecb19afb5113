// Package runner executes jobs, from worktree to bundle. It knows no forge, no
// database and no kind of run. It starts its own binary again to supervise
// commands, so it works only in harness; other programs use agent and step below it.
//
// A file's prefix is its subject. Begin with job.go and job_loop.go.
//
//	serve     claims jobs from a server, and hands them in
//	job       one job, from its checkout to its result
//	agent     starts an agent, with its prompt, keys and MCP servers
//	commit    decides what of an agent's changes is committed
//	check     gives the verdict, in clean rooms
//	room      a sandbox with a checkout, and what lies under that
//	install   run.install and its snapshots
//	external  LFS files and submodules, which commits only point to
//	output    logs, traces and recordings, without secrets
//	storage   the runner's folder
package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/runner/grant"
	"github.com/agentharness/agent-harness/runner/image"
	"github.com/agentharness/agent-harness/runner/profile"
	"github.com/agentharness/agent-harness/runner/sandbox"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
	"github.com/agentharness/agent-harness/runner/shelf"
)

// Runner executes jobs, several at once if asked to.
type Runner struct {
	settings config.Runner
	// local means that jobs are the user's own, and run with all that is the user's.
	local bool
	log   zerolog.Logger

	commands map[string][]string
	models   profile.Providers
	logins   map[string]*login
	allowed  sandbox.Allowlist
	tools    []string
	hidden   []string
	owner    sandbox.Owner
	quota    quota.Settings
	grants   grant.Table
	mcp      map[string]sandbox.MCPServer
	// route and authorities are those of the network that the runner is in.
	route       *sandbox.Route
	authorities sandbox.Authorities
	// installSecrets are variables, with their values.
	installSecrets []string
	// slots is how many jobs share the host, if it is more than one.
	slots atomic.Int64

	// cacheLimit bounds all shared caches together.
	cacheLimit    int64
	lacksOverlays atomic.Bool
	triedOverlays sync.Once
	// shelfLimit bounds all images, snapshots and shared checkouts together.
	shelfLimit int64

	secretsMu sync.Mutex
	secrets   secrets

	storage *storage
	images  func() *image.Store
}

// New returns a runner that keeps its files in dataDir/runner, and hides all of
// dataDir from its sandboxes. It removes what a killed runner left there.
func New(settings config.Runner, dataDir string, log zerolog.Logger) (*Runner, error) {
	r := &Runner{settings: settings, log: log}
	return r.open(dataDir)
}

// NewLocal is New for a user's own machine. Its jobs have no sandbox, and get
// all of settings.Environ, so agents use the user's home and login.
func NewLocal(settings config.Runner, dataDir string, log zerolog.Logger) (*Runner, error) {
	settings.Sandbox = "none"
	r := &Runner{settings: settings, log: log, local: true}
	return r.open(dataDir)
}

func (r *Runner) open(dataDir string) (*Runner, error) {
	if err := r.readSettings(); err != nil {
		return nil, err
	}
	var err error
	r.storage, err = openStorage(dataDir, r.log)
	if r.local && errors.Is(err, errInUse) {
		return nil, errors.New("another run is under way in this checkout; wait for it, or run in a worktree")
	} else if err != nil {
		return nil, err
	}
	r.storage.shelf, err = shelf.Open(r.storage.path(shelfFolder), r.shelfLimit, r.storage.discard)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.hidden = append(secretFiles(r.settings, r.dockerFolder()), filepath.Dir(r.storage.dir))
	r.images = sync.OnceValue(r.newImageStore)
	if r.settings.Sandboxed() {
		r.owner = sandbox.SandboxOwner()
	}
	return r, nil
}

func (r *Runner) readSettings() error {
	var problems [9]error
	r.commands, problems[0] = agentCommands(r.settings)
	r.models, problems[1] = profile.ReadProviders(r.settings)
	r.logins, problems[2] = openLogins(r.settings.Logins)
	r.allowed, problems[3] = sandbox.ParseAllowlist(r.settings.AllowedHosts)
	r.tools, problems[4] = toolDirs(r.settings.ToolDirs)
	r.quota, problems[5] = quota.Read(r.settings)
	if strings.TrimSpace(r.settings.CacheSize) != "0" { // which is no cache at all
		r.cacheLimit, problems[6] = quota.ReadSize("HARNESS_CACHE_SIZE", r.settings.CacheSize, 10<<30)
	}
	r.shelfLimit, problems[7] = quota.ReadSize("HARNESS_ENVIRONMENTS_SIZE", r.settings.EnvironmentsSize, 20<<30)
	r.grants, problems[8] = grant.Parse(r.settings.Grants)
	if err := errors.Join(problems[:]...); err != nil {
		return err
	}

	var secretsErr, mcpErr error
	r.installSecrets, secretsErr = r.readInstallSecrets()
	r.mcp, mcpErr = r.readMCPServers()
	if err := errors.Join(secretsErr, mcpErr, r.readNetwork()); err != nil {
		return err
	}
	own := secrets{}.with(r.settings.Secrets...).with(r.models.Anthropic.Key, r.models.Gemini.Key, r.models.OpenAI.Key)
	if err := r.checkPassedEnv(own); err != nil {
		return err
	}
	r.secrets = own.with(r.mcpKeys()...).with(r.route.Logins()...).with(secretsIn(r.settings.Environ)...).with(slicesx.Map(r.installSecrets, variableValue)...)
	return nil
}

// Conceal adds to the settings' Secrets, for the jobs that begin from now on.
func (r *Runner) Conceal(values ...string) {
	r.secretsMu.Lock()
	defer r.secretsMu.Unlock()
	r.secrets = r.secrets.with(values...)
}

func (r *Runner) secretsWith(values ...string) secrets {
	r.secretsMu.Lock()
	defer r.secretsMu.Unlock()
	return r.secrets.with(values...)
}

// agentCommands anchors relative programs here, or a branch could supply them.
func agentCommands(settings config.Runner) (map[string][]string, error) {
	commands, err := profile.Commands(settings)
	for _, words := range commands {
		if strings.Contains(words[0], "/") && err == nil {
			words[0], err = filepath.Abs(words[0])
		}
	}
	return commands, err
}

// secretFiles lists each file that is known to hold a secret.
func secretFiles(settings config.Runner, more ...string) []string {
	files := slices.Concat([]string{settings.AnthropicKeyFile, settings.ClaudeTokenFile, settings.GeminiKeyFile, settings.OpenAIKeyFile}, settings.SecretFiles, more)
	for _, file := range settings.Logins {
		files = append(files, file)
	}
	for _, entry := range settings.Environ {
		if name, file, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "HARNESS_") && strings.HasSuffix(name, "_FILE") {
			files = append(files, file)
		}
	}
	var hidden []string
	for _, file := range files {
		if path, err := filepath.Abs(file); file != "" && err == nil {
			hidden = append(hidden, path)
		}
	}
	return hidden
}

func toolDirs(listed []string) ([]string, error) {
	var dirs []string
	for _, dir := range listed {
		dir = strings.TrimSpace(dir)
		if dir == "" {
			continue
		}
		dir, err := filepath.Abs(dir)
		if err == nil {
			_, err = os.Stat(dir)
		}
		if err != nil {
			return nil, fmt.Errorf("HARNESS_TOOL_DIRS: %w", err)
		}
		if dir == "/" {
			return nil, errors.New("HARNESS_TOOL_DIRS: / would show agents the whole host; list the tools' own folders")
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

// Close waits for the last worktrees to be deleted, and frees the data folder.
// No job may be running.
func (r *Runner) Close() error { return r.storage.close() }

func (r *Runner) openBox(ctx context.Context, options sandbox.Options) (*sandbox.Box, error) {
	if !r.settings.Sandboxed() {
		return sandbox.Unconfined(ctx)
	}
	options.Path, options.Tools, options.Hidden = r.path(), r.tools, r.hidden
	return sandbox.Open(ctx, options)
}
