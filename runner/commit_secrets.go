package runner

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/git"
)

// shortestLeak is longer than shortestSecret, since a password such as "postgres" has its place in code.
const shortestLeak = 12

// leaveOutSecrets takes the files that hold a secret out of the staged work, and names them.
func (e *execution) leaveOutSecrets(ctx context.Context, work []git.FileChange) (names []string, err error) {
	if len(work) == 0 {
		return nil, nil
	}
	leaked, err := e.stagedSecrets(ctx)
	if leaked == nil || err != nil {
		return nil, err
	}
	holders, err := e.tree.StagedWith(ctx, leaked)
	if err != nil {
		return nil, err
	}
	var leaky []git.FileChange
	for _, change := range work {
		if slices.Contains(holders, change.Path) || !change.Tracked && leaked.remove(change.Path) != printable(change.Path) {
			leaky, names = append(leaky, change), append(names, change.Path)
		}
	}
	return names, errors.Join(e.tree.Unstage(ctx, leaky), e.tree.Discard(ctx, leaky))
}

func (e *execution) soughtSecrets() secrets {
	return slices.DeleteFunc(slices.Clone(e.secrets), func(secret string) bool {
		return len(secret) < shortestLeak || strings.HasPrefix(secret, "-----") // the frame of a PEM key
	})
}

func (e *execution) stagedSecrets(ctx context.Context) (secrets, error) {
	sought := e.soughtSecrets()
	if len(sought) == 0 {
		return nil, nil
	}
	scanner := sought.dataWriter(io.Discard)
	if err := e.tree.StagedPatch(ctx, scanner); err != nil {
		return nil, err
	}
	return e.newSecrets(ctx, scanner)
}

// newSecrets returns the secrets that a scanner has met. It passes over values that the branch has already, such as the password of a test database.
func (e *execution) newSecrets(ctx context.Context, scanner *redactor) (leaked secrets, err error) {
	scanner.flush()
	for _, secret := range scanner.found {
		if known, err := e.tree.Mentions(ctx, e.job.Base, secret); err != nil {
			return nil, err
		} else if !known {
			leaked = append(leaked, secret)
		}
	}
	return leaked, nil
}
