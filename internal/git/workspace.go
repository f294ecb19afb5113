package git

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Workspace is a throwaway checkout that an agent may do anything to. Commits
// are made in Store, which the agent cannot write. The .git in Dir is the
// agent's own, and nothing is ever read from it.
type Workspace struct {
	// Dir and Store are empty folders at first.
	Dir, Store string
	Mirror     *Repo
	// Lender, if set, is another Workspace of that mirror, whose commits this one can check out.
	Lender *Workspace
	// Branch is the name that the agent's git shows.
	Branch string
	By     Committer
	// Ignored has lines in the form of .gitignore, which those files outrank.
	Ignored string
	// UsersGit, if set, is the .git folder of a Checkout, whose core.autocrlf holds for what is committed.
	UsersGit string
	// Confine, if set, runs each git command in place of cmd.Run. A sandbox
	// keeps a link that is swapped in at the right moment from leading git astray.
	Confine func(ctx context.Context, cmd *exec.Cmd) error
	// Give hands a new file to the user that Confine runs git as.
	Give func(chown func(name string, uid, gid int) error, name string) error
	// LFS is nil where pointers stay as they are stored.
	LFS *LFS

	head string
	// trees has the tree of each commit that was asked about or made here.
	trees    map[string]string
	listings map[string]Listing
	// index is the file that stands in for the Store's, if any.
	index      string
	submodules submodules
	lfsFiles   map[string]lfsFile
	// isSubmodule is set for one within another, whose Store the agent does not see.
	isSubmodule bool
}

// refsInFiles keeps a later git from making a Store whose HEAD is not a plain file.
const refsInFiles = "GIT_DEFAULT_REF_FORMAT=files"

// Objects is the one folder of the Store that the agent's git reads.
func (w *Workspace) Objects() string { return filepath.Join(w.Store, "objects") }

// Head is the commit that is checked out.
func (w *Workspace) Head() string { return w.head }

// Create checks a commit of the mirror out.
func (w *Workspace) Create(ctx context.Context, commit string) error {
	if err := w.makeStore(ctx); err != nil {
		return err
	}
	return w.Switch(ctx, commit)
}

func (w *Workspace) makeStore(ctx context.Context) error {
	if _, err := w.run(ctx, "init", "--quiet", "--template="); err != nil {
		return err
	}
	borrowed := w.Mirror.Objects()
	if w.Lender != nil {
		borrowed = w.Lender.Objects()
	}
	if err := w.put(w.Store, w.alternateFiles(borrowed)); err != nil {
		return err
	}
	return w.adoptLineEnds(ctx)
}

// Switch checks another commit out. Files that are the same in both stay as they
// were written, even if the other commit's attributes would have them otherwise.
func (w *Workspace) Switch(ctx context.Context, commit string) error {
	if _, err := w.run(ctx, "reset", "--quiet", "--hard", "--no-recurse-submodules", commit, "--"); err != nil {
		return err
	}
	w.head, w.trees = commit, map[string]string{}
	return w.syncAgentsGit()
}

// adoptLineEnds is needed because the agent's git has the user's settings, and may write any file out with CRLF.
func (w *Workspace) adoptLineEnds(ctx context.Context) error {
	if w.UsersGit == "" {
		return nil
	}
	users := Repo{env: append(UserEnv(), "GIT_DIR="+w.UsersGit)}
	value, err := users.run(ctx, "config", "--type=bool-or-str", "--default=false", "--get", "core.autocrlf")
	if err != nil || value == "false" {
		return err
	}
	_, err = w.run(ctx, "config", "core.autocrlf", "input")
	return err
}

// Commit commits what is staged on top of parent, which is Head or, to amend,
// Head's parent. It does nothing if nothing is staged.
func (w *Workspace) Commit(ctx context.Context, parent, message string) (made bool, err error) {
	tree, err := w.run(ctx, "write-tree")
	if err != nil {
		return false, err
	}
	if err := w.learnTrees(ctx, parent); err != nil {
		return false, err
	}
	commit := parent // if the amendment undoes the commit
	switch {
	case tree == w.trees[w.head]:
		return false, w.syncAgentsGit()
	case tree != w.trees[parent]:
		message = strings.TrimSpace(strings.ReplaceAll(message, "\x00", "")) + "\n"
		commit, err = w.feed(ctx, message, "commit-tree", "-p", parent, tree)
		if err != nil {
			return false, err
		}
	}
	if err := w.put(w.Store, map[string][]byte{"HEAD": []byte(commit + "\n")}); err != nil {
		return false, err
	}
	w.head, w.trees[commit] = commit, tree
	return true, w.syncAgentsGit()
}

// learnTrees makes sure that trees has those of Head and of another commit.
func (w *Workspace) learnTrees(ctx context.Context, other string) error {
	if w.trees[w.head] != "" && w.trees[other] != "" {
		return nil
	}
	out, err := w.run(ctx, "rev-parse", w.head+"^{tree}", other+"^{tree}")
	if err == nil {
		w.trees[w.head], w.trees[other], _ = strings.Cut(out, "\n")
	}
	return err
}

// ChangedSince lists the paths that differ between a commit and Head.
func (w *Workspace) ChangedSince(ctx context.Context, commit string) ([]string, error) {
	return w.ChangedPaths(ctx, Span{From: commit, To: w.head})
}

