package standin

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// ciSettings are the fields of a project that say how it runs CI.
func (r *Repo) ciSettings() object {
	settings := object{"builds_access_level": "enabled", "auto_devops_enabled": false, "ci_config_path": nil, "public_jobs": true}
	if g := r.onGitLab(); g.ci == nil && len(g.gateJobs) > 0 {
		settings["ci_config_path"] = "gate.yml@team/ci"
	}
	return settings
}

func (p *pipeline) basic() object {
	return object{
		"id": p.id, "project_id": p.repo.ID, "sha": p.commit, "ref": p.ref, "status": p.status(), "source": p.source,
		"created_at": gitlabTime(p.created), "web_url": fmt.Sprintf("%s/-/pipelines/%d", p.repo.webURL(), p.id),
	}
}

func (g gitlab) pipeline(p *pipeline) object {
	return with(p.basic(), object{"yaml_errors": nullable(p.fault), "user": g.user(p.by)})
}

func (g gitlab) withPipeline(serve func(*call, *pipeline) reply) func(*call) reply {
	return func(c *call) reply {
		if p := find(c.repo.onGitLab().pipelines, func(p *pipeline) bool { return p.id == c.number("pipeline") }); p != nil {
			return serve(c, p)
		}
		return gitlabNotFound
	}
}

func (g gitlab) getPipeline(_ *call, p *pipeline) reply { return ok(g.pipeline(p)) }

func (g gitlab) listJobs(c *call, p *pipeline) reply {
	return ok(page(c, slicesx.Filter(p.jobs, func(j *pipelineJob) bool { return !j.outside && j.Starts == nil }), p.job))
}

func (g gitlab) listBridges(c *call, p *pipeline) reply {
	return ok(page(c, slicesx.Filter(p.jobs, func(j *pipelineJob) bool { return j.Starts != nil }), func(j *pipelineJob) object {
		if j.downstream == nil {
			return with(p.job(j), object{"downstream_pipeline": nil})
		}
		return with(p.job(j), object{"downstream_pipeline": j.downstream.basic()})
	}))
}

func (p *pipeline) job(j *pipelineJob) object {
	out := object{"id": j.id, "name": j.Name, "status": j.state(), "allow_failure": j.AllowFailure, "web_url": fmt.Sprintf("%s/-/jobs/%d", p.repo.webURL(), j.id)}
	if j.status == "failed" {
		out["failure_reason"] = "script_failure"
	}
	return out
}

// retryJob gives the job a new id, as its new attempt has.
func (g gitlab) retryJob(c *call) reply {
	for _, p := range c.repo.onGitLab().pipelines {
		switch j := find(p.jobs, func(j *pipelineJob) bool { return j.id == c.number("job") && !j.outside }); {
		case j == nil:
		case j.status == "pending" || j.status == "running":
			return gitlabError(http.StatusForbidden, "403 Forbidden - Job is not retryable")
		default:
			j.id, j.status, j.log = g.nextID(), "pending", ""
			return created(p.job(j))
		}
	}
	return gitlabNotFound
}

func (g gitlab) getTrace(c *call) reply {
	for _, p := range c.repo.onGitLab().pipelines {
		if j := find(p.jobs, func(j *pipelineJob) bool { return j.id == c.number("job") && j.log != "" }); j != nil {
			return ok(plainText("section_start:1577836800:step_script\r\x1b[0K" + j.log + "section_end:1577836800:step_script\r\x1b[0K"))
		}
	}
	return gitlabNotFound
}

func (g gitlab) listRequestPipelines(c *call) reply {
	return ok(page(c, c.repo.onGitLab().of(c.pull), (*pipeline).basic))
}

// listPipelines leaves out children, and knows only the filters by commit, ref and source.
func (g gitlab) listPipelines(c *call) reply {
	return ok(page(c, newestFirstUnlessAsked(c, slicesx.Filter(c.repo.onGitLab().pipelines, func(p *pipeline) bool {
		return p.source != fromParent && cmp.Or(c.query("sha"), p.commit) == p.commit && cmp.Or(c.query("ref"), p.ref) == p.ref &&
			cmp.Or(Source(c.query("source")), p.source) == p.source
	})), (*pipeline).basic))
}

func pipelineRefused(why string) reply {
	return reply{http.StatusBadRequest, object{"message": object{"base": []string{why}}}}
}

func (g gitlab) createRequestPipeline(c *call) reply {
	project := c.repo.onGitLab()
	p := project.forRequest(c.pull, c.caller.user)
	if refusal := project.create(p); refusal != "" {
		return pipelineRefused(refusal)
	}
	return ok(g.pipeline(p))
}

