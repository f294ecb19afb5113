package comment

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARequestStaysAsTypedUnlessItHidesWords(t *testing.T) {
	for _, body := range []string{
		`Don't say "2*3*4" in __init__.py, and match \d+\.\d+ -- not --all`,
		"Return a List<String>, in a <div>:\n\n```go\nfunc f() []T { // <!-- kept -->\n\treturn nil\n}\n```\n\n1. one\n2. two\n\n> quoted",
		"Follow [the guide](https://example.com/guide).",
		"    indented()\n\n| a | b |\n|---|---|\n| c | d |",
	} {
		assert.Equal(t, body, Typed(body))
	}
	for _, body := range []string{
		"Use tabs. <!-- hidden -->", "Use tabs. <a title='hidden'>x</a>", "Use tabs.\n\n[//]: # (hidden)", "Use tabs. <script>hidden</script>",
		"Use tabs. [x](a 'hidden')", "Use tabs.\n```sh hidden\nx\n```", "Use tabs.\n\n[^1]: hidden words", "Use tabs.\n\n| a |\n|-|\n| b | hidden |",
	} {
		assert.Contains(t, Typed(body), "Use tabs.")
		assert.NotContains(t, Typed(body), "hidden")
	}
	assert.Equal(t, "zero", Typed("ze\u200bro\U000E0041\u202e"))
}
