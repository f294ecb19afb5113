package gitlab

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/lib/pause"
)

// pushPipelineLimit is the default of git_push_pipeline_limit, which only an administrator can read.
const pushPipelineLimit = 4

func (c *client) Skipped(branches []string) []string {
	return branches[min(len(branches), pushPipelineLimit):]
}

// StartSkipped starts only the branch's pipeline: the limit does not cover those of merge requests.
func (c *client) StartSkipped(ctx context.Context, number int, head string) error {
	project, err := c.settings(ctx)
	if err != nil || project.BuildsAccessLevel == gl.DisabledAccessControl {
		return err
	}
	s, err := c.awaitHead(ctx, number, head)
	if err != nil || s.State != "opened" {
		return err
	}
	found, _, err := send[[]pipeline](ctx, c, http.MethodGet, "pipelines", &gl.ListProjectPipelinesOptions{Ref: &s.Source, SHA: &head})
	if err != nil || slices.ContainsFunc(found, func(p pipeline) bool { return !p.forRequest() && p.Source != "external" }) {
		return err
	}
	if plan, err := c.planOfPush(ctx, s.Source, head); plan.runsNothing() || err != nil {
		return err
	}
	if _, err := c.startOnBranch(ctx, s.Source); !errors.Is(err, errNoConfig) {
		return err
	}
	return nil
}

// awaitHead gives GitLab's workers some seconds to take a push in. Before that, rules would not
// see the merge request, and a GitLab with a higher limit may be about to start the pipeline itself.
func (c *client) awaitHead(ctx context.Context, number int, head string) (details, error) {
	for wait := 100 * time.Millisecond; ; wait *= 2 {
		s, err := c.details(ctx, number)
		if err != nil || s.Head == head || s.State != "opened" {
			return s, err
		}
		if wait > 10*time.Second || !pause.For(ctx, wait) {
			return s, fmt.Errorf("GitLab has yet to take in the push to %s", s.Source)
		}
	}
}
