package serving

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
)

// Whatever a person, an agent or a check says in these stories has this word in it.
const hush = "hush"

func withLinks(s *story.Story, visibility standin.Visibility, last ...scripted.Action) {
	s.Settings.PublicURL, s.Settings.AdminToken = "https://bot.example/harness/", story.AdminToken
	s.Repo.SetVisibility(visibility)
	talk := []scripted.Action{scripted.Say("hush, it says"), scripted.Run("echo hush, a tool")}
	s.Agent(
		scripted.On(scripted.Reviewing, scripted.Accept("hush, a verdict")),
		story.Task("T002", append(talk, scripted.NoChangeNeeded("hush, a reason"))...),
		story.Task("T003", append(append(talk, scripted.Write("count", "3\n")), last...)...),
		story.Task("T004", append(talk, scripted.Write("hush, a name", "x\n"), scripted.NeedsPerson("hush, a question"))...))
	s.OnMain("add the words", "words", "hush, a check\n")
	s.WithSpec("run:\n  review: true\n  setup: cat words\n  verify: cat words\n")
}

func linkOfRun(s *story.Story, tasks string) string {
	return runLink.FindStringSubmatch(s.Say("A", "/harness run "+tasks+"\nhush, an instruction"))[1]
}

func showsAll(s *story.Story, v *story.Visitor, link string) {
	s.T.Helper()
	s.Says(v.Get(link).Text(), "hush, it says", "hush, a tool", "hush, an instruction")
	s.Says(v.Get(link+"/log").HTML, "hush, a check")
	s.Says(v.Get(link+"/recording").HTML, "hush, an instruction")
}

func showsASummary(s *story.Story, link string, says ...string) {
	s.T.Helper()
	for _, download := range []string{"/log", "/recording"} {
		page := s.Visitor().Get(link + download)
		require.Equal(s.T, http.StatusUnauthorized, page.Status)
		require.NotContains(s.T, page.HTML, hush)
	}
	page := s.Visitor().Get(link)
	require.NotContains(s.T, page.HTML, hush)
	s.Says(page.Text(), append(says, "Sign in")...)
}

func TestOnAPublicRepositoryALinkShowsProgressAndResult(t *testing.T) {
	s := story.OnGitHub(t)
	gate := s.Gate()
	withLinks(s, standin.Public, scripted.Run("echo hush; "+gate.Action().Text))
	s.Comment("A", "/harness run T002-T004\nhush, an instruction")
	gate.Await()
	s.UntilReply("A", "[watch it live]")
	link := runLink.FindStringSubmatch(s.Replies("A")[0])[1]
	s.Admin().Await(link, "echo hush;")
	s.Visitor().Await(link, "Working on T003") // the steps can come after the heartbeat

	showsASummary(s, link, "Running", "Working on T003")
	gate.Open()
	s.Settle()
	s.Forge.ClearLogs()
	showsASummary(s, link, "Blocked", "needs a person", "Verified", "1 file changed", "T003: Count the items")
	s.Says(s.Visitor().Get(link+"?part=1").Text(), "Verifying: cat words")
	require.NotContains(t, s.Visitor().Get(link+"?part=1").HTML, hush)
	require.Empty(t, s.Forge.Requests(), "the public cannot spend the bot's rate limit")

	showsAll(s, s.Admin(), link)
	operator := s.Visitor()
	s.Says(operator.Get("/sign-in?next="+link).HTML, `name="next" value="`+link+`"`)
	s.Says(operator.Post("/sign-in", url.Values{"token": {story.AdminToken}, "next": {link}}).Text(), "hush, a question", "To answer, comment /harness retry")
}

func TestALinkShowsAllOnlyWhileItsRepositoryHasBeenPrivate(t *testing.T) {
	story.OnEachForge(t, func(s *story.Story) {
		withLinks(s, standin.Private)
		first := linkOfRun(s, "T003")
		showsAll(s, s.Visitor(), first)

		lift := s.Forge.Inject(standin.Fault{Path: `/(repos/team/shelf|projects/\d+)$`, Times: -1, Status: http.StatusForbidden})
		showsASummary(s, first, "Done")
		lift()
		showsAll(s, s.Visitor(), first)

		s.Repo.SetVisibility(standin.Internal) // of which no webhook tells
		showsASummary(s, first, "Done")
		second := linkOfRun(s, "T002")

		// Those who copied the links meanwhile still have them.
		s.Repo.SetVisibility(standin.Private)
		showsASummary(s, first, "Done")
		showsASummary(s, second, "Done")
		showsAll(s, s.Visitor(), linkOfRun(s, "T004"))
	})
}

func TestTheOperatorEndsALink(t *testing.T) {
	s := story.OnGitHub(t)
	withLinks(s, standin.Private)
	link, other := linkOfRun(s, "T003"), linkOfRun(s, "T002")
	anyone, elsewhere := s.Visitor(), s.Admin()
	elsewhere.Header.Set("Sec-Fetch-Site", "cross-site")
	require.NotContains(t, anyone.Get(link).Text(), "End the link")
	require.Equal(t, http.StatusUnauthorized, anyone.Post(link+"/end", nil).Status)
	require.Equal(t, http.StatusForbidden, elsewhere.Post(link+"/end", nil).Status)
	showsAll(s, anyone, link)

	s.Says(s.Admin().Post(link+"/end", nil).Text(), "The link has ended")

	showsAll(s, anyone, other)
	s.Repo.SetVisibility(standin.Public)
	showsASummary(s, other)
	for _, path := range []string{link, link + "/log", link + "/recording"} {
		page := anyone.Get(path)
		require.Equal(t, http.StatusNotFound, page.Status)
		require.NotRegexp(t, "hush|shelf|T003", page.HTML)
	}
	showsAll(s, s.Admin(), link)
}
