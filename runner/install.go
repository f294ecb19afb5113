package runner

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/runner/shelf"
)

// An installer runs run.install in a room, and shows its output as it likes. Without one, only what was installed before is found.
type installer func(ctx context.Context, r *room, command string) (outcome, error)

// installShown is an installer that makes it a stage of the job.
func (e *execution) installShown(ctx context.Context, r *room, command string) (outcome, error) {
	return e.shell(ctx, r, "Installing", command, false)
}

func installQuietly(hide secrets) installer {
	return func(ctx context.Context, r *room, command string) (outcome, error) {
		return r.shell(ctx, command, false, hide, io.Discard)
	}
}

// An installError is a run.install that ran and failed.
type installError struct{ attempt }

func (e *installError) Error() string { return "run.install failed" }

func isInstallError(err error) bool {
	_, failed := errors.AsType[*installError](err)
	return failed
}

const (
	sourcesHint = "\n\n`run.install` sees only the manifests and lock files, or what `run.install.files` names. Steps that need the sources belong in `run.setup`."
	secretsHint = " It had no install secrets, since those files are not the default branch's."
)

// A recipe is all that a snapshot is made from, besides the job's command and image.
type recipe struct {
	files git.Listing
	// lender has the files' contents, if the mirror may not.
	lender *git.Workspace
	// secrets are variables.
	secrets []string
	// under is the default branch's recipe, if the install begins with a copy of that snapshot.
	under *recipe
}

// takesSnapshots is false without a sandbox, where each room has paths of its own, and an install writes its paths into files.
func (s *jobSpace) takesSnapshots() bool {
	return s.install.Command != "" && s.runner.settings.Sandboxed()
}

// plainInstall is the command that rooms run for themselves, if any.
func (s *jobSpace) plainInstall() string {
	if s.takesSnapshots() {
		return ""
	}
	return s.install.Command
}

// needsInstall reports whether a change of some files calls for another snapshot.
func (s *jobSpace) needsInstall(changed []string) bool {
	return s.takesSnapshots() && slices.ContainsFunc(changed, func(file string) bool { return installSees(s.install, file) })
}

// layFirst returns the footing of a commit of the mirror, from which those of the job's later rooms follow.
func (s *jobSpace) layFirst(ctx context.Context, commit string, run installer) (f footing, err error) {
	f, err = s.installAt(ctx, commit, nil, run)
	if err != nil {
		return f, err
	}
	s.shared, err = s.shareCheckout(ctx, f)
	s.first = f
	return f.on(ctx, s.template.Mirror, s.shared), err
}

// footingAt is for a commit of the agents' workspace. It installs anew if the files for that have changed.
func (s *jobSpace) footingAt(ctx context.Context, commit string, lender *git.Workspace, run installer) (footing, error) {
	f := footing{commit: commit, snapshot: s.first.snapshot}
	if s.takesSnapshots() {
		changed, err := lender.ChangedPaths(ctx, git.Span{From: s.first.commit, To: commit})
		if err == nil && (f.snapshot == nil || s.needsInstall(changed)) {
			f, err = s.installAt(ctx, commit, lender, run)
		}
		if err != nil {
			return f, err
		}
	}
	return f.on(ctx, lender, s.shared), nil
}

func (s *jobSpace) installAt(ctx context.Context, commit string, lender *git.Workspace, run installer) (footing, error) {
	f := footing{commit: commit}
	if !s.takesSnapshots() {
		return f, nil
	}
	wanted, err := s.recipeAt(ctx, commit, lender)
	if err == nil {
		f.snapshot, err = s.freshOrOnTop(ctx, wanted, run)
	}
	if failure, failed := errors.AsType[*installError](err); failed {
		f.failed = &failure.attempt
		if len(s.secrets) > 0 && wanted.secrets == nil {
			f.failed.hint += secretsHint
		}
		return f, nil
	}
	return f, err
}

// recipeAt gives the secrets only to the very files of the default branch, since a manifest can run any code.
func (s *jobSpace) recipeAt(ctx context.Context, commit string, lender *git.Workspace) (recipe, error) {
	all, err := s.list(ctx, commit, lender)
	wanted := recipe{files: installFiles(s.install, all), lender: lender}
	if err != nil || len(s.secrets) == 0 {
		return wanted, err
	}
	all, err = s.list(ctx, s.trunk, nil)
	trunk := recipe{files: installFiles(s.install, all), secrets: s.secrets}
	if err != nil || maps.Equal(wanted.files, trunk.files) {
		return trunk, err
	}
	wanted.under = &trunk
	return wanted, nil
}

