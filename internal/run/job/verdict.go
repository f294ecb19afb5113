package job

// Verification describes the last time that the job's checks ran.
type Verification struct {
	Commands []string `json:"commands,omitempty"` // those that ran; none means not verified
	Passed   bool     `json:"passed,omitempty"`
	// Commit is what they ran on, in a fresh checkout.
	Commit   string `json:"commit,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	Output   string `json:"output,omitempty"` // the end of the failing command's
	// FailedBefore is set if the failing command also fails without the agent's work.
	FailedBefore bool `json:"failedBefore,omitempty"`
	// Rewritten names up to MaxNamed files whose edits by the checks were committed.
	Rewritten []string `json:"rewritten,omitempty"`
	// InstalledOnTop means that the work's files did not install without the install secrets, and so
	// were installed over the default branch's dependencies. The checks may have used one that the files lack.
	InstalledOnTop bool `json:"installedOnTop,omitempty"`

	// OldTests is how the work fared with the old tests put back. Altered names up to
	// MaxNamed of the files for whose sake they were, and MoreAltered counts the rest.
	OldTests    Trial    `json:"oldTests,omitempty"`
	Altered     []string `json:"altered,omitempty"`
	MoreAltered int      `json:"moreAltered,omitempty"`
	// Reason is the agent's for changing them, if they failed.
	Reason string `json:"reason,omitempty"`
	// Conflicted names the tests that had conflicts, and so no old version to put back.
	Conflicted []string `json:"conflicted,omitempty"`
	// NewTests is how the work's tests fared alone on the old code.
	NewTests Trial `json:"newTests,omitempty"`
}

// MaxNamed bounds each list of files in a Verification.
const MaxNamed = 20

// Trial is how the checks ended on a mix of old and new files. It is empty if they did not run there.
type Trial string

// The ends of a trial.
const (
	Passed Trial = "passed"
	Failed Trial = "failed"
	// Inconclusive means that setup failed, or a limit was reached.
	Inconclusive Trial = "inconclusive"
)

// OnlyWithChangedTests reports work that passed its checks, and did not pass the old ones.
func (v Verification) OnlyWithChangedTests() bool {
	return v.Passed && v.OldTests != "" && v.OldTests != Passed
}

// Declaration is an agent's word that old tests had to change.
type Declaration struct {
	Reason string `json:"reason"`
	// Versions has a digest of each file of the old set that had been altered, as it was then, up to MaxDeclared.
	Versions []string `json:"versions"`
}

// MaxDeclared bounds a Declaration's Versions. One that has as many covers any other too.
const MaxDeclared = 10_000

// Warmup is what fills a repository's shared cache: its setup and checks, at a commit of the default branch.
type Warmup struct {
	Commit   string   `json:"commit"`
	Install  Install  `json:"install,omitzero"`
	Setup    string   `json:"setup,omitempty"`
	Commands []string `json:"commands,omitempty"`
}
