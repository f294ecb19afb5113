package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASummaryIsShownInTheTemplate(t *testing.T) {
	const template = "## Issue\r\n\r\nCloses #7\r\n\r\n## What changed\r\n<!-- Say it\r\nhere. -->\r\n\r\n## Checklist\r\n- [ ] Tests\r\n\r\n/merge\r\n"
	for name, c := range map[string]struct{ summary, template, want string }{
		"there is none": {"It is **blue**.", "", "It is **blue**."},
		"it is filled in": {"## What changed\n<!-- Say it\nhere. -->\nIt is blue. Fixes #8\n\n### Checklist\n- [x] Tests\n\n/merge", template,
			"## What changed\n\nIt is blue. Fixes #·8\n\n### Checklist\n\n- [x] Tests"},
		"it is ignored":      {"It is blue.\n```", template, "## Issue\n\nCloses #·7\n\n## What changed\n\nIt is blue.\n\n```text\n\n```\n\n## Checklist\n\n- [ ] Tests"},
		"nothing is said":    {"", template, "## Issue\n\nCloses #·7\n\n## What changed\n\n## Checklist\n\n- [ ] Tests"},
		"it has no headings": {"It is blue.", "---\nname: Usual\n---\n- [ ] Tests", "It is blue.\n\n- [ ] Tests"},
		"its box is ticked":  {"It is blue.\n\n- [x] Tests", "- [ ] Tests", "It is blue.\n\n- [x] Tests"},
		"code closes too":    {"`fixes #1`", "", "`fixes #·1`"},
	} {
		assert.Equal(t, c.want, strings.ReplaceAll(inTemplate(c.summary, c.template), joiner, "·"), name)
	}
}