// TouchedSince lists, with repeats, the paths that any commit above another changes.
func (w *Workspace) TouchedSince(ctx context.Context, commit string) ([]string, error) {
	out, err := w.run(ctx, "log", "-z", "--format=", "--name-only", "--no-renames", commit+".."+w.head, "--")
	return splitNUL(out), err
}

// ChangedPaths is that of a Repo.
func (w *Workspace) ChangedPaths(ctx context.Context, span Span) ([]string, error) {
	out, err := w.run(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", span.From, span.To, "--")
	return splitNUL(out), err
}

// Bundle writes the commits of a span as a bundle with one ref.
func (w *Workspace) Bundle(ctx context.Context, span Span, ref string, to io.Writer) error {
	// git bundle would need the ref to exist, and two more processes.
	if _, err := fmt.Fprintf(to, "# v2 git bundle\n-%s\n%s %s\n\n", span.From, span.To, ref); err != nil {
		return err
	}
	return w.stream(ctx, span.To+"\n^"+span.From+"\n", to, "pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
}

// syncAgentsGit makes the agent's git agree with the Store, which forgets the agent's own commits.
func (w *Workspace) syncAgentsGit() error {
	index, err := os.ReadFile(w.Index())
	if err != nil {
		return err
	}
	branch := "refs/heads/" + w.Branch
	if !filepath.IsLocal(w.Branch) || filepath.Clean(branch) != branch {
		branch = "refs/heads/harness"
	}
	files := map[string][]byte{}
	objects := w.Objects()
	if w.isSubmodule {
		objects = w.Mirror.Objects()
	} else if w.LFS != nil {
		objects += "\n" + w.Mirror.Objects() // git-lfs follows no alternate of an alternate
	}
	for name, content := range w.alternateFiles(objects) {
		files[".git/"+name] = content
	}
	files[".git/index"] = w.withLFSTimes(index)
	files[".git/HEAD"] = []byte("ref: " + branch + "\n")
	files[".git/"+branch] = []byte(w.head + "\n")
	if w.put(w.Dir, files) == nil {
		return nil
	}
	// The agent has put something in the way.
	if err := w.remove([]string{".git"}); err != nil {
		return err
	}
	return w.put(w.Dir, files)
}

// alternateFiles returns the files that make a repository use another's objects, and ignore what it should.
func (w *Workspace) alternateFiles(objects string) map[string][]byte {
	files := map[string][]byte{"objects/info/alternates": []byte(objects + "\n")}
	if w.Ignored != "" {
		files["info/exclude"] = []byte(w.Ignored)
	}
	if shallow, err := os.ReadFile(filepath.Join(w.Mirror.Dir, "shallow")); err == nil {
		files["shallow"] = shallow
	}
	return files
}

func (w *Workspace) run(ctx context.Context, args ...string) (string, error) {
	return w.feed(ctx, "", args...)
}

func (w *Workspace) feed(ctx context.Context, input string, args ...string) (string, error) {
	var out bytes.Buffer
	err := w.stream(ctx, input, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// stream runs git on the Store and the files, under Confine.
func (w *Workspace) stream(ctx context.Context, input string, stdout io.Writer, args ...string) error {
	store := Repo{Dir: w.Dir, env: slices.Concat(isolatedEnv(), w.By.Identity(), []string{"GIT_DIR=" + w.Store, "GIT_WORK_TREE=" + w.Dir, refsInFiles})}
	if w.index != "" {
		store.env = append(store.env, "GIT_INDEX_FILE="+w.index)
	}
	cmd := store.command(ctx, args...)
	stderr := &headWriter{room: 4 << 10}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), stdout, stderr
	var err error
	if w.Confine != nil {
		err = w.Confine(ctx, cmd)
	} else {
		err = cmd.Run()
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return failure(args, err, stderr.text.String())
}

// Index is the file in which the Store records what is checked out.
func (w *Workspace) Index() string { return filepath.Join(w.Store, "index") }

// CreateOver is Create for a Dir that already shows the files of another Workspace, which had base checked out and this Index.
// It looks only at the files that differ.
func (w *Workspace) CreateOver(ctx context.Context, commit, base, index string) error {
	entries, err := os.ReadFile(index)
	if err != nil {
		return err
	}
	if err := w.makeStore(ctx); err != nil {
		return err
	}
	if err := w.put(w.Store, map[string][]byte{"index": entries, "HEAD": []byte(commit + "\n")}); err != nil {
		return err
	}
	if commit != base {
		if _, err := w.run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", base, commit); err != nil {
			return err
		}
	}
	w.head, w.trees = commit, map[string]string{}
	return w.syncAgentsGit()
}

// Export is in place of Create. It writes only some files, over whatever is in their way, and makes no repository of Dir.
func (w *Workspace) Export(ctx context.Context, files Listing) error {
	if err := w.makeStore(ctx); err != nil {
		return err
	}
	var edits []Edit
	for name, entry := range files {
		edits = append(edits, Edit{Path: name, Entry: entry})
	}
	if err := w.stageEdits(ctx, edits); err != nil {
		return err
	}
	_, err := w.run(ctx, "checkout-index", "--all", "--force")
	return err
}
