package render

import (
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run"
)

const (
	dependsOnMarker = "<!-- harness:depends-on -->"
	maxTitleRunes   = 120
)

// PullTitle is the title of a layer's pull request. The spec's name comes first, so that no task can begin it with "Draft:".
func PullTitle(r *run.Run) string {
	if r.Request.Spec == "" {
		return strings.TrimSpace(CommitMessage(clip(r.Layer.Title, maxTitleRunes)))
	}
	return Inert(clip(path.Base(r.Request.Spec)+": "+r.Layer.Title, maxTitleRunes))
}

// RunMarker tells a run's pull request from any other of its branch.
func RunMarker(r *run.Run) string { return "<!-- harness:run " + r.ID + " -->" }

// PullBody describes a layer whose first phase has just been verified.
func PullBody(r *run.Run, parent forge.Pull) string {
	if r.Kind == run.Plan {
		return planPullBody(r)
	}
	var note string
	if r.Layer.Held {
		note = DependsOn(parent)
	}
	body := Paragraphs("Work of "+Code(r.Request.Agent)+" on "+Inert(Code(r.Request.Spec))+". "+r.Layer.Origin, phaseAccount(r, r.Current()), RunMarker(r))
	if r.Current().ChangedTests != nil {
		body = WithChangedTests(body, r, []*run.Phase{r.Current()})
	}
	return Paragraphs(note, body)
}

// DependsOn is the note of a draft that waits for its parent.
func DependsOn(parent forge.Pull) string {
	return "> **Depends on " + parent.Link + ".** This stays a draft until that is merged. " + dependsOnMarker
}

// LaterPhases describes what a layer published after its pull request was opened, if anything. The text holds the marker.
func LaterPhases(r *run.Run) (marker, text string) {
	phases := r.Phases
	if !r.Layer.OpenedAt.IsZero() {
		phases = phases[slices.IndexFunc(phases, func(p run.Phase) bool { return p.Commits != nil || !p.Published })+1:]
	}
	for _, phase := range phases {
		if phase.Commits != nil {
			text = Paragraphs(text, phaseAccount(r, &phase))
		}
	}
	marker = "<!-- harness:added " + r.ID + " -->"
	if text != "" {
		text = Paragraphs(text, marker)
	}
	return marker, text
}

func phaseAccount(r *run.Run, phase *run.Phase) string {
	var name string
	if phase.Name != "" {
		name = "### " + Code(phase.Name)
	}
	return Inert(Paragraphs(name, Bullets(phase.Tasks, func(task run.Task) string { return taskLine(task, true, run.Done) }), checked(r, phase)))
}

// WithoutDependsOn takes the bot's note out of a body that people may have added to.
func WithoutDependsOn(body string) (string, bool) {
	lines := slices.Collect(strings.Lines(body))
	i := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(strings.TrimSpace(line), dependsOnMarker) })
	if i < 0 {
		return body, false
	}
	return strings.TrimLeft(strings.Join(slices.Delete(lines, i, i+1), ""), "\r\n"), true
}
