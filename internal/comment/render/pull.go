package render

import (
	"cmp"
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

// PullTitle is the title of a layer's pull request. A squash makes it a commit's subject, so it has that style.
func PullTitle(r *run.Run) string {
	title := r.Layer.Title
	if r.Request.Spec != "" && r.CommitStyle != conventional {
		title = path.Base(r.Request.Spec) + ": " + title
	} else if r.Request.Spec != "" {
		title += " (" + path.Base(r.Request.Spec) + ")"
	}
	return strings.TrimSpace(CommitMessage(clip(styled(r.CommitStyle, title), maxTitleRunes)))
}

// RunMarker tells a run's pull request from any other of its branch.
func RunMarker(r *run.Run) string { return "<!-- harness:run " + r.ID + " -->" }

// PullBody is what the bot itself says of a layer whose first phase has just been verified.
func PullBody(r *run.Run) string {
	work := "Work of " + Code(r.Request.Agent)
	if r.Request.Spec == "" {
		return Paragraphs(work+forAsker(r)+". "+r.Layer.Origin, Inert(checkNote(r, r.Current())), RunMarker(r))
	}
	return Paragraphs(work+" on "+Inert(Code(r.Request.Spec))+forAsker(r)+". "+r.Layer.Origin, phaseAccount(r, r.Current()), RunMarker(r))
}

func forAsker(r *run.Run) string {
	if r.Request.By.Login == "" {
		return ""
	}
	return ", requested by " + Inert(Code(r.Request.By.Login))
}

// agentsSummary has the words of the last agent that was asked for them.
func agentsSummary(r *run.Run, template string) string {
	var words string
	for _, task := range r.Current().Tasks {
		words = cmp.Or(task.Answer, words)
	}
	_, words = CutCommitSubject(words)
	return inTemplate(words, template)
}

func dependsOn(r *run.Run, parent forge.Pull) string {
	if !r.Layer.Held {
		return ""
	}
	return DependsOn(parent)
}

func testsNote(r *run.Run) string {
	if r.Current().ChangedTests == nil {
		return ""
	}
	return WithChangedTests("", r, []*run.Phase{r.Current()})
}

// NotAdded names a label, an assignee or a reviewer that a new pull request did not get.
func NotAdded(role, name string, why error) string {
	return "⚠️ The " + role + " " + Code(name) + " was not added: " + Code(why.Error())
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
	return Inert(Paragraphs(name, Bullets(phase.Tasks, func(task run.Task) string { return Forge.taskLine(task, true, run.Done) }), checkNote(r, phase)))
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