// freshOrOnTop installs on top of the default branch's snapshot only where a fresh install
// fails, or has failed before. What that snapshot has may hide that the files lack a dependency.
func (s *jobSpace) freshOrOnTop(ctx context.Context, wanted recipe, run installer) (*snapshot, error) {
	if wanted.under == nil {
		return s.snapshotOf(ctx, wanted, run)
	}
	if onTop, err := s.snapshotOf(ctx, wanted, nil); !errors.Is(err, shelf.ErrMissing) {
		return onTop, err
	}
	fresh, freshErr := s.snapshotOf(ctx, recipe{files: wanted.files, lender: wanted.lender}, run)
	if !isInstallError(freshErr) {
		return fresh, freshErr
	}
	if _, err := s.snapshotOf(ctx, *wanted.under, run); isInstallError(err) {
		return nil, freshErr
	} else if err != nil {
		return nil, err
	}
	return s.snapshotOf(ctx, wanted, run)
}

// snapshotKey has the names of secrets and not their values, so that a new token costs no install.
func (s *jobSpace) snapshotKey(wanted recipe) string {
	var under string
	if wanted.under != nil {
		under = s.snapshotKey(*wanted.under)
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([][]string{ // strings always encode
		{s.install.Command, under, s.runner.path(), s.imageDigest()}, s.runner.passedEnv(), slicesx.Map(wanted.secrets, variableName),
	})
	for _, file := range slices.Sorted(maps.Keys(wanted.files)) {
		fmt.Fprintf(hash, "%s %s %s\x00", wanted.files[file].Mode, wanted.files[file].ID, file)
	}
	return fmt.Sprintf("snapshot/%s/%x", s.repo, hash.Sum(nil))
}

// snapshotOf lends a snapshot for as long as the job lasts.
func (s *jobSpace) snapshotOf(ctx context.Context, wanted recipe, run installer) (*snapshot, error) {
	var fill func(dir string) error
	if run != nil {
		fill = func(dir string) error { return s.takeSnapshot(ctx, wanted, run, dir) }
	}
	item, err := s.borrow(ctx, s.snapshotKey(wanted), fill)
	if err != nil {
		return nil, err
	}
	return &snapshot{Item: item, isOnTop: wanted.under != nil}, nil
}

// takeSnapshot installs in a room that has a recipe's files, and nothing else of the repository.
func (s *jobSpace) takeSnapshot(ctx context.Context, wanted recipe, run installer, dir string) error {
	r := s.newRoom("install-" + rand.Text())
	defer r.close()
	r.tree.Lender, r.workDir, r.homeDir, r.hasNoHistory = wanted.lender, workInside, homeInside, true
	if err := r.makeFolders(ctx, emptyCache); err != nil {
		return err
	}
	if wanted.under != nil {
		under := s.kept(s.snapshotKey(*wanted.under))
		r.onClose = append(r.onClose, s.watcher.exempt(under.Bytes))
		if err := copyUnder(ctx, r.dir, s.runner.owner, under.Dir); err != nil {
			return err
		}
	}
	if err := r.openGitBox(ctx); err != nil {
		return err
	}
	if err := r.tree.Export(ctx, wanted.files); err != nil {
		return err
	}
	if err := r.openBox(ctx, "", nil); err != nil {
		return err
	}
	r.env = append(r.env, wanted.secrets...)
	ended, err := run(ctx, r, s.install.Command)
	r.end()
	if err != nil {
		return err
	}
	if ended.status != 0 {
		return &installError{attempt{outcome: ended, commands: []string{ended.command}, inSetup: true, hint: r.refusalHint() + sourcesHint}}
	}
	if breach := s.watcher.settle(0); breach != nil {
		return (*stopError)(breach)
	}
	return r.seal(ctx, wanted, dir)
}

// list remembers the files of each commit. lender is nil for one of the mirror.
func (s *jobSpace) list(ctx context.Context, commit string, lender *git.Workspace) (files git.Listing, err error) {
	if lender != nil {
		return lender.ListUncached(ctx, commit)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listings[commit] == nil {
		s.listings[commit], err = s.template.Mirror.Listing(ctx, commit)
	}
	return s.listings[commit], err
}

// listed is nil for a commit that list has not been asked about.
func (s *jobSpace) listed(commit string) git.Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listings[commit]
}

// borrow is the shelf's Get, and holds the item until the job ends.
func (s *jobSpace) borrow(ctx context.Context, key string, fill func(dir string) error) (*shelf.Item, error) {
	if item := s.kept(key); item != nil {
		return item, nil
	}
	item, err := s.runner.storage.shelf.Get(ctx, key, fill)
	if err == nil {
		s.keep(item)
	}
	return item, err
}

func (s *jobSpace) keep(item *shelf.Item) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = append(s.items, item)
}

func (s *jobSpace) kept(key string) *shelf.Item {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.items, func(item *shelf.Item) bool { return item.Key == key }); i >= 0 {
		return s.items[i]
	}
	return nil
}