func (g gitlab) createPipeline(c *call) reply {
	var asked struct{ Ref string }
	switch {
	case !c.decode(&asked):
		return gitlabBadJSON
	case c.repo.branches[asked.Ref] == "":
		return pipelineRefused("Reference not found")
	}
	p := &pipeline{source: FromAPI, ref: asked.Ref, head: c.repo.branches[asked.Ref], by: c.caller.user}
	if refusal := c.repo.onGitLab().create(p); refusal != "" {
		return pipelineRefused(refusal)
	}
	return created(g.pipeline(p))
}

// lint simulates a push in a dry run, and otherwise only reads the configuration. It knows no file that is kept elsewhere.
func (g gitlab) lint(c *call) reply {
	project, ref := c.repo.onGitLab(), cmp.Or(c.query("content_ref"), DefaultBranch)
	p := &pipeline{source: FromPush, head: cmp.Or(project.branches[ref], ref), by: c.caller.user}
	if !project.hasCommit(p.head) {
		return gitlabError(http.StatusNotFound, "404 Commit Not Found")
	}
	fault := project.plan(p)
	switch {
	case project.ci == nil || fault == noConfiguration:
		fault, p.wanted = "Please provide content of .gitlab-ci.yml", nil
	case c.query("dry_run") != "true" || fault == "":
		fault = p.fault
	}
	out := object{"valid": fault == "", "errors": slicesx.Filter([]string{fault}, func(text string) bool { return text != "" })}
	if fault == "" {
		out["merged_yaml"] = project.ci.text()
	}
	if c.query("include_jobs") == "true" {
		out["jobs"] = each(p.wanted, func(j PipelineJob) object { return object{"name": j.Name, "allow_failure": j.AllowFailure} })
	}
	return ok(out)
}

func (g gitlab) getFile(c *call) reply {
	blob := c.repo.onGitLab().blob(c.query("ref"), c.PathValue("file"))
	if blob == "" {
		return gitlabError(http.StatusNotFound, "404 File Not Found")
	}
	return ok(object{"file_path": c.PathValue("file"), "blob_id": blob})
}

func (g gitlab) getCommit(c *call) reply {
	if !c.repo.hasCommit(c.PathValue("sha")) {
		return gitlabError(http.StatusNotFound, "404 Commit Not Found")
	}
	return ok(object{"id": c.PathValue("sha"), "parent_ids": g.history[c.PathValue("sha")].parents})
}

// listStatuses has the jobs of every pipeline on the commit too, but not those of children.
func (g gitlab) listStatuses(c *call) reply {
	var all []object
	for _, p := range c.repo.onGitLab().pipelines {
		if p.commit == c.PathValue("sha") && p.source != fromParent {
			all = append(all, each(p.jobs, p.commitStatus)...)
		}
	}
	return ok(pageOf(c, all))
}

func (p *pipeline) commitStatus(j *pipelineJob) object {
	return object{
		"id": j.id, "sha": p.commit, "ref": p.ref, "pipeline_id": p.id, "name": j.Name, "status": j.state(), "allow_failure": j.AllowFailure,
		"description": nullable(j.description), "target_url": nullable(j.url),
	}
}

func (g gitlab) createStatus(c *call) reply {
	var asked struct{ State, Name, Description string }
	if !c.decode(&asked) {
		return gitlabBadJSON
	}
	project, commit := c.repo.onGitLab(), c.PathValue("sha")
	state := map[string]forge.StatusState{"pending": forge.Pending, "running": forge.Pending, "success": forge.Success, "failed": forge.Failure, "skipped": forge.Neutral}[asked.State]
	switch {
	case state == "":
		return reply{http.StatusBadRequest, object{"error": "state does not have a valid value"}}
	case project.newestOn(commit) == nil && project.branchWith(commit) == "":
		return gitlabError(http.StatusNotFound, "404 References for commit Not Found")
	}
	s := project.addStatus(Status{By: c.caller.user, Status: forge.Status{Commit: commit, Name: asked.Name, State: state, Description: asked.Description}})
	project.emit(change{what: reported, by: s.By, status: s})
	return created(object{"id": s.id, "sha": commit, "name": s.Name, "status": asked.State, "description": s.Description, "author": g.user(s.By)})
}

func (g gitlab) pipelineHook(p *pipeline) object {
	out := object{"object_kind": "pipeline", "user": g.user(p.by), "merge_request": nil, "object_attributes": p.basic()}
	if p.pull != nil {
		out["merge_request"] = g.requestCore(p.pull, hookTime)
	}
	return out
}
