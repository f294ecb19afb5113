package job

import "time"

// TraceRoute follows Path. A runner POSTs a list of Pieces there as the job goes,
// and the last before its result. It is safe to repeat.
const TraceRoute = "/trace"

// Stream names one of the files, together a job's trace, that show people what the job did.
type Stream string

// The streams of a trace. All of their text is untrusted.
const (
	Steps     Stream = "steps"     // a Step of JSON on each line
	Log       Stream = "log"       // what commands printed, and agents said and did
	Recording Stream = "recording" // for agent.Replay
)

// Limit is the most bytes of a stream that a server keeps. It keeps none of one that it does not know.
func (s Stream) Limit() int {
	switch s {
	case Steps:
		return 1 << 20
	case Log:
		return 5 << 20
	case Recording:
		return 8 << 20
	}
	return 0
}

// Piece is the bytes of a stream from an offset on.
type Piece struct {
	Stream Stream `json:"stream"`
	Offset int    `json:"offset"`
	Data   []byte `json:"data"`
}

// Step is one thing that happened in a job.
type Step struct {
	At   time.Time `json:"at"`
	Kind StepKind  `json:"kind"`
	// Call ties together the steps of one tool call. An empty field of a later one has not changed.
	Call  string `json:"call,omitempty"`
	Title string `json:"title,omitempty"`
	// Tool is the kind of a call, such as read, edit or execute.
	Tool   string `json:"tool,omitempty"`
	Text   string `json:"text,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// StepKind tells steps apart.
type StepKind string

// The kinds of step.
const (
	StageBegan   StepKind = "stage"   // the runner turns to a task, a check or the like
	CommandEnded StepKind = "command" // that of the stage; Text is the end of its output
	AgentSaid    StepKind = "said"
	ToolCalled   StepKind = "call"
	ToolEnded    StepKind = "result" // Text is the end of its output
	JobEnded     StepKind = "end"
)
