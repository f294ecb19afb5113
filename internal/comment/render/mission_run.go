package render

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
)

// PlanWording is that of a run which plans a mission.
var PlanWording = Wording{Result: planResult, NoChecklist: true, PullBody: planPullBody}

// planResult is the comment of a planning run that is done.
func planResult(r *run.Run) string {
	var where string
	if r.Layer != nil {
		where = "The mission has the draft pull request " + r.Pull.Link + ", where the work will be."
	}
	return Paragraphs(r.Account, r.Notice, where)
}

// planPullBody describes the pull request of a mission that began on an issue.
func planPullBody(r *run.Run) string {
	return Paragraphs("The mission in "+Inert(Code(r.Request.Spec))+", planned by "+Code(r.Request.Agent)+forAsker(r)+". "+r.Layer.Origin,
		"Its plan is in the comments. "+missionDraftNote, RunMarker(r))
}

const missionDraftNote = "Nothing is carried out before `/harness approve`, and this is a draft until the mission is complete."

// WithoutMissionDraftNote takes the bot's note out of a body that people may have added to.
func WithoutMissionDraftNote(body string) (string, bool) {
	before, after, noted := strings.Cut(body, " "+missionDraftNote)
	return before + after, noted
}

// featureChecklist keeps to the features around the current one, however many there are.
func featureChecklist(r *run.Run, status RunStatus) string {
	const before, shown = 20, 30
	current := slices.IndexFunc(r.Phases, func(p run.Phase) bool { return !p.Published })
	if current < 0 {
		current = len(r.Phases)
	}
	first := max(0, min(current-before, len(r.Phases)-shown))
	last := min(len(r.Phases), first+shown)
	var lines, checks []string
	if first > 0 {
		lines = append(lines, "- "+checkbox(true)+english.Plural(first, "earlier feature", ""))
	}
	for i := first; i < last; i++ {
		phase := r.Phases[i]
		if i == current {
			phase.Tasks = phase.With(status.Progress.Tasks)
		}
		for _, task := range phase.Tasks {
			lines = append(lines, "- "+mediumOf(r).taskLine(task, phase.Published, r.State))
		}
		if !phase.Published || len(phase.Tasks) == 0 {
			continue
		}
		if phase.Verdict != "" {
			lines = append(lines, "  - The reviewer accepted it: "+Code(phase.Verdict))
		}
		phase.Verdict, phase.Verify.Attempts = "", 0
		checks = slicesx.AppendNew(checks, verifiedNote(r, &phase))
	}
	if last < len(r.Phases) {
		lines = append(lines, "- "+checkbox(false)+english.Plural(len(r.Phases)-last, "later feature", ""))
	}
	return Paragraphs(strings.Join(lines, "\n"), Paragraphs(checks...))
}

// MissionSubject stands for the features in the headline of a run that finishes a mission.
func MissionSubject(features int) string {
	return "the mission's " + english.Plural(features, "feature", "")
}
