package running

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
)

func TestARunSaysThatItWaitsForItsModel(t *testing.T) {
	const waiting = "Waiting for the model: API Error: 529 Overloaded."
	s := story.OnGitHub(t)
	s.Settings.PublicURL = "https://bot.example/"
	s.Agent(scripted.On(scripted.AfterOutage, scripted.Overloaded()), scripted.Always(scripted.Write("count", "3\n"), scripted.Overloaded()))
	s.WithSpec("")
	s.Comment("A", "/harness run T003")

	s.UntilReply("A", "Now: `"+waiting+"`")
	s.Visitor().Await(regexp.MustCompile(`/runs/\w+`).FindString(s.Replies("A")[0]), waiting)

	s.Say("A", "/harness cancel")
	s.Says(s.Replies("A")[0], "cancelled")
	require.Equal(t, "3", s.File(s.WipBranches()[0], "count"))
}
