package kinds

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// describeRestack tells an agent where it is, in each prompt of a resolve run.
func describeRestack(base string, rough git.Rough) string {
	return render.Paragraphs("## The restack",
		fmt.Sprintf("This pull request is being moved onto its new base, %s. The checkout began as a merge of both, with any conflicts left in. "+
			"The new base is commit %s, and the pull request was %s. `git show COMMIT:PATH` prints a side's version of a file, and `git log COMMIT -- PATH` tells why it changed.",
			render.Code(base), rough.Onto, rough.Head))
}

// resolvePrompt asks an agent to resolve the conflicts in the open files.
func resolvePrompt(rough git.Rough, open []string) string {
	files := slicesx.Map(open, func(path string) string {
		return "- " + render.Code(path) + ": " + explainConflict(rough.Conflict(path))
	})
	if open == nil {
		files = []string{"An earlier attempt has dealt with each of these files. Check what it did:", render.Bullets(rough.Paths(), render.Code)}
	}
	return render.Paragraphs("# Resolve a restack conflict",
		"Resolve these conflicts so that the changes of both sides keep their purpose. Change other files only where the result would not work without it.",
		strings.Join(files, "\n"),
		"Leave no conflict marker. "+askForAnswers("file", "PATH: what you chose, and why")+
			" A file without markers counts as unresolved unless you change it or it has its line.")
}

func explainConflict(c git.Conflict) string {
	text := "it has no markers. Decide whether it should exist, under which name, and with what content."
	switch {
	case c.Path == "":
		text = "an earlier attempt put conflict markers into it."
	case c.Hunks > 0:
		text = fmt.Sprintf("it has markers in %s, each with the new base's lines first.", english.Plural(c.Hunks, "place", ""))
	case c.Binary:
		text = "it is binary, so it has no markers, and holds just one side's version. Keep that, take the other side's, or make it anew."
	case c.Notes == nil:
		text = "it has no markers, since its lines merge, but both sides changed the same entries. Make it consistent."
	}
	for _, note := range c.Notes {
		text += " Git says " + render.Code(note)
	}
	return text
}
