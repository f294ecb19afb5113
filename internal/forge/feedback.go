package forge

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

// Thread is a reviewer's remark and the answers to it.
type Thread struct {
	ID string // for Reply
	// Path is empty for a thread on the whole pull request.
	Path string
	// Line is as the reviewer saw it or where the forge has moved it since, and zero for a whole file.
	Line     int
	Comments []Comment // oldest first, and never none
}
