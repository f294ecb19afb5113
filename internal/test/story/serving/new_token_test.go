package serving

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestATokenThatWorksOnlyAfterAMomentFailsNothing(t *testing.T) {
	s := story.OnGitHub(t)
	s.Forge.SetTokenLag(600 * time.Millisecond)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Says(s.Say("A", "/harness run T002"), "Done") // whose push has a token of its own
	require.NotContains(t, s.Log.String(), `"level":"error"`)
}
