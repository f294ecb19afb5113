package gitlab

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	gl "github.com/xanzy/go-gitlab"
	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// projectRules hold for all branches. Only paid tiers have them.
type projectRules struct {
	forge.BranchRules
	unread bool
	// hidesProtection is set where only a Maintainer may list the protected branches' rules, as on older versions.
	hidesProtection bool
}

const needsMaintainer = "give the bot the Maintainer role, to read the project's push rules and protected branches"

func forbidden(err error) bool { return rest.Answered(err, http.StatusForbidden, "forbidden") }

// Rules reads the protected branches anew each time. What holds for the whole project only informs people, so it may be older.
func (c *client) Rules(ctx context.Context, _ string, only ...string) (forge.Rules, error) {
	project, recent := c.forge.rules.Get(int64(c.id))
	recent = recent && len(only) > 0
	var reads errgroup.Group
	if !recent {
		project = projectRules{BranchRules: forge.BranchRules{NoBypass: true}}
		reads.Go(func() (err error) {
			project.unread, err = c.readPushRule(ctx, &project.BranchRules)
			return err
		})
		reads.Go(func() (err error) {
			project.RetargetApprovals, err = c.resetsApprovals(ctx)
			return err
		})
	}
	var protections []*gl.ProtectedBranch
	var hidden []string
	reads.Go(func() (err error) {
		if !project.hidesProtection {
			protections, err = c.protection(ctx)
			project.hidesProtection = forbidden(err)
		}
		if project.hidesProtection {
			hidden, err = c.protectedBranches(ctx)
		}
		return err
	})
	if err := reads.Wait(); err != nil {
		return forge.Rules{}, err
	}
	if !recent {
		c.forge.rules.Put(int64(c.id), project)
	}
	rules := forge.Rules{BlindToSecrets: project.hidesProtection, Of: func(branch string) forge.BranchRules {
		sum := project.BranchRules
		addProtection(&sum, protections, branch)
		if slices.Contains(hidden, branch) {
			sum.Hide()
		}
		return sum
	}}
	if project.unread || project.hidesProtection {
		rules.Unread = needsMaintainer
	}
	return rules, nil
}

// fits matches the name of a rule, in which a star stands for anything.
func fits(pattern, branch string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(branch)
}

// addProtection follows GitLab in letting the most permissive of the matching rules decide.
func addProtection(sum *forge.BranchRules, all []*gl.ProtectedBranch, branch string) {
	rules := slicesx.Filter(all, func(rule *gl.ProtectedBranch) bool { return fits(rule.Name, branch) })
	if len(rules) == 0 {
		return
	}
	closed := !slices.ContainsFunc(rules, developersPush)
	for _, rule := range rules {
		rest.AddRule(sum, rule.Name == branch, closed, func(other string) bool { return fits(rule.Name, other) })
	}
	sum.NoForcePush = !slices.ContainsFunc(rules, func(rule *gl.ProtectedBranch) bool { return rule.AllowForcePush })
	// Its pipelines get the protected variables and runners.
	sum.NoDeletion, sum.Secrets = true, true
}

func developersPush(rule *gl.ProtectedBranch) bool {
	return slices.ContainsFunc(rule.PushAccessLevels, func(allowed *gl.BranchAccessDescription) bool {
		return allowed.AccessLevel == gl.DeveloperPermissions && allowed.UserID == 0 && allowed.GroupID == 0 && allowed.DeployKeyID == 0
	})
}

// protectedBranches reads all branches.
func (c *client) protectedBranches(ctx context.Context) (names []string, err error) {
	branches, err := list[gl.Branch](ctx, c, "repository/branches")
	for _, branch := range branches {
		if branch.Protected {
			names = append(names, branch.Name)
		}
	}
	return names, err
}

func (c *client) readPushRule(ctx context.Context, into *forge.BranchRules) (unread bool, err error) {
	rule, _, err := send[pushRule](ctx, c, http.MethodGet, "push_rule", nil)
	if rest.Hidden(err) {
		return forbidden(err), nil
	}
	into.Signatures, into.OwnCommitter = rule.RejectUnsignedCommits, rule.CommitCommitterCheck || rule.MemberCheck
	add := func(about forge.Rule, flags, regexp string, forbidden bool) {
		if regexp != "" {
			into.Patterns = append(into.Patterns, forge.Pattern{Rule: about, Regexp: flags + regexp, Forbidden: forbidden})
		}
	}
	add(forge.RuleMessage, "(?m)", rule.CommitMessageRegex, false)
	add(forge.RuleMessage, "(?m)", rule.CommitMessageNegativeRegex, true)
	if rule.RejectNonDCOCommits {
		add(forge.RuleSignOff, "", "Signed-off-by:", false)
	}
	add(forge.RuleCommitter, "", rule.AuthorEmailRegex, false)
	add(forge.RuleAuthor, "", rule.AuthorEmailRegex, false)
	add(forge.RuleBranchName, "", rule.BranchNameRegex, false)
	return false, err
}

// pushRule also takes the word null as a string, which is documented for a project that has none.
type pushRule struct{ gl.ProjectPushRules }

func (r *pushRule) UnmarshalJSON(data []byte) error {
	if string(data) == `"null"` {
		return nil
	}
	return json.Unmarshal(data, &r.ProjectPushRules)
}

func (c *client) resetsApprovals(ctx context.Context) (bool, error) {
	settings, _, err := c.api.Projects.GetApprovalConfiguration(c.id, gl.WithContext(ctx))
	if rest.Hidden(err) {
		return false, nil
	}
	return err == nil && settings.ResetApprovalsOnPush, err
}
