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
	"os"
	"path/filepath"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/runner/shelf"
)

// An installer runs run.install in a room, and shows its output as it likes. Without one, only what was installed before is found.
type installer func(ctx context.Context, r *room, command string) (outcome, error)

// installAsStage is an installer that makes it a stage of the job.
func (e *execution) installAsStage(ctx context.Context, r *room, command string) (outcome, error) {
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

// An installInput is all that a snapshot is made from, besides the job's command and image.
type installInput struct {
	files git.Listing
	// lender has the files' contents, if the mirror may not.
	lender *git.Workspace
	// secrets are variables.
	secrets []string
	// under is the default branch's input, if the install begins with a copy of that snapshot.
	under *installInput
}

// usesSnapshots is false without a sandbox, where each room has paths of its own, and an install writes its paths into files.
func (s *jobSpace) usesSnapshots() bool {
	return s.install.Command != "" && s.runner.settings.Sandboxed()
}

// plainInstall is the command that rooms run for themselves, if any.
func (s *jobSpace) plainInstall() string {
	if s.usesSnapshots() {
		return ""
	}
	return s.install.Command
}

// needsInstall reports whether a change of some files calls for another snapshot.
func (s *jobSpace) needsInstall(changed []string) bool {
	return s.usesSnapshots() && slices.ContainsFunc(changed, func(file string) bool { return installSees(s.install, file) })
}

// firstLayers returns the layers for a commit of the mirror. The job's later rooms start from them.
func (s *jobSpace) firstLayers(ctx context.Context, commit string, run installer) (f roomLayers, err error) {
	f, err = s.installAt(ctx, commit, nil, run)
	if err != nil {
		return f, err
	}
	s.shared, err = s.shareCheckout(ctx, f)
	s.first = f
	return f.withCheckout(ctx, s.template.Mirror, s.shared), err
}

// layersAt returns the layers for a commit of the agents' workspace. It installs anew if the files for that have changed.
func (s *jobSpace) layersAt(ctx context.Context, commit string, lender *git.Workspace, run installer) (roomLayers, error) {
	f := roomLayers{commit: commit, snapshot: s.first.snapshot}
	if s.usesSnapshots() {
		changed, err := lender.ChangedPaths(ctx, git.Span{From: s.first.commit, To: commit})
		if err == nil && (f.snapshot == nil || s.needsInstall(changed)) {
			f, err = s.installAt(ctx, commit, lender, run)
		}
		if err != nil {
			return f, err
		}
	}
	return f.withCheckout(ctx, lender, s.shared), nil
}

func (s *jobSpace) installAt(ctx context.Context, commit string, lender *git.Workspace, run installer) (roomLayers, error) {
	f := roomLayers{commit: commit}
	if !s.usesSnapshots() {
		return f, nil
	}
	wanted, err := s.installInputAt(ctx, commit, lender)
	if err == nil {
		f.snapshot, err = s.freshOrOnTop(ctx, wanted, run)
	}
	if failure, failed := errors.AsType[*installError](err); failed {
		f.failedInstall = &failure.attempt
		if len(s.secrets) > 0 && wanted.secrets == nil {
			f.failedInstall.hint += secretsHint
		}
		return f, nil
	}
	return f, err
}

// installInputAt gives the secrets only to the very files of the default branch, since a manifest can run any code.
func (s *jobSpace) installInputAt(ctx context.Context, commit string, lender *git.Workspace) (installInput, error) {
	all, err := s.listFiles(ctx, commit, lender)
	wanted := installInput{files: installFiles(s.install, all), lender: lender}
	if err != nil || len(s.secrets) == 0 {
		return wanted, err
	}
	all, err = s.listFiles(ctx, s.trunk, nil)
	trunk := installInput{files: installFiles(s.install, all), secrets: s.secrets}
	if err != nil || maps.Equal(wanted.files, trunk.files) {
		return trunk, err
	}
	wanted.under = &trunk
	return wanted, nil
}

// freshOrOnTop installs on top of the default branch's snapshot only where a fresh install
// fails, or has failed before. What that snapshot has may hide that the files lack a dependency.
func (s *jobSpace) freshOrOnTop(ctx context.Context, wanted installInput, run installer) (*snapshot, error) {
	if wanted.under == nil {
		return s.snapshotOf(ctx, wanted, run)
	}
	if onTop, err := s.snapshotOf(ctx, wanted, nil); !errors.Is(err, shelf.ErrMissing) {
		return onTop, err
	}
	fresh, freshErr := s.snapshotOf(ctx, installInput{files: wanted.files, lender: wanted.lender}, run)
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
func (s *jobSpace) snapshotKey(wanted installInput) string {
	var under string
	if wanted.under != nil {
		under = s.snapshotKey(*wanted.under)
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([][]string{ // strings always encode
		{s.install.Command, under, s.runner.path(), s.toolsDigest()}, s.runner.passedEnv(), slicesx.Map(wanted.secrets, variableName),
	})
	for _, file := range slices.Sorted(maps.Keys(wanted.files)) {
		fmt.Fprintf(hash, "%s %s %s\x00", wanted.files[file].Mode, wanted.files[file].ID, file)
	}
	return fmt.Sprintf("snapshot/%s/%x", s.repo, hash.Sum(nil))
}

// toolsDigest stands for the programs that an install runs, since what it builds may suit only their versions.
func (s *jobSpace) toolsDigest() string {
	if s.image != nil {
		return s.image.Digest
	}
	return s.hostTools()
}

// digestPrograms changes with the size or time of any program on a PATH, or of what a link there leads to.
func digestPrograms(path string) string {
	hash := sha256.New()
	for _, dir := range filepath.SplitList(path) {
		entries, _ := os.ReadDir(dir) // a PATH may name folders that are not there
		for _, entry := range entries {
			if info, err := os.Stat(filepath.Join(dir, entry.Name())); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
				fmt.Fprintln(hash, entry.Name(), info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// snapshotOf lends a snapshot for as long as the job lasts.
func (s *jobSpace) snapshotOf(ctx context.Context, wanted installInput, run installer) (*snapshot, error) {
	var fill func(dir string) error
	if run != nil {
		fill = func(dir string) error { return s.buildSnapshot(ctx, wanted, run, dir) }
	}
	item, err := s.borrowItem(ctx, s.snapshotKey(wanted), fill)
	if err != nil {
		return nil, err
	}
	return &snapshot{Item: item, isOnTop: wanted.under != nil}, nil
}

// buildSnapshot installs in a room that has the input's files, and nothing else of the repository.
func (s *jobSpace) buildSnapshot(ctx context.Context, wanted installInput, run installer, dir string) error {
	r := s.newRoom("install-" + rand.Text())
	defer r.close()
	r.tree.Lender, r.workDir, r.homeDir, r.hasNoHistory = wanted.lender, workInside, homeInside, true
	if err := r.makeFolders(ctx, emptyCache); err != nil {
		return err
	}
	if wanted.under != nil {
		under := s.heldItem(s.snapshotKey(*wanted.under))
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
	if breach := s.watcher.checkNow(0); breach != nil {
		return (*stopError)(breach)
	}
	return r.saveSnapshot(ctx, wanted, dir)
}
