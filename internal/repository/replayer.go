package repository

import (
	"context"
	"io/fs"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Replayer copies commits in repo, and merges a spec's progress files by their meaning.
func Replayer(repo *git.Repo, by git.Committer) *git.Replayer {
	return &git.Replayer{Repo: repo, By: by, Files: progressFiles{}}
}

// Replayer copies commits in the mirror, as By.
func (r *Repository) Replayer() *git.Replayer {
	if r.replayer == nil {
		r.replayer = Replayer(r.Mirror, r.By)
	}
	return r.replayer
}

type progressFiles struct{}

func (progressFiles) Handles(path string, sides ...fs.FS) bool {
	return spec.IsProgressFile(path, sides...)
}

func (progressFiles) Merge(ctx context.Context, path string, base, ours, theirs []byte) ([]byte, bool, error) {
	return spec.Merge(path, base, ours, theirs, func(base, ours, theirs []byte) ([]byte, bool, error) {
		return git.MergeText(ctx, base, ours, theirs)
	})
}
