package job

import "time"

// Result is how a job ended. All of its text is untrusted.
type Result struct {
	// Head is the tip of the work, finished or not. Unless it is empty or the
	// job's Base, a bundle holds it under BundleRef.
	Head string `json:"head,omitempty"`
	// Tasks has an entry for each task that was begun, in order.
	Tasks []TaskResult `json:"tasks,omitempty"`
	// Stop is nil only if each task is done and all checks passed.
	Stop     *Stop        `json:"stop,omitempty"`
	Verify   Verification `json:"verify"`
	Verdict  string       `json:"verdict,omitempty"` // the reviewing agent's words
	Usage    Usage        `json:"usage"`
	Worktree Worktree     `json:"worktree,omitzero"`
	// Omitted names up to MaxOmitted files and folders that an agent left, and that no commit has.
	Omitted  []string     `json:"omitted,omitempty"`
	Declared *Declaration `json:"declared,omitempty"`
	// Unfetched has up to MaxUnfetched of the submodules and LFS files that its rooms lacked.
	Unfetched []Unfetched `json:"unfetched,omitempty"`
	// Unsent is the job's own, or those that it was given and has not taken up.
	Unsent *Unsent `json:"unsent,omitempty"`
	// Revised is the last commit of the job's revision, if that changed anything.
	Revised string `json:"revised,omitempty"`
	// SteersFollowed counts the steers that the work follows.
	SteersFollowed int `json:"heard,omitempty"`
	// Filtered names files that were committed before git was told to store them through a filter, and copies
	// of their text. No commit that is kept may change them.
	Filtered []string `json:"filtered,omitempty"`
	// Confidential means that the trace may show such a file's text, and must go.
	Confidential bool `json:"confidential,omitempty"`
}

// MaxOmitted bounds a result's Omitted.
const MaxOmitted = 20

// TaskResult is what the agent made of one task.
type TaskResult struct {
	ID         string    `json:"id"`
	Outcome    Outcome   `json:"outcome"`
	Reason     string    `json:"reason,omitempty"` // why no change was needed
	Answer     string    `json:"answer,omitempty"`
	StartedAt  time.Time `json:"startedAt"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

// Outcome says whether the agent got through a task.
type Outcome string

// The outcomes of a task.
const (
	Changed        Outcome = "changed"
	NoChangeNeeded Outcome = "no_change_needed"
	Unfinished     Outcome = "unfinished" // in progress, or ended by the Stop
)

// Stop says why a job ended short of success.
type Stop struct {
	Cause  Cause  `json:"cause"`
	Detail string `json:"detail,omitempty"` // a reason, an error or the end of some output
}

// Cause is the kind of a Stop.
type Cause string

// The causes of a stop.
const (
	AgentMissing     Cause = "agent_missing"
	NoSandbox        Cause = "no_sandbox"
	ImageFailed      Cause = "image_failed"
	InstallFailed    Cause = "install_failed"
	SetupFailed      Cause = "setup_failed"
	MCPFailed        Cause = "mcp_failed"
	AgentFailed      Cause = "agent_failed"
	NothingChanged   Cause = "nothing_changed"
	NeedsPerson      Cause = "needs_person"
	SameFailure      Cause = "same_failure"
	StepLimit        Cause = "step_limit"
	ReviewFailed     Cause = "review_failed" // the reviewing agent gave no verdict
	TimeLimit        Cause = "time_limit"
	Stalled          Cause = "stalled"
	TokenLimit       Cause = "token_limit"
	MemoryLimit      Cause = "memory_limit"
	DiskLimit        Cause = "disk_limit"
	ProcessLimit     Cause = "process_limit"
	DiskFull         Cause = "disk_full"         // before the job's own limit
	ContextOverflow  Cause = "context_overflow"  // even after fresh starts
	ModelUnavailable Cause = "model_unavailable" // until the time ran out
	SecretInWork     Cause = "secret_in_work"
	FilteredFile     Cause = "filtered_file"
	InSubmodule      Cause = "in_submodule"
	LFSRefused       Cause = "lfs_refused"
	TooLarge         Cause = "too_large"
	TestsFirst       Cause = "tests_first" // the checks are meant to fail until later tasks are done
	Cancelled        Cause = "cancelled"
	RunnerFailed     Cause = "runner_failed"
)

// Usage is what the agents consumed. Not every agent reports a cost.
type Usage struct {
	Tokens  int64   `json:"tokens"`
	Dollars float64 `json:"dollars,omitempty"`
}

// Add returns the sum of both.
func (u Usage) Add(other Usage) Usage {
	return Usage{Tokens: u.Tokens + other.Tokens, Dollars: u.Dollars + other.Dollars}
}

// Worktree says where and when the job had its checkout.
type Worktree struct {
	Path      string    `json:"path"`
	CreatedAt time.Time `json:"createdAt"`
	RemovedAt time.Time `json:"removedAt"`
}

// Progress is a running job's state.
type Progress struct {
	Tasks    []TaskResult `json:"tasks,omitempty"`
	Activity string       `json:"activity,omitempty"` // one line
	Usage    Usage        `json:"usage"`
	// Steers counts the steers that an agent has been given.
	Steers int `json:"steers,omitempty"`
}
