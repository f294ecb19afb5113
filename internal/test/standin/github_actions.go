package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// listRuns answers with the newest first. It takes created only as a range of times in UTC.
func (g github) listRuns(c *call) reply {
	var runs []*workflowRun
	if a := c.repo.actions; a != nil {
		asked := func(name, value string) bool { return c.query(name) == "" || c.query(name) == value }
		from, to, isRange := strings.Cut(c.query("created"), "..")
		runs = slicesx.Filter(a.runs, func(run *workflowRun) bool {
			created := *githubTime(run.created)
			return asked("head_sha", run.commit) && asked("event", run.event) && (!isRange || from <= created && created <= to)
		})
	}
	slices.Reverse(runs)
	return ok(object{"total_count": len(runs), "workflow_runs": page(c, runs, func(run *workflowRun) object { return g.workflowRun(c.repo, run) })})
}

func (g github) workflowRun(r *Repo, run *workflowRun) object {
	url := fmt.Sprintf("%s/actions/runs/%d", g.repoURL(r), run.id)
	name := cmp.Or(run.RunName, run.Name)
	out := object{
		"id": run.id, "node_id": nodeID(run.id), "check_suite_id": run.suite(), "name": name, "path": workflowFolder + "/" + run.file, "workflow_id": 1,
		"head_sha": run.commit, "head_branch": run.branch, "head_commit": nil, "event": run.event, "run_number": run.id, "display_title": name,
		"status": "completed", "conclusion": run.conclusion, "pull_requests": []object{}, "repository": g.repository(r), "head_repository": g.repository(r),
		"created_at": githubTime(run.created), "run_started_at": githubTime(run.created), "updated_at": githubTime(run.updated),
		"url": url, "html_url": fmt.Sprintf("%s/actions/runs/%d", r.webURL(), run.id),
	}
	link(out, url, "jobs logs check_suite cancel rerun artifacts workflow")
	if run.conclusion == "" {
		return with(out, object{"status": "in_progress", "conclusion": nil})
	}
	return out
}

// suite differs from the id, so that a client cannot take one for the other.
func (run *workflowRun) suite() int64 { return run.id + 1_000_000 }

// suiteOf is nil for a check that is no job of a workflow.
func (a *Actions) suiteOf(check *Check) object {
	if a == nil {
		return nil
	}
	for _, run := range a.runs {
		if slices.Contains(run.jobs, check) {
			return object{"id": run.suite()}
		}
	}
	return nil
}

// rerunFailedJobs makes new check runs in the same suite, also for the jobs that were skipped for a failure.
func (g github) rerunFailedJobs(c *call) reply {
	a := cmp.Or(c.repo.actions, &Actions{})
	run := find(a.runs, func(run *workflowRun) bool { return run.id == c.number("run") })
	switch {
	case run == nil:
		return githubNotFound
	case run.conclusion == "":
		return githubError(http.StatusForbidden, "This workflow is already running")
	}
	c.repo.checks = slicesx.Filter(c.repo.checks, func(job *Check) bool { return job.State == forge.Success || !slices.Contains(run.jobs, job) })
	run.conclusion, run.jobs = "", slicesx.Filter(run.jobs, func(job *Check) bool { return job.State == forge.Success })
	a.proceed(run)
	return created(object{})
}

func (g github) listWorkflows(c *call) reply {
	all := c.repo.workflowsAt(DefaultBranch)
	return ok(object{"total_count": len(all), "workflows": page(c, all, func(w workflow) object {
		out := object{"id": 1, "node_id": nodeID(1), "name": w.Name, "path": workflowFolder + "/" + w.file, "state": "active", "created_at": epoch, "updated_at": epoch}
		fill(out, g.repoURL(c.repo), "url html_url badge_url")
		if a := c.repo.actions; a != nil && slices.Contains(a.disabled, workflowFolder+"/"+w.file) {
			out["state"] = "disabled_manually"
		}
		return out
	})})
}

func (g github) getActionsPermissions(c *call) reply {
	if !c.caller.user.Bot && c.repo.roleOf(c.caller.user) < Admin {
		return g.notAccessible(c)
	}
	return ok(object{"enabled": c.repo.actions != nil})
}
