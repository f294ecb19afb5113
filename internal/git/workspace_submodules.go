package git

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ModulesFile is the name of the file that says where submodules come from.
const ModulesFile = ".gitmodules"

// HasModulesFile takes no process to know.
func (w *Workspace) HasModulesFile() bool { return w.exists(ModulesFile) }

// submodules is what a Workspace knows of its own.
type submodules struct {
	// commits has each one's, by path. It is nil until it is needed.
	commits map[string]string
	// settled has a digest of each folder that something other than an agent has filled.
	settled map[string]string
}

// AgentsGit runs git in a folder of a Workspace, as its agent would and inside the same walls.
// What it prints is as untrusted as the agent.
type AgentsGit func(dir string, args ...string) (string, error)

func (w *Workspace) loadSubmodules(ctx context.Context) error {
	if w.submodules.commits != nil {
		return nil
	}
	listing, err := w.List(ctx, w.head)
	if err != nil {
		return err
	}
	w.submodules = submodules{commits: map[string]string{}, settled: map[string]string{}}
	for name, entry := range listing {
		if entry.IsSubmodule() {
			w.submodules.commits[name] = entry.ID
		}
	}
	return nil
}

// SettleSubmodules takes what is in their folders now for no change.
func (w *Workspace) SettleSubmodules(ctx context.Context) error {
	if err := w.loadSubmodules(ctx); err != nil {
		return err
	}
	for name := range w.submodules.commits {
		w.submodules.settled[name], _ = w.digestFolder(name)
	}
	return nil
}

// StageSubmodules stages those that were added, moved, removed or set to another commit.
// It returns the ones with changes inside, which belong to another repository.
func (w *Workspace) StageSubmodules(ctx context.Context, ask AgentsGit) (edited []string, err error) {
	if err := w.loadSubmodules(ctx); err != nil {
		return nil, err
	}
	known := w.submodules.commits
	if len(known) == 0 && !w.HasModulesFile() {
		return nil, nil
	}
	wanted := w.placeSubmodules(ctx, ask)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		digest, isFolder := w.digestFolder(name)
		if !isFolder {
			delete(wanted, name)
			continue
		}
		if digest == "" || digest == w.submodules.settled[name] {
			continue
		}
		if commit := w.publishedCommit(name, wanted[name] == known[name], wanted[name], ask); commit != "" {
			wanted[name] = commit
			continue
		}
		edited = append(edited, name)
		if known[name] != "" {
			wanted[name] = known[name]
		}
	}
	w.submodules.commits = wanted
	return edited, w.stageEdits(ctx, submoduleEdits(known, wanted))
}

func submoduleEdits(known, wanted map[string]string) (edits []Edit) {
	for name := range known {
		if wanted[name] == "" {
			edits = append(edits, Edit{Path: name})
		}
	}
	for name, commit := range wanted {
		if known[name] != commit {
			edits = append(edits, Edit{Path: name, Entry: Entry{Mode: modeSubmodule, ID: commit}})
		}
	}
	return edits
}

// placeSubmodules follows .gitmodules, and takes the commits that the agent has staged.
func (w *Workspace) placeSubmodules(ctx context.Context, ask AgentsGit) map[string]string {
	wanted := maps.Clone(w.submodules.commits)
	var now map[string]string
	if info, err := os.Lstat(filepath.Join(w.Dir, ModulesFile)); err == nil && info.Mode().IsRegular() {
		now = w.modulePaths(ctx, ModulesFile, "")
	}
	listed := slices.Collect(maps.Values(now))
	committed, _ := w.run(ctx, "cat-file", "blob", w.head+":"+ModulesFile) // it may be missing
	for module, was := range w.modulePaths(ctx, "-", committed) {
		commit := w.submodules.commits[was]
		if !slices.Contains(listed, was) {
			delete(wanted, was)
		}
		if is := now[module]; is != "" && commit != "" {
			wanted[is], w.submodules.settled[is] = commit, w.submodules.settled[was]
		}
	}
	if listed == nil {
		return wanted
	}
	staged, _ := ask(".", append([]string{"--literal-pathspecs", "ls-files", "--stage", "-z", "--"}, listed...)...) // it may have spoilt its git
	for about, name := range pairs(staged, "\x00", "\t") {
		fields := strings.Fields(about)
		if len(fields) == 3 && fields[0] == modeSubmodule && IsID(fields[1]) && slices.Contains(listed, name) {
			wanted[name] = fields[1]
		}
	}
	return wanted
}

// modulePaths returns the path of each submodule by its name. The file "-" is input. One that is missing or broken names none.
func (w *Workspace) modulePaths(ctx context.Context, file, input string) map[string]string {
	out, _ := w.feed(ctx, input, "config", "-z", "--no-includes", "--file", file, "--get-regexp", `^submodule\..*\.path$`)
	paths := map[string]string{}
	for name, value := range pairs(out, "\x00", "\n") {
		if filepath.IsLocal(value) {
			paths[name] = path.Clean(value)
		}
	}
	return paths
}

// publishedCommit returns the commit that a submodule's folder holds, unless that
// has changes, or is one that nobody else could fetch.
func (w *Workspace) publishedCommit(name string, unmoved bool, expected string, ask AgentsGit) string {
	if !w.exists(path.Join(name, ".git")) {
		return ""
	}
	if changes, err := ask(name, "status", "--porcelain"); err != nil || changes != "" {
		return ""
	}
	commit, _ := ask(name, "rev-parse", "HEAD")
	if !IsID(commit) {
		return ""
	}
	if commit == expected && unmoved {
		return commit
	}
	if holders, _ := ask(name, "for-each-ref", "--count=1", "--contains", commit, "refs/remotes"); holders == "" {
		return ""
	}
	return commit
}

// digestFolder is empty for a folder without files.
func (w *Workspace) digestFolder(name string) (digest string, isFolder bool) {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return "", false
	}
	defer root.Close()
	if info, err := root.Lstat(name); err != nil || !info.IsDir() {
		return "", false
	}
	hash, files := sha256.New(), 0
	_ = fs.WalkDir(root.FS(), name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			files++
			return nil //nolint:nilerr // What cannot be read counts as a file.
		}
		if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			files++
			fmt.Fprintln(hash, strings.TrimPrefix(file, name), info.Size(), info.Mode(), info.ModTime().UnixNano())
		}
		return nil
	})
	if files == 0 {
		return "", true
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), true
}
