package agent

import "time"

// An Event is one of [Start], [Text], [Thinking], [ToolCall], [ToolResult],
// [Usage], [Waiting], [Resumed], [Steered], [Narration], [Result], [Error] and [End].
// Later versions may add more.
//
// Each run sends Start first, and ends with Result or Error and then End.
// All text in an event is the agent's, and as untrusted as the agent.
type Event interface{ event() }

// Start opens a run.
type Start struct {
	Agent string `json:"agent"`
	Model string `json:"model,omitempty"` // the one asked for
}

// Text is the next piece of what the agent says. It can end within a word.
type Text struct {
	Text string `json:"text"`
}

// Thinking is the next piece of the agent's reasoning.
type Thinking struct {
	Text string `json:"text"`
}

// ToolCall is an action that the agent takes. It is sent again, with the same
// ID, when the agent knows more of it. A field left empty then has not changed.
type ToolCall struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Kind is ACP's: read, edit, delete, move, search, execute, think, fetch or other.
	Kind string `json:"kind,omitempty"`
	// Paths are the files that it concerns, as the agent names them.
	Paths []string `json:"paths,omitempty"`
}

// ToolResult ends the ToolCall with the same ID.
type ToolResult struct {
	ID     string `json:"id"`
	Failed bool   `json:"failed,omitempty"`
	Output string `json:"output,omitempty"` // at most its last 64 KiB
}

// Usage is what a run has consumed so far. What an agent does not report is zero.
type Usage struct {
	// Tokens counts input, cached or not, and output. Agents give the exact
	// number only at the end; until then it is estimated from the context's size.
	Tokens int64 `json:"tokens"`
	// CacheReads is how many of Tokens the provider read from its cache.
	CacheReads int64   `json:"cacheReads,omitempty"`
	Dollars    float64 `json:"dollars,omitempty"`
	// ContextUsed is how many tokens of the model's ContextSize are filled.
	ContextUsed int64 `json:"contextUsed,omitempty"`
	ContextSize int64 `json:"contextSize,omitempty"`
}

// cacheReadsPerToken is how many cache reads cost as much as one token of fresh input.
const cacheReadsPerToken = 10

// Weighted is Tokens with each cache read counted as a tenth. Token limits go by it.
func (u Usage) Weighted() int64 {
	reads := max(0, min(u.CacheReads, u.Tokens))
	return u.Tokens - reads + reads/cacheReadsPerToken
}

// Waiting says that the model is overloaded, rate-limited or out of reach, and
// will be tried again. It is sent for each failure that the agent reports.
type Waiting struct {
	Reason string `json:"reason"`
	// Delay is the time until the next try, or zero if the agent does not tell.
	Delay time.Duration `json:"delay,omitempty"`
}

// Resumed says that the model answers again, after [Waiting].
type Resumed struct{}

// Steered says that the agent has been given words from [Request.Steering].
type Steered struct {
	Text string `json:"text"`
}

// Narration is a sentence about the run, in the first person. See [Narrate].
type Narration struct {
	Text string `json:"text"`
	// Usage is what the sentence took. It is no part of the run's.
	Usage Usage `json:"usage,omitzero"`
}

// Result is what a run came to. It does not say that any file changed: agents
// report success either way.
type Result struct {
	// Text is the agent's last message, or the last 64 KiB of it.
	Text  string `json:"text"`
	Usage Usage  `json:"usage"`
}

// Error carries the error that Run is about to return.
type Error struct{ Err error }

// End closes a run. The agent's processes are gone.
type End struct{}

func (Start) event()      {}
func (Text) event()       {}
func (Thinking) event()   {}
func (ToolCall) event()   {}
func (ToolResult) event() {}
func (Usage) event()      {}
func (Waiting) event()    {}
func (Resumed) event()    {}
func (Steered) event()    {}
func (Narration) event()  {}
func (Result) event()     {}
func (Error) event()      {}
func (End) event()        {}
