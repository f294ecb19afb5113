package forge

import (
	"time"
)

// Workflows is what a forge that runs workflow files, as GitHub Actions does, has started for a head.
type Workflows struct {
	// Folders may hold the files. Only the first that a commit has is read.
	Folders []string
	// Nested means that their subfolders are read too.
	Nested bool
	// Runs leaves out each run that a later one has replaced.
	Runs []WorkflowRun
}

// WorkflowRun is one run of a workflow or, where the forge shows no runs, one job.
type WorkflowRun struct {
	// File is the workflow's, without its folder. It is empty for a job.
	File string
	// Name is the workflow's, or its run-name. That of a job goes on with " / " and its own.
	Name  string
	Event string
	State StatusState
	URL   string
	// Worked and Skipped say whether any of its jobs was to run, and any was not.
	Worked, Skipped bool
	// EndedAt is zero until it ends, and for a job.
	EndedAt time.Time
}
