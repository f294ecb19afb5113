package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lfs"
)

// UsersLFS is the lfs.Store that a user's own git-lfs has for a checkout. That fetches
// with their credentials, and uploads when they push.
type UsersLFS struct {
	repo *Repo
	// folder is where it has its objects, unless it is told otherwise.
	folder lfs.Folder
}

// OpenUsersLFS reports false unless git-lfs is there, and the checkout's git is set to run it.
func OpenUsersLFS(ctx context.Context, checkout string) (UsersLFS, bool) {
	repo := Open(checkout)
	_, unset := repo.run(ctx, "config", "--get-regexp", `^filter\.lfs\.(clean|process)$`)
	_, missing := repo.run(ctx, "lfs", "version")
	common, err := repo.run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	repo.env = append(repo.env, "GIT_LFS_SKIP_SMUDGE=0", "GIT_TERMINAL_PROMPT=0")
	return UsersLFS{repo, lfs.Folder(common + "/lfs/objects")}, cmp.Or(unset, missing, err) == nil
}

// Download implements lfs.Store.
func (u UsersLFS) Download(ctx context.Context, wanted []lfs.Pointer, receive lfs.Receiver) (map[lfs.Pointer]lfs.RefusedError, error) {
	refused := map[lfs.Pointer]lfs.RefusedError{}
	for _, p := range wanted {
		err := u.read(p, receive)
		if err != nil {
			err = u.smudge(ctx, p, receive)
		}
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case lfs.Refused(err) != "":
			refused[p] = "your git-lfs could not get its object; `git lfs fetch` says why"
		case err != nil:
			return nil, err
		}
	}
	return refused, nil
}

// read spares most objects a process.
func (u UsersLFS) read(p lfs.Pointer, receive lfs.Receiver) error {
	file, err := os.Open(u.folder.Path(p))
	if err != nil {
		return err
	}
	defer file.Close()
	return receive(p, file)
}

func (u UsersLFS) smudge(ctx context.Context, p lfs.Pointer, receive lfs.Receiver) error {
	return Pipe(func(to io.Writer) error {
		_ = u.repo.stream(ctx, bytes.NewReader(p.Text()), to, "lfs", "smudge") // after a failure, what it wrote is not the object
		return nil
	}, func(content io.Reader) error { return receive(p, content) })
}

// Upload implements lfs.Store.
func (u UsersLFS) Upload(ctx context.Context, p lfs.Pointer, content *os.File) error {
	var pointer bytes.Buffer
	if err := u.repo.stream(ctx, io.NewSectionReader(content, 0, p.Size), &pointer, "lfs", "clean"); err != nil {
		return lfs.RefusedError(fmt.Sprintf("your git-lfs did not take it: %v", err))
	} else if stored, _ := lfs.Parse(pointer.Bytes()); stored != p {
		return lfs.RefusedError("your git-lfs would store it through an extension")
	}
	return nil
}

// SubmoduleAt returns the .git folder of a submodule that is checked out in a user's folder, if that has a commit.
func SubmoduleAt(ctx context.Context, dir, commit string) (gitDir string, ok bool) {
	if _, err := os.Stat(dir + "/.git"); err != nil {
		return "", false
	}
	out, err := Open(dir).run(ctx, "rev-parse", "--absolute-git-dir", "--verify", "--quiet", commit+"^{commit}")
	gitDir, _, _ = strings.Cut(out, "\n")
	return gitDir, err == nil
}
