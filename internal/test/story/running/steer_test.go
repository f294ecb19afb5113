package running

import (
	"bytes"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

const useOak = "Use  __oak__, as in List<Plank> --agent=x @someone"

// obliging writes pine, unless it is told to use oak.
func obliging(first ...scripted.Action) []scripted.Rule {
	return []scripted.Rule{
		scripted.On(useOak, scripted.Write("wood", "oak\n")),
		scripted.Always(append(first, scripted.Write("wood", "pine\n"))...),
	}
}

func requireOak(s *story.Story) {
	s.T.Helper()
	s.Settle()
	s.Says(s.Replies("A")[0], "Done", "`writer`: `Use __oak__, as in List<Plank> --agent=x @someone` · given to the agent")
	require.Equal(s.T, "oak", s.File("A", "wood"))
	s.Shows("A", "main", "a1", "a2", "T003: Count the items", "Record T003 as completed")
	require.Len(s.T, s.Forge.Pushes(), 1)
}

func TestAWritersSteersReachTheAgentAsTypedAndInOrder(t *testing.T) {
	s := story.OnGitHub(t)
	working, prompts := s.Gate(), filepath.Join(s.Dir, "prompts")
	rules := obliging(working.Action())
	rules[0].Do = append(rules[0].Do, scripted.SavePrompt(prompts))
	s.Agent(rules...)
	s.WithSpec("run: {verify: test -f wood}\n")
	s.Comment("A", "/harness run T003")
	working.Await()

	s.CommentAs(s.Forge.AddUser("reader", standin.Reader), "A", "/harness steer Use plastic.")
	for _, words := range []string{"", strings.Repeat("é", job.MaxSteerLength+1), "Sand it:\n\n    twice", useOak} {
		s.Comment("A", "/harness steer "+words)
	}
	untilNthReply(s, 5, "Passed on to run")
	untilNthReply(s, 0, "@someone` · ")
	working.Open()

	requireOak(s)
	for i, says := range []string{"write access", "Say what the agent should know", "may have 4,000 characters", "Passed on to run"} {
		s.Says(s.Replies("A")[i+1], says)
	}
	require.Regexp(t, `(?s)\nSand it:\n\n    twice\n.*__oak__`, s.Read(prompts))
	require.NotContains(t, s.Read(prompts), "plastic")
	s.Says(s.Say("A", "/harness steer Use elm."), "No run is under way here", "`/harness do TEXT`")
}

func TestAPushWaitsForASteerWhoseDeliveryIsLate(t *testing.T) {
	s := story.OnGitHub(t)
	checking := s.Gate()
	s.Agent(append([]scripted.Rule{scripted.On(`line 1 of "a1" in the pull request.)`+"\nPaint this.", scripted.Write("wood", "oak\n"), scripted.Write("a1", "red\n"))}, obliging()...)...)
	s.WithSpec(fmt.Sprintf("run: {verify: %q}\n", "grep oak wood || { "+checking.Action().Text+"; }"))
	s.Comment("A", "/harness run T003")
	checking.Await()

	s.Forge.Hooks.Hold()
	s.Comment("A", "/harness steer "+useOak)
	thread := s.CommentOnLine("A", "a1", 1, "/harness steer Paint this.")
	checking.Open()
	untilNthReply(s, 0, "Done")
	s.Forge.Hooks.Release(standin.AsIs)

	requireOak(s)
	require.Equal(t, "red", s.File("A", "a1"))
	require.Len(t, s.Replies("A"), 2)
	require.Len(t, s.ThreadReplies("A", thread), 1)
}

func TestASteerOvertakesAPushThatHasFailed(t *testing.T) {
	s := story.OnGitHub(t)
	s.Agent(obliging()...)
	s.WithSpec("")
	lift := s.Forge.Inject(standin.Fault{Path: "/git-receive-pack$", Times: -1, Status: http.StatusBadGateway})
	s.Comment("A", "/harness run T003")
	s.Until("a push has failed", func() bool { return strings.Contains(s.Log.String(), "HTTP 502") })

	s.Comment("A", "/harness steer "+useOak)
	untilNthReply(s, 1, "has begun to push")
	lift()

	requireOak(s)
}

func TestASteerOutlastsARestartAndIsNeverPushedOver(t *testing.T) {
	s := withOutsideRunners(t)
	s.Comment("A", "/harness run T003")
	s.Comment("A", "/harness steer Be brief.")
	untilNthReply(s, 0, "`Be brief.` · waits for the agent")
	s.Stop()
	s.Start()
	first := awaitJob(s)
	keepAlive(t, s, first)
	require.Equal(t, []string{"Be brief."}, first.Job.Steers)
	s.Comment("A", "/harness steer Be kind.")
	untilNthReply(s, 2, "Passed on")

	// This runner knows nothing of steers, and neither does the next.
	s.Commit("work", "count", "3\n")
	result := success(s)
	result.Usage = job.Usage{Tokens: 600, Dollars: 0.25}
	require.Equal(t, http.StatusOK, s.Request("PUT", job.Path(first.Job.ID)+job.BundleRoute, bearer(first.Token), bytes.NewReader(bundle(s))))
	require.Equal(t, http.StatusOK, s.Request("POST", job.Path(first.Job.ID)+job.ResultRoute, bearer(first.Token), asJSON(s, result)))
	second := awaitJob(s)
	require.Equal(t, []string{"Be brief.", "Be kind."}, second.Job.Steers)
	require.Equal(t, result.Head, second.Job.Resume.Head)
	require.Equal(t, first.Job.Limits.Tokens-600, second.Job.Limits.Tokens)
	require.Equal(t, http.StatusOK, s.Request("POST", job.Path(second.Job.ID)+job.ResultRoute, bearer(second.Token), asJSON(s, result)))

	s.Settle()
	s.Says(s.Replies("A")[0], "Blocked", "without giving each steer to the agent", "`Be kind.` · not dealt with", "1,200 tokens", "$0.50")
	s.Shows("A", "main", "a1", "a2")
	s.Comment("A", "/harness retry")
	again := awaitJob(s).Job
	require.Equal(t, second.Job.Steers, again.Steers)
	require.Zero(t, again.SteersFollowed)
	require.NotEqual(t, again.Base, again.Start, "the work was kept")
}

func TestASteerHoldsForEachLayerOfAStack(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(
		scripted.Rule{When: []string{"# Task T004", useOak}, Do: []scripted.Action{scripted.Write("door", "oak\n")}},
		obliging()[0], obliging(working.Action())[1])
	s.WithSpec("")
	s.Comment("A", "/harness run T003 T004 --stack=task")
	working.Await()
	s.Comment("A", "/harness steer "+useOak)
	untilNthReply(s, 1, "Passed on")
	working.Open()
	s.Settle()

	s.Says(s.Replies("A")[0], "Done", "given to the agent")
	layers := s.Opened()
	require.Equal(t, []string{"oak", "oak"}, []string{s.File(layers[0], "wood"), s.File(layers[1], "door")})
}

func TestARunTakesOnlySoManySteers(t *testing.T) {
	s := withOutsideRunners(t)
	s.Comment("A", "/harness run T003")
	for i := range job.MaxSteers + 1 {
		s.Comment("A", fmt.Sprint("/harness steer Add shelf ", i))
		untilNthReply(s, i+1, "assed on")
	}
	s.Says(s.Replies("A")[job.MaxSteers+1], "Nothing was passed on", "a run takes 20 steers")
	require.Len(t, awaitJob(s).Job.Steers, job.MaxSteers)
}

func TestALateSteerChangesARequestsCommitAndItsAnswer(t *testing.T) {
	s := story.OnGitHub(t)
	asking, doing := s.Gate(), s.Gate()
	s.Planned(story.TaskList, "",
		scripted.On("# Added since", scripted.Write("wood", "oak\n"), scripted.Say("It is of oak.\n\nCommit: Build it of oak")),
		saying("Which wood?", asking.Action(), scripted.Say("It is of pine.")),
		scripted.Always(doing.Action(), scripted.Write("wood", "pine\n"), scripted.Say("It is of pine.\n\nCommit: Build it of pine")))
	steerLate := func(command string, working story.Gate) {
		at := len(s.Replies("issue"))
		s.Comment("issue", command)
		working.Await()
		s.Forge.Hooks.Hold()
		s.Comment("issue", "/harness steer "+useOak)
		working.Open()
		s.Until("the steer is answered", func() bool { return len(s.Replies("issue")) > at+1 })
		s.Forge.Hooks.Release(standin.AsIs)
		s.Settle()
		s.Says(s.Replies("issue")[at], "given to the agent")
	}

	steerLate("/harness ask Which wood?", asking)
	s.Says(s.Replies("issue")[0], "It is of oak.")
	steerLate("/harness do Build a shelf", doing)
	s.Shows(s.Opened()[0], "main", "Build it of oak")
}

func TestALateSteerByMentionReachesAFixWithItsQuote(t *testing.T) {
	s := story.OnGitHub(t)
	working := s.Gate()
	s.Agent(scripted.On("> It is of pine.\n\nNot that.", scripted.Write("a1", "oak\n")), story.Fixing(working.Action(), scripted.Write("a1", "pine\n"), scripted.Say("R1: done")))
	s.Grow("A", "main")
	s.CommentOnLine("A", "a1", 1, "Name the wood.")
	s.Comment("A", "/harness fix")
	working.Await()

	s.Forge.Hooks.Hold()
	s.Comment("A", "> It is of pine.\n\n"+s.Mention()+" /harness steer Not that.")
	working.Open()
	untilNthReply(s, 0, "Done")

	require.Equal(t, "oak", s.File("A", "a1"))
	require.Len(t, s.Forge.Pushes(), 1)
}
