package standin

import (
	"net/http"

	"github.com/agentharness/agent-harness/internal/forge"
)

// gitlabObstacles has the detailed_merge_status of each obstacle.
var gitlabObstacles = map[obstacle]string{
	noObstacle: "mergeable", undecided: "checking", isDraft: "draft_status", conflicting: "conflict", behind: "need_rebase",
	objected: "requested_changes", unapproved: "not_approved", checksPending: "ci_still_running", checksFailed: "ci_must_pass",
	unresolved: "discussions_not_resolved",
}

// mergeSettings are the fields of a project that say how it tests and merges.
func (r *Repo) mergeSettings() object {
	gate := r.rules.Gate
	settings := object{
		"merge_method": "merge", "squash_option": "default_off", "only_allow_merge_if_pipeline_succeeds": len(gate.Checks) > 0,
		"only_allow_merge_if_all_discussions_are_resolved": gate.ResolvedThreads, "merge_trains_enabled": gate.Queue, "merge_pipelines_enabled": gate.Queue,
	}
	method := r.usualMethod()
	if method == Squash || method == SquashAndMerge {
		settings["squash_option"] = "always"
	} else if !r.allows(Squash) && !r.allows(SquashAndMerge) {
		settings["squash_option"] = "never"
	}
	if method != MergeCommit && method != SquashAndMerge {
		settings["merge_method"] = "ff"
	}
	return with(settings, r.ciSettings())
}

// gitlabMethod is the project's, with a squash if that is asked for.
func (r *Repo) gitlabMethod(squash bool) Method {
	switch method := r.usualMethod(); {
	case !squash:
		return method
	case method == MergeCommit || method == SquashAndMerge:
		return SquashAndMerge
	}
	return Squash
}

// gitlabObstacle adds that a project that fast-forwards takes no head that is behind.
func (p *pull) gitlabObstacle(found obstacle) obstacle {
	if found == noObstacle && p.repo.usualMethod() == FastForward && !p.upToDate() {
		return behind
	}
	return found
}

func (g gitlab) getRequest(c *call) reply {
	p, project, found := c.pull, c.repo.onGitLab(), c.pull.gitlabObstacle(c.pull.reportObstacle())
	out := with(g.request(p), object{
		"detailed_merge_status": gitlabObstacles[found], "has_conflicts": found == conflicting || found == behind || found == isDraft && p.conflicts(),
		"squash": p.squash, "squash_on_merge": p.squash || c.repo.mergeSettings()["squash_option"] == "always", "head_pipeline": nil,
		"merge_error": nullable(project.mergeErrors[p]),
	})
	if p.State != forge.Open {
		out["detailed_merge_status"] = "not_open"
	}
	if head := project.heads[p]; head != nil {
		out["head_pipeline"] = g.pipeline(head)
	}
	return ok(out)
}

// whenMergeable checks a request to merge, and hands it to merge.
func (g gitlab) whenMergeable(c *call, merge func(removeBranch bool) reply) reply {
	p := c.pull
	var asked struct {
		SHA    string
		Squash bool
		Remove bool `json:"should_remove_source_branch"`
	}
	switch {
	case c.ContentLength > 0 && !c.decode(&asked):
		return gitlabBadJSON
	case !c.repo.mayMerge(c.caller.user, p.Base):
		return gitlabError(http.StatusUnauthorized, "401 Unauthorized")
	case asked.SHA != "" && asked.SHA != p.Head:
		return gitlabError(http.StatusConflict, "SHA does not match HEAD of source branch: "+p.Head)
	case p.State != forge.Open || p.gitlabObstacle(p.obstacle()) != noObstacle:
		return gitlabError(http.StatusMethodNotAllowed, "405 Method Not Allowed")
	}
	p.squash = p.squash || asked.Squash // a merge cannot take the tick off
	return merge(asked.Remove || c.repo.rules.AutoDelete)
}

func (g gitlab) mergeRequest(c *call) reply {
	return g.whenMergeable(c, func(removeBranch bool) reply {
		p, project := c.pull, c.repo.onGitLab()
		switch {
		case project.mergeHook != "":
			project.mergeErrors[p] = "Something went wrong during merge pre-receive hook. " + project.mergeHook
		case p.merge(c.caller.user, c.repo.gitlabMethod(p.squash), removeBranch) != nil:
			project.mergeErrors[p] = "An error occurred while merging"
		default:
			return ok(g.request(p))
		}
		return gitlabError(http.StatusUnprocessableEntity, "Branch cannot be merged")
	})
}

// RefuseMerges has a hook on GitLab's server fail each merge through the API with a message, unless that is empty.
func (r *Repo) RefuseMerges(message string) {
	defer r.forge.lock()()
	r.onGitLab().mergeHook = message
}

func (g gitlab) car(p *pull) object {
	return object{"id": p.id, "merge_request": g.request(p), "target_branch": p.Base, "status": "fresh"}
}

func (g gitlab) boardTrain(c *call) reply {
	return g.whenMergeable(c, func(bool) reply {
		if !c.repo.rules.Gate.Queue || c.pull.enqueue(c.caller.user) != nil {
			return gitlabError(http.StatusBadRequest, "Failed to merge")
		}
		return created(each(c.repo.queue, g.car))
	})
}

func (g gitlab) getCar(c *call) reply {
	if !c.pull.queued() {
		return gitlabError(http.StatusNotFound, "404 Merge Train Merge Request Not Found")
	}
	return ok(g.car(c.pull))
}

func (g gitlab) leaveTrain(c *call) reply {
	if !c.pull.queued() || c.pull.dequeue(c.caller.user) != nil {
		return created(object{"status": "error", "message": "Can't cancel the automatic merge", "http_status": http.StatusNotAcceptable})
	}
	return created(object{"status": "success"})
}

func (g gitlab) protectionRule(r *Repo, pattern string) object {
	allowed := []object{{"access_level": accessLevels[Writer], "user_id": nil, "group_id": nil}}
	if mergers := r.rules.Gate.Mergers; len(mergers) > 0 {
		allowed = each(mergers, func(u *User) object {
			return object{"access_level": accessLevels[Admin], "user_id": u.ID, "group_id": nil}
		})
	}
	return object{"name": pattern, "allow_force_push": false, "merge_access_levels": allowed}
}
