package gitea

import (
	"context"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

const maxDescriptionRunes = 255

func (c *client) SetStatus(ctx context.Context, status forge.Status) error {
	if status.State == forge.Neutral || status.State == forge.Stopped {
		status.State = "skipped" // an error would hold up a merge under a rule that all statuses pass
	}
	_, _, err := c.api(ctx).CreateStatus(c.owner, c.name, status.Commit, sdk.CreateStatusOption{
		State: sdk.StatusState(status.State), Context: status.Name, Description: excerpt.Line(status.Description, maxDescriptionRunes),
	})
	return err
}

func (c *client) SetCheck(ctx context.Context, check forge.Check) error {
	if check.OnlySummary {
		return nil
	}
	return c.SetStatus(ctx, check.Status)
}
