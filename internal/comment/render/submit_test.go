package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

func TestAPullRequestIsWordedFromItsCommits(t *testing.T) {
	for name, c := range map[string]struct {
		messages              []string
		template, title, body string
	}{
		"one commit":    {[]string{"Add it\r\n\r\nWhy.\r\n\r\nFixes #7\r\n"}, "", "Add it", "Why.\n\nFixes #7"},
		"several":       {[]string{"One\n\nWhy,\nand how.\n", "fixup! One\n", "Two\n"}, "", "One", "- One\n\n  Why,\n  and how.\n- Two"},
		"no message":    {[]string{"\n"}, "", "topic", ""},
		"not UTF-8":     {[]string{"Gr\xf6\xdfe\n"}, "", "Gr\uFFFDe", ""},
		"no heading":    {[]string{"One\n\nWhy.\n"}, "- [ ] Tested\n/label ~new\n", "One", "Why.\n\n- [ ] Tested"},
		"a comment's":   {[]string{"One\n\nWhy.\n"}, "<!--\n# What to write\n-->\n# Summary\n# Tests", "One", "<!--\n# What to write\n-->\n# Summary\n\nWhy.\n\n# Tests"},
		"front matter":  {[]string{"One\n"}, "---\r\nname: PR\r\n---\r\n# Summary\r\n", "One", "# Summary"},
		"past the room": {[]string{"One\n\n" + strings.Repeat("x", 70_000)}, "", "One", excerpt.Start(strings.Repeat("x", 70_000), maxSubmittedBytes)},
	} {
		title, body := Submitted("topic", c.messages, c.template)
		assert.Equal(t, c.title, title, name)
		assert.Equal(t, c.body, body, name)
	}
}
