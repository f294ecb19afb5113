package run

import "slices"

// ChangedTest is a file of the old tests that a phase had to change, with its versions before and after.
type ChangedTest struct {
	Path string `json:"path"`
	Old  string `json:"old"`
	New  string `json:"new"`
}

// TestNotes is how far pull requests have been told that they hold a run's changed tests.
type TestNotes struct {
	// Holder is the pull request that the run's own was merged into, if it was.
	Holder int `json:"holder,omitempty"`
	// Seen has the head at which each pull request's note was last made right.
	Seen  map[int]string `json:"seen,omitempty"`
	Ended bool           `json:"ended,omitempty"`
}

// NotesChangedTests reports whether an open pull request may hold tests that the run changed.
func (r *Run) NotesChangedTests() bool {
	return !r.TestNotes.Ended && slices.ContainsFunc(r.Phases, func(p Phase) bool { return p.Published && p.ChangedTests != nil })
}
