package checkout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATerminalGetsNoMarkupButKeepsCode(t *testing.T) {
	const patch = "```diff\n+### Notes\n+paths: [\"src/**\"] # comment `/harness run`\n```"
	for markdown, want := range map[string]string{
		"### Blocked\n\n**It failed.** Run `harness retry`.":      "Blocked\n\nIt failed. Run `harness retry`.",
		"**Verified** with `lint src/**`; it **ends**":            "Verified with `lint src/**`; it ends",
		"**Task** `` a ** `b` ** `` **done**":                     "Task `a ** `b` **` done",
		"**Apply it:**\n\n" + patch + "\n\n`/harness retry`":      "Apply it:\n\n" + patch + "\n\n`/harness retry`",
		"- [x] `T1`\n  - After: `T0`\n- [ ] `T2`\n\n1. #4\n2. #5": "- [x] `T1`\n  - After: `T0`\n- [ ] `T2`\n\n1. #4\n2. #5",
		"See [the log](https://ci.example/1).\nIt is long.":       "See the log (https://ci.example/1).\nIt is long.",
		"**Cut** at `a**": "Cut at `a**",
		"":                "",
	} {
		assert.Equal(t, want, inTerminal(markdown))
	}
}
