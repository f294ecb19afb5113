package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/agentharness/agent-harness/runner/profile"
)

const (
	afterOutage = "The connection to the model failed, and your last answer may be lost. Go on with the work from where you were. " +
		"If only your final message was left, give it in full."
	afterSilence = "Your last answer was empty or incomplete. If the work is not finished, go on with it. If it is, give your final message."
	// maxSilences is how often one run asks afterSilence.
	maxSilences = 3
)

// errSilent is a turn that may be a finished one without closing words, or a failed one without a mark.
var errSilent = errors.New("the agent failed: the model's answer was empty or incomplete, also when it was asked again")

// A turnEnding is what a turn has shown since its last tool call.
type turnEnding struct {
	// spoke is whether the model has said anything, and unmetered whether no usage has followed that.
	spoke, unmetered bool
	// systemError is codex's only sign of a failed turn, which it ends as a success.
	systemError bool
	// rejection is why gemini made its last try. It does not say how that one went.
	rejection string
}

// promptUntilDone prompts until a turn ends soundly or for good. The session stays
// the same, so the model keeps what it has read and done.
func (s *session) promptUntilDone(ctx context.Context, id acp.SessionId, request []acp.ContentBlock) error {
	prompt, toolCallsBefore := request, s.updates.toolCalls
	followUp := func(words string) {
		// Until a tool has run, an agent may forget a prompt that came to nothing.
		if s.updates.toolCalls > toolCallsBefore || s.quirks.KeepsFailedPrompt {
			prompt = promptBlocks(words, nil)
		}
	}
	askedAt := -1 // the count of tool calls
	for silences := 0; ; silences++ {
		err := s.updates.events.retryOutages(ctx, func() error {
			defer followUp(afterOutage)
			err := s.turn(ctx, id, prompt)
			s.endSteeredTurn(err != nil)
			return err
		})
		if !errors.Is(err, errSilent) || askedAt == s.updates.toolCalls || silences == maxSilences {
			return err
		}
		askedAt = s.updates.toolCalls
		followUp(afterSilence)
	}
}

func (s *session) turn(ctx context.Context, id acp.SessionId, prompt []acp.ContentBlock) error {
	s.updates.ending, s.updates.events.messageOver = turnEnding{}, true
	var response acp.PromptResponse
	err := s.prompt(ctx, acp.PromptRequest{SessionId: id, Prompt: prompt}, &response)
	s.updates.settle(response)
	if sent, ok := errors.AsType[*acp.RequestError](err); ok {
		return turnFailure(messageOf(sent))
	}
	if err != nil {
		return err
	}

	lastWords := strings.TrimSpace(lastBytes(s.updates.events.message.String(), maxReason))
	switch response.StopReason {
	case acp.StopReasonEndTurn:
		return s.updates.ending.judge(s.quirks, lastWords, s.updates.events.usage.ContextUsed > 0)
	case acp.StopReasonMaxTokens:
		return ErrContextOverflow
	case acp.StopReasonRefusal:
		if lastWords == "" {
			return ErrRefused
		}
		return fmt.Errorf("%w: %s", ErrRefused, lastWords)
	default:
		return fmt.Errorf("the agent stopped early, as %s", quoteStart([]byte(response.StopReason)))
	}
}

// judge looks behind an end_turn. metered is whether any answer has come with its usage.
func (e turnEnding) judge(quirks profile.Quirks, lastWords string, metered bool) error {
	switch {
	case e.systemError:
		return turnFailure(lastWords)
	case e.spoke && e.unmetered && quirks.HidesBrokenStream && (metered || e.rejection == "NO_FINISH_REASON"):
		return &outageError{"the answer broke off"}
	case !e.spoke && strings.HasSuffix(e.rejection, "_BLOCKED"):
		return fmt.Errorf("%w: the provider blocked the answer, as %s", ErrRefused, e.rejection)
	case !e.spoke && strings.HasSuffix(e.rejection, "_CALL"):
		return fmt.Errorf("the agent failed: the model's tool calls could not be used, as %s", e.rejection)
	case e.rejection != "":
		return fmt.Errorf("%w (%s)", errSilent, e.rejection)
	case !e.spoke && quirks.HidesEmptyAnswer:
		return errSilent
	default:
		return nil
	}
}
