package excerpt

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACutNeverSplitsACharacter(t *testing.T) {
	assert.Equal(t, "a…", Start("aéb", 2))
	assert.Equal(t, "…b", End("aéb", 2))
	assert.Equal(t, "é é…", Line(" é\n\té é", 4))
	assert.Equal(t, "aéb", Start("aéb", 4))
	assert.Equal(t, "a\uFFFD", End("a\xff", 4))
}

func TestNoTextClosesItsBlock(t *testing.T) {
	assert.Equal(t, "```sh\na `b`\n```", Block("sh", "a `b`"))
	assert.Equal(t, "`````\n```\n````\n`````", Quoted("```\n````\n\n"))
}

func TestTheEndOfATextOrAStreamIsWholeLines(t *testing.T) {
	for text, want := range map[string]string{
		"a\nb\n":                    "a\nb\n",
		"a long first line\nb\nc\n": "b\nc\n",
		"just one long line\n \n":   " line\n \n",
	} {
		assert.Equal(t, want, LastLines(text, 8))
		end := Tail{Limit: 8}
		for i := range len(text) {
			_, _ = end.Write([]byte{text[i]})
		}
		assert.Equal(t, want, end.String())
	}
}
