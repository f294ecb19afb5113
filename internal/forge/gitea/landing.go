package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// protectionOf returns a branch, and its rule if it has one that the bot may read, as only an admin may.
func (c *client) protectionOf(ctx context.Context, name string) (*sdk.Branch, *sdk.BranchProtection, error) {
	branch, _, err := c.api(ctx).GetRepoBranch(c.owner, c.name, name)
	if err != nil || branch.EffectiveBranchProtectionName == "" {
		return branch, nil, err
	}
	rule, _, err := c.api(ctx).GetBranchProtection(c.owner, c.name, branch.EffectiveBranchProtectionName)
	if rest.Hidden(err) {
		return branch, nil, nil
	}
	return branch, rule, err
}

func (c *client) CanMerge(ctx context.Context, user forge.User, name string) (bool, error) {
	if writes, err := c.CanWrite(ctx, user); !writes || err != nil {
		return false, err
	}
	branch, rule, err := c.protectionOf(ctx, name)
	switch {
	case err != nil || !branch.Protected:
		return err == nil, err
	case rule == nil:
		return false, fmt.Errorf("make the bot an admin of the repository: %w", forge.ErrRuleHidden)
	case !rule.EnableMergeWhitelist || slices.Contains(rule.MergeWhitelistUsernames, user.Login):
		return true, nil
	case len(rule.MergeWhitelistTeams) == 0:
		return false, nil
	}
	teams, _, err := c.api(ctx).GetRepoTeams(c.owner, c.name)
	if err != nil {
		return false, err
	}
	teams = slices.DeleteFunc(teams, func(t *sdk.Team) bool { return !slices.Contains(rule.MergeWhitelistTeams, t.Name) })
	if member, err := c.inTeams(ctx, user.Login, teams); member || err != nil {
		return member, err
	}
	return false, c.requireVisible(ctx, teams)
}

