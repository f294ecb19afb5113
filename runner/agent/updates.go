package agent

import (
	"strings"

	"github.com/coder/acp-go-sdk"
)

const (
	// maxTitle bounds a tool call's title, which is often a whole shell command.
	maxTitle = 1 << 10
	// maxItems bounds each list of a message. Lists are decoded into arrays, which drop the rest.
	maxItems = 32
)

// updates turns ACP's session updates into events.
type updates struct {
	events    *stream
	meter     meter
	ending    turnEnding
	toolCalls int
	// outputs counts the model's tool calls and pieces of text.
	outputs int
	// running has the output so far of codex's commands, by tool call.
	running map[string]*tail
}

// update has the fields of all the kinds of update that become events. The
// SDK's union would decode each message several times over.
type update struct {
	Kind string `json:"sessionUpdate"`
	// Content stays empty for a tool call, which has a list here.
	Content   textBlock `json:"content"`
	MessageID string    `json:"messageId"`

	ToolCallID string             `json:"toolCallId"`
	Title      string             `json:"title"`
	ToolKind   string             `json:"kind"`
	Status     acp.ToolCallStatus `json:"status"`
	Locations  [maxItems]struct {
		Path string `json:"path"`
	} `json:"locations"`

	Used int64 `json:"used"`
	Size int64 `json:"size"`
	Cost struct {
		Amount   float64 `json:"amount"`
		Currency string  `json:"currency"`
	} `json:"cost"`

	Meta struct {
		Codex  codexMeta `json:"codex"`
		Retry  bool      `json:"retry"` // gemini's
		Output struct {
			Data string `json:"data"`
		} `json:"terminal_output_delta"`
	} `json:"_meta"`
}

type textBlock struct {
	Text string `json:"text"`
}

// toolContent is the part of a tool call's update that update cannot hold.
type toolContent struct {
	Update struct {
		Content [maxItems]struct {
			Content textBlock `json:"content"`
		} `json:"content"`
	} `json:"update"`
}

func (u *updates) handle(msg *incoming) {
	switch msg.Method {
	case acp.ClientMethodSessionUpdate:
		u.update(msg)
	case claudeMethod:
		u.claude(&msg.Params.Claude)
	}
}

func (u *updates) update(msg *incoming) {
	next := &msg.Params.Update
	u.codex(next.Meta.Codex)

	switch next.Kind {
	case "agent_message_chunk":
		u.text(next)
	case "agent_thought_chunk":
		if next.Content.Text != "" && !u.geminiNotice(next) {
			u.events.resume()
			u.events.send(Thinking(next.Content))
		}
	case "tool_call", "tool_call_update":
		u.tool(msg)
	case "usage_update":
		u.usage(next)
	}
}

func (u *updates) text(next *update) {
	text := next.Content.Text
	warning := isCodexWarning(next)
	if !warning && strings.TrimSpace(text) != "" {
		u.outputs++
		u.ending.spoke, u.ending.unmetered = true, true
		// codex and claude say why they give up as if their model did.
		if !u.ending.systemError && !strings.HasPrefix(text, "API Error") {
			u.events.resume()
		}
	}
	if text != "" {
		u.events.send(Text{Text: text})
		u.events.messageOver = warning
	}
}

func (u *updates) tool(msg *incoming) {
	next := &msg.Params.Update
	call := ToolCall{ID: firstBytes(next.ToolCallID, maxTitle), Title: firstBytes(next.Title, maxTitle), Kind: firstBytes(next.ToolKind, maxTitle)}
	for _, location := range next.Locations {
		if location.Path != "" {
			call.Paths = append(call.Paths, location.Path)
		}
	}
	over := next.Status == acp.ToolCallStatusCompleted || next.Status == acp.ToolCallStatusFailed
	if next.Kind == "tool_call" {
		u.toolCalls++
		u.outputs++
		u.ending = turnEnding{systemError: u.ending.systemError}
		u.events.progress()
	}
	if next.Kind == "tool_call" || !over && (call.Title != "" || call.Paths != nil) {
		u.events.send(call)
	}

	output := u.running[call.ID]
	if output == nil {
		output = new(newTail(maxText))
	}
	output.Add(next.Meta.Output.Data)
	if !over {
		if next.Meta.Output.Data != "" && len(u.running) < maxItems {
			u.running[call.ID] = output
		}
		return
	}
	delete(u.running, call.ID)
	for _, item := range paramsOf[toolContent](msg).Update.Content {
		if item.Content.Text != "" && len(output.Bytes()) > 0 {
			output.Add("\n")
		}
		output.Add(item.Content.Text)
	}
	u.events.send(ToolResult{ID: call.ID, Failed: next.Status == acp.ToolCallStatusFailed, Output: output.String()})
	u.meter.toolEnded()
}

func (u *updates) usage(next *update) {
	u.meter.estimate(next.Used)
	u.ending.unmetered = false
	usage := u.events.usage
	usage.ContextUsed, usage.ContextSize = max(next.Used, 0), max(next.Size, 0)
	if strings.EqualFold(next.Cost.Currency, "USD") {
		usage.Dollars = max(next.Cost.Amount, 0)
	}
	u.report(usage)
}

// settle takes in what the agent says at the end of its turn.
func (u *updates) settle(response acp.PromptResponse) {
	u.codex(decode[codexMeta](response.Meta["codex"]))
	u.meter.endTurn(response.Usage)
	u.report(u.events.usage)
}

// report sends usage with the meter's tokens, if that is news.
func (u *updates) report(usage Usage) {
	total := u.meter.total()
	usage.Tokens, usage.CacheReads = total.tokens, total.cacheReads
	if usage != u.events.usage {
		u.events.send(usage)
	}
}
