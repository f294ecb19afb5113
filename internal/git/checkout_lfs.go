package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lfs"
)

// UsersLFS is the lfs.Store that a user's own git-lfs has for a checkout. That fetches
// with their credentials, and uploads when they push.
type UsersLFS struct{ repo *Repo }

// OpenUsersLFS reports false unless git-lfs is there, and the checkout's git is set to run it.
func OpenUsersLFS(ctx context.Context, checkout string) (UsersLFS, bool) {
	repo := Open(checkout)
	_, err := repo.run(ctx, "config", "--get-regexp", `^filter\.lfs\.(clean|process)$`)
	if err == nil {
		_, err = repo.run(ctx, "lfs", "version")
	}
	repo.env = append(repo.env, "GIT_LFS_SKIP_SMUDGE=0", "GIT_TERMINAL_PROMPT=0")
	return UsersLFS{repo}, err == nil
}

// Download implements lfs.Store.
func (u UsersLFS) Download(ctx context.Context, wanted []lfs.Pointer, receive lfs.Receiver) (map[lfs.Pointer]lfs.Refusal, error) {
	refused := map[lfs.Pointer]lfs.Refusal{}
	for _, p := range wanted {
		content, pipe := io.Pipe()
		cmd := u.repo.command(ctx, "lfs", "smudge")
		cmd.Stdin, cmd.Stdout = strings.NewReader(string(p.Text())), pipe
		ended := make(chan error, 1)
		go func() {
			_, err := output(ctx, cmd)
			pipe.Close()
			ended <- err
		}()
		err := receive(p, content)
		content.Close()
		if failed := <-ended; err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if lfs.Refused(err) != "" {
			refused[p] = "your git-lfs could not get its object; `git lfs fetch` says why"
		} else if err != nil {
			return nil, errors.Join(err, failed)
		}
	}
	return refused, nil
}

// Upload implements lfs.Store.
func (u UsersLFS) Upload(ctx context.Context, p lfs.Pointer, content *os.File) error {
	cmd := u.repo.command(ctx, "lfs", "clean")
	cmd.Stdin = io.NewSectionReader(content, 0, p.Size)
	out, err := output(ctx, cmd)
	if err != nil {
		return lfs.Refusal(fmt.Sprintf("your git-lfs did not take it: %v", err))
	} else if stored, _ := lfs.Parse(out); stored != p {
		return lfs.Refusal("your git-lfs would store it through an extension")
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
