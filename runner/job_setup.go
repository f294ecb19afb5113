package runner

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/profile"
)

// ignoreInstalled keeps what a snapshot adds to the agents' room out of commits, like what setup makes.
func (e *execution) ignoreInstalled(ctx context.Context, layers roomLayers) error {
	tracked, err := e.space.listFiles(ctx, layers.commit, nil)
	if err != nil {
		return err
	}
	e.installed, err = layers.snapshot.additions(tracked)
	e.leftovers = newLeftovers(nil)
	e.leftovers.addIgnored(e.installed)
	return err
}

// install is setUp's first step. It ends the job if that has failed, unless an agent may be there to mend the cause.
func (e *execution) install(ctx context.Context) error {
	failed := e.layers.failedInstall
	if command := e.space.plainInstall(); command != "" {
		ended, err := e.shell(ctx, e.room, "Installing", command, false)
		if ended.status == 0 || err != nil {
			return err
		}
		failed = &attempt{outcome: ended, hint: e.refusalHint()}
	}
	if failed == nil {
		return nil
	}
	e.installFailed = e.failing == failed.command || e.job.Conflicts != nil || e.tree.Head() != e.job.Base
	if e.installFailed {
		return nil
	}
	return stop(job.InstallFailed, "%s\n(exit status %d)%s", lastLines(failed.output, maxDetail/2), failed.status, failed.hint)
}

// setUp comes before each agent, and runs setup in the agents' room if that is due.
func (e *execution) setUp(ctx context.Context) error {
	runsNothing := e.job.Setup == "" && e.space.plainInstall() == ""
	if e.isSetUp || runsNothing && e.layers.failedInstall == nil {
		return nil
	}
	isFirst := !e.wasSetUp
	// Setup can take minutes, which would be wasted.
	if err := e.findAgent(ctx); err != nil {
		return err
	}
	if isFirst {
		if err := e.install(ctx); err != nil {
			return err
		}
	}
	if e.job.Setup != "" {
		ended, err := e.shell(ctx, e.room, "Setting up", e.job.Setup, true)
		if err != nil {
			return err
		}
		// Later it only brings its daemons back, and may well refuse a folder that it has set up already.
		// An agent that is to repair what broke setup or the install must also do without.
		if ended.status != 0 && isFirst && e.failing != e.job.Setup && !e.installFailed {
			return stop(job.SetupFailed, "%s\n(exit status %d)%s", lastLines(ended.output, maxDetail/2), ended.status, e.refusalHint())
		}
	}
	return e.noteSetup(ctx, isFirst)
}

// noteSetup records what setup left, to keep it apart from the agents' work.
func (e *execution) noteSetup(ctx context.Context, isFirst bool) error {
	e.isSetUp, e.wasSetUp = true, true
	changes, err := e.tree.ChangesByFolder(ctx)
	if err != nil {
		return err
	}
	if isFirst {
		e.ignoredBySetup, err = e.tree.IgnoredPaths(ctx)
		if err != nil {
			return err
		}
		e.setUpAt = time.Now()
	}
	e.leftovers = newLeftovers(changes)
	e.leftovers.addIgnored(slices.Concat(e.ignoredBySetup, e.installed))
	return e.tree.SettleSubmodules(ctx)
}

// fewFiles is how many of a folder's files are named before the folder stands for them all.
const fewFiles = 5

// uncommittedFiles lists what agents left that no commit has. Looking deep, into
// the folders that setup made, can take as long as listing node_modules.
func (e *execution) uncommittedFiles(ctx context.Context, deep bool) (names []string, err error) {
	strays, err := e.tree.UntrackedPaths(ctx)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(e.tree.Dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	litter := profile.For(e.job.Agent).Litter
	for _, stray := range strays {
		var since time.Time
		if e.leftovers.contains(git.FileChange{Path: stray}) {
			since = e.setUpAt
		}
		isFolder := strings.HasSuffix(stray, "/")
		if job.Matches(litter, stray) || isFolder && !since.IsZero() && !deep {
			continue
		}
		files := filesSince(root, stray, since)
		if len(files) > fewFiles {
			files = []string{stray}
		}
		names = append(names, files...)
	}
	slices.Sort(names)
	names = names[:min(len(names), job.MaxOmitted)]
	for i, name := range names {
		names[i] = e.sanitize(name, maxActivity)
	}
	return names, nil
}

// filesSince lists the files below a path that were written after a time. It stops at one more than fewFiles.
func filesSince(root *os.Root, name string, since time.Time) (files []string) {
	name = strings.TrimSuffix(name, "/")
	if info, err := root.Lstat(name); err == nil && !info.IsDir() {
		if info.ModTime().After(since) {
			return []string{name}
		}
		return nil
	}
	_ = fs.WalkDir(root.FS(), name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // What cannot be read cannot be named.
		}
		if info, err := entry.Info(); err == nil && info.ModTime().After(since) {
			files = append(files, file)
		}
		if len(files) > fewFiles {
			return fs.SkipAll
		}
		return nil
	})
	return files
}

func uncommittedPrompt(names []string) string {
	const fresh = "\n\nIt ran in a fresh checkout of the commit, with nothing that you installed or started."
	if names == nil {
		return fresh
	}
	return fresh + " These files of yours are not committed, since git ignores them or setup made their folder:\n\n" + excerpt.Quoted(strings.Join(names, "\n")) +
		"\n\nIf one belongs in the project, change .gitignore. What you add with git does not count."
}
