package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// ChecksOn has the newest job or status of each name, whichever pipeline that is in. It does not tell the two apart.
func (c *client) ChecksOn(ctx context.Context, commit string) ([]forge.CheckResult, error) {
	statuses, err := list[commitStatus](ctx, c, "repository/commits/"+commit+"/statuses")
	if rest.Hidden(err) { // the project has CI/CD turned off
		return nil, nil
	}
	newestFirst := rest.Distinct(statuses, func(s commitStatus) int64 { return -s.ID })
	return rest.Results(slicesx.Map(latest(newestFirst), commitStatus.check)), err
}

// RerunChecks leaves the jobs of other projects alone, in which the asker may have no rights.
func (c *client) RerunChecks(ctx context.Context, number int, commit string, names []string) (started []string, err error) {
	t, err := c.readCIOf(ctx, number, commit)
	for _, check := range t.checks {
		if check.State != forge.Failure || check.Job == 0 || t.projects[check.Job] != c.id || !slices.Contains(names, check.Name) {
			continue
		}
		if _, _, err := send[job](ctx, c, http.MethodPost, fmt.Sprintf("jobs/%d/retry", check.Job), nil); err != nil {
			return started, err
		}
		started = append(started, check.Name)
	}
	return started, err
}

// RequestReviewAgain uses the quick action, since REST can only add a reviewer. A note that has nothing else is not kept.
func (c *client) RequestReviewAgain(ctx context.Context, number int, login string) error {
	_, _, err := send[struct{}](ctx, c, http.MethodPost, notesPath(forge.Conversation{Pull: number}), noteText{"/request_review @" + login})
	return c.diagnose(ctx, err)
}
