package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func (g github) getSelf(c *call) reply {
	if c.caller.user.Bot {
		return g.notAccessible(c)
	}
	return ok(g.profile(c.caller.user))
}

func (g github) getUser(c *call) reply {
	if user := g.users[c.PathValue("login")]; user != nil {
		return ok(g.profile(user))
	}
	return githubNotFound
}

func (g github) listRepos(c *call) reply {
	user := c.caller.user
	if user.Bot {
		return g.notAccessible(c)
	}
	return ok(page(c, slicesx.Filter(g.repos, func(r *Repo) bool { return r.roleOf(user) > Outsider }), func(r *Repo) object {
		return with(g.repository(r), object{"permissions": object{"pull": true, "push": r.roleOf(user) >= Writer, "admin": r.roleOf(user) == Admin}})
	}))
}

func (g github) getRepo(c *call) reply {
	return ok(with(g.repository(c.repo), object{"network_count": 0, "subscribers_count": 0}))
}

func (g github) getPermission(c *call) reply {
	user := g.users[c.PathValue("login")]
	if user == nil {
		return githubError(http.StatusNotFound, c.PathValue("login")+" is not a user")
	}
	level := [...]string{Outsider: "read", Reader: "read", Writer: "write", Admin: "admin"}[c.repo.roleOf(user)]
	if user.Bot || c.repo.roleOf(user) == Outsider && c.repo.visibleTo() == Private {
		level = "none"
	}
	return ok(object{"permission": level, "role_name": level, "user": with(g.user(user), object{"role_name": level})})
}

func (g github) deleteRef(c *call) reply {
	branch := c.PathValue("branch")
	switch {
	case c.repo.branches[branch] == "":
		return githubError(http.StatusUnprocessableEntity, "Reference does not exist")
	case !c.repo.mayDelete(branch):
		return githubError(http.StatusUnprocessableEntity, "Cannot delete this protected branch")
	}
	if err := c.repo.setBranch(c.caller.user, branch, ""); err != nil {
		return githubError(http.StatusInternalServerError, err.Error())
	}
	return reply{status: http.StatusNoContent}
}

func (g github) createStatus(c *call) reply {
	var asked struct{ State, Context, Description string }
	switch {
	case !c.decode(&asked):
		return githubBadJSON
	case !c.repo.hasCommit(c.PathValue("sha")):
		return githubError(http.StatusUnprocessableEntity, "No commit found for SHA: "+c.PathValue("sha"))
	case !slices.Contains([]string{"pending", "success", "failure", "error"}, asked.State):
		return githubInvalid("Status", "state", "state is not included in the list")
	case utf8.RuneCountInString(asked.Description) > 140:
		return githubInvalid("Status", "description", "description is too long (maximum is 140 characters)")
	case strings.ContainsFunc(asked.Description, func(r rune) bool { return utf8.RuneLen(r) == 4 }):
		return githubInvalid("Status", "description", "description doesn't accept 4-byte Unicode")
	}
	s := c.repo.addStatus(Status{By: c.caller.user, Status: forge.Status{
		Commit: c.PathValue("sha"), Name: asked.Context, State: forge.StatusState(asked.State), Description: asked.Description,
	}})
	c.repo.emit(change{what: reported, by: s.By, status: s})
	return created(g.status(c.repo, s))
}

func (g github) status(r *Repo, s Status) object {
	return object{
		"id": s.id, "node_id": nodeID(s.id), "url": g.repoURL(r) + "/statuses/" + s.Commit, "avatar_url": nil, "target_url": nullable(s.url),
		"state": s.State, "context": s.Name, "description": s.Description,
		"creator": g.user(s.By), "created_at": githubTime(s.at), "updated_at": githubTime(s.at),
	}
}

func (g github) listChecks(c *call) reply {
	checks := slicesx.Filter(c.repo.checks, func(check *Check) bool {
		return check.Commit == c.PathValue("sha") && (c.query("check_name") == "" || c.query("check_name") == check.Name)
	})
	return ok(object{"total_count": len(checks), "check_runs": page(c, checks, func(check *Check) object { return g.checkRun(c.repo, check) })})
}

// saveCheck creates a check run, or updates the one that the path names.
func (g github) saveCheck(c *call) reply {
	if !c.caller.user.Bot {
		return githubError(http.StatusForbidden, "You must authenticate via a GitHub App.")
	}
	var asked struct {
		Name       string
		Commit     string `json:"head_sha"`
		Key        string `json:"external_id"`
		Conclusion forge.StatusState
		Output     struct{ Title, Summary string }
	}
	if !c.decode(&asked) {
		return githubBadJSON
	}
	if len(asked.Output.Summary) > 65535 {
		return githubInvalid("CheckRun", "summary", "summary exceeds a maximum bytesize of 65535")
	}
	r, status := c.repo, http.StatusOK
	if c.Method == http.MethodPost {
		if !r.hasCommit(asked.Commit) {
			return githubError(http.StatusUnprocessableEntity, "No commit found for SHA: "+asked.Commit)
		}
		r.checks = append(r.checks, &Check{Check: forge.Check{Status: forge.Status{Commit: asked.Commit, Name: asked.Name}, Key: asked.Key}, id: g.nextID()})
		c.SetPathValue("id", fmt.Sprint(g.lastID))
		status = http.StatusCreated
	}
	check := find(r.checks, func(check *Check) bool { return check.id == c.number("id") })
	if check == nil {
		return githubNotFound
	}
	check.State, check.Description, check.Summary = cmp.Or(asked.Conclusion, forge.Pending), asked.Output.Title, asked.Output.Summary
	r.emit(change{what: checked, by: c.caller.user, check: check})
	return reply{status, g.checkRun(r, check)}
}

func (g github) checkRun(r *Repo, check *Check) object {
	url := fmt.Sprintf("%s/check-runs/%d", g.repoURL(r), check.id)
	run := object{
		"id": check.id, "node_id": nodeID(check.id), "name": check.Name, "head_sha": check.Commit, "external_id": check.Key,
		"url": url, "html_url": nil, "details_url": nil, "check_suite": r.actions.suiteOf(check), "app": nil, "pull_requests": []object{},
		"status": "completed", "conclusion": check.State, "started_at": epoch, "completed_at": epoch,
		"output": object{"title": check.Description, "summary": check.Summary, "text": nil, "annotations_count": 0, "annotations_url": url + "/annotations"},
	}
	if check.log != "" {
		run["app"], run["html_url"] = g.app(1, "github-actions"), fmt.Sprintf("%s/actions/runs/1/job/%d", r.webURL(), check.id)
	}
	if check.State == forge.Pending {
		return with(run, object{"status": "in_progress", "conclusion": nil, "completed_at": nil})
	}
	return run
}
