package standin

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Pipeline is one of GitLab's pipelines at one moment.
type Pipeline struct {
	Source Source
	Status string
	By     *User
}

type pipeline struct {
	id     int64
	repo   *Repo
	source Source
	ref    string
	// commit is what it runs on, and head the commit that it was made for. A downstream pipeline has no head.
	commit, head string
	pull         *pull
	by           *User
	created      time.Time
	wanted       []PipelineJob
	jobs         []*pipelineJob
	// ended is its status while it has no jobs, and fault the error in its configuration.
	ended, fault string
}

// pipelineJob is a job, a bridge, or a status from outside.
type pipelineJob struct {
	PipelineJob
	id          int64
	status      string
	log         string
	downstream  *pipeline
	outside     bool
	description string
	url         string
}

var gitlabStates = map[forge.StatusState]string{forge.Pending: "running", forge.Success: "success", forge.Failure: "failed", forge.Neutral: "skipped"}

// Pipelines returns the pipelines that were made for a commit, oldest first and without their children.
func (r *Repo) Pipelines(commit string) []Pipeline {
	defer r.forge.lock()()
	return slicesx.Map(r.onGitLab().madeFor(commit), func(p *pipeline) Pipeline { return Pipeline{p.source, p.status(), p.by} })
}

// CancelPipeline cancels the newest that was made for a commit.
func (r *Repo) CancelPipeline(commit string) {
	defer r.forge.lock()()
	all := r.onGitLab().madeFor(commit)
	all[len(all)-1].cancel()
}

func (g *gitlabProject) madeFor(commit string) []*pipeline {
	return slicesx.Filter(g.pipelines, func(p *pipeline) bool { return p.head == commit })
}

func (p *pipeline) cancel() {
	for _, j := range p.jobs {
		if j.status == "pending" || j.status == "running" {
			j.status = "canceled"
		}
	}
}

func (j *pipelineJob) state() string {
	switch {
	case j.downstream == nil:
		return j.status
	case j.Depend:
		return j.downstream.status()
	}
	return "success"
}

// status sums up the jobs and statuses, which is how one from outside can turn a failed pipeline green.
func (p *pipeline) status() string {
	seen := map[string]bool{}
	for _, j := range p.jobs {
		switch state := j.state(); {
		case j.AllowFailure && state == "manual":
			seen["skipped"] = true
		case j.AllowFailure && (state == "failed" || state == "canceled"):
			seen["success"] = true
		case state == "pending":
			seen["running"] = true
		default:
			seen[state] = true
		}
	}
	for _, state := range []string{"running", "manual", "failed", "canceled", "success", "skipped"} {
		if seen[state] {
			return state
		}
	}
	return p.ended
}

// find looks downstream too.
func (p *pipeline) find(name string) (*pipeline, *pipelineJob) {
	for _, j := range p.jobs {
		if j.Name == name && !j.outside {
			return p, j
		}
		if j.downstream != nil {
			if in, found := j.downstream.find(name); found != nil {
				return in, found
			}
		}
	}
	return nil, nil
}

// take ends the newest job of a status's name. Failing that, the status joins a pipeline.
func (g *gitlabProject) take(s Status) {
	for _, root := range slices.Backward(g.madeFor(s.Commit)) {
		if p, j := root.find(s.Name); j != nil {
			j.status, j.log = gitlabStates[s.State], s.log
			g.emit(change{what: pipelineChanged, by: s.By, pipeline: p})
			return
		}
	}
	j := &pipelineJob{PipelineJob: PipelineJob{Name: s.Name}, id: s.id, status: gitlabStates[s.State], log: s.log}
	source := FromPush
	if s.log == "" {
		source, j.outside, j.description = FromOutside, true, s.Description
		if s.By != g.forge.Bot {
			j.url = cmp.Or(s.url, "https://ci.invalid/"+s.Commit)
		}
	}
	p := g.newestOn(s.Commit)
	if p == nil || source == FromPush && p.source == FromOutside {
		p = g.add(&pipeline{source: source, ref: g.branchWith(s.Commit), commit: s.Commit, head: s.Commit, by: s.By})
	}
	p.jobs = append(slicesx.Filter(p.jobs, func(other *pipelineJob) bool { return other.Name != s.Name }), j)
	for _, request := range g.pulls {
		if request.source == g.Repo && request.Branch == p.ref && g.branches[p.ref] == p.commit {
			g.heads[request] = p
		}
	}
	g.emit(change{what: pipelineChanged, by: s.By, pipeline: p})
}

func (g *gitlabProject) newestOn(commit string) *pipeline {
	for _, p := range slices.Backward(g.madeFor(commit)) {
		if p.commit == commit {
			return p
		}
	}
	return nil
}

// branchWith is the first by name that holds a commit, which need not be the one that ends in it.
func (g *gitlabProject) branchWith(commit string) string {
	return find(g.branchNames(), func(name string) bool { return g.forge.history.contains(g.branches[name], commit) })
}

// pipeline is what "Pipelines must succeed" makes of the merge request with this head.
func (r *Repo) pipeline(head string) forge.StatusState {
	for request, p := range r.onGitLab().heads {
		if request.State == forge.Open && request.Head == head && p.head == head {
			return cmp.Or(map[string]forge.StatusState{"success": forge.Success, "running": forge.Pending}[p.status()], forge.Failure)
		}
	}
	return forge.Failure
}
