// Package job is what a server and a runner say to each other.
package job

import (
	"crypto/rand"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// Job is one phase of a run: tasks that an agent does in order, one commit
// each, and the checks that they must pass together. With no tasks, Start is
// only verified, and repaired if it fails.
type Job struct {
	ID string `json:"id"`
	// Repo is an opaque name, safe as a folder's, for the repository's mirror and cache.
	Repo string `json:"repo"`
	// FullName is the name by which the operator grants things to it, such as github:acme/web.
	FullName string `json:"fullName,omitempty"`
	Branch   string `json:"branch"`
	// Ref is where to fetch Start from.
	Ref string `json:"ref"`
	// Base is the head of Branch. The bundle holds everything above it.
	Base string `json:"base"`
	// Start is where the worktree begins: Base, or earlier work on top of it.
	Start string `json:"start"`

	Agent string `json:"agent"`
	Model string `json:"model,omitempty"`
	// Context follows the task, or the failure to repair, in each prompt.
	Context string `json:"context"`
	Tasks   []Task `json:"tasks"`
	// Images follow each prompt.
	Images []Image `json:"images,omitempty"`
	// Revision is a prompt by which an agent revises the work in Start, after any tasks and before the checks.
	Revision string `json:"revision,omitempty"`
	// ReadOnly makes each task a question. Its prompt is sent without the rules for coding, and no edit is kept.
	ReadOnly bool `json:"readOnly,omitempty"`
	// CheckOnly gives the verdict on Start as it is. No agent runs, and no edit of the checks is kept.
	CheckOnly bool `json:"checkOnly,omitempty"`
	// MayAnswer lets words alone finish a task. If the job then has no commit, nothing is checked.
	MayAnswer bool `json:"mayAnswer,omitempty"`
	// Steers are all that writers have added to the run when the job is claimed. The work in Start follows the first SteersFollowed of them.
	Steers         []string `json:"steers,omitempty"`
	SteersFollowed int      `json:"heard,omitempty"`
	// RevisionMessage and RepairMessage are for the commits that belong to no task.
	RevisionMessage string `json:"revisionMessage,omitempty"`
	RepairMessage   string `json:"repairMessage,omitempty"`
	// Reserved lists paths that only the harness writes. The agent's edits to them are discarded.
	Reserved []string `json:"reserved,omitempty"`
	// Only, unless it is empty, lists the only files whose edits are kept.
	Only []string `json:"only,omitempty"`
	// Ignored has lines in the form of .gitignore that hold besides the repository's own.
	Ignored string `json:"ignored,omitempty"`
	// Checkout is the folder of the user's own files, in a job that runs there.
	Checkout string `json:"-"`
	// Notes is a file in which agents leave word for each other. Editing it is not yet work.
	Notes string `json:"notes,omitempty"`
	// Outputs are checked before Verify.
	Outputs []Output `json:"outputs,omitempty"`
	// MCP names the runner's servers that agents get.
	MCP []string `json:"mcp,omitempty"`
	// Criteria are what a review holds the work to.
	Criteria string `json:"criteria,omitempty"`

	// RootImage is run.image. "devcontainer" stands for the one that is named in Trunk.
	RootImage string  `json:"rootImage,omitempty"`
	Install   Install `json:"install,omitzero"`
	// Trunk is the head of the default branch, whose files alone are installed with secrets.
	Trunk string `json:"trunk,omitempty"`

	Setup  string  `json:"setup,omitempty"`
	Verify []Check `json:"verify,omitempty"`
	Review bool    `json:"review,omitempty"`
	Limits Limits  `json:"limits"`
	Author Author  `json:"author"`

	// Progress has files that the server will add to the work when it pushes that. The checks run with them.
	Progress []File `json:"progress,omitempty"`
	// NoCrossCheck leaves out the runs of the old tests on the new code, and of the new tests on the old.
	NoCrossCheck bool `json:"noCrossCheck,omitempty"`
	// TestPaths are globs for tests, besides those that have the usual names.
	TestPaths []string `json:"testPaths,omitempty"`
	// Conflicts are the files that have conflicts in Base. No check can be run with their old versions.
	Conflicts []string `json:"conflicts,omitempty"`
	// Declared is what an agent declared of the earlier work in Start.
	Declared *Declaration `json:"declared,omitempty"`
	// Unsent belongs to the earlier work too.
	Unsent *Unsent `json:"unsent,omitempty"`
	// Later names tasks that follow the job's. Only with some can its tests be meant to fail,
	// and MustFail says that they are.
	Later    []string `json:"later,omitempty"`
	MustFail bool     `json:"mustFail,omitempty"`

	Warmup *Warmup `json:"warmup,omitempty"`
	// Resume is what another runner finished of this job.
	Resume *Checkpoint `json:"resume,omitempty"`
}

// NewID names a job.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// The subjects of a job's RevisionMessage and RepairMessage.
const (
	RevisionSubject = "Revise the work as instructed"
	RepairSubject   = "Fix what the checks found"
)

// File is a regular file with its content.
type File struct {
	Path string `json:"path"`
	Data []byte `json:"data"`
}

// Task is one piece of work for the agent.
type Task struct {
	ID      string `json:"id"`
	Prompt  string `json:"prompt"`
	Message string `json:"message"` // for its commit
	// WantsAnswer asks for the agent's closing words in the task's result.
	WantsAnswer bool `json:"wantsAnswer,omitempty"`
}

// Install is a shell command that sees only some files: those that match Files, or else the usual manifests.
type Install struct {
	Command string   `json:"command"`
	Files   []string `json:"files,omitempty"`
}

// Check is a shell command that must succeed. With Paths, it runs only when a
// file that changed since Base matches one of those globs.
type Check struct {
	Paths   []string `json:"paths,omitempty"`
	Command string   `json:"command"`
}

// Limits bound a job. Zero means no limit.
type Limits struct {
	Timeout time.Duration `json:"timeout"`
	Stall   time.Duration `json:"stall"` // the longest silence of the agent
	// Steps is how many times the work may be checked; each failure but the last goes back to the agent.
	Steps  int   `json:"steps"`
	Tokens int64 `json:"tokens"`
}

// Author is who the job's commits are by.
type Author struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// Matches reports whether a pattern is the file or a folder above it, as it stands or as a glob.
func Matches(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.TrimPrefix(path.Clean("/"+pattern), "/")
		for name := path.Clean(file); name != "." && name != "/"; name = path.Dir(name) {
			if name == pattern || doublestar.MatchUnvalidated(pattern, name) {
				return true
			}
		}
		return pattern == ""
	})
}

// AppliesTo reports whether the check is to run for work that changed these files.
func (c Check) AppliesTo(changed []string) bool {
	return len(c.Paths) == 0 || slices.ContainsFunc(changed, func(file string) bool { return Matches(c.Paths, file) })
}
