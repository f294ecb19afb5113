package spec

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// OpState is how far an operation has come.
type OpState string

// The states of an operation.
const (
	OpPending    OpState = "pending"
	OpInProgress OpState = "in_progress"
	OpCompleted  OpState = "completed"
	OpFailed     OpState = "failed"
	OpRolledBack OpState = "rolled_back"
)

// opStates is in the order of preference, where two copies of an operation disagree.
var opStates = []OpState{OpPending, OpInProgress, OpFailed, OpRolledBack, OpCompleted}

// Open reports whether the operation has not ended.
func (s OpState) Open() bool { return s == OpPending || s == OpInProgress }

// leadsTo reports whether an operation can get from s to a different state.
func (s OpState) leadsTo(next OpState) bool {
	if s == OpFailed {
		return next == OpRolledBack
	}
	return s.Open() && slices.Index(opStates, next) > slices.Index(opStates, s)
}

// Operation is one line of the journal, which is also its JSON form.
type Operation struct {
	ID          string
	State       OpState
	StartedAt   time.Time
	CompletedAt time.Time
	Data        Payload
	Error       string
}

// Begin returns an operation in progress, with an id that no other branch can have.
func Begin(data Payload, at time.Time) Operation {
	at = stamp(at)
	id := "op-" + at.Format("20060102-150405") + "-" + strings.ToLower(rand.Text()[:10])
	return Operation{ID: id, State: OpInProgress, StartedAt: at, Data: data}
}

// Completed returns the operation as it is after success.
func (o Operation) Completed(at time.Time) Operation {
	return o.ended(OpCompleted, at, "")
}

// Failed returns the operation as it is after a failure.
func (o Operation) Failed(at time.Time, reason string) Operation {
	return o.ended(OpFailed, at, cmp.Or(excerpt.Start(reason, maxReasonBytes), "no reason was given"))
}

// RolledBack returns a failed operation as it is after its effects were undone.
func (o Operation) RolledBack(at time.Time) Operation {
	return o.ended(OpRolledBack, at, o.Error)
}

func (o Operation) ended(state OpState, at time.Time, reason string) Operation {
	o.State, o.StartedAt, o.CompletedAt, o.Error = state, cmp.Or(o.StartedAt, stamp(at)), stamp(at), reason
	return o
}

// operationLine is an operation as it is written, before anything is checked.
type operationLine struct {
	ID          string          `json:"id"`
	Type        string          `json:"type"`
	State       OpState         `json:"state"`
	StartedAt   string          `json:"startedAt,omitempty"`
	CompletedAt string          `json:"completedAt,omitempty"`
	Data        json.RawMessage `json:"data"`
	Error       string          `json:"error,omitempty"`
}

// MarshalJSON writes the operation's line.
func (o Operation) MarshalJSON() ([]byte, error) {
	if o.Data == nil {
		return nil, fmt.Errorf("operation %s has no data", o.ID)
	}
	data, err := marshal(o.Data)
	if err != nil {
		return nil, err
	}
	text := func(at time.Time) string {
		if at.IsZero() {
			return ""
		}
		return stamp(at).Format(time.RFC3339)
	}
	return marshal(operationLine{o.ID, o.Data.Type(), o.State, text(o.StartedAt), text(o.CompletedAt), data, o.Error})
}

// UnmarshalJSON reads and checks an operation's line.
func (o *Operation) UnmarshalJSON(data []byte) error {
	op, faults := parseOperation(data)
	if faults != nil {
		return errors.New(strings.Join(faults, "; "))
	}
	*o = op
	return nil
}

// parseOperation returns a sentence for each rule that a line breaks.
func parseOperation(text []byte) (op Operation, faults []string) {
	var line operationLine
	if err := json.Unmarshal(text, &line); err != nil {
		return op, []string{describeJSON("", err)}
	}
	faultf := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }
	op = Operation{ID: line.ID, State: line.State, Error: line.Error}
	if line.ID == "" {
		faultf("id is missing")
	}
	known := slices.Contains(opStates, line.State)
	if !known {
		faultf("state is %s; it must be pending, in_progress, completed, failed or rolled_back", document.Quote(string(line.State)))
	}
	moment := func(name, text string, required bool) time.Time {
		if text == "" {
			if required && known {
				faultf("%s is missing; an operation that is %s needs it", name, line.State)
			}
			return time.Time{}
		}
		at, err := document.ParseTime(text)
		if err != nil {
			faultf("%s is %s; it must be an ISO 8601 time such as 2026-01-11T14:32:00Z", name, document.Quote(text))
		}
		return at
	}
	op.StartedAt = moment("startedAt", line.StartedAt, line.State != OpPending)
	op.CompletedAt = moment("completedAt", line.CompletedAt, !line.State.Open())
	if line.State == OpFailed && line.Error == "" {
		faultf("error is missing; an operation that is failed needs it")
	}
	var fault string
	op.Data, fault = parsePayload(line.Type, line.Data)
	if fault != "" {
		faults = append(faults, fault)
	}
	return op, faults
}

func describeJSON(prefix string, err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return "this is not valid JSON: " + err.Error()
	}
	wanted := map[reflect.Kind]string{
		reflect.String: "text", reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Slice: "a list", reflect.Struct: "an object",
	}[mismatch.Type.Kind()]
	return fmt.Sprintf("%s is a JSON %s; it must be %s", cmp.Or(strings.Trim(prefix+"."+mismatch.Field, "."), "the line"), mismatch.Value, wanted)
}
