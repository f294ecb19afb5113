package standin

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

// gitlab is GitLab's protocol.
type gitlab struct {
	*Forge
}

func (f *Forge) setUpGitLab() {
	f.protocol, f.APIURL = gitlab{f}, f.URL+"/api/v4"
	f.quirks = quirks{headRefs: "refs/merge-requests", retargetLimit: 4, draftsFixups: true, projectWideGate: true, defaultPageSize: 20}
	f.gitlabProjects = map[*Repo]*gitlabProject{}
	f.Bot = f.addUser("harness-bot", Writer)
	if f.opts.SignHooks {
		f.WebhookSecret = signingPrefix + base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32])
	}
}

func (g gitlab) routes(mux *http.ServeMux) {
	g.handle(mux, "/", func(*call) reply { return reply{http.StatusNotFound, object{"error": "404 Not Found"}} })
	g.handle(mux, "GET /user", g.signedIn(g.getSelf))
	g.handle(mux, "GET /users", g.signedIn(g.listUsers))
	g.handle(mux, "GET /users/{user}", g.signedIn(g.getUser))
	g.handle(mux, "GET /projects", g.signedIn(g.listProjects))
	g.handle(mux, "POST "+GraphQLPath, g.signedIn(g.graphQL))

	const request, issue = "/merge_requests/{number}", "/issues/{issue}"
	for _, route := range []struct {
		method, path string
		role         Role
		serve        func(*call) reply
	}{
		{"GET", "", Outsider, func(c *call) reply { return ok(g.project(c.repo)) }},
		{"GET", "/members/{user}", Outsider, g.getDirectMember},
		{"GET", "/members/all/{user}", Outsider, g.getMember},
		{"GET", "/protected_branches", Reader, g.listProtection},
		{"GET", "/push_rule", Admin, g.getPushRule},
		{"GET", "/approvals", Reader, g.getApprovalSettings},
		{"GET", "/repository/branches", Outsider, g.listBranches},
		{"GET", "/repository/branches/{branch}", Outsider, g.getBranch},
		{"GET", "/repository/commits/{sha}/statuses", Outsider, g.listStatuses},
		{"GET", "/repository/commits/{sha}", Outsider, g.getCommit},
		{"GET", "/repository/files/{file}", Outsider, g.getFile},
		{"GET", "/ci/lint", Reader, g.lint},
		{"POST", "/pipeline", Writer, g.createPipeline},
		{"GET", "/pipelines", Reader, g.listPipelines},
		{"GET", "/pipelines/{pipeline}", Reader, g.withPipeline(g.getPipeline)},
		{"GET", "/pipelines/{pipeline}/jobs", Reader, g.withPipeline(g.listJobs)},
		{"GET", "/pipelines/{pipeline}/bridges", Reader, g.withPipeline(g.listBridges)},
		{"POST", "/jobs/{job}/retry", Writer, g.retryJob},
		{"GET", "/jobs/{job}/trace", Reader, g.getTrace},
		{"POST", "/statuses/{sha}", Writer, g.createStatus},
		{"GET", "/events", Outsider, g.listEvents},
		{"GET", "/hooks", Admin, g.listHooks},
		{"POST", "/hooks", Admin, g.saveHook},
		{"PUT", "/hooks/{hook}", Admin, g.saveHook},
		{"POST", "/hooks/{hook}/test/push_events", Admin, g.testHook},
		{"GET", "/merge_requests", Outsider, g.listRequests},
		{"POST", "/merge_requests", Writer, g.createRequest},
		{"GET", request, Outsider, g.getRequest},
		{"PUT", request, Writer, g.updateRequest},
		{"PUT", request + "/merge", Writer, g.mergeRequest},
		{"GET", request + "/pipelines", Reader, g.listRequestPipelines},
		{"POST", request + "/pipelines", Writer, g.createRequestPipeline},
		{"GET", "/merge_trains" + request, Writer, g.getCar},
		{"POST", "/merge_trains" + request, Writer, g.boardTrain},
		{"POST", request + "/cancel_merge_when_pipeline_succeeds", Writer, g.leaveTrain},
		{"GET", request + "/discussions", Outsider, g.listDiscussions},
		{"POST", request + "/discussions/{thread}/notes", Outsider, g.createReply},
		{"GET", request + "/reviewers", Outsider, g.listReviewers},
		{"GET", request + "/approval_state", Outsider, g.getApprovalState},
		{"GET", request + "/versions", Outsider, g.listVersions},
		{"GET", "/uploads/{secret}/{name}", Reader, g.getUpload},
		{"GET", request + "/approvals", Outsider, g.getApprovals},
		{"GET", request + "/notes", Outsider, g.listNotes},
		{"POST", request + "/notes", Outsider, g.saveNote},
		{"PUT", request + "/notes/{comment}", Outsider, g.saveNote},
		{"POST", request + "/notes/{comment}/award_emoji", Outsider, g.awardEmoji},
		{"GET", issue, Outsider, func(c *call) reply { return ok(g.issue(c.pull, gitlabTime)) }},
		{"GET", "/issues", Outsider, g.listIssues},
		{"GET", issue + "/resource_label_events", Outsider, g.listLabelEvents},
		{"GET", issue + "/discussions", Outsider, g.listDiscussions},
		{"POST", issue + "/discussions/{thread}/notes", Outsider, g.createReply},
		{"POST", issue + "/award_emoji", Outsider, g.awardEmoji},
		{"GET", issue + "/notes", Outsider, g.listNotes},
		{"POST", issue + "/notes", Outsider, g.saveNote},
		{"PUT", issue + "/notes/{comment}", Outsider, g.saveNote},
		{"POST", issue + "/notes/{comment}/award_emoji", Outsider, g.awardEmoji},
	} {
		g.handle(mux, route.method+" /projects/{project}"+route.path, g.signedIn(g.inProject(route.role, route.serve)))
	}
}

