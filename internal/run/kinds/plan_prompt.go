package kinds

import (
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

const planRules = `Look at the repository, then write the plan to %[1]s. Do none of the work itself. A person will read the plan and approve it; you cannot.
Only that file and %[2]s may change. The second is free text: add what the agents who do the work should know.

The plan is one JSON object, with no comments:

%[3]s

- mission_root keeps all that was asked for. Leave the statuses as they are here.
- Features are done in order, one at a time, each by a fresh agent that has its feature, the clarifications, earlier artifacts and the notes. Make each small enough for one sitting, and whole enough for the project's checks to pass after it. There may be %[4]d at most.
- use_case is research, report, analysis or other.
- A reviewing agent judges success_criteria from the files, so make them checkable.
- output_artifacts are paths or globs from the repository's root, which must exist and not be empty afterwards. Code goes where it belongs; research and reports go under %[5]s/.
- depends_on is optional, and lists the ids of the features whose artifacts a feature needs.`

const planExample = `{
  "mission_root": "The objective",
  "status": "PLANNING",
  "clarifications": [],
  "tasks": [
    {
      "id": "1",
      "description": "A short title\nThen what to do, in full.",
      "context": {"any_key": "facts that the agent needs", "prior_artifacts": []},
      "use_case": "other",
      "success_criteria": "What must be true afterwards",
      "output_artifacts": ["path/to/file.md"],
      "depends_on": [],
      "status": "PENDING"
    }
  ]
}`

const interviewRules = `Where the request is ambiguous in a way that changes the plan, and the repository does not settle it, ask through the file; do not declare that you need a person. Add at most %d questions, and leave "tasks" empty if you cannot plan yet:

%s

A free answer is always possible, so offer no "Other". Do not ask what the clarifications answer, and do not edit those. You will be called again with the answers.`

const interviewExample = `"questions": [
  {
    "question": "Which period should it cover?",
    "header": "Period",
    "options": [{"label": "This month", "description": "Short and current"}, {"label": "This year", "description": "Shows trends"}],
    "multiSelect": false
  }
]`

// planPrompt asks an agent for a plan. fault is what is wrong with its last draft, if there is one.
func planPrompt(folder spec.Folder, brief mission.Brief, fault string) string {
	parts := []string{"# Plan a mission"}
	if fault != "" {
		parts = append(parts, "The draft in the file was refused. Mend it:", render.Block(fault))
	}
	switch {
	case brief.Request != "":
		parts = append(parts, "This is the request. It takes the place of any earlier one:", excerpt.Block("text", brief.Request))
	case brief.Revision != "":
		parts = append(parts, "A person has read the plan in the file, and asks for this change:", excerpt.Block("text", brief.Revision),
			"Leave each feature that is COMPLETE exactly as it is, unless it must be done again. Decide any open questions yourself, and remove them.")
	default:
		parts = append(parts, "Your questions are answered; see the clarifications. Finish the plan in the file. Ask again only if an answer leaves you no way to plan.")
	}
	if brief.Skipped != nil {
		parts = append(parts, "These questions were left for you to decide:", excerpt.Block("text", strings.Join(brief.Skipped, "\n")))
	}
	parts = append(parts, fmt.Sprintf(planRules, folder.File(spec.MissionFile), folder.File(spec.NotesFile), excerpt.Block("json", planExample), mission.MaxFeatures, folder.Path))
	if brief.Unattended {
		return render.Paragraphs(append(parts, "Nobody will answer a question. Where the request is ambiguous, choose, and say so in the feature's description.")...)
	}
	return render.Paragraphs(append(parts, fmt.Sprintf(interviewRules, mission.MaxQuestions, excerpt.Block("json", interviewExample)))...)
}

// planSubject is for the commit of a plan.
func planSubject(brief mission.Brief) string {
	if brief.Request != "" {
		return "Plan the mission"
	} else if brief.Revision != "" {
		return "Revise the plan"
	}
	return "Plan the mission with the answers"
}
