package job

import "slices"

// CheckpointRoute follows Path. After each task a runner PUTs a Checkpoint there, as one line
// of JSON that its bundle follows. A GET returns that bundle. A result
// whose Head is the checkpoint's needs no other.
const CheckpointRoute = "/checkpoint"

// Checkpoint is a job's finished tasks. Unless Head is the job's Base, a bundle holds it under BundleRef.
type Checkpoint struct {
	Head     string       `json:"head"`
	Tasks    []TaskResult `json:"tasks"`
	Declared *Declaration `json:"declared,omitempty"`
	// MustFail is the last agent's reason for tests that are meant to fail.
	MustFail string `json:"mustFail,omitempty"`
	// Revised and Heard are as in Result.
	Revised string `json:"revised,omitempty"`
	Heard   int    `json:"heard,omitempty"`
}

// Restore makes a result's work that of the checkpoint, since what came after it is lost.
func (c Checkpoint) Restore(result *Result) {
	begun := result.Tasks[min(len(c.Tasks), len(result.Tasks)):]
	result.Head, result.Tasks, result.Declared = c.Head, slices.Clone(c.Tasks), c.Declared
	for _, task := range begun {
		result.Tasks = append(result.Tasks, TaskResult{ID: task.ID, Outcome: Unfinished, StartedAt: task.StartedAt})
	}
	result.Verify, result.Revised, result.Heard = Verification{Attempts: result.Verify.Attempts}, c.Revised, c.Heard
}

// Observer follows a job. Its functions may be nil, and are called from one goroutine at a time.
type Observer struct {
	// Progress must not block.
	Progress func(Progress)
	// Checkpoint is called when the job's bundle file holds it. The job waits.
	Checkpoint func(Checkpoint)
}