var (
	gitlabNotFound  = gitlabError(http.StatusNotFound, "404 Not found")
	gitlabForbidden = gitlabError(http.StatusForbidden, "403 Forbidden")
	gitlabBadJSON   = gitlabError(http.StatusBadRequest, "400 Bad request - Invalid JSON format")
)

func gitlabError(status int, message string) reply { return reply{status, object{"message": message}} }

func (g gitlab) signedIn(serve func(*call) reply) func(*call) reply {
	return func(c *call) reply {
		token := cmp.Or(c.Header.Get("Private-Token"), c.bearer())
		c.caller = g.authenticate(token)
		switch {
		case c.caller == nil && g.credentials[token] != nil:
			return reply{http.StatusUnauthorized, object{"error": "invalid_token", "error_description": "Token was revoked. You have to re-authorize from the user."}}
		case c.caller == nil:
			return gitlabError(http.StatusUnauthorized, "401 Unauthorized")
		case !g.limit.spend(c.header, "RateLimit-"):
			c.header.Set("Retry-After", strconv.Itoa(int(time.Until(g.limit.reset).Seconds())+1))
			return gitlabError(http.StatusTooManyRequests, "Retry later")
		case c.Method != http.MethodGet && !g.permits(c.caller, "pull_requests", "write"):
			return reply{http.StatusForbidden, object{
				"error": "insufficient_scope", "scope": "api",
				"error_description": "The request requires higher privileges than provided by the access token.",
			}}
		}
		return serve(c)
	}
}

func (g gitlab) inProject(role Role, serve func(*call) reply) func(*call) reply {
	return func(c *call) reply {
		c.repo = cmp.Or(g.repoWithID(c.number("project")), g.repoNamed(c.PathValue("project")))
		switch {
		case c.repo == nil:
			return gitlabError(http.StatusNotFound, "404 Project Not Found")
		case c.repo.roleOf(c.caller.user) < role, c.Method != http.MethodGet && c.repo.rules.Archived:
			return gitlabForbidden
		case !c.locate():
			return gitlabNotFound
		}
		return serve(c)
	}
}

func (gitlab) refusalText(p pushRefusal) (message, reason string) {
	switch {
	case p.rule == forge.RuleSignatures:
		message = "Commit must be signed with a GPG key"
	case p.move.To == "":
		message = "You can only delete protected branches using the web interface."
	default:
		message = "You are not allowed to force push code to a protected branch on this project."
	}
	return "GitLab: " + message, "pre-receive hook declined"
}

func gitlabTime(t time.Time) *string { return timestamp(t, "2006-01-02T15:04:05.000Z") }

func (g gitlab) user(u *User) object {
	return object{"id": u.ID, "username": u.Login, "name": u.Login, "state": "active", "web_url": fmt.Sprintf("%s/%s", g.URL, u.Login)}
}
