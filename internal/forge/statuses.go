package forge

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
