package checkout

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheBotsOwnWordsAreRespeltForATerminal(t *testing.T) {
	const patch = "```diff\n+### Notes\n+paths: [\"src/**\"] # comment `/harness run`\n```"
	for comment, want := range map[string]string{
		"### Blocked\n\n**It failed.** Comment `/harness retry`.":   "Blocked\n\nIt failed. Run `harness retry`.",
		"**Verified** with `lint src/**`; `/harness undo` **ends**": "Verified with `lint src/**`; `harness undo` ends",
		"**Task** `` a ** `b` ** `` **done**":                       "Task `` a ** `b` ** `` done",
		"**Apply it:**\n\n" + patch + "\n\n`/harness retry`":        "Apply it:\n\n" + patch + "\n\n`harness retry`",
		"**Cut** at `a**": "Cut at `a**",
		"":                "",
	} {
		assert.Equal(t, want, inTerminal(comment))
	}
}
