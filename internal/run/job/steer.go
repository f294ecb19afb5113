package job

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
	return j, Checkpoint{Head: result.Head, Tasks: result.Tasks, Declared: result.Declared, Revised: result.Revised, Heard: result.Heard}
}
