package watch

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

const (
	// The pause between two looks doubles from shortestPause to longestPause, or on until each watch has perWatch of it.
	shortestPause = 2 * time.Second
	longestPause  = 256 * time.Second
	perWatch      = 15 * time.Second
	// runLag is how long a run of CI may take to end after its last job. No webhook tells of that.
	runLag = 5 * time.Second
	// maxForks bounds the heads that are remembered.
	maxForks = 20
)

// Change is the diff of a pull request: what its head changes since it left its base at Fork.
type Change struct {
	Fork string `json:"fork"`
	Head string `json:"head"`
}

// Position is what git shows of a pull request.
type Position struct {
	Change
	// Base is the branch that it is aimed at, and Onto the head of that.
	Base      string `json:"base"`
	Onto      string `json:"onto"`
	Conflicts bool   `json:"clashes,omitempty"`
	// ByPerson is set if no bot made its head.
	ByPerson bool `json:"byPerson,omitempty"`
	// Hold is why its branch may not be pushed to, if it may not.
	Hold graph.Verdict `json:"hold,omitempty"`
}

// Observation is one look at a pull request, with the settings of that time.
type Observation struct {
	Position
	// Lags means that the forge spoke of another head, base or state than git. Checks and rules are then unknown.
	Lags   bool    `json:"lags,omitempty"`
	Checks []Check `json:"checks,omitempty"`
	// ChecksDigest is as a landing has it.
	ChecksDigest string `json:"checksDigest,omitempty"`

	Draft            bool `json:"draft,omitempty"`
	Queued           bool `json:"queued,omitempty"`
	ChangesRequested bool `json:"changesRequested,omitempty"`
	MissingApprovals int  `json:"missingApprovals,omitempty"`
	// SecondPerson is set if a rule wants one. The forge may let their approval of an earlier diff do for that.
	SecondPerson bool `json:"secondPerson,omitempty"`
	Feedback

	MaxRepairs int   `json:"maxRepairs"`
	MaxTokens  int64 `json:"maxTokens,omitempty"`
}

// Check is a check of the head that is not the bot's own.
type Check struct {
	Name  string            `json:"name"`
	State forge.StatusState `json:"state"`
	// URL tells one attempt from the next.
	URL    string       `json:"url,omitempty"`
	Source forge.Source `json:"source,omitempty"`
	// Idle is set if it starts nothing: it was cancelled, or the settings ignore it.
	Idle bool `json:"idle,omitempty"`
	// OnBase is its state on the head of the base. It is read only for a failure.
	OnBase forge.StatusState `json:"onBase,omitempty"`
}

func (c Check) failed() bool { return c.State == forge.Failure && !c.Idle }

// sameAttempt leaves out what is known of the base.
func (c Check) sameAttempt(other Check) bool { return c.Name == other.Name && c.URL == other.URL }

func names(checks []Check) []string {
	return slices.Compact(slicesx.Map(checks, func(c Check) string { return c.Name }))
}

// See takes in a look.
func (w *Watch) See(s Observation, now time.Time) {
	old := w.Seen
	if s.Head != old.Head {
		w.AtHead = AtHead{}
	}
	if old.Head != "" && (s.Head != old.Head && s.ByPerson || s.Activity > old.Activity || s.Latest > old.Latest) {
		w.release()
	}
	if s.differs(old) {
		w.ChangedAt = now
	}
	w.Seen, w.Refused = s, ""
	w.Forks = append(slices.DeleteFunc(w.Forks, func(c Change) bool { return c.Head == s.Head }), s.Change)
	w.Forks = w.Forks[max(0, len(w.Forks)-maxForks):]

	for _, c := range s.Checks {
		if c.Source == forge.FromOutside && !c.Idle && !slices.Contains(w.Checks, c.Name) {
			w.Checks = append(w.Checks, c.Name)
		}
		if c.failed() && w.AtHead.RedAt.IsZero() {
			w.AtHead.RedAt = now
		}
		if c.failed() && c.OnBase == forge.Failure && !slices.Contains(w.AtHead.Inherited, c.Name) {
			w.AtHead.Inherited, w.AtHead.InheritedFrom = append(w.AtHead.Inherited, c.Name), s.Onto
		}
	}
}

// differs passes over a base that has merely moved on, or a busy trunk would keep the looks frequent.
func (s Observation) differs(other Observation) bool {
	s.Onto = other.Onto
	one, _ := json.Marshal(s) // plain data has no errors
	two, _ := json.Marshal(other)
	return !slices.Equal(one, two)
}

// NextLook is when to look again if no webhook comes, given how many watches the repository has.
// All of them keep to one grid, so that they share a fetch.
func (w *Watch) NextLook(now time.Time, watches int) time.Time {
	quiet := now.Sub(w.ChangedAt)
	pending := slicesx.Filter(w.Seen.Checks, func(c Check) bool { return c.State == forge.Pending })
	if quiet < runLag && len(pending) > 0 && !slices.ContainsFunc(pending, func(c Check) bool { return c.Source != forge.FromRun }) {
		return now.Add(time.Second)
	}
	pause := shortestPause
	for pause < quiet && pause < max(longestPause, time.Duration(watches)*perWatch) {
		pause *= 2
	}
	return now.Add(pause).Truncate(pause)
}
