package schedule

import (
	"context"
	"errors"
	"os"

	"github.com/agentharness/agent-harness/internal/store"
)

// withBundle has a job's bundle, if it has one, in the data folder while use runs.
func (s *Runs) withBundle(ctx context.Context, j store.Job, use func() error) error {
	if !j.HasBundle() {
		return use()
	}
	file, err := os.OpenFile(s.Data.Bundle(j.ID), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(s.Lease.CopyBundle(ctx, j, file), file.Close()); err != nil {
		return err
	}
	return use()
}
