package command

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAReplyByMailCountsForItsOwnWords(t *testing.T) {
	const (
		sent   = "\nThe dock is ready.\n/harness undo\n\n—\nReply to this email directly.\nYou are receiving this because you commented.Message ID: ***@***.***>\n"
		header = "On Mon, Mar 2, 2026 at 9:41 AM Ann ***@***.***> wrote:\n"
	)
	quoted := strings.ReplaceAll(sent, "\n", "\n> ")
	for name, tail := range map[string]string{
		"quoted":           header + quoted,
		"a wrapped header": "Am Mo., 2. März 2026 um 09:41 Uhr schrieb Ann <\n***@***.***>:\n" + quoted,
		"a quoted header":  "Sent from my iPhone\n\n> " + strings.TrimSpace(header) + quoted,
		"not quoted":       header + sent,
		"Outlook":          "Get Outlook for iOS<https://example.com>\n________________________________\nFrom: Ann ***@***.***>\nSent: Monday" + sent,
		"signed above":     "-- \nBob\n\n" + header + quoted,
		"signed below":     header + quoted + "\n\n-- \nBob",
		"only signed":      "Sent from my phone",
	} {
		body := strings.ReplaceAll("/harness run T003\nKeep it small.\n\n"+tail, "\n", "\r\n")
		assert.Equal(t, []Line{{Words: []string{"/harness", "run", "T003"}, Text: "/harness run T003", Following: "Keep it small."}}, Find(body), name)
		assert.Empty(t, Find("Thanks!\n\n"+tail), name)
	}
	for name, body := range map[string]string{
		"under the quote":  header + quoted + "\n\n/harness run T003",
		"within the quote": header + "> Shall I?\n\n/harness run T003\n" + quoted,
	} {
		assert.Len(t, Find(body), 1, name)
	}
	pasted := header + "> It breaks.\n\n-- \nBob"
	assert.Equal(t, pasted, Find("/harness run T003\n" + pasted)[0].Following, "another mail is material for the agent")
}
