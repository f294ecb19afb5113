package github

import (
	"context"
	"strings"
	"unicode"

	gh "github.com/google/go-github/v60/github"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

const (
	maxDescriptionRunes = 140
	maxSummaryBytes     = 65535
)

// A check run can end with no verdict, and a status cannot.
var (
	conclusions = map[forge.StatusState]string{forge.Success: "success", forge.Failure: "failure", forge.Neutral: "neutral", forge.Stopped: "neutral"}
	states      = map[forge.StatusState]string{
		forge.Pending: "pending", forge.Success: "success", forge.Failure: "failure", forge.Neutral: "success", forge.Stopped: "error",
	}
)

func (c *client) SetStatus(ctx context.Context, status forge.Status) error {
	// GitHub refuses a description with a character of four bytes, as most emoji are.
	description := strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return unicode.ReplacementChar
		}
		return r
	}, excerpt.Line(status.Description, maxDescriptionRunes))
	_, _, err := c.api.Repositories.CreateStatus(ctx, c.owner, c.name, status.Commit,
		&gh.RepoStatus{Context: &status.Name, State: new(states[status.State]), Description: &description})
	return err
}

func (c *client) SetCheck(ctx context.Context, check forge.Check) error {
	current, err := c.forge.account.token(ctx, c.repo, forge.ForRestack)
	if err != nil {
		return err
	}
	if !current.writesChecks {
		if check.OnlySummary {
			return nil
		}
		return c.SetStatus(ctx, check.Status)
	}
	id, err := c.findCheck(ctx, check)
	if err != nil {
		return err
	}

	summary := check.Summary
	if len(summary) > maxSummaryBytes {
		summary = strings.ToValidUTF8(summary[:maxSummaryBytes], "")
	}
	output := &gh.CheckRunOutput{Title: new(excerpt.Line(check.Description, maxDescriptionRunes)), Summary: &summary}
	progress, conclusion := new("completed"), new(conclusions[check.State])
	if check.State == forge.Pending {
		progress, conclusion = new("in_progress"), nil
	}
	if id == 0 {
		_, _, err = c.api.Checks.CreateCheckRun(ctx, c.owner, c.name, gh.CreateCheckRunOptions{
			Name: check.Name, HeadSHA: check.Commit, ExternalID: &check.Key, Status: progress, Conclusion: conclusion, Output: output,
		})
		return err
	}
	_, _, err = c.api.Checks.UpdateCheckRun(ctx, c.owner, c.name, id, gh.UpdateCheckRunOptions{
		Name: check.Name, Status: progress, Conclusion: conclusion, Output: output,
	})
	return err
}

// findCheck returns the id of the check run that has this check's key, or zero.
func (c *client) findCheck(ctx context.Context, check forge.Check) (int64, error) {
	runs, err := c.checkRuns(ctx, check.Commit, gh.ListCheckRunsOptions{CheckName: &check.Name, Filter: new("all")})
	for _, run := range runs {
		if run.GetExternalID() == check.Key {
			return run.GetID(), nil
		}
	}
	return 0, err
}

func (c *client) checkRuns(ctx context.Context, commit string, opts gh.ListCheckRunsOptions) ([]*gh.CheckRun, error) {
	return pages(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		opts.ListOptions = page
		found, resp, err := c.api.Checks.ListCheckRunsForRef(ctx, c.owner, c.name, commit, &opts)
		if err != nil {
			return nil, nil, err
		}
		return found.CheckRuns, resp, nil
	}).All()
}
