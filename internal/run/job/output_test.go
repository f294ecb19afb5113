package job

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnOutputNeedsOneFileWithContent(t *testing.T) {
	files := map[string]bool{"app/[id]/page.tsx": true, "pkg/__init__.py": false, "pkg/deep/a.py": true, "blank.md": false, "spec/report.md": true}
	for places, want := range map[string][2]string{
		"app/[id]/page.tsx":        {"app", ""},
		"pkg":                      {"pkg", ""},
		"pkg/**/*.py":              {"pkg", ""},
		"report.md spec/report.md": {"report.md spec/report.md", ""},
		"pkg/*.py":                 {"pkg", "pkg/*.py is empty"},
		"*.md":                     {".", "*.md is empty"},
		"pk":                       {"pk", "pk does not exist, or git ignores it"},
	} {
		j := Job{Outputs: []Output{{Places: strings.Fields(places)}}}
		assert.Equal(t, want, [2]string{strings.Join(j.OutputRoots(), " "), strings.Join(j.MissingOutputs(files), "")}, places)
	}
}

func TestProgressFilesStandInForNoOutput(t *testing.T) {
	files := map[string]bool{"spec/mission.json": true, "spec/notes.txt": true, "spec/.progress/state.yaml": true}
	for place, lacking := range map[string]int{"spec": 1, "spec/*.json": 1, "spec/*.txt": 1, "**/*.yaml": 1, "spec/notes.txt": 0} {
		j := Job{Outputs: []Output{{Places: []string{place}}}, Notes: "spec/notes.txt", Reserved: []string{"spec/mission.json", "spec/.progress/state.yaml"}}
		assert.Len(t, j.MissingOutputs(files), lacking, place)
	}
}
