package run

import (
	"slices"

	"github.com/agentharness/agent-harness/internal/run/job"
)

// Stage is where a run is in its life. It is derived from the record, so the two cannot disagree.
type Stage string

// The stages. Each phase goes from Pending through Working to Pushing, but the
// one that opens a pull request goes through Opening and Recording first.
const (
	Pending   Stage = "pending"   // it has no job
	Working   Stage = "working"   // its job is queued, running or handed in
	Opening   Stage = "opening"   // its work is accepted, and needs a branch and a pull request
	Recording Stage = "recording" // its new pull request lacks the progress, which names that
	Pushing   Stage = "pushing"   // its work is accepted, and goes on its branch
	Ended     Stage = "ended"     // State says how, and people have yet to be told
	Closed    Stage = "closed"
)

// Stage returns the one stage that the run is in.
func (r *Run) Stage() Stage {
	switch {
	case r.Reported:
		return Closed
	case r.State != Active:
		return Ended
	case r.Job == "":
		return Pending
	case r.Pushing == nil:
		return Working
	case r.Unopened():
		return Opening
	case r.Layer != nil && r.Layer.Recording:
		return Recording
	}
	return Pushing
}

// Facts are what has happened outside a run's record. One that is left out holds no job
// back, so a driver may ask with the cheap ones first, and look up the rest for a StartJob.
type Facts struct {
	// Ahead counts the active runs that come first on its branch.
	Ahead int
	// Below has the latest attempt at each layer that it needs.
	Below []*Run
	// Unmerged is set if it needs several pull requests, and one of them is still open.
	Unmerged bool
	// SpentBeside is the tokens of the other layers of its stack, or of the repairs before it. They share MaxTokens, unless that is zero.
	SpentBeside, MaxTokens int64
	DailyCapReached        bool

	JobFinished bool
	// Overtaken is set if the job has succeeded, and a steer has come too late for it.
	Overtaken bool
	Push      PushState
}

// Ahead counts those of the earlier, unfinished runs that r takes its turn after. The layers below it count as one.
func Ahead(r *Run, earlier []*Run) (ahead int) {
	var below int
	for _, other := range earlier {
		switch {
		case r.ReadOnly || other.ReadOnly:
		case other.Pull.Branch == r.Pull.Branch, r.Unopened() && r.Layer.Below == nil && other.Pull.Branch == r.Pull.Base:
			ahead++
		case r.Unopened() && slices.Contains(r.Layer.Below, other.ID):
			below = 1
		}
	}
	return ahead + below
}

// PushState is what a driver knows of the push in a run's record.
type PushState int

// A push that was read from the store is unknown: a crash may have come before or after it.
const (
	PushUnknown PushState = iota
	PushPrepared
	PushArrived
	PushLost
)

// Action is something that a driver does for a run.
type Action string

// The actions. What the job's work comes to is decided in Conclude, by package publish.
const (
	Wait           Action = "wait"
	StartJob       Action = "start a job"
	Halt           Action = "halt"
	Conclude       Action = "conclude the job"
	HandBack       Action = "hand the job back"
	CheckPush      Action = "check the push"
	SendPush       Action = "push"
	OpenPull       Action = "open the pull request"
	RecordProgress Action = "record the progress"
	FinishPhase    Action = "finish the phase"
	Report         Action = "report the end"
)

// Step is what comes next for a run, and why.
type Step struct {
	Action Action
	Reason string
	// Stop is what a Halt ends the run with.
	Stop *job.Stop
}

// Next decides a run's next step. The server and a checkout both take it, and ask again.
func Next(r *Run, f Facts) Step {
	switch stage := r.Stage(); {
	case stage == Closed:
		return Step{Action: Wait, Reason: "nothing more is owed"}
	case stage == Ended:
		return Step{Action: Report, Reason: "it is " + string(r.State)}
	case stage == Pending:
		return nextWithoutJob(r, f)
	case !f.JobFinished:
		return Step{Action: Wait, Reason: "its job has not finished"}
	case f.Overtaken && (stage == Working || f.Push == PushLost):
		return Step{Action: HandBack, Reason: "a steer has come since its job ended"}
	case stage == Working:
		return Step{Action: Conclude, Reason: "its job has finished"}
	case stage == Recording:
		return Step{Action: RecordProgress, Reason: "its pull request has a number now"}
	case f.Push == PushUnknown:
		return Step{Action: CheckPush, Reason: "its push may have happened"}
	case f.Push == PushLost:
		return Step{Action: Conclude, Reason: "its push did not happen, and the branch may have moved since"}
	case stage == Opening && len(r.Pushing.Commits) == 0:
		return Step{Action: FinishPhase, Reason: "there is nothing to open a pull request for"}
	case f.Push == PushPrepared:
		return Step{Action: SendPush, Reason: "its work is accepted"}
	case stage == Opening:
		return Step{Action: OpenPull, Reason: "its new branch has the work"}
	}
	return Step{Action: FinishPhase, Reason: "its branch has the work"}
}

func nextWithoutJob(r *Run, f Facts) Step {
	switch {
	case f.Ahead > 0:
		return Step{Action: Wait, Reason: "an earlier run comes first"}
	case slices.ContainsFunc(f.Below, func(below *Run) bool { return below.Stop != nil }):
		return Step{Halt, "a layer below it has stopped", &job.Stop{Cause: NotReached}}
	case slices.ContainsFunc(f.Below, func(below *Run) bool { return below.State == Active }):
		return Step{Action: Wait, Reason: "a layer below it is at work"}
	case f.Unmerged:
		return Step{Action: Wait, Reason: "the pull requests that it needs are not all merged"}
	case f.MaxTokens > 0 && f.SpentBeside+r.Usage.Tokens >= f.MaxTokens:
		return Step{Halt, "its tokens are spent", &job.Stop{Cause: job.TokenLimit}}
	case f.DailyCapReached:
		return Step{Halt, "the day's tokens are spent", &job.Stop{Cause: DailyCap}}
	}
	return Step{Action: StartJob, Reason: "it is its turn"}
}
