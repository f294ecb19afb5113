package forgetest_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func (p standinPeople) addRule(rule standin.Protection) { p.Repo.AddProtection(rule) }

// addRule goes round the SDK, which knows nothing of force-pushes.
func (p giteaPeople) addRule(rule standin.Protection) {
	body := got(json.Marshal(map[string]any{"rule_name": rule.Pattern, "enable_push": true, "enable_push_whitelist": rule.Closed,
		"enable_force_push": rule.AllowForcePush, "dismiss_stale_approvals": rule.DismissStale}))(p.t)
	req := got(http.NewRequestWithContext(p.t.Context(), http.MethodPost, p.URL+"/api/v1/repos/"+p.FullName+"/branch_protections", bytes.NewReader(body)))(p.t)
	req.Header = http.Header{"Authorization": {"token " + p.Admin.Token}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	require.NoError(p.t, err)
	defer resp.Body.Close()
	require.Equal(p.t, http.StatusCreated, resp.StatusCode)
}

// access is how the bot is to treat a branch.
func access(rules forge.BranchRules) string {
	switch {
	case rules.Hidden:
		return "hidden"
	case rules.Trunk:
		return "trunk"
	case rules.Closed:
		return "closed"
	case rules.NoForcePush:
		return "merge"
	}
	return "ordinary"
}

// rulesForBranches holds what the adapter reads of each rule against what the forge does with a push.
func rulesForBranches(t *testing.T, w world) {
	ctx, checkout := t.Context(), botCheckout(t, w)
	want := map[string]string{"plain": "ordinary", "free/a": "ordinary", "kept/a": "merge", "release/1": "trunk", "stable": "trunk"}
	checkout.Commit("first", "first")
	push := []string{"push", "origin"}
	for branch := range want {
		push = append(push, "HEAD:refs/heads/"+branch)
	}
	checkout.Git(push...)
	for _, rule := range []standin.Protection{{Pattern: "free/*", AllowForcePush: true}, {Pattern: "kept/*", Ruleset: true},
		{Pattern: "release/*", Closed: true, Ruleset: true}, {Pattern: "stable", AllowForcePush: true}} {
		w.addRule(rule)
	}

	checkout.Commit("second", "second")
	out, _ := checkout.Try("push", "origin", "HEAD:release/1")
	assert.Equal(t, forge.RuleClosed, w.client.RefusedBy(out), out)
	checkout.Git("push", "origin", "HEAD:kept/a")
	out, _ = checkout.Try("push", "--force", "origin", "main~2:kept/a")
	assert.Equal(t, forge.RuleProtection, w.client.RefusedBy(out), out)
	checkout.Git("push", "--force", "origin", "main~2:free/a")

	if rules := got(w.client.Rules(ctx, "main", "free/a", "plain"))(t); w.repo.Forge != standin.GitLab && w.repo.Installation == 0 {
		assert.Equal(t, []string{"hidden", "ordinary"}, []string{access(rules.Of("free/a")), access(rules.Of("plain"))})
		assert.Contains(t, rules.Unread, "admin")
	}
	w.promoteBot()
	whole := got(w.client.Rules(ctx, "main"))(t)
	assert.Empty(t, whole.Unread)
	assert.Equal(t, "merge", access(whole.Of("kept/unborn")))
	for branch, treated := range want {
		assert.Equal(t, treated, access(whole.Of(branch)), branch)
		assert.Equal(t, treated, access(got(w.client.Rules(ctx, "main", branch))(t).Of(branch)), branch)
	}

	self := got(w.client.Identity(ctx))(t)
	assert.Equal(t, w.bot.Login, self.Name)
	assert.Contains(t, self.Email, w.bot.Login+"@")
}

func TestHowRulesAddUp(t *testing.T) {
	t.Parallel()
	type rules = []standin.Protection
	all := standin.Protection{Pattern: "~ALL", Ruleset: true, AllowForcePush: true, BranchName: "."}
	scenes := map[forge.Kind]*forgetest.Scene{}
	for _, kind := range []forge.Kind{standin.GitHub, standin.GitLab} {
		scenes[kind] = forgetest.NewScene(t, standin.Options{Kind: kind, App: kind == standin.GitHub})
	}
	for _, c := range []struct {
		kind         forge.Kind
		rules        rules
		branch, want string
	}{
		{standin.GitHub, rules{all}, "a/b", "ordinary"},
		{standin.GitHub, rules{all, {Pattern: "stable", Ruleset: true, AllowForcePush: true}}, "stable", "trunk"},
		{standin.GitHub, rules{all, {Pattern: "*"}}, "a", "merge"},
		{standin.GitHub, rules{{Pattern: "*"}}, "a/b", "ordinary"},
		{standin.GitHub, rules{{Pattern: "a/**"}}, "a/b/c", "ordinary"},
		{standin.GitHub, rules{{Pattern: "{a,b}"}}, "a", "ordinary"},
		{standin.GitHub, rules{{Pattern: "a*", AllowForcePush: true}, {Pattern: "*", Closed: true}}, "ab", "ordinary"},
		{standin.GitHub, rules{{Pattern: "*", AllowForcePush: true}, {Pattern: "ab", AllowForcePush: true}}, "ab", "trunk"},
		{standin.GitHub, rules{{Pattern: "~ALL", Ruleset: true, Closed: true}}, "develop", "closed"},
		{standin.GitHub, rules{{Pattern: "~ALL", Ruleset: true, Closed: true, Except: []string{"work/*"}}}, "develop", "trunk"},
		{standin.GitHub, rules{{Pattern: "~ALL", Ruleset: true, Closed: true, Except: []string{"work/*"}}}, "work/a", "ordinary"},
		{standin.GitHub, rules{{Pattern: "**/*", Closed: true}}, "a/b", "closed"},
		{standin.GitLab, rules{{Pattern: "*", Closed: true}}, "a/b", "closed"},
		{standin.GitLab, rules{{Pattern: "*"}}, "a/b", "merge"},
		{standin.GitLab, rules{{Pattern: "*", Closed: true}, {Pattern: "a*", AllowForcePush: true}}, "ab", "ordinary"},
		{standin.GitLab, rules{{Pattern: "*", AllowForcePush: true}, {Pattern: "stable", Closed: true}}, "stable", "trunk"},
	} {
		s := scenes[c.kind]
		s.Repo.SetRules(standin.Rules{Protections: c.rules})
		assert.Equal(t, c.want, access(got(s.Client.Rules(t.Context(), "main"))(t).Of(c.branch)), "%+v", c)
	}
}

func TestARefusalNamesItsRule(t *testing.T) {
	onStandins(t, func(t *testing.T, s *forgetest.Scene) {
		checkout := forgetest.Clone(t, s.Repo.CloneURL(), got(s.Client.Credentials(t.Context(), forge.ForRestack))(t))
		checkout.Commit("new", "new")
		cases := map[forge.Rule]standin.Rules{
			forge.RuleMessage: {PushRule: standin.PushRule{Message: "^fix"}}, forge.RuleCommitter: {PushRule: standin.PushRule{Email: "example"}},
			forge.RuleSignOff: {PushRule: standin.PushRule{SignOff: true}}, forge.RuleSignatures: {PushRule: standin.PushRule{Signed: true}},
			forge.RuleBranchName: {PushRule: standin.PushRule{BranchName: "^fix"}},
			forge.RuleCreation:   {Protections: []standin.Protection{{Pattern: "*", Closed: true}}},
		}
		if s.Kind() == standin.GitHub {
			cases = map[forge.Rule]standin.Rules{forge.RuleTimeout: {WorkflowTimeouts: 1}}
			for rule, p := range map[forge.Rule]standin.Protection{forge.RuleMessage: {Message: "^fix"}, forge.RuleAuthor: {Author: "example"},
				forge.RuleCommitter: {Committer: "example"}, forge.RuleBranchName: {BranchName: "^fix"}, forge.RuleCreation: {NoCreation: true}} {
				p.Pattern, p.Ruleset = "~ALL", true
				cases[rule] = standin.Rules{Protections: []standin.Protection{p}}
			}
		}
		for rule, rules := range cases {
			s.Repo.SetRules(rules)
			out, _ := checkout.Try("push", "origin", "HEAD:refs/heads/new")
			assert.Equal(t, rule, s.Client.RefusedBy(out), out)
		}
	})
}

func TestGitLabDeletesApprovalsOnARetarget(t *testing.T) {
	t.Parallel()
	s := forgetest.NewScene(t, standin.Options{Kind: standin.GitLab})
	s.Open("a", "main")
	number := s.Open("b", "a")
	s.Repo.SetRules(standin.Rules{Gate: standin.Gate{Approvals: 1, DismissStale: true}})
	require.NoError(t, s.Repo.Review(s.Writer, number, forge.Approved))
	require.True(t, got(s.Client.Rules(t.Context(), "main"))(t).Of("main").RetargetApprovals)
	require.NoError(t, s.Client.Retarget(t.Context(), number, "main"))
	assert.Equal(t, 1, got(s.Client.Readiness(t.Context(), number))(t).MissingApprovals)
}
