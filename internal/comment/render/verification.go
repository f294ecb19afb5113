package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// verifiedNote says what the checks made of a phase that was published.
func verifiedNote(r *run.Run, phase *run.Phase) string {
	v := phase.Verify
	if v.OnlyWithChangedTests() {
		return Paragraphs(changedTests(v), checkNote(r, phase))
	}
	return checkNote(r, phase)
}

// checkNote leaves changed tests to a note of their own.
func checkNote(r *run.Run, phase *run.Phase) string {
	v := phase.Verify
	var text string
	switch {
	case v.OnlyWithChangedTests():
		text = "The check was " + codes(v.Commands) + "."
	case len(v.Commands) > 0 && v.Attempts > 1:
		text = fmt.Sprintf("Verified with %s, at attempt %d.", codes(v.Commands), v.Attempts)
	case len(v.Commands) > 0:
		text = "Verified with " + codes(v.Commands) + "."
	case r.Request.NoVerify:
		text = "⚠️ This is **not verified**, as `--no-verify` asked."
	default:
		text = "⚠️ This is **not verified**: `run.verify` has no command for it."
	}
	if v.InstalledOnTop {
		text += " ⚠️ That was **only on top of the default branch's dependencies**, since the changed dependency files do not install without the install secrets. " +
			"So it does not show that those files name all that the work needs."
	}
	if v.OldTests == job.Passed {
		text += " It also passes with the old tests put back."
	}
	if v.Conflicted != nil {
		text += " ⚠️ The agent also decided the conflicts in the tests " + codes(v.Conflicted) + ", which have no old version to be held against."
	}
	text += newTests[v.NewTests]
	if v.Rewritten != nil {
		text += " The check's own edits to " + codes(v.Rewritten) + " were committed."
	}
	if phase.Verdict != "" {
		text += " A second agent accepted it: " + Code(phase.Verdict)
	}
	return Paragraphs(text, joinedNote(phase), omittedNote(phase))
}

var newTests = map[job.Trial]string{
	job.Failed:       " The new tests fail on the old code, as they should.",
	job.Passed:       " **The new tests also pass on the old code,** so they do not show that this change works.",
	job.Inconclusive: " Whether the new tests fail on the old code is not known: that run did not get through.",
}

func alteredFiles(v job.Verification) string {
	if v.MoreAltered > 0 {
		return fmt.Sprintf("%s and %d more", codes(v.Altered), v.MoreAltered)
	}
	return codes(v.Altered)
}

// changedTests is one line.
func changedTests(v job.Verification) string {
	return "⚠️ This is **verified only with changed tests**: it does not pass with " + alteredFiles(v) + " put back. The agent's reason: " + CodeUpTo(v.Reason, maxReasonRunes)
}

const maxReasonRunes = 1000

func joinedNote(phase *run.Phase) string {
	if phase.Joined == nil {
		return ""
	}
	text := "Its first tests were meant to fail, so they were verified together with the tasks after them"
	if names := slices.Compact(slices.DeleteFunc(slices.Clone(phase.Joined), func(name string) bool { return name == "" || name == phase.Name })); len(names) > 0 {
		text += ": " + codes(names)
	}
	return text + "."
}

func omittedNote(phase *run.Phase) string {
	if len(phase.Omitted) == 0 {
		return ""
	}
	return "The agent also left these, which are **not committed**, since git ignores them or `run.setup` made their folder: " + codes(phase.Omitted) + "."
}

// unfetchedNote has a line for each reason.
func unfetchedNote(all []job.Unfetched) string {
	var lines []string
	reasonOf := func(u job.Unfetched) job.Unfetched { return job.Unfetched{Reason: u.Reason, Submodule: u.Submodule} }
	for _, alike := range slicesx.Group(all, reasonOf) {
		first := alike[0]
		kind := "Only the LFS pointer of "
		if first.Submodule {
			kind = "An empty folder for the submodule "
		}
		paths := slicesx.Map(alike, func(u job.Unfetched) string { return u.Path })
		lines = append(lines, "- "+kind+codes(paths)+": "+CodeUpTo(first.Reason, maxReasonRunes))
	}
	if lines == nil {
		return ""
	} else if len(all) == job.MaxUnfetched {
		lines = append(lines, "- There may be more.")
	}
	return "**Not everything could be fetched.** The agent and the checks had:\n\n" + strings.Join(lines, "\n")
}

func failedCheck(v job.Verification) string {
	text := Code(v.Commands[len(v.Commands)-1]) + " failed"
	if v.OldTests != "" {
		text = "It passes only with its changes to " + alteredFiles(v) + ", and the agent gave no reason for those. With the old ones put back, the check fails"
	}
	if strings.TrimSpace(v.Output) == "" {
		return text + ", with no output."
	}
	return Paragraphs(text+":", Block(v.Output))
}

// WithChangedTests returns a pull request's description with a run's notes on these phases, and on no other.
func WithChangedTests(body string, r *run.Run, phases []*run.Phase) string {
	marker := "<!-- harness:changed-tests " + r.ID + " -->"
	var notes, present []string
	for _, phase := range phases {
		notes = append(notes, "> "+Inert(changedTests(phase.Verify))+" "+marker)
	}
	var rest strings.Builder
	afterNote := false
	for line := range strings.Lines(body) {
		trimmed := strings.TrimSpace(line)
		isNote := strings.HasSuffix(trimmed, marker)
		if isNote {
			present = append(present, trimmed)
		} else if !afterNote || trimmed != "" {
			rest.WriteString(line)
		}
		afterNote = isNote
	}
	if slices.Equal(notes, present) {
		return body
	}
	return Paragraphs(append(notes, rest.String())...)
}
