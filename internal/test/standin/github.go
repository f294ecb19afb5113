package standin

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
)

// github is GitHub's protocol, at Enterprise Server's paths.
type github struct {
	*Forge
}

func (f *Forge) setUpGitHub() error {
	f.protocol, f.APIURL = github{f}, f.URL+"/api/v3"
	f.quirks = quirks{
		headRefs: "refs/pull", retargetLimit: math.MaxInt, buttonRetargets: true, closesOrphans: true,
		strict: true, sharedNumbers: true, githubFeatures: true, defaultPageSize: 30, freeRevalidation: true,
	}
	if f.opts.App {
		return f.registerApp()
	}
	f.Bot = f.addUser("harness-bot", Writer)
	return nil
}

func (g github) routes(mux *http.ServeMux) {
	g.handle(mux, "/", func(*call) reply { return githubNotFound })
	g.handle(mux, "GET /app", g.asApp(g.getApp))
	g.handle(mux, "GET /repos/{owner}/{repo}/installation", g.asApp(g.getInstallation))
	g.handle(mux, "POST /app/installations/{id}/access_tokens", g.asApp(g.createToken))
	g.manifestRoutes(mux)
	g.website.HandleFunc("GET "+uploadStorePath+"{id}", g.serveUpload)
	g.handle(mux, "GET /user", g.signedIn(g.getSelf))
	g.handle(mux, "GET /user/repos", g.signedIn(g.listRepos))
	g.handle(mux, "GET /users/{login}", g.signedIn(g.getUser))
	g.handle(mux, "POST "+GraphQLPath, g.signedIn(g.graphQL))

	for _, route := range []struct {
		method, path string
		// permission is what a narrowed token needs: to read for GET, else to write.
		permission string
		role       Role
		serve      func(*call) reply
	}{
		{"GET", "", "metadata", Outsider, g.getRepo},
		{"GET", "/branches", "contents", Outsider, g.listBranches},
		{"GET", "/branches/{branch}", "contents", Outsider, g.getBranch},
		{"GET", "/branches/{branch}/protection", "administration", Outsider, g.getProtection},
		{"GET", "/rules/branches/{branch}", "metadata", Outsider, g.listRules},
		{"GET", "/rulesets", "metadata", Outsider, g.listRulesets},
		{"GET", "/rulesets/{id}", "metadata", Outsider, g.getRuleset},
		{"GET", "/environments", "actions", Outsider, g.listEnvironments},
		{"GET", "/environments/{name}/deployment-branch-policies", "actions", Outsider, g.listBranchPolicies},
		{"GET", "/collaborators/{login}/permission", "metadata", Writer, g.getPermission},
		{"DELETE", "/git/refs/heads/{branch...}", "contents", Writer, g.deleteRef},
		{"GET", "/pulls", "pull_requests", Outsider, g.listPulls},
		{"POST", "/pulls", "pull_requests", Writer, g.createPull},
		{"GET", "/pulls/{number}", "pull_requests", Outsider, g.getPull},
		{"PATCH", "/pulls/{number}", "pull_requests", Writer, g.updatePull},
		{"PUT", "/pulls/{number}/merge", "contents", Writer, g.mergePull},
		{"PUT", "/pulls/{number}/merge-async", "contents", Writer, g.mergeAsync},
		{"GET", "/pulls/{number}/merge-async/{uuid}", "contents", Writer, g.getAsyncMerge},
		{"GET", "/stacks", "pull_requests", Outsider, g.listStacks},
		{"GET", "/pulls/{number}/reviews", "pull_requests", Outsider, g.rendering(g.listReviews)},
		{"GET", "/pulls/{number}/comments", "pull_requests", Outsider, g.rendering(g.listReviewComments)},
		{"POST", "/pulls/{number}/comments/{thread}/replies", "pull_requests", Outsider, g.createReply},
		{"PATCH", "/pulls/comments/{lineComment}", "pull_requests", Outsider, g.updateComment},
		{"POST", "/pulls/comments/{lineComment}/reactions", "pull_requests", Outsider, g.createReaction},
		{"GET", "/issues", "issues", Outsider, g.listIssues},
		{"POST", "/issues/{issue}/reactions", "issues", Outsider, g.createReaction},
		{"GET", "/issues/{issue}", "issues", Outsider, g.rendering(func(c *call) reply { return ok(g.issue(c.pull)) })},
		{"POST", "/pulls/{number}/requested_reviewers", "pull_requests", Writer, g.requestReviewers},
		{"POST", "/issues/{issue}/labels", "pull_requests", Writer, g.addLabels},
		{"POST", "/issues/{issue}/assignees", "pull_requests", Writer, g.addAssignees},
		{"GET", "/issues/{issue}/events", "pull_requests", Outsider, g.listEvents},
		{"GET", "/issues/{issue}/comments", "pull_requests", Outsider, g.rendering(g.listComments)},
		{"POST", "/issues/{issue}/comments", "pull_requests", Outsider, g.createComment},
		{"GET", "/issues/comments", "pull_requests", Outsider, g.listComments},
		{"PATCH", "/issues/comments/{comment}", "pull_requests", Outsider, g.updateComment},
		{"POST", "/issues/comments/{comment}/reactions", "pull_requests", Outsider, g.createReaction},
		{"POST", "/statuses/{sha}", "statuses", Writer, g.createStatus},
		{"GET", "/commits/{sha}/status", "statuses", Outsider, g.getCombinedStatus},
		{"GET", "/actions/runs", "actions", Outsider, g.listRuns},
		{"POST", "/actions/runs/{run}/rerun-failed-jobs", "actions", Writer, g.rerunFailedJobs},
		{"GET", "/actions/workflows", "actions", Outsider, g.listWorkflows},
		{"GET", "/actions/permissions", "administration", Outsider, g.getActionsPermissions},
		{"GET", "/actions/jobs/{job}/logs", "actions", Outsider, g.getJobLog},
		{"GET", "/commits/{sha}/check-runs", "checks", Outsider, g.listChecks},
		{"POST", "/check-runs", "checks", Writer, g.saveCheck},
		{"PATCH", "/check-runs/{id}", "checks", Writer, g.saveCheck},
	} {
		serve := g.signedIn(g.inRepo(route.permission, route.role, route.serve))
		g.handle(mux, route.method+" /repos/{owner}/{repo}"+route.path, serve)
		g.handle(mux, route.method+" /repositories/{repoID}"+route.path, serve)
	}
}

