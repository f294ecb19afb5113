package schedule

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/repository"
	"github.com/agentharness/agent-harness/internal/run/briefing"
)

// triageTimeout is how long a forge that fails, and does not refuse, may hold up a new pull request's run.
const triageTimeout = 2 * time.Minute

// readTemplate takes the default branch's, like all settings.
func readTemplate(ctx context.Context, repo *repository.Repository, snapshot *repository.Snapshot, places []string) string {
	return briefing.Template(repo.Mirror.FS(ctx, snapshot.Heads[snapshot.Default]), places)
}

// triage gives a new pull request its labels and people, one at a time, so that the run's comment can name each that is refused.
func (d *delivery) triage(ctx context.Context, pull forge.Pull, settings config.Repo) error {
	if pull.State != forge.Open {
		return nil
	}
	for _, each := range []struct {
		role  string
		names []string
		add   func(context.Context, int, string) error
	}{
		{"label", settings.Pulls.Labels, d.author.AddLabel},
		{"assignee", strings.Fields(d.run.Request.By.Login), d.author.Assign},
		{"reviewer", settings.Pulls.Reviewers, d.author.RequestReview},
	} {
		for _, name := range each.names {
			err := each.add(ctx, pull.Number, name)
			if err == nil {
				continue
			}
			_, limited := errors.AsType[*forge.RateLimitError](err)
			if limited || !forge.Permanent(err) && time.Since(pull.CreatedAt) < triageTimeout {
				return err
			}
			d.run.Note(render.NotAdded(each.role, name, err))
		}
	}
	return nil
}
