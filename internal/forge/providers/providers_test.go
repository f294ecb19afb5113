package providers

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/bmatcuk/doublestar/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/config/forges"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/reference"
)

func TestSettingsKnowEachForgeByName(t *testing.T) {
	kinds := slicesx.Map(All, func(p forge.Provider) string { return string(p.Kind) })
	assert.Equal(t, kinds, forges.Names, "Names in config/forges/forges.go must have each forge")
}

func TestTheServerHasSettingsForEachForge(t *testing.T) {
	for _, p := range All {
		t.Run(p.Name, func(t *testing.T) {
			secrets := map[string]string{p.TokenSetting: "the-token", p.Kind.Setting("WEBHOOK_SECRET"): "the-secret"}
			for variable, secret := range secrets {
				file := filepath.Join(t.TempDir(), "secret")
				require.NoError(t, os.WriteFile(file, []byte(secret), 0o600))
				t.Setenv(variable+"_FILE", file)
			}
			t.Setenv(p.AddressSetting, "http://127.0.0.1:1")
			var written config.Server
			_, err := kong.Must(&written).Parse(nil)
			require.NoError(t, err)

			const place = "config/server.go needs a field in Server, and a row in forgeSecrets"
			settings, err := written.Resolved()
			require.ErrorContains(t, err, "with a token, set HARNESS_REPOS", place)
			assert.Subset(t, settings.Runner.Secrets, []string{"the-token", "the-secret"}, place)
			assert.Equal(t, forge.Login{Address: "http://127.0.0.1:1", Token: "the-token", WebhookSecret: "the-secret"}, p.ServerLogin(settings))

			accounts, err := Connect(settings)
			require.NoError(t, err)
			require.Len(t, accounts, 1)
			assert.Equal(t, p.Kind, accounts[0].Kind())
		})
	}
}

func TestEachProviderIsComplete(t *testing.T) {
	optional := []string{"SSHHosts", "LoginAtAPI", "HasAPIHost", "NestedNames", "WorkflowFolders", "PipelineFiles"}
	for _, p := range All {
		for field, value := range reflect.ValueOf(p).Fields() {
			assert.True(t, !value.IsZero() || slices.Contains(optional, field.Name), "the Provider of %s lacks %s", p.Kind, field.Name)
		}
		assert.NotRegexp(t, regexp.MustCompile(p.BotIdent), "Ada <ada@example.com>")

		paths := slices.Concat(p.WorkflowFolders, p.PipelineFiles)
		assert.NotEmpty(t, paths, "the Provider of %s must say where its CI is defined", p.Kind)
		for _, path := range paths {
			isCovered := slices.ContainsFunc(p.CIGlobs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) })
			assert.True(t, isCovered, "CIGlobs of %s leave %s to agents", p.Kind, path)
			assert.True(t, strings.Contains(reference.Page(t, "runs.md"), path), "docs/runs.md must list %s as protected", path)
		}
		assert.True(t, strings.Contains(reference.Page(t, "configuration.md"), "`"+string(p.Kind)+"`"), "docs/configuration.md must list %s under vcs.provider", p.Kind)
	}
}
