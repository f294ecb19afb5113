package standin

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"

	"github.com/agentharness/agent-harness/internal/forge"
)

var accessLevels = [...]int{Outsider: 0, Reader: 20, Writer: 30, Admin: 40}

func (g gitlab) project(r *Repo) object {
	return with(r.mergeSettings(), object{
		"id": r.ID, "name": path.Base(r.name), "path": path.Base(r.name), "path_with_namespace": r.name, "visibility": r.visibleTo(),
		"default_branch": DefaultBranch, "archived": r.rules.Archived, "web_url": r.webURL(), "http_url_to_repo": r.webURL() + ".git",
		"created_at": gitlabTime(r.created),
	})
}

func (g gitlab) listProjects(c *call) reply {
	least, _ := strconv.Atoi(c.query("min_access_level"))
	return ok(page(c, filter(g.repos, func(r *Repo) bool {
		return accessLevels[r.roleOf(c.caller.user)] >= least && c.query("archived") != fmt.Sprint(!r.rules.Archived)
	}), g.project))
}

// getDirectMember knows only those with a role in the project itself.
func (g gitlab) getDirectMember(c *call) reply {
	for user := range c.repo.roles {
		if user.ID == c.number("user") {
			return g.getMember(c)
		}
	}
	return gitlabNotFound
}

func (g gitlab) getMember(c *call) reply {
	for _, user := range g.users {
		if role := c.repo.roleOf(user); user.ID == c.number("user") && role > Outsider {
			return ok(with(g.user(user), object{"access_level": accessLevels[role], "membership_state": "active", "expires_at": nil}))
		}
	}
	return gitlabNotFound
}

func (g gitlab) listBranches(c *call) reply {
	wanted, err := regexp.Compile(c.query("regex"))
	if err != nil {
		return gitlabError(http.StatusBadRequest, "400 Bad request - Regex is invalid")
	}
	r := c.repo
	return ok(page(c, filter(r.branchNames(), wanted.MatchString), func(name string) object { return g.branch(r, name) }))
}

func (g gitlab) getBranch(c *call) reply {
	if c.repo.branches[c.PathValue("branch")] == "" {
		return gitlabError(http.StatusNotFound, "404 Branch Not Found")
	}
	return ok(g.branch(c.repo, c.PathValue("branch")))
}

func (g gitlab) deleteBranch(c *call) reply {
	branch := c.PathValue("branch")
	switch {
	case c.repo.branches[branch] == "":
		return gitlabError(http.StatusNotFound, "404 Branch Not Found")
	case !c.repo.mayDelete(branch):
		return gitlabForbidden
	}
	if err := c.repo.setBranch(c.caller.user, branch, ""); err != nil {
		return gitlabError(http.StatusInternalServerError, err.Error())
	}
	return reply{status: http.StatusNoContent}
}

func (g gitlab) createStatus(c *call) reply {
	var asked struct{ State, Name, Description string }
	if !c.decode(&asked) {
		return gitlabBadJSON
	}
	r, commit := c.repo, c.PathValue("sha")
	state := map[string]forge.StatusState{"pending": forge.Pending, "running": forge.Pending, "success": forge.Success, "failed": forge.Failure, "skipped": forge.Neutral}[asked.State]
	hasPipeline := slices.ContainsFunc(r.statuses, func(s Status) bool { return s.Commit == commit })
	switch {
	case state == "":
		return reply{http.StatusBadRequest, object{"error": "state does not have a valid value"}}
	case !r.hasCommit(commit):
		return gitlabError(http.StatusNotFound, "404 Commit Not Found")
	case !hasPipeline && !slices.ContainsFunc(slices.Collect(maps.Values(r.branches)), func(tip string) bool { return g.history.contains(tip, commit) }):
		return gitlabError(http.StatusNotFound, "404 References for commit Not Found")
	case len([]rune(asked.Description)) > 255:
		return reply{http.StatusBadRequest, object{"message": object{"description": []string{"is too long (maximum is 255 characters)"}}}}
	case state == forge.Pending && r.status(commit, asked.Name).State == forge.Pending:
		return gitlabError(http.StatusBadRequest, `Cannot transition status via :enqueue from :pending (Reason(s): Status cannot transition via "enqueue")`)
	}
	s := r.addStatus(c.caller.user, forge.Status{Commit: commit, Name: asked.Name, State: state, Description: asked.Description}, "")
	r.emit(change{what: reported, by: s.By, status: s})
	return created(object{
		"id": s.id, "sha": commit, "name": s.Name, "status": asked.State, "description": s.Description,
		"author": g.user(s.By), "created_at": gitlabTime(s.at),
	})
}
