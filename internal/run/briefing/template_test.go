package briefing

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestTheTemplateIsFound(t *testing.T) {
	places := []string{".forge/template.md", "template.md", ".forge/templates/*.md"}
	for want, files := range map[string]map[string]string{
		"the best":    {".Forge/TEMPLATE.md": "the best", "template.md": "another"},
		"as saved":    {"template.md": "\xff\xfea\x00s\x00 \x00s\x00a\x00v\x00e\x00d\x00"},
		"the only":    {".forge/templates/Bug.md": "the only\n"},
		"past a file": {".forge": "no folder", "template.md": "past a file"},
		"":            {".forge/templates/bug.md": "one", ".forge/templates/feature.md": "another", "template.md/a": "a folder"},
	} {
		tree := fstest.MapFS{}
		for name, text := range files {
			tree[name] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, want, Template(tree, places))
	}
}
