package runner

import (
	"context"
	"strings"
	"sync"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
)

const (
	steerRule = "Where that differs from what was asked for, it comes first. It also holds for the work that is in the files already."
	// Most agents would take words that begin with a slash for a command, so these come before them.
	midTurnSteerStart = "A maintainer who follows your work adds this:\n\n"
	midTurnSteerEnd   = "\n\n" + steerRule + " If it overtakes an outcome that you have declared, delete that file. " +
		"Go on with the work, and end with a final message that covers all of it."
	steeredPrompt = "# Revise the work\n\nAn agent has done the work below. A maintainer has since added to it, as you will read under \"Added since\". " +
		"Change the work so that it follows that, if it does not already. End with a final message that covers all of the work."
)

// steers takes a job's steers from its heartbeats to its agents.
type steers struct {
	mu  sync.Mutex
	all []string
	// midTurn reaches the agent that began last.
	midTurn chan string
}

// update takes all the steers that the server has.
func (s *steers) update(all []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range all[min(len(s.all), len(all)):] {
		s.all = append(s.all, text)
		select {
		case s.midTurn <- midTurnSteerStart + excerpt.Quoted(text) + midTurnSteerEnd:
		default:
			s.midTurn = nil // none may overtake this one, which waits for the next agent
		}
	}
}

// listen returns the steers so far, and a channel for those that follow.
func (s *steers) listen() ([]string, <-chan string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.midTurn = make(chan string, job.MaxSteers)
	return s.all, s.midTurn
}

func (s *steers) soFar() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.all
}

func steersPrompt(all []string) string {
	if len(all) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n\n# Added since\n\nAfter the work was asked for, maintainers added the following, oldest first. " + steerRule)
	for _, steer := range all {
		text.WriteString("\n\n" + excerpt.Quoted(steer))
	}
	return text.String()
}

// runSteered is the job's agent for work that follows the steers: it is told those so far, and given each that comes.
func (e *execution) runSteered(ctx context.Context, req agent.Request) (agent.Result, error) {
	known, midTurn := e.steers.listen()
	req.Prompt, req.Steering = req.Prompt+steersPrompt(known), midTurn
	e.steersGiven = len(known)
	e.reportProgress()
	return e.runAgent(ctx, req)
}

// noteSteer follows an agent's taking of the next steer.
func (e *execution) noteSteer() {
	e.steersGiven++
	e.announce("Taking in a steer")
}

// hasNewSteer reports whether a steer has come that the work does not follow yet.
func (e *execution) hasNewSteer() bool { return len(e.steers.soFar()) > e.result.SteersFollowed }

// followSteers has finished work revised. An only task takes that into its own commit and answer.
func (e *execution) followSteers(ctx context.Context, t *turn) (string, error) {
	if !e.amendsTask() {
		return e.revise(ctx, t, steeredPrompt+e.taskRecap())
	}
	task := e.job.Tasks[0]
	e.announce("Revising")
	var work agent.Work
	var err error
	if e.job.ReadOnly {
		work, err = e.answer(ctx, t, task.Prompt)
	} else {
		e.draftRepair(t)
		work, err = e.runCoder(ctx, t, steeredPrompt+"\n\n"+task.Prompt)
		if err == nil {
			err = e.commitRepair(ctx, "after the steer, nothing was left of the work. "+work.Text)
		}
	}
	if err == nil && strings.TrimSpace(work.Text) != "" {
		e.keepAnswer(0, work)
	}
	return "An agent revised the work.\n\n" + handoverNotes(work), err
}
