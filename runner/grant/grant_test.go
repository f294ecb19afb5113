package grant

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyNamedRepositoriesHaveAGrant(t *testing.T) {
	table, err := Parse(" github:Acme/Web = secret:NPM_TOKEN, registry:ghcr.io:443 ;\r\ngitlab:acme/*=mcp:docs\ngitea:**=mcp:docs;")
	require.NoError(t, err)
	for repo, want := range map[string][2]bool{
		"github:acme/web": {true, false}, "github:ACME/web": {true, false}, "github:acme/web2": {}, "gitlab:acme/web": {false, true},
		"gitlab:acme/group/web": {}, "gitlab:acme2/web": {}, "gitea:any/thing": {false, true}, "": {},
	} {
		assert.Equal(t, want, [2]bool{table.Allows(repo, Secret, "NPM_TOKEN"), table.Allows(repo, MCP, "docs")}, repo)
	}
	assert.False(t, table.Allows("github:acme/web", MCP, "NPM_TOKEN"))
	assert.Equal(t, []string{"ghcr.io:443"}, table.Names(Registry))
}

func TestAFaultyRuleIsRefused(t *testing.T) {
	for _, text := range []string{
		"acme/web=mcp:docs", "github:acme=mcp:docs", "github:acme/[=mcp:docs", "github:acme/web", "github:acme/web=docs",
		"github:acme/web=secret:", "github:acme/web=mcp:docs,github:acme/api=mcp:docs", "github:acme/web=mcp:a mcp:b",
		"github:https://github.com/acme/web=mcp:docs", "github:acme/web/=mcp:docs", "github:/acme/web=mcp:docs",
		"github:acme/web=registry:https://ghcr.io", "github:acme/web=registry:ghcr.io/acme",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, "HARNESS_GRANTS", text)
	}
}
