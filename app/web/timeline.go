package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/run/job"
)

const (
	// listedActions and listedStages bound what a page shows of a job. The log has the rest.
	listedActions = 200
	listedStages  = 200
)

// stage is a part of a job: a task, a repair, a check.
type stage struct {
	Title string
	Tone  tone
	Began time.Time
	Took  time.Duration
	// Output is the end of what its command printed.
	Output  string
	Actions []*action
	// Earlier counts the actions that are left out.
	Earlier int
}

// action is a tool call of the agent, or with no Title, something that it said.
type action struct {
	Number      int
	Title, Tool string
	Text        string
	Tone        tone
}

// timeline folds a job's steps. It skips a line that is not whole, as the last may not be yet.
func timeline(steps []byte, running bool, now time.Time) []*stage {
	f := folder{calls: map[string]*action{}}
	for line := range bytes.Lines(steps) {
		var step job.Step
		if json.Unmarshal(line, &step) == nil {
			f.take(step)
		}
	}
	if f.open != nil && running {
		f.open.Took = now.Sub(f.open.Began)
	} else {
		f.close(f.last, dropped) // its runner went away
	}
	stages, room := f.stages[max(0, len(f.stages)-listedStages):], listedActions
	for _, s := range slices.Backward(stages) {
		s.Earlier = max(0, len(s.Actions)-room)
		s.Actions = s.Actions[s.Earlier:]
		room -= len(s.Actions)
	}
	return stages
}

type folder struct {
	stages  []*stage
	open    *stage
	calls   map[string]*action
	actions int
	last    time.Time
}

func outcome(failed bool) tone {
	if failed {
		return bad
	}
	return good
}

func (f *folder) take(step job.Step) {
	f.last = step.At
	if step.Kind == job.StageBegan {
		f.close(step.At, good)
		f.open = &stage{Title: step.Title, Tone: busy, Began: step.At}
		f.stages = append(f.stages, f.open)
	}
	if f.open == nil {
		return
	}
	switch step.Kind {
	case job.CommandEnded:
		f.open.Output = strings.TrimRight(step.Text, "\n")
		f.close(step.At, outcome(step.Failed))
	case job.JobEnded:
		f.close(step.At, outcome(step.Failed))
	case job.AgentSaid:
		f.add(&action{Text: step.Text})
	case job.ToolCalled:
		call := f.call(step.Call)
		call.Title, call.Tool = cmp.Or(step.Title, call.Title), cmp.Or(step.Tool, call.Tool)
	case job.ToolEnded:
		call := f.call(step.Call)
		call.Text, call.Tone = strings.TrimRight(step.Text, "\n"), outcome(step.Failed)
	default:
	}
}

func (f *folder) add(a *action) {
	f.actions++
	a.Number, f.open.Actions = f.actions, append(f.open.Actions, a)
}

func (f *folder) call(id string) *action {
	if f.calls[id] == nil {
		f.calls[id] = &action{Title: "A tool", Tone: busy}
		f.add(f.calls[id])
	}
	return f.calls[id]
}

// close ends the open stage. Each run of an agent numbers its calls afresh.
func (f *folder) close(at time.Time, result tone) {
	if f.open == nil {
		return
	}
	for _, call := range f.calls {
		if call.Tone == busy {
			call.Tone = dropped
		}
	}
	clear(f.calls)
	f.open.Tone, f.open.Took = result, at.Sub(f.open.Began)
	f.open = nil
}

// toolIcon names a symbol of the layout.
func toolIcon(kind string) string {
	switch kind {
	case "read", "search", "execute":
		return kind
	case "edit", "delete", "move":
		return "edit"
	}
	return "tool"
}
