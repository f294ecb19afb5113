package command

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProseStaysAsItWasTyped(t *testing.T) {
	plan := []Definition{{Name: "plan", Takes: "TEXT", Prose: true, Flags: []Flag{{Name: "agent", Value: "A"}, {Name: "spec", Value: "S"}}}}
	for body, want := range map[string][3]string{
		`/harness plan Add a --quiet flag, "soon".`:         {`Add a --quiet flag, "soon".`},
		"/harness plan Say what --agent does in the help":   {"Say what --agent does in the help"},
		"/harness plan --agent codex Tidy up --spec=7":      {"Tidy up", "codex", "7"},
		"/harness plan Tidy up --spec 7 --agent codex\nNow": {"Tidy up\nNow", "codex", "7"},
		"/harness plan\n\nTidy up":                          {"Tidy up"},
		"/harness plan Put \"a  b\"\tin  plan --spec 7":     {"Put \"a  b\"\tin  plan", "", "7"},
		"/harness plan\n\n    if a:\n        b()\n":         {"    if a:\n        b()"},
		"/harness plan Run this:\n\n    make":               {"Run this:\n\n    make"},
		"/harness plan":                                     {},
	} {
		call, err := Parse(Find(body)[0], plan)
		require.NoError(t, err, body)
		assert.Equal(t, want, [3]string{call.Arguments, call.Value("agent"), call.Value("spec")}, body)
	}
	_, err := Parse(Find("/harness plan --agent")[0], plan)
	assert.ErrorContains(t, err, "needs a value")
}

func TestProseNeverPassesForAnOption(t *testing.T) {
	do := []Definition{{Name: "do", Takes: "TEXT", Prose: true, OptionsFirst: true, Flags: []Flag{{Name: "agent", Value: "A"}, {Name: "no-verify"}}}}
	for body, advice := range map[string]string{
		"/harness do Stop using git commit --no-verify":       "`/harness do --no-verify TEXT`",
		"/harness do Stop using —no-verify\nin the scripts":   "`/harness do —no-verify TEXT`",
		"/harness do --no-verify Document --agent codex":      "`/harness do --agent codex TEXT`",
		"@shelf-bot why does it pass --agent=codex":           "`/harness do --agent=codex TEXT`",
		"@shelf-bot --no-verify skips our hooks, so drop it.": "`/harness do --no-verify TEXT`",
	} {
		_, err := Parse(addressed(body)[0], do)
		assert.ErrorContains(t, err, advice, body)
	}
	for body, want := range map[string][]any{
		"/harness do Stop using `git commit --no-verify`": {"Stop using `git commit --no-verify`", false},
		"/harness do Drop --no-verify from it":            {"Drop --no-verify from it", false},
		"/harness do --no-verify Rename it":               {"Rename it", true},
		"@shelf-bot /harness do --no-verify":              {"", true},
	} {
		call, err := Parse(addressed(body)[0], do)
		require.NoError(t, err, body)
		assert.Equal(t, want, []any{call.Arguments, call.Has("no-verify")}, body)
	}
}
