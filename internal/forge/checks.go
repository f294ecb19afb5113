package forge

import "time"

// StatusState is the colour of a commit status or check.
type StatusState string

// The states of a status.
const (
	Pending StatusState = "pending"
	Success StatusState = "success"
	Failure StatusState = "failure"
	// Neutral and Stopped are only written, and are no verdict. Where a forge has no such state,
	// Neutral is a success and Stopped an error.
	Neutral StatusState = "neutral"
	Stopped StatusState = "stopped"
)

// Status is a one-line verdict on a commit. Adapters shorten a long description.
type Status struct {
	Commit      string      `json:"commit"`
	Name        string      `json:"name"`
	State       StatusState `json:"state"`
	Description string      `json:"description"`
}

// Check is a status with a Markdown page, on forges that have such a thing.
type Check struct {
	Status
	// Key tells this check from others of its name on the same commit.
	Key     string
	Summary string
	// OnlySummary says that the status is set already, so a forge without such pages has nothing to do.
	OnlySummary bool
}

// Limits on what FailedChecks fetches.
const (
	MaxLogBytes = 32 << 10 // of the end of each log
	MaxLogs     = 10       // further checks come with their summaries alone
)

// FailedCheck is a red check, status or CI job. Its texts are not to be trusted.
type FailedCheck struct {
	Name    string
	URL     string
	Summary string
	// Log is the end of the job's output as valid UTF-8 without terminal codes,
	// or empty where the forge has none.
	Log string
}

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
