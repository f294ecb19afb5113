package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// CanMerge follows GitLab in letting the most permissive of the matching rules decide.
func (c *client) CanMerge(ctx context.Context, user forge.User, branch string) (bool, error) {
	level, err := c.levelOf(ctx, user)
	if err != nil || level < gl.DeveloperPermissions {
		return false, err
	}
	rules, err := c.protection(ctx)
	if forbidden(err) { // to less than a Maintainer
		return c.developersMerge(ctx, branch)
	}
	if err != nil {
		return false, err
	}
	rules = slicesx.Filter(rules, func(rule *gl.ProtectedBranch) bool { return fits(rule.Name, branch) })
	for _, rule := range rules {
		for _, allowed := range rule.MergeAccessLevels {
			if admitted, err := c.admits(ctx, allowed, user, level); admitted || err != nil {
				return admitted, err
			}
		}
	}
	return len(rules) == 0, nil
}

// developersMerge reads the one thing that a branch tells everyone of its rules.
func (c *client) developersMerge(ctx context.Context, name string) (bool, error) {
	branch, _, err := c.api.Branches.GetBranch(c.id, name, gl.WithContext(ctx))
	if err == nil && branch.Protected && !branch.DevelopersCanMerge {
		err = fmt.Errorf("give the bot the Maintainer role: %w", forge.ErrRuleHidden)
	}
	return err == nil, err
}

// admits ignores the level of an entry for a user or a group, which GitLab fills in regardless.
func (c *client) admits(ctx context.Context, allowed *gl.BranchAccessDescription, user forge.User, level gl.AccessLevelValue) (bool, error) {
	switch {
	case allowed.UserID != 0:
		return int64(allowed.UserID) == user.ID, nil
	case allowed.GroupID != 0:
		member, _, err := c.api.GroupMembers.GetGroupMember(allowed.GroupID, int(user.ID), gl.WithContext(ctx))
		if rest.Hidden(err) {
			return false, nil
		}
		return err == nil && member.AccessLevel >= gl.DeveloperPermissions, err
	}
	return allowed.AccessLevel != gl.NoPermissions && level >= allowed.AccessLevel, nil
}

// details is a merge request with what only the reply for a single one has.
type details struct {
	request
	Status    string `json:"detailed_merge_status"`
	Conflicts bool   `json:"has_conflicts"`
	Squash    bool   `json:"squash_on_merge"`
	// Pipeline may be of an older head.
	Pipeline pipeline `json:"head_pipeline"`
	// MergeError is that of the last merge that failed, however long ago.
	MergeError string `json:"merge_error"`
}

func (c *client) details(ctx context.Context, number int) (details, error) {
	found, _, err := send[details](ctx, c, http.MethodGet, requestPath(number), nil)
	return found, err
}

func (c *client) settings(ctx context.Context) (*gl.Project, error) {
	return forge.Cached(ctx, "project", func() (*gl.Project, error) {
		project, _, err := c.api.Projects.GetProject(c.id, nil, gl.WithContext(ctx))
		return project, err
	})
}

func (c *client) detailsAndProject(ctx context.Context, number int) (details, *gl.Project, error) {
	s, err := c.details(ctx, number)
	if err != nil {
		return s, nil, err
	}
	project, err := c.settings(ctx)
	return s, project, err
}

func hasTrains(project *gl.Project) bool {
	return project.MergeTrainsEnabled && project.MergePipelinesEnabled
}

func trainPath(number int) string { return "merge_trains/" + requestPath(number) }

func (c *client) onTrain(ctx context.Context, number int) (bool, error) {
	car, _, err := send[struct {
		Status string `json:"status"`
	}](ctx, c, http.MethodGet, trainPath(number), nil)
	if rest.Hidden(err) {
		return false, nil
	}
	return slices.Contains([]string{"idle", "fresh", "stale", "merging"}, car.Status), err
}

// mergeFacts is all that a merge depends on.
type mergeFacts struct {
	forge.Readiness
	details   details
	project   *gl.Project
	ciResults ciResults
}

func (p mergeFacts) fork() bool { return p.details.neutral().Fork }

func (c *client) Readiness(ctx context.Context, number int) (forge.Readiness, error) {
	p, err := c.readiness(ctx, number)
	return p.Readiness, err
}

func (c *client) Checks(ctx context.Context, number int, head string) (forge.Readiness, error) {
	found, err := c.readCIOf(ctx, number, head)
	return forge.Readiness{Checks: rest.Results(found.checks)}, err
}

// readiness adds the state of CI, which a merge does not need.
func (c *client) readiness(ctx context.Context, number int) (mergeFacts, error) {
	p, err := c.mergeFacts(ctx, number)
	if err == nil && p.State == forge.Open {
		p.CI, err = c.ciState(ctx, p)
	}
	return p, err
}

func (c *client) mergeFacts(ctx context.Context, number int) (mergeFacts, error) {
	s, project, err := c.detailsAndProject(ctx, number)
	if err != nil {
		return mergeFacts{}, err
	}
	pull := s.neutral()
	p := mergeFacts{Readiness: forge.Readiness{State: pull.State, Base: pull.Base, Head: pull.Head}, details: s, project: project}
	if p.State != forge.Open {
		return p, nil
	}
	p.ciResults, err = c.readCI(ctx, s, project, p.Head)
	if err != nil {
		return mergeFacts{}, err
	}
	p.Checks, p.Draft, p.Conflicts, p.Methods = rest.Results(p.ciResults.checks), pull.Draft, s.Conflicts, methodsOf(project)
	if project.OnlyAllowMergeIfPipelineSucceeds {
		p.requireAll()
	}
	if err := c.addApprovals(ctx, &p.Readiness, number); err != nil {
		return mergeFacts{}, err
	}
	if hasTrains(project) {
		p.Queued, err = c.onTrain(ctx, number)
	}
	p.addMergeStatus(s)
	return p, err
}

func (p *mergeFacts) requireAll() {
	if p.Checks == nil {
		p.Checks = []forge.CheckResult{{Name: wholePipeline, State: forge.Pending, Detail: "The project merges only after a pipeline has succeeded, and this head has none."}}
	}
	for i := range p.Checks {
		p.Checks[i].Required = true
	}
}

// addMergeStatus adds GitLab's own verdict, which names only the first obstacle that it finds.
func (p *mergeFacts) addMergeStatus(s details) {
	p.Undecided = s.State == "locked"
	switch s.Status {
	case "mergeable", "draft_status":
	case "unchecked", "checking", "preparing", "approvals_syncing":
		p.Undecided = true
	case "conflict":
		p.Conflicts = true
	case "need_rebase":
		p.Behind, p.Conflicts = true, false // has_conflicts is set for this too
	case "not_approved":
		p.MissingApprovals = max(p.MissingApprovals, 1)
	case "requested_changes":
		p.ChangesRequested = true
	case "ci_must_pass", "ci_still_running":
		if p.Ready() {
			p.Blocked = "its pipeline has not succeeded"
		}
	case "discussions_not_resolved":
		p.Blocked = "a thread is unresolved"
	default:
		p.Blocked = "GitLab reports: " + strings.ReplaceAll(cmp.Or(s.Status, "no merge status"), "_", " ")
	}
}
