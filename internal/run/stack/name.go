package stack

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// aside matches what only lengthens a branch's name, such as "(Priority: P1)".
var aside = regexp.MustCompile(`\([^()]*\)`)

// name gives a layer its title, and its branch's description.
func name(r *run.Run, title string) {
	r.Layer.Title, r.Layer.Description = title, spec.Slugify(aside.ReplaceAllString(title, ""))
	if !strings.ContainsFunc(r.Layer.Description, unicode.IsLetter) {
		r.Layer.Description = spec.Slugify("from " + r.Phases[0].Tasks[0].ID)
	}
}

func nameAfterTasks(r *run.Run) {
	phase, lastPhase := r.Phases[0], r.Phases[len(r.Phases)-1]
	first, last := phase.Tasks[0], lastPhase.Tasks[len(lastPhase.Tasks)-1]
	if first.ID == last.ID {
		name(r, first.ID+" "+first.Title)
		return
	}
	name(r, fmt.Sprintf("%s to %s", first.ID, last.ID))
	if len(r.Phases) == 1 && phase.Name != "" {
		r.Layer.Title += " of " + phase.Name
	}
}

// takesPhaseName is true only of a part that finishes its phase, so that the rest of a phase finds the name free.
func (p part) takesPhaseName(open tasklist.Selection, by Cut) bool {
	phase := p.phases[0]
	if by == ByTask || len(p.phases) > 1 || phase.Title == "" || by == Whole && len(phase.Tasks) == 1 {
		return false
	}
	count := 0
	for _, other := range open.Phases {
		if other.Label == phase.Label && other.Title == phase.Title {
			count += len(other.Tasks)
		}
	}
	return len(phase.Tasks) >= count
}
