package serving

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestAPlanIsRunInACheckout(t *testing.T) {
	const plan = "docs/plan.md"
	s := story.OnGitHub(t)
	s.WithoutServer()
	s.Agent(story.Task("1.1", scripted.Write("wood", "done\n"), scripted.Write(plan, "- [x] All done\n")))
	s.Grow("A", "main")
	s.Commit("plan", plan, "- [x] Get ready\n  - [ ] Buy wood\n- [-] Saw it\n")
	s.Says(s.Harness(0, "run", "all", "--spec", plan), "Done", "`2`: skipped")
	require.Equal(t, "- [x] Get ready\n  - [x] Buy wood\n- [-] Saw it\n", s.Read(filepath.Join(s.Path, plan)))
	require.Empty(t, s.Git("status", "--short"))
}
