package gitlab

import (
	"context"
	"net/http"
	"regexp"
	"slices"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
)

// ciState tells whether all has begun that GitLab would run for the merge request as it is now aimed.
func (c *client) ciState(ctx context.Context, p mergeFacts) (forge.CIState, error) {
	t := p.ciResults
	if p.wantsNewPipeline() {
		return forge.CIUnstarted, nil
	}
	if !t.ran {
		if t.ever {
			return forge.CIUnstarted, nil
		}
		if uses, err := c.usesCI(ctx, p.project, p.Head, p.Base); uses || err != nil {
			return forge.CIUnstarted, err
		}
		return forge.CIAbsent, nil
	}
	if current, err := c.leadIsCurrent(ctx, p); !current {
		return forge.CIUnstarted, err
	}
	// A simulation is slow, so it waits until its answer matters.
	if t.pushed.exists() || p.fork() || !allPassed(t.checks) {
		return forge.CIBegun, nil
	}
	if plan, err := c.planOfPush(ctx, p.details.Source, p.Head); plan.exceeds(t.jobs) || err != nil {
		return forge.CIUnstarted, err
	}
	return forge.CIBegun, nil
}

// unlinked reports whether CI has ended, and GitLab has no head pipeline all the same, as after its own retarget.
func (p mergeFacts) unlinked() bool {
	return !p.details.Pipeline.exists() && p.ciResults.checks != nil && !hasState(p.ciResults.checks, forge.Pending)
}

// wantsNewPipeline reports whether GitLab will not merge on those that the head has, however their jobs end.
func (p mergeFacts) wantsNewPipeline() bool {
	return (p.project.OnlyAllowMergeIfPipelineSucceeds || hasTrains(p.project)) && (p.ciResults.held || p.unlinked())
}

var (
	retargetNote = regexp.MustCompile("^changed (automatically )?target branch|^deleted the .* now targets the")
	readyNote    = regexp.MustCompile(`^marked this merge request as \*\*ready`)
)

// leadIsCurrent reports whether the lead shows that GitLab has weighed its rules for the merge request as it is now.
// A pipeline does not tell what target it ran for, or whether for a draft, but each change of those leaves a note.
func (c *client) leadIsCurrent(ctx context.Context, p mergeFacts) (bool, error) {
	lead := p.ciResults.lead()
	since := lead.CreatedAt.Time
	switch {
	case lead.forRequest() && p.unlinked():
		return false, nil
	case !lead.forRequest() && lead.Source != "api": // the bot asks for one of those only after the merge request's own
		since = p.ciResults.pushed.CreatedAt.Time
	}
	notes, err := pages(func(page gl.ListOptions) ([]note, *gl.Response, error) {
		return send[[]note](ctx, c, http.MethodGet, notesPath(forge.Conversation{Pull: p.details.IID}), &gl.ListMergeRequestNotesOptions{ListOptions: page, Sort: new("desc")})
	}).While(func(n note) bool { return n.CreatedAt.After(since) })
	noted := func(change *regexp.Regexp) bool {
		return slices.ContainsFunc(notes, func(n note) bool { return n.System && change.MatchString(n.Body) })
	}
	switch {
	case err != nil || noted(retargetNote):
		return false, err
	case noted(readyNote):
		asks, err := c.mayAskForDraft(ctx, p.Head)
		return !asks, err
	}
	return true, nil
}
