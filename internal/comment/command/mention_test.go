package command

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
)

func addressed(body string) []Line { return In(forge.Comment{Body: body}, "Shelf-Bot[bot]") }

func TestAMentionAtTheStartOfALineIsADo(t *testing.T) {
	definitions := []Definition{{Name: "do", Takes: "TEXT", Prose: true, Flags: []Flag{{Name: "agent", Value: "A"}}}}
	for body, want := range map[string]string{
		"@shelf-bot rename  it":                     "rename  it",
		"@SHELF-BOT[bot], rename it":                "rename it",
		"\ufeff @shelf-bot:\u00a0rename it\r\n":     "rename it",
		"This is wrong.\n@shelf-bot rename it":      "rename it",
		"> quoted\n\n@shelf-bot\nrename it":         "rename it",
		"@shelf-bot --agent codex rename it":        "rename it",
		"@shelf-bot rename it\n@shelf-bot and test": "rename it\n@shelf-bot and test",
		"@shelf-bot do not rename it":               "do not rename it",
		"@shelf-bot":                                "",
	} {
		lines := addressed(body)
		require.Len(t, lines, 1, body)
		call, err := Parse(lines[0], definitions)
		require.NoError(t, err, body)
		assert.Equal(t, []any{"do", want, true}, []any{call.Name, call.Arguments, call.Mention}, body)
	}
}

func TestWhatIsNoMention(t *testing.T) {
	for _, body := range []string{
		"> @shelf-bot go", "> quoted\n@shelf-bot go", "```\n@shelf-bot go\n```", "`@shelf-bot go`", "    @shelf-bot go", "<!--\n@shelf-bot go\n-->",
		"ask @shelf-bot to go", "@ann @shelf-bot go", "@shelf-bot2 go", "@shelf-bot-dev go", "@shelf-bot.io go", "@shelf-bot/team go",
		"@shelf-bot's idea", "@shelf go", "shelf-bot go", "@ go", "<!-- harness:reply-1-2 -->\n@shelf-bot says another harness",
	} {
		assert.Empty(t, addressed(body), body)
	}
	assert.Empty(t, In(forge.Comment{Body: "@bot go", Author: forge.User{Bot: true}}, "bot"))
	assert.Empty(t, In(forge.Comment{Body: "@bot go", Edited: true}, "bot"))
	assert.Empty(t, In(forge.Comment{HandOver: forge.ByLabel, Author: forge.User{Bot: true}}, "bot"))
}

func TestAMentionBesideACommand(t *testing.T) {
	for _, body := range []string{"@shelf-bot /harness undo", "@shelf-bot\n/harness undo", "/harness undo\n@shelf-bot thanks"} {
		lines := addressed(body)
		require.Len(t, lines, 1, body)
		assert.Equal(t, []string{Prefix, "undo"}, lines[0].Words, body)
	}
	assert.Len(t, addressed("@shelf-bot fix the typo\n/harness land"), 2, "neither may be passed over")
}
