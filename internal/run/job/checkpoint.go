package job

import (
	"slices"
	"strings"
)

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
	// Revised and SteersFollowed are as in Result.
	Revised        string `json:"revised,omitempty"`
	SteersFollowed int    `json:"heard,omitempty"`
}

// Restore makes a result's work that of the checkpoint, since what came after it is lost.
func (c Checkpoint) Restore(result *Result) {
	begun := result.Tasks[min(len(c.Tasks), len(result.Tasks)):]
	result.Head, result.Tasks, result.Declared = c.Head, slices.Clone(c.Tasks), c.Declared
	for _, task := range begun {
		result.Tasks = append(result.Tasks, TaskResult{ID: task.ID, Outcome: Unfinished, StartedAt: task.StartedAt})
	}
	result.Verify, result.Revised, result.SteersFollowed = Verification{Attempts: result.Verify.Attempts}, c.Revised, c.SteersFollowed
}

// Observer follows a job. Its functions may be nil, and are called from one goroutine at a time.
type Observer struct {
	// Progress must not block.
	Progress func(Progress)
	// Checkpoint is called when the job's bundle file holds it. The job waits.
	Checkpoint func(Checkpoint)
}

// A steer is what a writer adds to a run that is under way. A run's steers only grow
// in number, so a count says which of them are meant: the first so many.
const (
	MaxSteers = 20
	// MaxSteerLength is in characters.
	MaxSteerLength = 4000
)

// After returns a job that goes on from this one's result, as from a checkpoint, for the
// sake of a steer that came too late for it. The work then turns out as if that had been in time.
func (j Job) After(result Result) (Job, Checkpoint) {
	j.ID, j.Revision = NewID(), ""
	if j.Limits.Tokens > 0 {
		j.Limits.Tokens = max(1, j.Limits.Tokens-result.Usage.Tokens)
	}
	return j, Checkpoint{Head: result.Head, Tasks: result.Tasks, Declared: result.Declared, Revised: result.Revised, SteersFollowed: result.SteersFollowed}
}

const unfinishedMark = " (unfinished)"

// MarkUnfinished makes a commit's message that of work which was interrupted.
func MarkUnfinished(message string) string {
	subject, body, _ := strings.Cut(message, "\n")
	return strings.TrimSuffix(subject, unfinishedMark) + unfinishedMark + "\n" + body
}

// UnmarkUnfinished reverses that, and reports whether there was a mark.
func UnmarkUnfinished(message string) (string, bool) {
	subject, body, _ := strings.Cut(message, "\n")
	subject, marked := strings.CutSuffix(subject, unfinishedMark)
	return subject + "\n" + body, marked
}
