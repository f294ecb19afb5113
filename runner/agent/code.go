package agent

import (
	"context"
	"errors"
	"fmt"
)

const (
	outcomeFile = "outcome.json"
	notesFile   = "notes.md"
)

// ErrBadDeclaration means that a coding agent declared an outcome that cannot be read.
var ErrBadDeclaration = errors.New("the agent's declaration cannot be read")

// Outcome is what a coding agent says of its own work.
type Outcome string

// The outcomes.
const (
	// Finished means that the agent stopped and declared nothing. Look at the files to see whether it did anything.
	Finished Outcome = "finished"
	// NoChangeNeeded means that the agent found the work already done, or not needed.
	NoChangeNeeded Outcome = "no_change_needed"
	// NeedsPerson means that the agent cannot go on alone.
	NeedsPerson Outcome = "needs_person"
)

// Work is what came of [Code].
type Work struct {
	Result
	// Outcome is empty when there is an error.
	Outcome Outcome
	// Reason is given with NoChangeNeeded and NeedsPerson.
	Reason string
	// Notes are what the agent wrote down for a successor, at most 16 KiB. They survive an error.
	Notes string
}

const codingRules = `You are a coding agent, working unattended in the current folder. Nobody can answer a question.

- Do what the work below asks and no more, in the style of the code around it.
- Leave your changes in the files. Do not commit, push, or change branches or git's settings.
- Never weaken, skip or delete a test or a check to make it pass.
- As you go, keep short notes in ` + "`%s`" + `: what you found, what you did, and what you tried that failed. If you are interrupted, your successor gets only those.
- In two cases, write one JSON object to ` + "`%s`" + ` and stop. Otherwise leave that file alone.
  - The work is already done, or needs no change to any file: {"outcome": "no_change_needed", "reason": "how you know"}
  - It takes a decision, an access or an action that only a person can give: {"outcome": "needs_person", "reason": "what is needed"}

Those two files are outside the project. Use the shell if your file tools cannot reach them.

# The work

`

// Code has an agent change the files in req.Dir as req.Prompt asks, under the
// rules for unattended work. The agent declares its outcome and keeps its
// notes in req.Outbox, which by default is a temporary folder.
func Code(ctx context.Context, agent Agent, req Request) (Work, error) {
	box, err := openOutbox(req, outcomeFile, notesFile)
	if err != nil {
		return Work{}, err
	}
	defer box.close()

	var work Work
	work.Result, err = box.run(ctx, agent, req, fmt.Sprintf(codingRules, box.path(notesFile), box.path(outcomeFile)))
	work.Notes, _ = box.read(notesFile) // the start of long notes, or none, will do
	if err != nil {
		return work, err
	}

	declared, ok, err := box.declared(outcomeFile)
	outcome := Outcome(declared.Outcome)
	switch {
	case err != nil:
		return work, fmt.Errorf("%w: %w", ErrBadDeclaration, err)
	case !ok || outcome == Finished:
		work.Outcome = Finished
	case outcome != NoChangeNeeded && outcome != NeedsPerson:
		return work, fmt.Errorf("%w: the outcome %s is neither %s nor %s", ErrBadDeclaration, quoteStart([]byte(outcome)), NoChangeNeeded, NeedsPerson)
	case declared.Reason == "":
		return work, fmt.Errorf("%w: %s came without a reason", ErrBadDeclaration, outcome)
	default:
		work.Outcome, work.Reason = outcome, declared.Reason
	}
	return work, nil
}
