package agent

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
)

const recordingVersion = 1

// An entry is one line of a recording, with one field set. A run is a header,
// its events, its changes, each file's followed by its data, and an ending.
type entry struct {
	Header *header `json:"run,omitempty"`

	Start      *Start      `json:"start,omitempty"`
	Text       *Text       `json:"text,omitempty"`
	Thinking   *Thinking   `json:"thinking,omitempty"`
	ToolCall   *ToolCall   `json:"toolCall,omitempty"`
	ToolResult *ToolResult `json:"toolResult,omitempty"`
	Usage      *Usage      `json:"usage,omitempty"`
	Waiting    *Waiting    `json:"waiting,omitempty"`
	Resumed    *Resumed    `json:"resumed,omitempty"`
	Steered    *Steered    `json:"steered,omitempty"`
	Narration  *Narration  `json:"narration,omitempty"`

	Change *change `json:"change,omitempty"`
	Data   []byte  `json:"data,omitempty"`
	Ending *ending `json:"end,omitempty"`
}

type header struct {
	Version int    `json:"version"`
	Prompt  string `json:"prompt"` // for people; a replay does not compare it
}

// entryFor reports false for the events that follow from the ending.
func entryFor(event Event) (entry, bool) {
	switch event := event.(type) {
	case Start:
		return entry{Start: &event}, true
	case Text:
		return entry{Text: &event}, true
	case Thinking:
		return entry{Thinking: &event}, true
	case ToolCall:
		return entry{ToolCall: &event}, true
	case ToolResult:
		return entry{ToolResult: &event}, true
	case Usage:
		return entry{Usage: &event}, true
	case Waiting:
		return entry{Waiting: &event}, true
	case Resumed:
		return entry{Resumed: &event}, true
	case Steered:
		return entry{Steered: &event}, true
	case Narration:
		return entry{Narration: &event}, true
	default:
		return entry{}, false
	}
}

// event returns the entry's event if it belongs between Start and the ending, or else nil.
func (e entry) event() Event {
	switch {
	case e.Text != nil:
		return *e.Text
	case e.Thinking != nil:
		return *e.Thinking
	case e.ToolCall != nil:
		return *e.ToolCall
	case e.ToolResult != nil:
		return *e.ToolResult
	case e.Usage != nil:
		return *e.Usage
	case e.Waiting != nil:
		return *e.Waiting
	case e.Resumed != nil:
		return *e.Resumed
	case e.Steered != nil:
		return *e.Steered
	case e.Narration != nil:
		return *e.Narration
	default:
		return nil
	}
}

// A change is what became of one path.
type change struct {
	Outbox bool        `json:"outbox,omitempty"` // otherwise it is in Dir
	Path   fileName    `json:"path"`
	Kind   changeKind  `json:"kind"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	Target fileName    `json:"target,omitempty"`
}

type changeKind string

const (
	deleted     changeKind = "deleted"
	regularFile changeKind = "file"
	folder      changeKind = "folder"
	symlink     changeKind = "link"
)

// A fileName is written with percent escapes, since it need not be UTF-8.
type fileName string

func (n fileName) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(n)}).EscapedPath()), nil
}

func (n *fileName) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*n = fileName(name)
	return err
}

// An ending is what Run returned.
type ending struct {
	Result Result         `json:"result"`
	Error  *recordedError `json:"error,omitempty"`
}

// A recordedError reads as the original did, and matches the same sentinel.
type recordedError struct {
	Kind    string `json:"kind,omitempty"`
	Message string `json:"message"`
}

var errorKinds = map[string]error{
	"missing":          ErrMissing,
	"crashed":          ErrCrashed,
	"protocol":         ErrProtocol,
	"stalled":          ErrStalled,
	"token_limit":      ErrTokenLimit,
	"context_overflow": ErrContextOverflow,
	"refused":          ErrRefused,
	"unavailable":      ErrUnavailable,
	"cancelled":        context.Canceled,
	"deadline":         context.DeadlineExceeded,
}

func recordError(err error) *recordedError {
	if err == nil {
		return nil
	}
	recorded := &recordedError{Message: err.Error()}
	for kind, sentinel := range errorKinds {
		// An outage that lasted until the deadline matches both.
		if errors.Is(err, sentinel) && recorded.Kind != "unavailable" {
			recorded.Kind = kind
		}
	}
	return recorded
}

func (e *recordedError) Error() string { return e.Message }

func (e *recordedError) Unwrap() error { return errorKinds[e.Kind] }
