package publish

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run/job"
)

const maxCommits = 1000

type badBundleError struct{ reason string }

func (b badBundleError) Error() string { return b.reason }

// admit stores a job's commits in the repository, unless the bundle is not what it should be.
func (p *Publisher) admit(ctx context.Context, j job.Job, head, bundle string) error {
	if head == "" || head == j.Base {
		return nil
	}
	file, err := os.Open(bundle)
	if errors.Is(err, fs.ErrNotExist) {
		return badBundleError{"the runner sent none"}
	} else if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil {
		return err
	} else if info.Size() > job.MaxBundleBytes {
		return badBundleError{fmt.Sprintf("it is over %d MiB", job.MaxBundleBytes>>20)}
	}
	got, err := p.Git.Unbundle(ctx, file, job.BundleRef)
	switch {
	case errors.Is(err, git.ErrBadBundle):
		return badBundleError{err.Error()}
	case err != nil:
		return err
	case got != head:
		return badBundleError{"it holds another commit than the runner reported"}
	}
	commits, err := p.Git.Log(ctx, []string{head}, j.Base)
	if err != nil {
		return err
	}
	if len(commits) > maxCommits {
		return badBundleError{fmt.Sprintf("it has more than %d commits", maxCommits)}
	}
	below := j.Base
	for _, c := range commits {
		if !slices.Equal(c.Parents, []string{below}) {
			break
		}
		below = c.ID
	}
	if below != head {
		return badBundleError{"its commits are not one line on top of the job's base " + j.Base}
	}
	return nil
}
