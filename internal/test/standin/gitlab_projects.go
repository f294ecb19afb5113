package standin

import (
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strconv"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

var accessLevels = [...]int{Outsider: 0, Reader: 20, Writer: 30, Admin: 40}

func (g gitlab) project(r *Repo) object {
	return with(r.mergeSettings(), object{
		"id": r.ID, "name": path.Base(r.name), "path": path.Base(r.name), "path_with_namespace": r.name, "visibility": r.visibleTo(),
		"default_branch": DefaultBranch, "archived": r.rules.Archived, "web_url": r.webURL(), "http_url_to_repo": r.webURL() + ".git",
		"created_at": gitlabTime(r.created), "empty_repo": len(r.branches) == 0,
	})
}

func (g gitlab) listProjects(c *call) reply {
	least, _ := strconv.Atoi(c.query("min_access_level"))
	return ok(page(c, slicesx.Filter(g.repos, func(r *Repo) bool {
		return accessLevels[r.roleOf(c.caller.user)] >= least && c.query("archived") != fmt.Sprint(!r.rules.Archived)
	}), g.project))
}

// getDirectMember knows only those with a role in the project itself.
func (g gitlab) getDirectMember(c *call) reply {
	if _, isDirect := c.repo.roles[g.userWithID(c.number("user"))]; !isDirect {
		return gitlabNotFound
	}
	return g.getMember(c)
}

func (g gitlab) getMember(c *call) reply {
	user := g.userWithID(c.number("user"))
	if user == nil || c.repo.roleOf(user) == Outsider {
		return gitlabNotFound
	}
	return ok(with(g.user(user), object{"access_level": accessLevels[c.repo.roleOf(user)], "membership_state": "active", "expires_at": nil}))
}

func (g gitlab) listBranches(c *call) reply {
	wanted, err := regexp.Compile(c.query("regex"))
	if err != nil {
		return gitlabError(http.StatusBadRequest, "400 Bad request - Regex is invalid")
	}
	r := c.repo
	return ok(page(c, slicesx.Filter(r.branchNames(), wanted.MatchString), func(name string) object { return g.branch(r, name) }))
}

func (g gitlab) getBranch(c *call) reply {
	if c.repo.branches[c.PathValue("branch")] == "" {
		return gitlabError(http.StatusNotFound, "404 Branch Not Found")
	}
	return ok(g.branch(c.repo, c.PathValue("branch")))
}
