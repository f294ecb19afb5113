// Package repository joins a forge's repository with its mirror, for the length of one pass.
package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/pause"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

const branchRefs = "refs/heads/"

// Forge tells how to reach the repository with git, and what it lets a push do.
type Forge interface {
	Info(ctx context.Context) (forge.RepoInfo, error)
	Credentials(ctx context.Context, purpose forge.Purpose) (forge.Credentials, error)
	Identity(ctx context.Context) (forge.Identity, error)
	Rules(ctx context.Context, defaultBranch string, only ...string) (forge.Rules, error)
	RefusedBy(output string) forge.Rule
}

// Repository is not safe for concurrent use.
type Repository struct {
	Forge  Forge
	Mirror *git.Repo
	// By takes the name and address that it lacks from the bot's account, at the first fetch.
	By git.Committer
	// MayWrite fails once someone else has the right to change the repository.
	MayWrite func(context.Context) error
	// Pins, if it is set, has the mirror's own refs. Each fetch restores them, and PinRefs gives them to Keeper.
	Pins   PinSource
	Keeper PinKeeper
	// Known, if it is set, keeps the forge's last description from pass to pass, for Heads.
	Known *forge.RepoInfo

	info     *forge.RepoInfo
	snapshot *Snapshot
	// newUntil is the NewUntil of the credentials that were last asked for.
	newUntil time.Time
	rules    *readRules
	// own has the commit of each of the mirror's own refs, as of the last fetch and the pins since. It is empty for one that is gone.
	own map[string]string
	// stubs has the commit of each, by branch.
	stubs    map[string]string
	replayer *git.Replayer
}

// Snapshot is the repository's branches and settings at one fetch.
type Snapshot struct {
	Default string
	Heads   map[string]string
	// Config comes from the default branch. If ConfigErr is set, it holds the defaults.
	Config    config.Repo
	ConfigErr error
}

// IsTrunk reports whether a branch is the default one, or one that the settings name.
func (s *Snapshot) IsTrunk(branch string) bool {
	return branch == s.Default || s.Config.IsTrunk(branch)
}

// Misconfigured returns the fault in the settings, unless the file is another tool's.
func (s *Snapshot) Misconfigured() error {
	if errors.Is(s.ConfigErr, config.ErrForeignFile) {
		return nil
	}
	return s.ConfigErr
}

func (r *Repository) describe(ctx context.Context) error {
	if r.info != nil {
		return nil
	}
	info, err := r.Forge.Info(ctx)
	if err != nil {
		return err
	}
	r.info = &info
	if r.Known != nil {
		*r.Known = info
	}
	return nil
}

func (r *Repository) remote(ctx context.Context, purpose forge.Purpose) (git.Remote, error) {
	if err := r.describe(ctx); err != nil {
		return git.Remote{}, err
	}
	credentials, err := r.Forge.Credentials(ctx, purpose)
	r.newUntil = credentials.NewUntil
	return git.Remote{URL: r.info.CloneURL, Username: credentials.Username, Password: credentials.Password}, err
}

func (r *Repository) identify(ctx context.Context) error {
	if r.By.Name != "" && r.By.Email != "" {
		return nil
	}
	self, err := r.Forge.Identity(ctx)
	if err != nil {
		return err
	}
	r.By.Name, r.By.Email = cmp.Or(r.By.Name, self.Name), cmp.Or(r.By.Email, self.Email)
	r.Replayer().By = r.By
	return nil
}

// Snapshot returns the snapshot of this pass's last fetch, and fetches if there was none.
func (r *Repository) Snapshot(ctx context.Context) (*Snapshot, error) {
	if r.snapshot != nil {
		return r.snapshot, nil
	}
	return r.Fetch(ctx)
}

// Heads returns the branches for work that only informs. It spares the API, by fetching from the last known
// address. The default branch may be another by now, so that fetch counts for nothing else in the pass.
func (r *Repository) Heads(ctx context.Context) (map[string]string, error) {
	if r.info == nil && r.Known != nil && r.Known.CloneURL != "" {
		r.info = r.Known
		s, err := r.Fetch(ctx)
		r.info, r.snapshot = nil, nil
		if err == nil {
			return s.Heads, nil
		}
	}
	s, err := r.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return s.Heads, nil
}

// Fetched returns the snapshot of this pass's last fetch, or nil.
func (r *Repository) Fetched() *Snapshot { return r.snapshot }

// Connect asks the forge what a fetch must know first. It shares nothing with reads of pull requests, and may run beside them.
func (r *Repository) Connect(ctx context.Context) error {
	if err := r.describe(ctx); err != nil {
		return err
	}
	return r.identify(ctx)
}

// Fetch brings the mirror's branches up to date.
func (r *Repository) Fetch(ctx context.Context) (*Snapshot, error) {
	return r.FetchWithRules(ctx, nil)
}