// requireVisible fails if a team's members are hidden, which Gitea answers just as if someone were not among them.
func (c *client) requireVisible(ctx context.Context, teams []*sdk.Team) error {
	for _, team := range teams {
		_, _, err := c.api(ctx).GetTeam(team.ID)
		if rest.Hidden(err) {
			return fmt.Errorf("a team may merge; add the bot to it, or name its members in the branch's merge allowlist: %w", forge.ErrRuleHidden)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settleTime is how long after the last change Gitea is taken to have looked for
// conflicts. Its API says "not mergeable" both while it looks and when it found one.
const settleTime = 30 * time.Second

func (c *client) Readiness(ctx context.Context, number int) (forge.Readiness, error) {
	r, _, err := c.readiness(ctx, number)
	return r, err
}

func (c *client) readiness(ctx context.Context, number int) (forge.Readiness, sdk.Repository, error) {
	found, resp, err := c.api(ctx).GetPullRequest(c.owner, c.name, int64(number))
	if err != nil {
		return forge.Readiness{}, sdk.Repository{}, err
	}
	pull, base := pullOf(found), deref(found.Base)
	repo := deref(base.Repository)
	r := forge.Readiness{State: pull.State, Base: pull.Base, Head: pull.Head}
	if err := rest.SameRepo(c.repo, base.RepoID); err != nil || r.State != forge.Open {
		return r, repo, err
	}
	branch, rule, err := c.protectionOf(ctx, r.Base)
	if err != nil {
		return forge.Readiness{}, repo, err
	}
	checks, err := c.checksOf(ctx, r.Head)
	if err != nil {
		return forge.Readiness{}, repo, err
	}
	jobs := classify(checks)
	r.Checks, r.Draft, r.CI = rest.Results(require(checks, branch)), pull.Draft, forge.CIAbsent
	if repo.HasActions {
		folders, err := c.forge.workflowFolders(ctx)
		if err != nil {
			return forge.Readiness{}, repo, err
		}
		r.CI, r.Workflows = forge.CIByWorkflows, &forge.Workflows{Folders: folders, Nested: true, Runs: jobs}
	}
	r.Methods = slicesx.Filter(forge.Methods, func(method forge.Method) bool { return allows(repo, sdk.MergeStyle(method)) })

	outdated := found.MergeBase != base.Sha
	if !found.Mergeable && !r.Draft {
		now, _ := http.ParseTime(resp.Header.Get("Date"))
		r.Conflicts = outdated && now.Sub(pull.UpdatedAt) > settleTime && now.Sub(repo.Updated) > settleTime
		r.Undecided = !r.Conflicts
	}
	r.Behind = outdated && found.Mergeable && (deref(rule).BlockOnOutdatedBranch || styleOf(repo) == sdk.MergeStyleFastForwardOnly)

	err = c.addApprovals(ctx, &r, number, branch)
	return r, repo, err
}

// require applies a branch's patterns, in which a star matches a slash too. With none, every status counts.
func require(checks []rest.Check, branch *sdk.Branch) []rest.Check {
	if !branch.EnableStatusCheck {
		return checks
	}
	if len(branch.StatusCheckContexts) == 0 {
		return rest.Require(checks, "*", func(name string) bool { return !forge.OwnStatus(name) })
	}
	flatten := strings.NewReplacer("/", "\x00").Replace
	for _, pattern := range branch.StatusCheckContexts {
		checks = rest.Require(checks, pattern, func(name string) bool {
			matches, _ := doublestar.Match(flatten(pattern), flatten(name)) // a bad pattern matches only itself
			return matches || name == pattern
		})
	}
	return checks
}

// allows also takes a forge.Method, each of which has the name of its style.
func allows(repo sdk.Repository, style sdk.MergeStyle) bool {
	return map[sdk.MergeStyle]bool{
		sdk.MergeStyleMerge: repo.AllowMerge, sdk.MergeStyleRebase: repo.AllowRebase, sdk.MergeStyleRebaseMerge: repo.AllowRebaseMerge,
		sdk.MergeStyleSquash: repo.AllowSquash, sdk.MergeStyleFastForwardOnly: repo.AllowFastForwardOnlyMerge,
	}[style]
}

// styleOf is the repository's default, or like Gitea's button the first allowed one if that is not.
func styleOf(repo sdk.Repository) sdk.MergeStyle {
	for _, style := range []sdk.MergeStyle{
		repo.DefaultMergeStyle, sdk.MergeStyleMerge, sdk.MergeStyleRebase, sdk.MergeStyleRebaseMerge, sdk.MergeStyleSquash, sdk.MergeStyleFastForwardOnly,
	} {
		if allows(repo, style) {
			return style
		}
	}
	return repo.DefaultMergeStyle
}

func (c *client) Merge(ctx context.Context, number int, head string, method forge.Method) (bool, error) {
	r, repo, err := c.readiness(ctx, number)
	if err != nil {
		return false, err
	}
	if proceed, err := rest.Gate(r, head); !proceed {
		return false, err
	}
	if err := r.Forbids(method); err != nil {
		return false, err
	}
	style := cmp.Or(sdk.MergeStyle(method), styleOf(repo))
	_, _, err = c.api(ctx).MergePullRequest(c.owner, c.name, int64(number),
		sdk.MergePullRequestOption{Style: style, HeadCommitId: head, DeleteBranchAfterMerge: &repo.DefaultDeleteBranchAfterMerge})
	refused := func(phrase string) bool { return rest.Answered(err, http.StatusMethodNotAllowed, phrase) }
	switch {
	case rest.Answered(err, http.StatusConflict, "head out of date"):
		return false, rest.Reclassify(err, forge.ErrHeadMoved, "")
	case refused("user not allowed"):
		return false, rest.Reclassify(err, forge.ErrRejected, "add the bot to the branch's merge allowlist")
	case refused("try again later"), refused("not allowed to merge"), rest.Answered(err, http.StatusConflict, "push out of date"):
		return false, rest.Reclassify(err, forge.ErrNotReady, "")
	}
	// Success is an empty reply, as from a broken proxy, and so is confirmed. Failing to delete the branch is no failure to merge.
	if _, answered := errors.AsType[*rest.Error](err); answered {
		if pull, lookErr := c.Pull(ctx, number); lookErr == nil && pull.State == forge.Merged {
			return false, nil
		}
	}
	return false, err
}

// Dequeue has nothing to do: Gitea has no merge queue.
func (c *client) Dequeue(context.Context, int) error { return nil }
