package handlers

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
)

// takeIssue starts the run that opens an issue's one pull request, unless that is under way or open.
func takeIssue(ctx context.Context, req proseRequest) (string, error) {
	last := lastHandOver(req.earlier.Runs)
	if last != nil && last.State == run.Active {
		return render.IssueUnderWay(last), req.Runs.AwaitStops(ctx, []*run.Run{last})
	}
	if pull, err := openPullOfIssue(ctx, req); err != nil {
		return "", err
	} else if pull != nil {
		return render.IssueHasPull(*pull), nil
	}
	issue, err := handedOver(ctx, req)
	if err != nil {
		return "", err
	}
	stopped := last != nil && last.Stop != nil && last.Unopened()
	// An agent that changed nothing may have asked its question in plain words.
	if stopped && (last.Kept != nil || last.HasQuestion() || last.Request.Instructions != "" || req.Mention && last.Stop.Cause == job.NothingChanged) {
		// It is this person's request now, and does not skip the check on another's word.
		former := last.Request.By
		last.Request.Issue, last.Request.Mention, last.Request.By, last.Request.NoVerify = issue, req.Mention, req.comment.Author, false
		last.Request.AddPerson(former) // whose words the agent still gets
		return "", resumeRun(ctx, req.request, req.earlier, last, req.all())
	}

	start, err := req.Runs.Branches().Base(ctx, 0)
	if err != nil {
		return "", err
	}
	asked, err := req.newRun(ctx, kinds.Do, issue, start.Snapshot.Config)
	if err != nil {
		return "", err
	}
	r := asLayer(req.request, *asked, start.Branch)
	r.Pull.Branch, r.Layer.Title, r.Layer.Origin = issueBranch(*issue, start.Snapshot.Heads), r.Phases[0].Tasks[0].Title, forge.CloseIssue(issue.Number)
	if stopped {
		r.Retries = last.ID // or a retry of that one would open a second
	}
	return "", req.queue(ctx, &r)
}

func lastHandOver(runs []*run.Run) *run.Run {
	for _, r := range slices.Backward(runs) {
		if r.Kind == kinds.Do {
			return r
		}
	}
	return nil
}

// openPullOfIssue goes by the branch too, since a pull request outlasts the record of its run.
func openPullOfIssue(ctx context.Context, req proseRequest) (*forge.Pull, error) {
	open, err := req.Runs.Forge.Pulls.OpenPulls(ctx)
	for _, pull := range open {
		opened := func(r *run.Run) bool { return r.Kind == kinds.Do && r.Pull.Number == pull.Number }
		if slices.ContainsFunc(req.earlier.Runs, opened) || !pull.Fork && strings.HasPrefix(pull.Branch+"-", issueBranchPrefix(req.comment.Issue)) {
			return &pull, err
		}
	}
	return nil, err
}

// handedOver returns what the request vouches for.
func handedOver(ctx context.Context, req proseRequest) (*run.Issue, error) {
	issue, err := req.vouchedIssue(ctx)
	switch {
	case err != nil:
		return nil, err
	case !issue.Open:
		return nil, refusal.New(render.IssueClosed)
	case issue.Title == "" && req.text == "":
		return nil, refusal.New(render.IssueConfidential)
	}
	return asRead(req.comment.Issue, issue), nil
}

// asRead has no more of an issue than its reader sees.
func asRead(number int, issue forge.Issue) *run.Issue {
	return &run.Issue{Number: number, Title: comment.Title(issue.Title), Text: comment.Visible(issue.Body)}
}

func issueBranchPrefix(number int) string { return fmt.Sprintf("harness/issue-%d-", number) }

// issueBranch passes over the branches that earlier pull requests have left.
func issueBranch(issue run.Issue, heads map[string]string) string {
	first := strings.TrimSuffix(issueBranchPrefix(issue.Number)+spec.Slugify(issue.Title), "-")
	name := first
	for n := 2; heads[name] != ""; n++ {
		name = fmt.Sprint(first, "-", n)
	}
	return name
}

// issueAskedAbout has a stranger's text only from an earlier hand-over, since a question vouches for nothing.
func issueAskedAbout(ctx context.Context, req proseRequest) (issue *run.Issue, notice string, err error) {
	if !req.comment.IsIssue() {
		return nil, "", nil
	}
	if current, byWriter, err := req.readIssue(ctx); byWriter || err != nil {
		return asRead(req.comment.Issue, current), "", err
	}
	if last := lastHandOver(req.earlier.Runs); last != nil {
		return last.Request.Issue, "", nil
	}
	return &run.Issue{Number: req.comment.Issue}, render.IssueUnread, nil
}
