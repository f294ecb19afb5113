package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
)

const (
	// steeringMethod is claude's and codex's extension of ACP. It adds a message to the turn under way.
	steeringMethod = "_session/steering"
	// steeringID starts the id of each such call, so that its answer is known even after the turn.
	steeringID = `"steer-`
)

type steeringRequest struct {
	SessionID acp.SessionId      `json:"sessionId"`
	Prompt    []acp.ContentBlock `json:"prompt"`
	Meta      json.RawMessage    `json:"_meta"`
}

// unlessIdle keeps an agent whose turn has just ended from starting another, of whose end nothing would tell.
const unlessIdle = `{"steering":{"idleBehavior":"promptRequired"}}`

// A steer is one message from Request.Steering.
type steer struct {
	text string
	// announced is set once its event has been sent. It may be given more than once.
	announced bool
}

// steering sees to it that each message which a session takes reaches the model, in order.
type steering struct {
	source <-chan string
	// supported is what the agent has announced.
	supported bool
	// waiting have been taken from source, and injected have gone into this turn.
	waiting, injected []steer
	// asking is the id of the call that offers the first of waiting, until that is answered.
	asking json.RawMessage
	calls  int
	// declined holds off the next offer until the model has been heard from again.
	declined bool
	// outputs counts what the model had put out when the last offer was answered.
	outputs int
}

// midTurn is source, if the agent can be steered.
func (s *steering) midTurn() <-chan string {
	if !s.supported {
		return nil
	}
	return s.source
}

// take notes what was received from source.
func (s *steering) take(text string, open bool) {
	if !open {
		s.source = nil
	} else if strings.TrimSpace(text) != "" {
		s.waiting = append(s.waiting, steer{text: text})
	}
}

// prompt is a call of session/prompt, during which the agent is steered if it can be.
func (s *session) prompt(ctx context.Context, request acp.PromptRequest, response *acp.PromptResponse) error {
	id, err := s.ask(ctx, acp.AgentMethodSessionPrompt, request)
	if err != nil {
		return err
	}
	for {
		if err := s.offerSteer(ctx, request.SessionId); err != nil {
			return err
		}
		answer, err := s.poll(ctx)
		switch {
		case err != nil:
			return err
		case answer == nil:
		case bytes.HasPrefix(answer.ID, []byte(steeringID)):
			s.noteSteerAnswer(answer)
		default:
			return answer.resultOf(id, acp.AgentMethodSessionPrompt, response)
		}
	}
}

// offerSteer makes one offer at a time, which keeps the order.
func (s *session) offerSteer(ctx context.Context, id acp.SessionId) error {
	st := &s.updates.events.steering
	if !st.supported || len(st.waiting) == 0 || st.asking != nil || st.declined && st.outputs == s.updates.outputs {
		return nil
	}
	st.calls++
	st.asking = fmt.Appendf(nil, `%s%d"`, steeringID, st.calls)
	return s.send(ctx, outgoing{ID: st.asking, Method: steeringMethod,
		Params: steeringRequest{SessionID: id, Prompt: promptBlocks(st.waiting[0].text, nil), Meta: json.RawMessage(unlessIdle)}})
}

func (s *session) noteSteerAnswer(answer *incoming) {
	st := &s.updates.events.steering
	if !bytes.Equal(answer.ID, st.asking) {
		return
	}
	outcome := decode[struct {
		Outcome string `json:"outcome"`
	}](answer.Result).Outcome
	st.asking, st.declined, st.outputs = nil, outcome != "injected", s.updates.outputs
	if !st.declined {
		s.announce(&st.waiting[0])
		st.injected, st.waiting = append(st.injected, st.waiting[0]), st.waiting[1:]
	}
}

// endSteeredTurn takes back what the model may not have seen. An agent drops an
// injected message without a word if its turn fails, or was just about to end.
func (s *session) endSteeredTurn(failed bool) {
	st := &s.updates.events.steering
	if failed || st.outputs == s.updates.outputs {
		st.waiting = slices.Concat(st.injected, st.waiting)
	}
	st.injected, st.asking, st.declined = nil, nil, false
}

// steeredPrompt is all that waits for the agent, as its next prompt. It is empty if nothing does.
func (s *session) steeredPrompt() string {
	st := &s.updates.events.steering
	for more := true; more; {
		select {
		case text, open := <-st.source:
			st.take(text, open)
		default:
			more = false
		}
	}
	var texts []string
	for i, next := range st.waiting {
		s.announce(&st.waiting[i])
		texts = append(texts, next.text)
	}
	st.waiting = nil
	return strings.Join(texts, "\n\n")
}

func (s *session) announce(given *steer) {
	if !given.announced {
		given.announced = true
		s.updates.events.send(Steered{Text: given.text})
	}
}
