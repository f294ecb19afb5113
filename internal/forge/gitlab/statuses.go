package gitlab

import (
	"context"
	"net/http"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/excerpt"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

const maxDescriptionRunes = 255

var states = map[forge.StatusState]gl.BuildStateValue{
	forge.Pending: gl.Pending, forge.Success: gl.Success, forge.Failure: gl.Failed, forge.Neutral: gl.Skipped, forge.Stopped: gl.Skipped,
}

func (c *client) SetStatus(ctx context.Context, status forge.Status) error {
	_, _, err := c.api.Commits.SetCommitStatus(c.id, status.Commit, &gl.SetCommitStatusOptions{
		State: states[status.State], Name: &status.Name, Description: new(excerpt.Line(status.Description, maxDescriptionRunes)),
	}, gl.WithContext(ctx))
	switch {
	case status.State == forge.Pending && rest.Answered(err, http.StatusBadRequest, "cannot transition status"):
		return nil // it is pending already, and keeps its first description
	case rest.Answered(err, http.StatusNotFound, "references for commit"):
		return nil // the commit is on no branch of this project, so nothing would show the status
	}
	return c.diagnose(ctx, err)
}

func (c *client) SetCheck(ctx context.Context, check forge.Check) error {
	if check.OnlySummary {
		return nil
	}
	return c.SetStatus(ctx, check.Status)
}
