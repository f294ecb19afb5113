package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/agentharness/agent-harness/runner/agent"
	"github.com/agentharness/agent-harness/runner/internal/tally"
)

// Turn is the step that is being taken.
type Turn[S any] struct {
	// Number counts from 1, across restarts.
	Number int
	// State is the step's to change.
	State *S
	// History is that of [Progress], before this step.
	History []Record

	constraints   Constraints
	context       Context
	earlierTokens int64

	mu      sync.Mutex
	tokens  int64
	dollars float64
}

// Agent makes an agent aware of the loop. Its prompts end with the step's
// number, the rules, the state and the latest steps; what it uses is counted;
// and it is stopped at the loop's token limit. Agents that run at the same
// time may each use what was left when they began.
func (t *Turn[S]) Agent(inner agent.Agent) agent.Agent {
	return agent.Func(func(ctx context.Context, req agent.Request) (agent.Result, error) {
		tokens, _ := t.spent()
		tokens = tally.Add(tokens, t.earlierTokens)
		if err := t.constraints.checkTokens(tokens); err != nil {
			return agent.Result{}, err
		}
		if left := t.constraints.MaxTokens - tokens; left > 0 && (req.MaxTokens <= 0 || left < req.MaxTokens) {
			req.MaxTokens = left
		}
		briefing, err := t.briefing()
		if err != nil {
			return agent.Result{}, err
		}
		req.Prompt += briefing

		result, err := inner.Run(ctx, req)
		t.spend(result.Usage)
		if errors.Is(err, agent.ErrTokenLimit) {
			// The agent knows only what was left, not the loop's limit.
			err = cmp.Or(t.constraints.checkTokens(tally.Add(tokens, result.Usage.Weighted())), err)
		}
		return result, err
	})
}

func (t *Turn[S]) spend(usage agent.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.tokens = tally.Add(t.tokens, usage.Weighted())
	t.dollars += usage.Dollars
}

func (t *Turn[S]) spent() (tokens int64, dollars float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tokens, t.dollars
}

func (t *Turn[S]) briefing() (string, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "\n\n# Step %d", t.Number)
	if t.constraints.MaxSteps > 0 {
		fmt.Fprintf(&text, " of at most %d", t.constraints.MaxSteps)
	}
	text.WriteString("\n")
	if len(t.constraints.Rules) > 0 {
		text.WriteString("\n## Rules\n\n- " + strings.Join(t.constraints.Rules, "\n- ") + "\n")
	}

	bounds := t.context.withDefaults()
	room := bounds.Bytes
	if !bounds.OmitState {
		state, err := json.Marshal(t.State)
		if err != nil {
			return "", fmt.Errorf("encode the state: %w", err)
		}
		shown := shorten(string(state), room/2)
		room -= len(shown)
		text.WriteString("\n## State\n\n" + shown + "\n")
	}
	if steps := describeLatest(t.History[max(0, len(t.History)-bounds.Steps):], room, bounds.OmitState); steps != "" {
		text.WriteString("\n## Earlier steps\n" + steps)
	}
	return text.String(), nil
}

func (c Context) withDefaults() Context {
	if c.Steps <= 0 {
		c.Steps = 10
	}
	if c.Bytes <= 0 {
		c.Bytes = 16 << 10
	}
	return c
}

// describeLatest gives the room to the newest steps first. Only the newest is
// shortened to fit; the others are shown whole or not at all.
func describeLatest(history []Record, room int, omitDelta bool) string {
	var shown []string
	for _, record := range slices.Backward(history) {
		text := record.describe(omitDelta)
		if len(text) > room && len(shown) > 0 {
			break
		}
		text = shorten(text, room)
		room -= len(text)
		shown = append(shown, text)
	}
	slices.Reverse(shown)
	return strings.Join(shown, "")
}

func (r Record) describe(omitDelta bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n### Step %d\n\n", r.Number)
	if r.Summary != "" {
		text.WriteString(r.Summary + "\n")
	}
	if r.Error != "" {
		text.WriteString("It failed: " + r.Error + "\n")
	}
	if !omitDelta {
		for _, change := range r.Delta {
			text.WriteString("- " + shorten(change.String(), 200) + "\n")
		}
	}
	return text.String()
}

// shorten cuts the middle out of text to make it at most limit bytes. The start
// of an output says what ran, and its end how it went.
func shorten(text string, limit int) string {
	const gap = " […] "
	if len(text) <= limit {
		return text
	}
	half := (limit - len(gap)) / 2
	if half <= 0 {
		return ""
	}
	return strings.ToValidUTF8(text[:half], "") + gap + strings.ToValidUTF8(text[len(text)-half:], "")
}
