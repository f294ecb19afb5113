// Package run is the record of one request for agent work, from the command to its end.
package run

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Kind names a run's recipe. Package kinds has a file for each.
type Kind string

// State says whether a run has ended, and how. Stage tells the rest of its life.
type State string

// The states of a run. It ends in any but the first.
const (
	Active    State = "active"
	Done      State = "done"
	Blocked   State = "blocked"
	Cancelled State = "cancelled"
)

// Causes that the server adds to a runner's.
const (
	DailyCap      job.Cause = "daily_cap"
	BadBundle     job.Cause = "bad_bundle"
	ProtectedPath job.Cause = "protected_path"
	BranchMoved   job.Cause = "branch_moved"
	PushRefused   job.Cause = "push_refused"
	// Undone has the ids of the tasks as its detail.
	Undone job.Cause = "undone"
	// CannotGoOn has a finished sentence of Markdown as its detail.
	CannotGoOn job.Cause = "cannot_go_on"
)

// Run is stored as JSON.
type Run struct {
	ID      string     `json:"id"`
	Pull    forge.Pull `json:"pull"`
	Request Request    `json:"request"`
	Phases  []Phase    `json:"phases"`

	// AskedAt is when its command was written, by the forge's clock.
	AskedAt time.Time `json:"askedAt,omitzero"`

	// Key is the secret in the address of its page. The store gives it one.
	Key string `json:"key,omitempty"`

	// InThread is the review thread that has its comment, if one does.
	InThread string `json:"inThread,omitempty"`
	// Layer is set if Pull is the run's own. That has only its branches until it is opened.
	Layer *Layer `json:"layer,omitempty"`

	Kind Kind `json:"kind"`
	// ReadOnly is as in its recipe. Such a run takes no turn on a branch, and holds up nothing.
	ReadOnly bool `json:"readOnly,omitempty"`
	// Details belong to its recipe.
	Details json.RawMessage `json:"details,omitempty"`
	// Subject stands for its tasks in its comment's headline, and Account follows
	// its checklist. Both are its recipe's, in finished Markdown.
	Subject string `json:"subject,omitempty"`
	Account string `json:"account,omitempty"`

	State State `json:"state"`
	// Retries is the id of the run that it goes on from.
	Retries string `json:"retries,omitempty"`
	// Job is the id of the current phase's job, once there is one.
	Job string `json:"job,omitempty"`
	// Earlier is work from which the current phase goes on.
	Earlier *Work `json:"earlier,omitempty"`
	// Pushing is a push that may or may not have happened.
	Pushing *Push     `json:"pushing,omitempty"`
	Stop    *job.Stop `json:"stop,omitempty"`
	// Placement is for a request to absorb.
	Placement Placement `json:"placement,omitzero"`
	// Patch shows the change to protected paths that stopped the run.
	Patch *Patch    `json:"patch,omitempty"`
	Kept  *Work     `json:"kept,omitempty"`
	Usage job.Usage `json:"usage"`
	// Limits and Briefing are those of its last job.
	Limits   job.Limits `json:"limits"`
	Briefing Briefing   `json:"briefing"`
	// Protected is run.protectedPaths as of its last job. It holds even if the settings break meanwhile.
	Protected []string `json:"protected,omitempty"`
	// Model and CommitStyle are likewise run.model and commits.style.
	Model       string `json:"model,omitempty"`
	CommitStyle string `json:"commitStyle,omitempty"`
	// NewInstructions is set while no agent has worked with the latest of its instructions.
	NewInstructions bool     `json:"unheard,omitempty"`
	Steering        Steering `json:"steering,omitzero"`
	// PullMissing is set if the forge did not know its pull request, or the one that it builds on, when last asked.
	PullMissing bool `json:"missed,omitempty"`
	// Notice is something that its comment should say, whatever the outcome.
	Notice string `json:"notice,omitempty"`
	// Notes close its comment, in finished Markdown. They name what it had to leave out.
	Notes []string `json:"notes,omitempty"`
	// Unfetched is what its latest job lacked.
	Unfetched []job.Unfetched `json:"unfetched,omitempty"`
	// Unsent is the part of its work that waits on a runner.
	Unsent *job.Unsent `json:"unsent,omitempty"`
	// Supersedes is the kept work of an earlier run, to be deleted once this one has published or kept it.
	Supersedes *Work `json:"supersedes,omitempty"`

	CreatedAt time.Time `json:"createdAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	ShownAt   time.Time `json:"shownAt,omitzero"`
	// CheckCommits lists the commits on which a check says that it is in progress.
	CheckCommits []string `json:"checked,omitempty"`
	// CheckDigest is a digest of what the last of those checks shows.
	CheckDigest string    `json:"mirrored,omitempty"`
	TestNotes   TestNotes `json:"testNotes,omitzero"`
	// Reported is set once people have been told how it ended.
	Reported bool `json:"reported,omitempty"`
}

// Request is what a person asked for, besides the tasks.
type Request struct {
	// By is zero in a checkout. A retry keeps it.
	By forge.User `json:"by,omitzero"`
	// Others are the people besides By who have retried or steered it, or had handed its issue over before.
	Others []forge.User `json:"others,omitempty"`

	Spec         string `json:"spec"` // its folder, if the run has one
	Agent        string `json:"agent"`
	NoVerify     bool   `json:"noVerify,omitempty"`
	Force        bool   `json:"force,omitempty"`
	Instructions string `json:"instructions,omitempty"`
	// Absorb is nil if all work is to stay in its pull request.
	Absorb *Absorb `json:"absorb,omitempty"`
	// Repair is set if a watch has started the run.
	Repair *Repair `json:"repair,omitempty"`
	// Land is the comment, without its text, that has the pull request which a layer opens watched and landed.
	Land *forge.Comment `json:"land,omitempty"`
	// Again has its tasks done even if they are completed.
	Again bool `json:"again,omitempty"`
	// Text is a request in a person's words, as it was typed. Mention is set if it only addressed the bot, and so may ask for no change.
	Text    string `json:"text,omitempty"`
	Mention bool   `json:"mention,omitempty"`
	// Lead is what its comment has above the command.
	Lead string `json:"lead,omitempty"`
	// Issue and Thread are what those words refer to.
	Issue  *Issue  `json:"issue,omitempty"`
	Thread *Thread `json:"thread,omitempty"`
	// Bot is the name by which a reply mentions the bot.
	Bot string `json:"bot,omitempty"`
	// Plan is the digest of the approved plan, if its tasks are a mission's features.
	Plan string `json:"plan,omitempty"`
}

// AddPerson notes someone whose words or order the run follows.
func (r *Request) AddPerson(person forge.User) {
	if !slices.ContainsFunc(r.People(), func(known forge.User) bool { return known.ID == person.ID }) {
		r.Others = append(slices.Clip(r.Others), person)
	}
}

// People lists By and Others.
func (r *Request) People() []forge.User { return append([]forge.User{r.By}, r.Others...) }

// Session is one job of a phase, as the journal records it.
type Session struct {
	Job      string       `json:"job"`
	Worktree job.Worktree `json:"worktree"`
	Briefing Briefing     `json:"briefing"`
}

// Briefing counts what an agent's context told of.
type Briefing struct {
	Commits int `json:"commits"`
	Pulls   int `json:"pulls"`
}

// Commit is a commit that a run added to its branch.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// CommitOf keeps what a run's record needs of a commit.
func CommitOf(c git.Commit) Commit { return Commit{ID: c.ID, Subject: c.Subject()} }

// Work is commits that are not on the run's branch: those above Base, up to Head.
type Work struct {
	Base string `json:"base"`
	Head string `json:"head"`
	// Branch keeps the work on the forge, under the commit Progress, which has only progress files.
	Branch   string `json:"branch,omitempty"`
	Progress string `json:"progress,omitempty"`
}

// Push advances the run's branch to Head, by Commits.
type Push struct {
	Head    string   `json:"head"`
	Commits []Commit `json:"commits"`
	// Progress says that the last of them has only progress files.
	Progress bool `json:"progress,omitempty"`
}

// LeaveProgressForLater drops the commit of progress files, unless it is the only one.
func (p *Push) LeaveProgressForLater() {
	if last := len(p.Commits) - 1; p.Progress && last > 0 {
		*p = Push{Head: p.Commits[last-1].ID, Commits: p.Commits[:last]}
	}
}

// Patch is a change that only a person may apply.
type Patch struct {
	Paths []string `json:"paths"`
	Text  string   `json:"text,omitempty"` // empty if it is too long to show
}

// Current is the first phase that is not published, or nil.
func (r *Run) Current() *Phase {
	for i := range r.Phases {
		if !r.Phases[i].Published {
			return &r.Phases[i]
		}
	}
	return nil
}

// Tasks lists those of all phases.
func (r *Run) Tasks() (tasks []Task) {
	for _, phase := range r.Phases {
		tasks = append(tasks, phase.Tasks...)
	}
	return tasks
}

// Published records that Pushing has happened. After the last phase, the run is done.
func (r *Run) Published() {
	phase := r.Current()
	phase.Published, phase.Commits = true, r.Pushing.Commits
	r.Job, r.Pushing, r.Earlier, r.TestNotes.Seen = "", nil, nil, nil
	if r.Current() == nil {
		r.End(nil)
	}
}

// SkipPhase ends a phase that has nothing to do.
func (r *Run) SkipPhase() {
	r.Pushing = &Push{}
	r.Published()
}

// InCheckout reports whether the run works on a branch of a checkout, with no pull request.
func (r *Run) InCheckout() bool {
	return r.Layer == nil && r.Pull.Number == 0 && r.Request.Issue == nil
}

// Superseded returns the earlier run's kept work, if this one has now published or kept it.
func (r *Run) Superseded() *Work {
	if r.Kept == nil && !r.Phases[0].Published {
		return nil
	}
	return r.Supersedes
}

// Ref is where a mirror keeps the run's work.
func (r *Run) Ref() string { return "refs/harness/runs/" + r.ID }

// End finishes a run. With no stop, it succeeded.
func (r *Run) End(stop *job.Stop) {
	r.State, r.Stop, r.Job, r.Pushing, r.EndedAt = Blocked, stop, "", nil, time.Now().UTC()
	if stop == nil {
		r.State = Done
	} else if stop.Cause == job.Cancelled {
		r.State = Cancelled
	}
}

// Halt ends a run that is between jobs. It returns the work that the run was to go on from, unless a branch keeps that already.
func (r *Run) Halt(stop *job.Stop) *Work {
	r.End(stop)
	if r.Earlier != nil && r.Earlier.Branch == "" {
		return r.Earlier
	}
	r.Kept, r.Supersedes = r.Earlier, nil
	return nil
}

// RecordResult takes in what a job reported of the current phase.
func (r *Run) RecordResult(jobID string, result job.Result) {
	phase := r.Current()
	for _, session := range phase.Sessions {
		if session.Job == jobID {
			return
		}
	}
	phase.Sessions = append(phase.Sessions, Session{Job: jobID, Worktree: result.Worktree, Briefing: r.Briefing})
	phase.Verify, phase.Verdict, phase.Tasks = result.Verify, result.Verdict, phase.With(result.Tasks)
	phase.Omitted = slicesx.Union(phase.Omitted, result.Omitted)
	phase.Omitted = phase.Omitted[:min(len(phase.Omitted), job.MaxOmitted)]
	r.Unfetched = result.Unfetched[:min(len(result.Unfetched), job.MaxUnfetched)]
	phase.Declared = cmp.Or(result.Declared, phase.Declared)
	r.Usage = r.Usage.Add(result.Usage)
	r.Unsent = cmp.Or(result.Unsent, r.Unsent)
	if result.Head != "" {
		r.Unsent = result.Unsent
		r.Steering.Followed = min(max(r.Steering.Followed, result.SteersFollowed), len(r.Steering.Steers))
	}
	if result.Stop == nil || result.Verify.Attempts > 0 {
		r.NewInstructions = false
	}
}

// Note adds to Notes what they lack.
func (r *Run) Note(notes ...string) { r.Notes = slicesx.AppendNew(r.Notes, notes...) }

// WIPBranch is where the work of a run that stopped is kept.
func (r *Run) WIPBranch() string { return "harness/wip/" + r.ID }
