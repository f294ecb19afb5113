package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
)

// pipeline has Fault and By only where it is not an item of a list.
type pipeline struct {
	ID        int64     `json:"id"`
	Project   int       `json:"project_id"`
	Commit    string    `json:"sha"`
	Ref       string    `json:"ref"`
	Source    string    `json:"source"`
	Status    string    `json:"status"`
	URL       string    `json:"web_url"`
	CreatedAt timestamp `json:"created_at"`
	Fault     string    `json:"yaml_errors"`
	By        user      `json:"user"`
}

func (p pipeline) exists() bool     { return p.ID != 0 }
func (p pipeline) forRequest() bool { return p.Source == "merge_request_event" }
func (p pipeline) onTrain() bool    { return p.forRequest() && strings.HasSuffix(p.Ref, "/train") }

// job is a bridge if it starts another pipeline.
type job struct {
	ID           int64    `json:"id"`
	Name         string   `json:"name"`
	Status       string   `json:"status"`
	Reason       string   `json:"failure_reason"`
	URL          string   `json:"web_url"`
	AllowFailure bool     `json:"allow_failure"`
	Downstream   pipeline `json:"downstream_pipeline"`

	bridge bool
}

func stateOf(status string) forge.StatusState {
	switch status {
	case "success", "skipped":
		return forge.Success
	case "failed", "canceled":
		return forge.Failure
	}
	return forge.Pending
}

// in is the client for a fork, or for a downstream pipeline's project.
func (c *client) in(project int) *client { return c.forge.client(cmp.Or(project, c.id)) }

// jobsOf lists the latest try of each job and bridge. It finds none in a project that is hidden from the bot.
func (c *client) jobsOf(ctx context.Context, p pipeline) ([]job, error) {
	var all []job
	for _, kind := range []string{"jobs", "bridges"} {
		jobs, err := list[job](ctx, c.in(p.Project), fmt.Sprintf("pipelines/%d/%s", p.ID, kind))
		if rest.Hidden(err) && c.in(p.Project).id != c.id {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for _, j := range jobs {
			j.bridge = kind == "bridges"
			all = append(all, j)
		}
	}
	return all, nil
}

// headPipelines are the newest of each kind that test one head. Any may be missing.
type headPipelines struct {
	// request may run on a trial merge or on a train.
	request pipeline
	branch  pipeline
	// pushed is the branch's that a push started. Rules can give it jobs that no other has.
	pushed pipeline
	// ever is set if GitLab's own CI has had a pipeline for any head of the merge request.
	ever bool
}

// lead is the pipeline that GitLab takes for the head pipeline.
func (h headPipelines) lead() pipeline { return cmp.Or(h.request, h.branch) }

// pipelinesOf does not go by head_pipeline alone. That may be of an older head, a retarget
// clears it, and an outside status can put another in its place.
func (c *client) pipelinesOf(ctx context.Context, s details, head string) (h headPipelines, err error) {
	all, err := list[pipeline](ctx, c, requestPath(s.IID)+"/pipelines")
	if err != nil {
		return h, err
	}
	var requests []pipeline
	for _, p := range rest.Distinct(append([]pipeline{s.Pipeline}, all...), func(p pipeline) int64 { return -p.ID }) {
		if !p.exists() || p.Source == "external" {
			continue
		}
		h.ever = true
		switch {
		case p.forRequest():
			requests = append(requests, p)
		case p.Commit == head && p.Source == "push":
			h.branch, h.pushed = cmp.Or(h.branch, p), cmp.Or(h.pushed, p)
		case p.Commit == head:
			h.branch = cmp.Or(h.branch, p)
		}
	}
	h.request, err = c.newestFor(ctx, head, requests, s.Pipeline)
	return h, err
}

// newestFor picks from a merge request's own pipelines, newest first. A train's commit
// need not have the head as a parent, so it counts for the same head as the pipeline before it.
func (c *client) newestFor(ctx context.Context, head string, requests []pipeline, linked pipeline) (pipeline, error) {
	var train pipeline
	newest := true
	for _, p := range requests {
		if p.onTrain() {
			train = cmp.Or(train, p)
			continue
		}
		tests := p.Commit == head
		// An older one can be the head pipeline again, after an undo.
		if !tests && strings.HasSuffix(p.Ref, "/merge") && (newest || p.ID == linked.ID) {
			trial, _, err := c.api.Commits.GetCommit(c.in(p.Project).id, p.Commit, nil, gl.WithContext(ctx))
			if err != nil && !rest.Hidden(err) {
				return pipeline{}, err
			}
			tests = err == nil && slices.Contains(trial.ParentIDs, head)
		}
		if tests {
			return cmp.Or(train, p), nil
		}
		train, newest = pipeline{}, false
	}
	return pipeline{}, nil
}
