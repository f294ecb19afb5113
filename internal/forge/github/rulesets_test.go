package github_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

func TestThePatternsOfARuleset(t *testing.T) {
	s := newApp(t)
	for _, c := range []struct {
		enforcement, operator, pattern string
		negate, broken                 bool
	}{
		{"active", "starts_with", "fix(", false, false},
		{"active", "starts_with", "jars", false, true},
		{"active", "ends_with", "jars.", false, false},
		{"active", "contains", "j.rs", false, true},
		{"active", "contains", "jars", true, true},
		{"active", "regex", "j.rs", false, false},
		{"active", "regex", "(?!unreadable)", false, false},
		{"evaluate", "regex", "^feat", false, false},
	} {
		s.Inject(standin.Fault{Path: `/rulesets\?`, Status: http.StatusOK, Body: fmt.Sprintf(`[{"id": 5, "enforcement": %q}]`, c.enforcement)})
		lift := s.Inject(standin.Fault{Path: `/rulesets/5`, Status: http.StatusOK, Body: fmt.Sprintf(`{"id": 5, "conditions": {"ref_name": {"include": ["~ALL"]}},
			"rules": [{"type": "commit_message_pattern", "parameters": {"operator": %q, "pattern": %q, "negate": %t}}]}`, c.operator, c.pattern, c.negate)})
		rules, err := s.Client.Rules(t.Context(), "main")
		lift()
		require.NoError(t, err)
		assert.Equal(t, c.broken, rules.Of("a").Breaches(forge.Committer{}, forge.Commit{Message: "fix(shelf): count the jars.\n"}) != nil, "%+v", c)
	}
}

func TestAChangedRuleIsSeenAtOnceAndAnUnchangedOneIsNotReadAgain(t *testing.T) {
	s := newApp(t)
	s.Open("a", "main")
	for _, allowed := range []bool{true, false} {
		s.Repo.SetRules(standin.Rules{Protections: []standin.Protection{{Pattern: "~ALL", Ruleset: true, AllowForcePush: allowed}}})
		for range 2 {
			s.ClearLogs()
			rules, err := s.Client.Rules(t.Context(), "main", "a")
			require.NoError(t, err)
			assert.Equal(t, allowed, !rules.Of("a").NoForcePush)
		}
		assert.Len(t, s.Requests(), 2, "the protected branches and the list of rulesets")
	}
}

func TestWithoutTheRightToReadEnvironmentsAProtectedBranchIsTakenToGetSecrets(t *testing.T) {
	s := newApp(t)
	granted := s.Permissions()
	delete(granted, "actions")
	s.SetPermissions(granted)
	s.Repo.AddProtection(standin.Protection{Pattern: "a*"})
	rules, err := s.Client.Rules(t.Context(), "main")
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false}, []bool{rules.Of("a").Secrets, rules.Of("b").Secrets})
	assert.Contains(t, rules.Unread, "Actions: read")
}

func TestARulesetThatCannotBeReadMayCoverAnyProtectedBranch(t *testing.T) {
	s := newApp(t)
	s.Open("a", "main")
	s.Open("b", "main")
	s.Repo.AddProtection(standin.Protection{Pattern: "a*", Ruleset: true}, standin.Protection{Pattern: "a*", Ruleset: true})
	s.Inject(standin.Fault{Path: `/rulesets/2`, Status: http.StatusNotFound, Body: `{"message": "Not Found"}`})
	rules, err := s.Client.Rules(t.Context(), "main")
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false}, []bool{rules.Of("a").Hidden, rules.Of("b").Hidden})
}
