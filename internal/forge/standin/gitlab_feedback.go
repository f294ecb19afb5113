package standin

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/agentharness/agent-harness/internal/forge"
)

var gitlabStates = map[forge.StatusState]string{forge.Pending: "running", forge.Success: "success", forge.Failure: "failed", forge.Neutral: "skipped"}

// listStatuses has the pipeline's jobs too, those that have not begun included.
func (g gitlab) listStatuses(c *call) reply {
	r, commit := c.repo, c.PathValue("sha")
	all := each(r.latestStatuses(commit), func(s Status) object {
		status := object{"id": s.id, "name": s.Name, "status": gitlabStates[s.State], "description": nullable(s.Description), "target_url": nil}
		if s.log == "" {
			status["target_url"] = "https://ci.invalid/" + commit
		}
		return status
	})
	for i, name := range r.rules.Gate.Checks {
		if r.status(commit, name).State == "" {
			all = append(all, object{"id": i + 1, "name": name, "status": "created", "description": nil, "target_url": nil})
		}
	}
	return ok(page(c, all, func(status object) object { return with(status, object{"sha": commit, "allow_failure": false}) }))
}

func (g gitlab) getTrace(c *call) reply {
	log := c.repo.jobLog(c.number("job"))
	if log == "" {
		return gitlabNotFound
	}
	return ok(plainText("section_start:1577836800:step_script\r\x1b[0K" + log + "section_end:1577836800:step_script\r\x1b[0K"))
}

func (g gitlab) pipelineHook(c change) object {
	commit := c.status.Commit
	return object{"object_kind": "pipeline", "user": g.user(c.by), "merge_request": nil, "object_attributes": object{
		"id": c.status.id, "sha": commit, "status": gitlabStates[c.repo.pipeline(commit)], "source": "push",
	}}
}

func (g gitlab) listDiscussions(c *call) reply {
	discussion := func(notes ...*Comment) object {
		return object{"id": fmt.Sprintf("%040x", notes[0].ID), "individual_note": notes[0].thread == nil, "notes": each(notes, g.note)}
	}
	all := each(c.repo.commentsOn(c.pull), func(note *Comment) object { return discussion(note) })
	for _, t := range c.pull.threads {
		all = append(all, discussion(t.comments...))
	}
	return ok(page(c, all, func(d object) object { return d }))
}

func (g gitlab) createReply(c *call) reply {
	var asked struct{ Body string }
	id, _ := strconv.ParseInt(c.PathValue("thread"), 16, 64)
	t := c.pull.thread(id)
	switch {
	case t == nil:
		return gitlabError(http.StatusNotFound, "404 Discussion Not Found")
	case !c.decode(&asked):
		return gitlabBadJSON
	}
	return created(g.note(c.pull.reply(c.caller.user, t, g.obey(c.pull, c.caller.user, asked.Body))))
}
