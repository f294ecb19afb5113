package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge/rest"
)

const runsPath = "/actions/runs/"

// jobPage is the part of an address that tells one job's page from another's: "RUN/jobs/PLACE".
func jobPage(address string) string {
	_, page, _ := strings.Cut(address, runsPath)
	page, _, _ = strings.Cut(page, "/attempt/")
	return page
}

type job struct {
	ID int64 `json:"id"`
	// URL is empty on Forgejo.
	URL string `json:"html_url"`
}

// jobList is an object on Gitea, and a bare array on Forgejo.
type jobList struct {
	Jobs []job `json:"jobs"`
}

func (l *jobList) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &l.Jobs)
	}
	type object jobList
	return json.Unmarshal(data, (*object)(l))
}

// jobsOf returns the ids of a commit's jobs by their jobPage. It reads one page of each list, which holds more jobs than get their logs read.
func (c *client) jobsOf(ctx context.Context, commit string) (map[string]int64, error) {
	type runList struct {
		Runs []struct {
			ID     int64 `json:"id"`
			Number int64 `json:"index_in_repo"`
		} `json:"workflow_runs"`
	}
	list, _, err := get[runList](ctx, c, fmt.Sprintf("actions/runs?head_sha=%s&limit=%d", url.QueryEscape(commit), rest.PageSize))
	if err != nil {
		return nil, err
	}
	ids := map[string]int64{}
	for _, run := range list.Runs {
		// Forgejo ignores the filter, so a job's place in the list is its place in the run.
		found, _, err := get[jobList](ctx, c, fmt.Sprintf("actions/runs/%d/jobs?status=failure&limit=%d", run.ID, rest.PageSize))
		if err != nil {
			return nil, err
		}
		for place, job := range found.Jobs {
			if job.URL == "" {
				job.URL = fmt.Sprintf("%s%d/jobs/%d", runsPath, run.Number, place)
			}
			ids[jobPage(job.URL)] = job.ID
		}
	}
	return ids, nil
}