// FetchWithRules also reads, meanwhile, the rules of the branches that wanted names. It is given the mirror's former settings.
func (r *Repository) FetchWithRules(ctx context.Context, wanted func(former *Snapshot) []string) (*Snapshot, error) {
	if err := r.Connect(ctx); err != nil {
		return nil, err
	}
	remote, err := r.remote(ctx, forge.ForRestack)
	if err != nil {
		return nil, err
	}
	r.rules = nil
	s, own, err := r.stored(ctx)
	if err != nil {
		return nil, err
	}
	var rules errgroup.Group
	if wanted != nil {
		if err := r.readSettings(ctx, s); err != nil {
			return nil, err
		}
		if branches := wanted(s); len(branches) > 0 {
			rules.Go(func() error {
				_, err := r.Rules(ctx, branches...)
				return err
			})
		}
	}
	former := s.Heads
	err = r.retryDenied(ctx, func() (err error) {
		s.Heads, err = r.Mirror.FetchBranches(ctx, remote, former, s.Default)
		return err
	})
	if err := cmp.Or(err, rules.Wait()); err != nil {
		return nil, err
	}
	if r.Pins != nil {
		if err := r.restorePins(ctx, own); err != nil {
			return nil, fmt.Errorf("restore the kept commits: %w", err)
		}
	}
	r.own = own
	r.hideStubs(s)
	if err := r.readSettings(ctx, s); err != nil {
		return nil, err
	}
	r.snapshot = s
	return s, nil
}

// stored returns the mirror's branches as they are, and its own refs.
func (r *Repository) stored(ctx context.Context) (s *Snapshot, own map[string]string, err error) {
	refs, err := r.Mirror.Refs(ctx, branchRefs, ownRefs)
	s, own = &Snapshot{Default: r.info.DefaultBranch, Heads: map[string]string{}}, map[string]string{}
	for ref, id := range refs {
		if branch, isBranch := strings.CutPrefix(ref, branchRefs); isBranch {
			s.Heads[branch] = id
		} else {
			own[ref] = id
		}
	}
	return s, own, err
}

func (r *Repository) readSettings(ctx context.Context, s *Snapshot) error {
	data, err := fs.ReadFile(r.Mirror.FS(ctx, s.Heads[s.Default]), config.RepoFile)
	if _, failed := errors.AsType[*git.Error](err); failed || errors.Is(err, git.ErrNoObject) || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	s.Config, s.ConfigErr = config.ParseRepo(data)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.ConfigErr = err
	}
	return nil
}

// Obtain makes sure that the mirror has a commit that may be on no branch, by
// way of ref if there is one. It reports false if the forge no longer has it.
func (r *Repository) Obtain(ctx context.Context, commit, ref string) (bool, error) {
	has, err := r.Mirror.HasCommit(ctx, commit)
	for _, source := range []string{ref, commit} {
		if has || err != nil || !git.IsID(commit) {
			break
		}
		if source != "" {
			err = r.fetchOptional(ctx, source)
			if err == nil {
				has, err = r.Mirror.HasCommit(ctx, commit)
			}
		}
	}
	return has, err
}

func (r *Repository) fetchOptional(ctx context.Context, source string) error {
	remote, err := r.remote(ctx, forge.ForRestack)
	if err != nil {
		return err
	}
	err = r.retryDenied(ctx, func() error { return r.Mirror.Fetch(ctx, remote, source) })
	if !errors.Is(err, git.ErrNotOnRemote) {
		return err
	}
	return nil
}

// HeadOf returns a pull request's head, which the mirror then has, whether or not its branch is here.
func (r *Repository) HeadOf(ctx context.Context, pull forge.Pull) (string, error) {
	snapshot, err := r.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	if head := snapshot.Heads[pull.Branch]; head != "" && !pull.Fork {
		return head, nil
	}
	if has, err := r.Obtain(ctx, pull.Head, pull.HeadRef); has || err != nil {
		return pull.Head, err
	}
	return "", refusal.New("The forge no longer has this pull request's commits.")
}

// Holds reports whether commit is tip or one of its ancestors. It is false if the mirror lacks either.
func (r *Repository) Holds(ctx context.Context, tip, commit string) (bool, error) {
	for _, id := range []string{tip, commit} {
		if has, err := r.Mirror.HasCommit(ctx, id); !has {
			return false, err
		}
	}
	return r.Mirror.Holds(ctx, tip, commit)
}

// RetryIfDamaged runs work, and once more on a new mirror if a damaged one made it fail.
func (r *Repository) RetryIfDamaged(ctx context.Context, work func() error) error {
	err := work()
	damage := r.Mirror.FindDamage(ctx, err)
	if damage == nil {
		return err
	}
	zerolog.Ctx(ctx).Warn().Err(damage).Str("mirror", r.Mirror.Dir).Msg("The mirror is damaged, and is fetched anew")
	r.snapshot = nil
	if err := r.Mirror.Rebuild(ctx); err != nil {
		return fmt.Errorf("rebuild the damaged mirror: %w", err)
	}
	return work()
}

// retryDenied repeats a git command while git is turned away with credentials that may be too new to work.
func (r *Repository) retryDenied(ctx context.Context, command func() error) error {
	return pause.Retry(ctx, r.newUntil, func(err error) bool { return errors.Is(err, git.ErrDenied) }, command)
}
