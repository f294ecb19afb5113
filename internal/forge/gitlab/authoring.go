package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

var drafts = rest.DraftPrefix{Written: "Draft: ", Known: regexp.MustCompile(`(?i)^(\s*(\[draft\]|\(draft\)|draft:))+\s*`)}

func (c *client) OpenPull(ctx context.Context, n forge.NewPull) (forge.Pull, error) {
	project, err := c.settings(ctx)
	if err != nil {
		return forge.Pull{}, err
	}
	opened, _, err := send[request](ctx, c, http.MethodPost, "merge_requests", &gl.CreateMergeRequestOptions{
		SourceBranch: &n.Branch, TargetBranch: &n.Base, Title: new(drafts.Title(rest.Title(n.Title), n.Draft)), Description: new(defuse(n.Body)),
		// Only the web form ticks these boxes by the project's settings.
		RemoveSourceBranch: &project.RemoveSourceBranchAfterMerge,
		Squash:             new(project.SquashOption == gl.SquashOptionDefaultOn || project.SquashOption == gl.SquashOptionAlways),
	})
	switch {
	case rest.Answered(err, http.StatusConflict, "already exists"):
		return forge.Pull{}, rest.Reclassify(err, forge.ErrPullExists, "")
	case err != nil:
		return forge.Pull{}, c.diagnose(ctx, err)
	}
	return opened.neutral(), nil
}

func (c *client) SetTitle(ctx context.Context, pull forge.Pull, title string) error {
	_, err := c.update(ctx, pull.Number, gl.UpdateMergeRequestOptions{Title: new(drafts.Title(rest.Title(title), pull.Draft))})
	return err
}

func (c *client) SetBody(ctx context.Context, number int, body string) error {
	_, err := c.update(ctx, number, gl.UpdateMergeRequestOptions{Description: new(defuse(body))})
	return err
}

func (c *client) SetDraft(ctx context.Context, number int, draft bool) error {
	pull, err := c.Pull(ctx, number)
	if err != nil || pull.Draft == draft {
		return err
	}
	after, err := c.update(ctx, number, gl.UpdateMergeRequestOptions{Title: new(drafts.Title(pull.Title, draft))})
	return cmp.Or(err, rest.Applied(after.neutral(), after.neutral().Draft == draft))
}

func issuePath(number int) string { return "issues/" + strconv.Itoa(number) }

func (c *client) Issue(ctx context.Context, number int) (forge.Issue, error) {
	found, _, err := send[struct {
		Title        string `json:"title"`
		Body         string `json:"description"`
		URL          string `json:"web_url"`
		State        string `json:"state"`
		Author       user   `json:"author"`
		Confidential bool   `json:"confidential"`
	}](ctx, c, http.MethodGet, issuePath(number), nil)
	if err != nil {
		return forge.Issue{}, err
	}
	if found.Confidential { // the bot must not repeat its words in public
		found.Title, found.Body = "", ""
	}
	return forge.Issue{Number: number, Title: found.Title, Body: found.Body, URL: found.URL, Author: found.Author.neutral(), Open: found.State == "opened"}, nil
}

func (c *client) AddLabel(ctx context.Context, number int, label string) error {
	if strings.Contains(label, ",") {
		return fmt.Errorf("GitLab has no label with a comma: %w", forge.ErrRejected)
	}
	after, err := c.update(ctx, number, gl.UpdateMergeRequestOptions{AddLabels: &gl.LabelOptions{label}})
	return rest.Added(err, label, after.Labels)
}

// people are the assignees and reviewers of a merge request.
type people struct {
	Assignees []user `json:"assignees"`
	Reviewers []user `json:"reviewers"`
}

func (c *client) Assign(ctx context.Context, number int, login string) error {
	return c.addPerson(ctx, number, login, "assignee_ids", func(p people) []user { return p.Assignees })
}

func (c *client) RequestReview(ctx context.Context, number int, reviewer string) error {
	return c.addPerson(ctx, number, reviewer, "reviewer_ids", func(p people) []user { return p.Reviewers })
}

// addPerson puts the new person last, since GitLab replaces the whole list, and its free tier keeps only the first.
func (c *client) addPerson(ctx context.Context, number int, login, field string, of func(people) []user) error {
	found, _, err := c.api.Users.ListUsers(&gl.ListUsersOptions{Username: &login}, gl.WithContext(ctx))
	if err != nil {
		return err
	} else if len(found) == 0 {
		return fmt.Errorf("GitLab has no such user: %w", forge.ErrNotFound)
	}
	before, _, err := send[people](ctx, c, http.MethodGet, requestPath(number), nil)
	ids := slicesx.Map(of(before), func(u user) int64 { return u.ID })
	if err != nil || slices.Contains(ids, int64(found[0].ID)) {
		return err
	}
	after, _, err := send[people](ctx, c, http.MethodPut, requestPath(number), map[string][]int64{field: append(ids, int64(found[0].ID))})
	return rest.Added(c.diagnose(ctx, err), login, slicesx.Map(of(after), func(u user) string { return u.Login }))
}

func (c *client) TemplatePlaces() []string {
	return []string{".gitlab/merge_request_templates/default.md", ".gitlab/merge_request_templates/*.md"}
}

// RequestReviewAgain uses the quick action, since REST can only add a reviewer. A note that has nothing else is not kept.
func (c *client) RequestReviewAgain(ctx context.Context, number int, login string) error {
	_, _, err := send[struct{}](ctx, c, http.MethodPost, notesPath(forge.Conversation{Pull: number}), noteText{"/request_review @" + login})
	return c.diagnose(ctx, err)
}