const githubDocs = "https://docs.github.com/rest"

var (
	githubNotFound = githubError(http.StatusNotFound, "Not Found")
	githubBadJSON  = githubError(http.StatusBadRequest, "Problems parsing JSON")
)

func githubError(status int, message string) reply {
	return reply{status, object{"message": message, "documentation_url": githubDocs, "status": fmt.Sprint(status)}}
}

func githubInvalid(resource, field, message string) reply {
	return reply{http.StatusUnprocessableEntity, object{
		"message": "Validation Failed", "documentation_url": githubDocs, "status": "422",
		"errors": []object{{"resource": resource, "field": field, "code": "custom", "message": message}},
	}}
}

func (g github) signedIn(serve func(*call) reply) func(*call) reply {
	return func(c *call) reply {
		if version := c.Header.Get("X-GitHub-Api-Version"); version != "" && version != "2022-11-28" {
			return githubError(http.StatusBadRequest, "The stand-in speaks only API version 2022-11-28.")
		}
		c.caller = g.authenticate(c.bearer())
		if c.caller == nil || time.Now().Before(c.caller.foundAt) {
			return githubError(http.StatusUnauthorized, "Bad credentials")
		}
		if !g.limit.spend(c.header, "X-RateLimit-") {
			return githubError(http.StatusForbidden, fmt.Sprintf("API rate limit exceeded for user ID %d.", c.caller.user.ID))
		}
		return serve(c)
	}
}

func (g github) inRepo(permission string, role Role, serve func(*call) reply) func(*call) reply {
	return func(c *call) reply {
		name := c.PathValue("owner") + "/" + c.PathValue("repo")
		c.repo = cmp.Or(g.repoNamed(name), g.repoWithID(c.number("repoID")))
		level, redirect := "write", http.StatusTemporaryRedirect
		if c.Method == http.MethodGet {
			level, redirect = "read", http.StatusMovedPermanently
		}
		if c.repo == nil || !c.caller.reaches(c.repo) {
			return githubNotFound
		}
		located, permission := c.locate(), permission
		if c.pull != nil && c.pull.isIssue || c.comment != nil && c.comment.pull.isIssue {
			permission = "issues"
		}
		switch {
		case name != "/" && !strings.EqualFold(name, c.repo.name):
			c.header.Set("Location", fmt.Sprintf("%s/repositories/%d%s", g.APIURL, c.repo.ID, strings.TrimPrefix(c.URL.RequestURI(), "/repos/"+name)))
			return githubError(redirect, "Moved Permanently")
		case !g.permits(c.caller, permission, level):
			c.header.Set("X-Accepted-GitHub-Permissions", permission+"="+level)
			return g.notAccessible(c)
		case c.repo.roleOf(c.caller.user) < role:
			return githubError(http.StatusForbidden, "Must have push access to repository")
		case level == "write" && c.repo.rules.Archived:
			return githubError(http.StatusForbidden, "Repository was archived so is read-only.")
		case !located:
			return githubNotFound
		}
		return serve(c)
	}
}

func (g github) notAccessible(c *call) reply {
	if c.caller.user.Bot {
		return githubError(http.StatusForbidden, "Resource not accessible by integration")
	}
	return githubError(http.StatusForbidden, "Resource not accessible by personal access token")
}

func (github) runQuickActions(_ *pull, _ *User, body string) string { return body }

func (g github) refusalText(p pushRefusal) (message, reason string) {
	protection := func(text string) (string, string) {
		return protectionError(p.move.Branch, text), "protected branch hook declined"
	}
	ruleset := func(text string) (string, string) {
		return rulesetError(p.move.Branch, text), "push declined due to repository rule violations"
	}
	switch {
	case p.rule == forge.RuleMergeQueue:
		return protection("A pull request for this branch has been added to a merge queue. Branches that\n" +
			"  are queued for merging cannot be updated. To modify this branch, dequeue the\n  associated pull request.")
	case p.rule == forge.RuleRefLimit:
		return ruleset(fmt.Sprintf("Pushes can not update more than %d branches or tags.", p.repo.rules.MaxRefs))
	case p.rule == forge.RuleSignatures:
		return ruleset("Commits must have verified signatures.\n  Found 1 violation:\n\n  " + p.detail)
	case p.rule == forge.RuleTimeout:
		return "", "Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required."
	case p.rule == forge.RuleWorkflows && g.opts.App:
		return "", "refusing to allow a GitHub App to create or update workflow `" + p.detail + "` without `workflows` permission"
	case p.rule == forge.RuleWorkflows:
		return "", "refusing to allow a Personal Access Token to create or update workflow `" + p.detail + "` without `workflow` scope"
	case p.move.To == "":
		return protection("Cannot delete this branch")
	case matches(p.repo.rules.Protected, p.move.Branch):
		return protection("Cannot force-push to this branch")
	}
	return ruleset("Cannot force-push to this branch")
}

func githubTime(t time.Time) *string { return timestamp(t, time.RFC3339) }
