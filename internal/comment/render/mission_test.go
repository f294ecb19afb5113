package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec"
)

func summary(t *testing.T, plan string) string {
	m, err := spec.ParseMission(spec.MissionFile, []byte(plan))
	require.NoError(t, err)
	return Mission(spec.FolderAt("specs/001-jars"), m, Forge)
}

func TestAPlanThatHasChangedNeverLooksTheSame(t *testing.T) {
	long := strings.Repeat("word ", 1000)
	for plan, shown := range map[string]string{
		`{"tasks":[{"description":"Count","context":"@WHAT"}]}`:                        "Context: `notes`: `@WHAT`",
		`{"tasks":[{"description":"Count","context":{"a":[],"b":{"c":"WHAT"}}}]}`:      "Context: `b`: `{\"c\":\"WHAT\"}`",
		`{"tasks":[{"description":"Count","then":[1,"WHAT"]}]}`:                        "`then`: `1, WHAT`",
		`{"tasks":[{"description":"Count","use_case":"WHAT"}]}`:                        "`Count` · `what`",
		`{"tasks":["Count"],"mood":"WHAT"}`:                                            "`mood`: `WHAT`",
		`{"tasks":["` + long + `WHAT"]}`:                                               "and more",
		`{"tasks":[{"description":"Count\nWHAT","status":"done"}]}`:                    "complete",
		`{"questions":[{"question":"Which?","options":[{"label":"A","why":"WHAT"}]}]}`: "`Which?`",
	} {
		require.Contains(t, summary(t, plan), shown)
		require.NotEqual(t, summary(t, plan), summary(t, strings.Replace(plan, "WHAT", "ELSE", 1)), shown)
	}
}

func TestContextGivesWayToFeaturesInALongPlan(t *testing.T) {
	feature := `{"description":"Count","output_artifacts":"a.md","context":"` + strings.Repeat("x", 300) + `"},`
	shown := summary(t, `{"tasks":[`+strings.Repeat(feature, 200)+`"The last"]}`)
	require.Contains(t, shown, "`The last`")
	require.Contains(t, shown, "Context: in the file, version")
}
