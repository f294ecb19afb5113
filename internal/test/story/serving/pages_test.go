package serving

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/standin"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/runner/agent"
)

var runLink = regexp.MustCompile(`\]\(https://bot\.example/harness(/runs/\w+)\)`)

func TestARunsPage(t *testing.T) {
	const hostile = `<img src=x onerror="alert(1)">`
	s := story.OnGitHub(t)
	s.Settings.PublicURL, s.Settings.AdminToken = "https://bot.example/harness/", story.AdminToken
	s.Repo.SetVisibility(standin.Private)
	gate := s.Gate()
	s.Agent(story.Task("T003", scripted.Say(hostile+" and "+story.AdminToken[:6]), scripted.Say(story.AdminToken[6:]), scripted.Run("echo '"+hostile+"'"),
		scripted.Write(hostile, "one\n\x1b[1mtwo\n"), scripted.Write(".env", "ignored"), scripted.Write(story.TasksFile, "TOKEN="+story.AdminToken),
		scripted.Use(1200, 0.25), gate.Action()),
		story.Task("T004", scripted.NeedsPerson(hostile)))
	s.OnMain("ignore", ".gitignore", ".env\n")
	s.WithSpec("run:\n  verify: echo all is well\n")
	s.Comment("A", "/harness run T003\n"+hostile)
	gate.Await()
	s.UntilReply("A", "[watch it live]")
	link, anyone, admin := runLink.FindStringSubmatch(s.Replies("A")[0])[1], s.Visitor(), s.Admin()

	live := anyone.Await(link, "1,200")
	s.Says(anyone.Await(link, hostile+" and [redacted]").Text(), "Running", "Working on T003", "Live log")
	s.Says(live.HTML, "data-refresh")
	s.Says(admin.Get("/").Text(), "T003 Count the items", "Working on 1 job", "Last webhook just now")
	gate.Open()
	s.Settle()
	s.Says(s.Replies("A")[0], "[details](https://bot.example/harness"+link+")")
	s.Says(s.Say("A", "/harness run T004"), "Blocked")

	admin.Await("/repos/1", "2 of 5 tasks") // T003 is done on the branch alone
	s.Settle()
	s.Forge.ClearLogs()
	own, overview, repo := admin.Get(link), admin.Get("/"), admin.Get("/repos/1")
	require.Empty(t, s.Forge.Requests(), "the operator's pages do not ask the forge")
	done := anyone.Get(link)
	s.Says(done.Text(), "Done", "Verifying: echo all is well", "1 file changed +2 −0 "+hostile, "$0.25", "T003: Count the items")
	require.NotContains(t, done.HTML, "data-refresh")
	s.Says(overview.Text(), "The agent says that this needs a person. "+hostile)
	for _, page := range []story.WebPage{live, done, own, overview, repo} {
		require.NotContains(t, page.HTML, "<img src=x")
		require.NotContains(t, page.HTML, story.AdminToken)
		s.Says(page.Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';")
	}

	log := anyone.Get(link + "/log")
	s.Says(log.HTML, "== Working on T003", hostile+" and [redacted]", "all is well")
	s.Says(log.Header.Get("Content-Disposition"), "attachment")
	recording, dir := anyone.Get(link+"/recording").HTML, t.TempDir()
	require.NotContains(t, recording, story.AdminToken[6:])
	_, err := agent.Replay(strings.NewReader(recording)).Run(t.Context(), agent.Request{Dir: dir, Outbox: t.TempDir()})
	s.Must(err)
	require.NoFileExists(t, filepath.Join(dir, ".env"))
	for name, want := range map[string]string{hostile: "one\n\x1b[1mtwo\n", story.TasksFile: "TOKEN=[redacted]"} {
		replayed, err := os.ReadFile(filepath.Join(dir, name))
		s.Must(err)
		require.Equal(t, want, string(replayed))
	}

	require.NotContains(t, done.HTML, runLink.FindStringSubmatch(s.Replies("A")[1])[1], "a page gives away no other run's key")
	for path, status := range map[string]int{
		"/": 401, "/repos/1": 401, "/setup/progress": 401, "/setup?token=": 410,
		link[:len(link)-1]: 404, "/runs/" + strings.Repeat("A", 26): 404, "/runs/%00": 404, link + "/steps": 404,
	} {
		require.Equal(t, status, anyone.Get(path).Status, path)
	}
	for path, status := range map[string]int{"/repos/2": 404, "/repos/x": 404, "/repos/1?page=99999999999&spec=%00": 200, link + "?part=-1": 200} {
		require.Equal(t, status, admin.Get(path).Status, path)
	}
}

func TestSessionsAndTheCausesOfFailures(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.AdminToken = story.AdminToken
	s.Start()
	v := s.Visitor()
	signIn := func(token string) story.WebPage {
		return v.Post("/sign-in", url.Values{"token": {token}, "next": {`//elsewhere.example/../`}})
	}
	require.Equal(t, http.StatusUnauthorized, signIn("").Status)
	require.Equal(t, s.Server.URL+"/", signIn(" "+story.AdminToken+"\n").URL)

	lift := s.Forge.Inject(standin.Fault{Path: "/pulls", Times: -1, Status: http.StatusForbidden, Body: `{"message": "Repository was archived"}`})
	s.Grow("A", "main")
	s.Says(v.Await("/", "It cannot be polled").Text(), "the repository is archived; unarchive it")
	s.Says(v.Await("/repos/1", "Its work is delayed").Text(), "the repository is archived; unarchive it")
	lift()

	v.Header.Set("Sec-Fetch-Site", "cross-site")
	require.Equal(t, http.StatusForbidden, v.Post("/sign-out", nil).Status)
	v.Header = http.Header{}
	s.Stop()
	s.Start()
	require.Equal(t, http.StatusOK, v.Get("/").Status, "a session outlasts its server")

	site, err := url.Parse(s.Server.URL)
	s.Must(err)
	cookies := v.Client.Jar.Cookies(site)
	require.Equal(t, http.StatusUnauthorized, v.Post("/sign-out", nil).Status)
	v.Client.Jar.SetCookies(site, cookies)
	require.Equal(t, http.StatusUnauthorized, v.Get("/").Status, "signing out ends the session, not only the cookie")

	require.Equal(t, http.StatusOK, signIn(story.AdminToken).Status)
	s.Stop()
	s.Settings.AdminToken = "a-new-token"
	s.Start()
	require.Equal(t, http.StatusUnauthorized, v.Get("/").Status, "a new token ends all sessions")
}

func TestAnUnknownAddressHasAWayBack(t *testing.T) {
	s := story.OnGitHub(t)
	s.Start()
	for path, want := range map[string]struct {
		status int
		back   string
	}{
		"/nowhere": {404, "./"}, "/repos/1/": {404, "./../../"}, "/a%2Fb/c": {404, "./../"}, "/static/gone.css": {404, "./../"}, "/sign-out": {405, "./"},
	} {
		page := s.Visitor().Get(path)
		require.Equal(t, want.status, page.Status, path)
		s.Says(page.HTML, "No such page", `href="`+want.back+`">Go to the overview`)
	}
	require.Equal(t, "404 page not found\n", s.Visitor().Post("/runner/v9/claim", nil).HTML, "a program gets no page")
	form := s.Visitor().Get("/sign-in")
	require.Equal(t, http.StatusOK, form.Status)
	s.Says(form.Text(), "Admin token")
}

func TestARepositorysPageHasTheProgressOfSiblingBranches(t *testing.T) {
	s := story.OnGitHub(t)
	s.Settings.AdminToken = story.AdminToken
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Grow("B", "main")
	s.Comment("A", "/harness run T002")
	s.Say("B", "/harness run T003")
	s.Says(s.Admin().Await("/repos/1", "3 of 5 tasks").Text(), "on A, B")
}
