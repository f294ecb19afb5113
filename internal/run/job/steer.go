package job

// A steer is what a writer adds to a run that is under way. A run's steers only grow
// in number, so a count says which of them are meant: the first so many.
const (
	MaxSteers = 20
	// MaxSteerLength is in characters.
	MaxSteerLength = 4000
)
