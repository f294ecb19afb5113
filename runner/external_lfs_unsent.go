package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

// unsentFolder has a folder for each job whose LFS files the forge did not take. No commit may point to
// them, so they wait there for a retry. Each is under "files", and under "replaces" is the id of the blob that it was to replace.
const unsentFolder = "unsent"

// unsentPath is for a name that may have come from the server. It is empty if that is no folder's.
func (e *execution) unsentPath(unsent *job.Unsent, elem ...string) string {
	name := e.job.Repo + "-" + unsent.Folder
	if !isFolderName(name) {
		return ""
	}
	return e.runner.storage.path(unsentFolder, name, filepath.Join(elem...))
}

// keepUnsent copies an object that could not be uploaded, and names its file in the result.
func (e *execution) keepUnsent(ctx context.Context, c git.LFSChange) error {
	committed, err := e.tree.List(ctx, e.tree.Head())
	if err != nil {
		return err
	}
	if !e.reserveUnsent(ctx, quota.FileSize(c.Info)) {
		return errors.New("the runner could not keep it either: the files that wait there would be over a fifth of its HARNESS_JOB_DISK")
	}
	unsent := e.result.Unsent
	if unsent == nil || unsent == e.job.Unsent {
		unsent = &job.Unsent{Folder: rand.Text()}
	}
	file, replaces := e.unsentPath(unsent, "files", c.Path), e.unsentPath(unsent, "replaces", c.Path)
	err = errors.Join(
		os.MkdirAll(filepath.Dir(file), 0o700), copyFile(file, e.tree.LFS.Folder.Path(c.Pointer)), os.Chmod(file, c.Info.Mode().Perm()|0o600),
		os.MkdirAll(filepath.Dir(replaces), 0o700), os.WriteFile(replaces, []byte(committed[c.Path].ID), 0o600),
	)
	if err != nil {
		_ = os.Remove(file) // a part of it must not be taken for the whole
		return fmt.Errorf("the runner could not keep it either: %w", err)
	}
	unsent.Paths = e.fileList(append(unsent.Paths, c.Path))
	e.result.Unsent = unsent
	return nil
}

// reserveUnsent reports whether a file of this size may be kept. Without a limit, a
// forge that refuses all uploads would fill the disk, and the runner would take no job for 14 days.
func (e *execution) reserveUnsent(ctx context.Context, size int64) bool {
	if e.unsentBytes == 0 {
		e.unsentBytes = quota.FolderSize(ctx, e.runner.storage.path(unsentFolder))
		if len(e.restored) > 0 {
			e.unsentBytes -= quota.FolderSize(ctx, e.unsentPath(e.job.Unsent))
		}
	}
	fits := e.unsentBytes+size <= e.space.externals.lfsBudget
	if fits {
		e.unsentBytes += size
	}
	return fits
}

// removeSuperseded follows the job's end, and deletes the earlier job's copy of each file that is now committed or kept anew.
func (e *execution) removeSuperseded() {
	if e.result.Head == "" { // no work is handed in, so the next job is given the same files
		return
	}
	for _, name := range e.restored {
		superseded := e.result.Stop == nil
		if anew := e.result.Unsent; anew != nil && anew != e.job.Unsent {
			_, err := os.Stat(e.unsentPath(anew, "files", name))
			superseded = err == nil
		}
		if superseded {
			_ = os.Remove(e.unsentPath(e.job.Unsent, "files", name)) // at worst, it expires
		}
	}
}

// reportUnsent follows the job's end. Any Stop names the files, since a limit or a cancellation during an outage outranks that.
func (e *execution) reportUnsent() {
	stop, unsent := e.result.Stop, e.result.Unsent
	if stop == nil {
		e.result.Unsent = nil
	} else if unsent != nil && unsent != e.job.Unsent {
		stop.Detail = strings.TrimSpace(fmt.Sprintf("%s\n\nGit LFS did not take %s. The runner keeps them for 14 days in %s, and a retry on that runner goes on from them.",
			stop.Detail, strings.Join(unsent.Paths, ", "), e.withoutHostPaths(e.unsentPath(unsent, "files"))))
	}
}

// restoreUnsent follows setup, and writes the files that an earlier job kept into the worktree.
// It passes over any that has been changed on the branch since.
func (e *execution) restoreUnsent(ctx context.Context) error {
	if e.job.Unsent == nil || e.restored != nil {
		return nil
	}
	e.restored = []string{}
	dir := e.unsentPath(e.job.Unsent, "files")
	if _, err := os.Stat(dir); err != nil {
		return nil //nolint:nilerr // Another runner has them, and the agent is told so.
	}
	committed, err := e.tree.List(ctx, e.tree.Head())
	if err != nil {
		return err
	}
	var changes []git.FileChange
	err = filepath.Walk(dir, func(file string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		name := strings.TrimPrefix(file, dir+"/")
		if replaces, err := os.ReadFile(e.unsentPath(e.job.Unsent, "replaces", name)); err == nil && isUnchanged(committed, name, string(replaces)) {
			changes, e.restored = append(changes, git.FileChange{Path: name, Info: info}), append(e.restored, name)
		}
		return nil
	})
	if err == nil {
		err = e.tree.CopyFrom(&git.Workspace{Dir: dir}, changes)
	}
	if err != nil {
		return fmt.Errorf("restore the files that Git LFS did not take: %w", err)
	}
	e.result.Unsent = nil // the next commit stores them, or keeps them anew
	return nil
}

// isUnchanged reports whether a commit has the blob id at a file's path, or nothing if id is empty.
// A folder at that path is a change, and so is a file, link or submodule in place of one of its folders.
func isUnchanged(committed git.Listing, name, id string) bool {
	if entry, has := committed[name]; has || id != "" {
		return entry.ID == id
	}
	for other := range committed {
		if git.Nested(other, name) {
			return false
		}
	}
	return true
}

// unsentProblem gives an agent to a job that would otherwise only check, and so pass without the files.
func (e *execution) unsentProblem() string {
	if e.job.Unsent == nil || len(e.job.Tasks) > 0 || e.job.Revision != "" {
		return ""
	}
	return "An earlier attempt stopped because Git LFS did not take some of its files. They are named under \"The worktree\". Leave them as the work needs them."
}
