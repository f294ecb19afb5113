package restacking

import (
	"testing"

	"github.com/agentharness/agent-harness/internal/test/githubschema"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// This story has a run too. It is here because the validator slows each start of the test program, which stories of runs start often.
func TestBothJobsKeepToGitHubsOwnDescriptionOfItsAPI(t *testing.T) {
	checked := story.AsApp
	checked.Observe = githubschema.OpenAPI(t)
	s := story.On(t, checked)
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Grow("B", "A")
	s.Grow("C", "B")
	s.Says(s.Say("A", "/harness run T003"), "Done")
	s.Says(s.Say("A", "/harness status"), "2/5 tasks")
	s.Forge.Hooks.Hold()
	s.Merge("A", standin.Squash)
	s.Must(s.Repo.DeleteBranch(s.Writer, "A"))
	s.Forge.Hooks.Release(standin.AsIs)
	s.Settle()
	s.Restacked()
}
