package runner

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/test/reference"
)

func TestReferenceOfAJobsVariables(t *testing.T) {
	f := newSandboxedFixture(t)
	f.job.Agent = "my-agent"
	f.settings.AnthropicKey, f.settings.GeminiKey, f.settings.OpenAIKey = modelKey, modelKey, modelKey
	f.joinCompany() // nothing is asked of it
	ctx, site, err := f.open().openSpace(t.Context(), f.job)
	require.NoError(t, err)
	defer site.close()
	s := &execution{runner: f.runner, job: f.job, space: site}
	require.NoError(t, s.checkOut(ctx, git.Remote{URL: f.origin}))
	defer s.close()

	var entries []string
	for _, entry := range s.agentEnv {
		name, _, _ := strings.Cut(entry, "=")
		entries = append(entries, "agent: "+name)
	}
	for _, entry := range s.env {
		name, _, _ := strings.Cut(entry, "=")
		entries = append(entries, "setup and verify: "+name)
	}
	reference.Promised(t, "job-variables", entries)
}
