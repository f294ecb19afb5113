package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// requestCore is what a merge request has both in replies and in webhooks.
type requestCore struct {
	IID           int       `json:"iid"`
	Title         string    `json:"title"`
	State         string    `json:"state"`
	Draft         bool      `json:"draft"`
	OldDraft      bool      `json:"work_in_progress"`
	Target        string    `json:"target_branch"`
	Source        string    `json:"source_branch"`
	TargetProject int64     `json:"target_project_id"`
	SourceProject int64     `json:"source_project_id"`
	MergeCommit   string    `json:"merge_commit_sha"`
	SquashCommit  string    `json:"squash_commit_sha"`
	CreatedAt     timestamp `json:"created_at"`
	UpdatedAt     timestamp `json:"updated_at"`
	MergedAt      timestamp `json:"merged_at"`
}

func (m requestCore) neutral() forge.Pull {
	p := forge.Pull{
		Number: m.IID, Link: fmt.Sprintf("!%d", m.IID), Title: m.Title, Draft: m.Draft || m.OldDraft,
		Base: m.Target, Branch: m.Source, Fork: m.SourceProject != m.TargetProject,
		HeadRef: fmt.Sprintf("refs/merge-requests/%d/head", m.IID), CreatedAt: m.CreatedAt.Time, UpdatedAt: m.UpdatedAt.Time,
	}
	switch m.State {
	case "merged":
		// A fast-forward, with or without a rebase, names no commit.
		p.State, p.Landed = forge.Merged, cmp.Or(m.MergeCommit, m.SquashCommit)
		p.MergedAt = cmp.Or(m.MergedAt, m.UpdatedAt).Time
	case "closed":
		p.State = forge.Closed
	default: // "opened", or "locked" while it is being merged
		p.State = forge.Open
	}
	return p
}

// timestamp is a time in the API's form, or in those of older webhooks.
type timestamp struct{ time.Time }

func (i *timestamp) UnmarshalJSON(text []byte) error {
	for _, layout := range []string{`"2006-01-02 15:04:05 UTC"`, `"2006-01-02 15:04:05 -0700"`} {
		if t, err := time.Parse(layout, string(text)); err == nil {
			i.Time = t.UTC()
			return nil
		}
	}
	return i.Time.UnmarshalJSON(text)
}

// request is a merge request in a reply.
type request struct {
	requestCore
	URL    string   `json:"web_url"`
	Head   string   `json:"sha"`
	Author user     `json:"author"`
	Labels []string `json:"labels"`
	Body   string   `json:"description"`
}

func (m request) neutral() forge.Pull {
	p := m.requestCore.neutral()
	p.URL, p.Head, p.Author, p.Labels = m.URL, m.Head, m.Author.neutral(), append(p.Labels, m.Labels...)
	p.Body = m.Body
	return p
}

func requestPath(number int) string { return "merge_requests/" + strconv.Itoa(number) }

func (c *client) Pull(ctx context.Context, number int) (forge.Pull, error) {
	return rest.RetryNotFound(ctx, func() (forge.Pull, error) {
		found, _, err := send[request](ctx, c, http.MethodGet, requestPath(number), nil)
		if err != nil {
			return forge.Pull{}, err
		}
		return found.neutral(), nil
	})
}

func (c *client) requests(ctx context.Context, opts gl.ListProjectMergeRequestsOptions) rest.Pages[forge.Pull] {
	return pages(func(page gl.ListOptions) ([]forge.Pull, *gl.Response, error) {
		opts.ListOptions = page
		found, resp, err := send[[]request](ctx, c, http.MethodGet, "merge_requests", &opts)
		return slicesx.Map(found, request.neutral), resp, err
	})
}

func (c *client) OpenPulls(ctx context.Context) ([]forge.Pull, error) {
	return c.requests(ctx, gl.ListProjectMergeRequestsOptions{State: new("opened"), Sort: new("asc")}).AllByID(rest.PullNumber)
}

func (c *client) PullsFrom(ctx context.Context, branch string) ([]forge.Pull, error) {
	pulls, err := c.requests(ctx, gl.ListProjectMergeRequestsOptions{State: new("all"), SourceBranch: &branch}).All()
	return rest.FromBranch(pulls, branch), err
}

// PullsUpdatedSince lets GitLab filter, as a 304 counts against its limit like any reply.
func (c *client) PullsUpdatedSince(ctx context.Context, since time.Time) ([]forge.Pull, error) {
	pulls, err := c.requests(ctx, gl.ListProjectMergeRequestsOptions{
		State: new("all"), OrderBy: new("updated_at"), Sort: new("desc"), UpdatedAfter: new(since.UTC().Truncate(time.Second)),
	}).All()
	return rest.Distinct(pulls, rest.PullNumber), err
}

// ClosedWithBase is never so: GitLab leaves a merge request open on a missing target.
func (c *client) ClosedWithBase(context.Context, int) (bool, error) { return false, nil }

// update changes a merge request, and returns it as it is then.
func (c *client) update(ctx context.Context, number int, change gl.UpdateMergeRequestOptions) (request, error) {
	after, _, err := send[request](ctx, c, http.MethodPut, requestPath(number), &change)
	return after, c.diagnose(ctx, err)
}

func (c *client) Retarget(ctx context.Context, number int, base string) error {
	if err := c.guardFork(ctx, number, base); err != nil {
		return err
	}
	after, err := c.update(ctx, number, gl.UpdateMergeRequestOptions{TargetBranch: &base})
	return cmp.Or(err, rest.Applied(after.neutral(), after.Target == base))
}

// guardFork refuses a retarget for which GitLab would run a stranger's code in this project, as the bot.
func (c *client) guardFork(ctx context.Context, number int, base string) error {
	pull, err := c.Pull(ctx, number)
	if err != nil || !pull.Fork || pull.Base == base {
		return err
	}
	if trusted, err := c.CanWrite(ctx, pull.Author); trusted || err != nil {
		return err
	}
	project, err := c.settings(ctx)
	if err != nil {
		return err
	}
	if uses, err := c.usesCI(ctx, project, pull.Head, base); !uses {
		return err
	}
	return fmt.Errorf("a retarget would start the fork's pipeline in this project, with its variables; "+
		"read the fork's changes, and then change its target branch to %s yourself: %w", base, forge.ErrRejected)
}

func (c *client) Reopen(ctx context.Context, number int) error {
	after, err := c.update(ctx, number, gl.UpdateMergeRequestOptions{StateEvent: new("reopen")})
	return cmp.Or(err, rest.Applied(after.neutral(), after.State == "opened"))
}
