package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

const (
	// maxPlanBytes leaves room in one comment for what follows the features.
	maxPlanBytes = 44 << 10
	// maxShownLines bounds one text of a plan.
	maxShownLines = 12
)

// Mission shows a mission's open questions, or else its plan.
func Mission(folder spec.Folder, m *mission.Mission, medium Medium) string {
	if len(m.Questions) > 0 {
		return interview(m, medium)
	}
	return Paragraphs(Features(folder, m), medium.Command("approve")+" starts the work. "+medium.Command("revise TEXT")+" has the plan changed.")
}

func interview(m *mission.Mission, medium Medium) string {
	parts := []string{"### ❓ " + english.Plural(len(m.Questions), "question", "") + " before the plan", objective(m)}
	var example []string
	for i, q := range m.Questions {
		parts = append(parts, Question(i+1, q))
		switch {
		case len(q.Options) == 0 || i == 2:
			example = append(example, fmt.Sprintf(`%d "your own words"`, i+1))
		case q.MultiSelect && len(q.Options) > 1:
			example = append(example, fmt.Sprint(i+1, "a,b"))
		default:
			example = append(example, fmt.Sprint(i+1, "a"))
		}
	}
	return Paragraphs(append(parts, "Answer like this: "+medium.Command("answer "+strings.Join(example, " "))+". The agent decides what you leave out.",
		"This is version "+version(m.Digest())+" of the plan.")...)
}

func objective(m *mission.Mission) string {
	if m.Objective == "" {
		return ""
	}
	return "For " + strings.Join(codeLines(m.Objective), " ")
}

// Question shows one question with its options.
func Question(number int, q mission.Question) string {
	title := Code(q.Question)
	if q.Header != "" {
		title = Code(clip(q.Header, 60)) + ": " + title
	}
	if q.MultiSelect && len(q.Options) > 1 {
		title += " (one or more)"
	}
	var lines []string
	for i, option := range q.Options {
		line := "- **" + mission.Letter(i) + ")** " + Code(clip(option.Label, 100))
		if option.Description != "" {
			line += " · " + Code(option.Description)
		}
		lines = append(lines, line)
	}
	free := "- or your own words"
	if lines == nil {
		free = "- in your own words"
	}
	return Paragraphs(fmt.Sprintf("**Question %d.** %s", number, title), strings.Join(append(lines, free), "\n"))
}

// Features is the summary of a plan. It says so if one comment cannot hold them all.
func Features(folder spec.Folder, m *mission.Mission) string {
	text := Paragraphs("### 📋 The plan: "+english.Plural(len(m.Features), "feature", ""), objective(m),
		section("Clarifications", m.Clarifications, func(c mission.Clarification) string { return Code(clip(c.Question, 120)) + " → " + Code(c.Answer) }),
		section("Other fields", m.Extras(), field),
		warnings(m.Warnings))
	lines, whole := featureLines(m, maxPlanBytes-len(text), true)
	if !whole {
		lines, _ = featureLines(m, maxPlanBytes-len(text), false)
	}
	return Paragraphs(text, "**Features**", strings.Join(lines, "\n"),
		"This is version "+version(m.Digest())+" of the plan. All of it is in "+Code(folder.File(spec.MissionFile))+".")
}

// version tells two plans apart even where they differ in something that a summary leaves out.
func version(digest string) string { return Code(digest[:8]) }

func field(f mission.Field) string { return Code(clip(f.Key, 60)) + ": " + Code(f.Text) }

func featureLines(m *mission.Mission, room int, withContext bool) (lines []string, whole bool) {
	for i, f := range m.Features {
		entry := feature(f, withContext)
		room -= len(entry)
		if room < 0 {
			return append(lines, fmt.Sprintf("- **and %d more,** which do not fit here", len(m.Features)-i)), false
		}
		lines = append(lines, entry)
	}
	return lines, true
}

func feature(f mission.Feature, withContext bool) string {
	description := codeLines(f.Description)
	text := "- " + Code(f.ID) + " " + description[0]
	if f.Status == mission.Complete {
		return text + " · complete"
	}
	if f.UseCase != "other" {
		text += " · " + Code(clip(f.UseCase, 60))
	}
	detail := func(label string, items []string, divider string) {
		if len(items) > 0 {
			text += "\n  - " + label + strings.Join(items, divider)
		}
	}
	detail("", description[1:], " ")
	if extras := f.Extras(); withContext {
		detail("Context: ", firstFew(extras, field), ", ")
	} else if extras != nil {
		text += "\n  - Context: in the file, version " + version(f.Digest())
	}
	detail("Success criteria: ", codeLines(f.Criteria), " ")
	detail("Artifacts: ", firstFew(f.Artifacts, Code), ", ")
	detail("After: ", firstFew(f.DependsOn, Code), ", ")
	if f.Criteria == "" && len(f.Artifacts) == 0 {
		text += "\n  - ⚠️ It has no success criteria and no artifacts."
	}
	return text
}

// codeLines shows a text that is too long for one span of code.
func codeLines(text string) []string {
	var pieces []string
	for line := range strings.Lines(text) {
		for piece := range slices.Chunk([]rune(strings.TrimSpace(line)), maxInlineRunes) {
			pieces = append(pieces, string(piece))
		}
	}
	return firstFew(pieces, Code)
}

func firstFew[T any](items []T, show func(T) string) []string {
	shown := slicesx.Map(items[:min(len(items), maxShownLines)], show)
	if len(items) > maxShownLines {
		shown = append(shown, "and more")
	}
	return shown
}

// PlanChanged comes before a plan that is shown in place of what a command asked.
const PlanChanged = "**Nothing was done: this is not the plan that was last shown.** It has changed, or the command came first. Read it, and give the command again."

// PlanRefused says why a planning run gave up.
func PlanRefused(attempts int) string {
	return "**The agent has written no plan that can be used, in " + english.Plural(attempts, "attempt", "") + ".**"
}

// DraftFault is the account of a planning run that stopped with a draft that was refused.
func DraftFault(fault string) string {
	return Paragraphs("Its last draft was refused, and replaced no file:", Block(fault))
}

// MissionMoved answers on an issue whose mission has its pull request.
func MissionMoved(pull forge.Pull) string { return "This mission goes on in " + pull.Link + "." }

// MissionBusy refuses a command that would cross a run.
func MissionBusy(r *run.Run) string {
	return "Run " + Code(r.ID) + " is at work on this mission, so nothing was done. Wait for its end, or `/harness cancel` it."
}

// MissionComplete answers an approval with nothing to start.
const MissionComplete = "The mission is complete: each of its features is done."

// MissionTooLongToStack refuses a pull request for each of so many features.
func MissionTooLongToStack(features int) string {
	return fmt.Sprintf("That would be %s on top of this one, and a chain may have %d in all. Nothing was approved. Leave out `--stack`, or `/harness revise` the plan.",
		english.Plural(features, "pull request", ""), graph.MaxSize)
}

// AnswersRefused says why none of a command's answers was taken.
func AnswersRefused(why error) string {
	return Paragraphs("**No answer was stored.**", Block(why.Error()))
}
