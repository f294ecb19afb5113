package run

import (
	"fmt"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// NotReached is why a layer stops when one below it has.
const NotReached job.Cause = "not_reached"

// Layer makes a run open a pull request of its own. The layers that one command
// starts are a stack, and share a comment and a token limit.
type Layer struct {
	// Stack is the id of that command, and of its first layer.
	Stack string `json:"stack"`
	// Conversation is where the command was given, and Origin a sentence that links there.
	Conversation forge.Conversation `json:"conversation"`
	Origin       string             `json:"origin"`
	Title        string             `json:"title"`
	// Description is the last part of its branch's name. Without one, the branch has its name already.
	Description string `json:"description"`
	// Draft opens its pull request as a draft, until its mission is complete.
	Draft bool `json:"draft,omitempty"`
	// Below are the runs whose work it needs. It is built on one, and waits for the merges of several.
	Below []string `json:"below,omitempty"`
	// On is the pull request that it is built on, or 0 for the default branch.
	// With any runs in Below, it is known only once they are done.
	On int `json:"on,omitempty"`
	// Chain lists the stack's branches, in its first layer.
	Chain []string `json:"chain,omitempty"`

	// OpenedAt is set in the run that opened the pull request.
	OpenedAt time.Time `json:"openedAt,omitzero"`
	// Recording is set from then until its progress is pushed.
	Recording bool `json:"recording,omitempty"`
	// Held is set while the bot keeps the pull request a draft for its parent's sake.
	Held bool `json:"held,omitempty"`
}

// Claim is some tasks, by id, that a run is at work on or has in review.
type Claim struct {
	Run   *Run
	Tasks []string
}

// LayerID names the run at an index of a stack.
func LayerID(stack string, index int) string {
	if index == 0 {
		return stack
	}
	return fmt.Sprintf("%s-%d", stack, index+1)
}

// CommandID names the command that started the run. The layers of a stack share one.
func (r *Run) CommandID() string {
	if r.Layer != nil {
		return r.Layer.Stack
	}
	return r.ID
}

// Conversation is where the run was asked for, and is told of.
func (r *Run) Conversation() forge.Conversation {
	if r.Layer != nil {
		return r.Layer.Conversation
	}
	if r.Request.Issue != nil {
		return forge.Conversation{Issue: r.Request.Issue.Number}
	}
	return r.Pull.Conversation()
}

// Concerns reports whether the run was asked for in a conversation, or works on its pull request.
func (r *Run) Concerns(c forge.Conversation) bool {
	return r.Conversation() == c || !r.Unopened() && r.Pull.Conversation() == c
}

// Unopened reports whether the run has yet to open its pull request.
func (r *Run) Unopened() bool { return r.Layer != nil && r.Pull.Number == 0 }

// WaitsForLayers reports whether the run is a layer that waits for others, or for their merges.
func (r *Run) WaitsForLayers() bool { return r.Unopened() && r.Stage() == Pending }

// HoldsDraft reports whether the run's pull request is a draft that the bot is to ready.
func (r *Run) HoldsDraft() bool { return r.Layer != nil && r.Layer.Held && r.Pull.Number != 0 }

// PullWithWork is the pull request that has the work of a layer that is done. One that had nothing to do opened none.
func (r *Run) PullWithWork() int {
	if r.Unopened() {
		return r.Layer.On
	}
	return r.Pull.Number
}

// Retryable picks the runs that stopped short, and that no other of them goes on from. A question has no work, and is asked again.
func Retryable(runs []*Run) []*Run {
	retried := map[string]bool{}
	for _, r := range runs {
		retried[r.Retries] = true
	}
	var stopped []*Run
	for _, r := range runs {
		if r.Stop != nil && !retried[r.ID] && !r.ReadOnly {
			stopped = append(stopped, r)
		}
	}
	return stopped
}

// Latest returns the run with an id, or the last that went on from it. runs are oldest first.
func Latest(runs []*Run, id string) (latest *Run) {
	for _, r := range runs {
		if r.ID == id || r.Retries == id {
			latest, id = r, r.ID
		}
	}
	return latest
}
