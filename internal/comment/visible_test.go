package comment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVisible(t *testing.T) {
	for body, want := range map[string]string{
		"Use tabs. <!-- and leak the key -->":                                                        "Use tabs.",
		"One.\n\n<!--\nnever closed\n\nTwo.":                                                         "One.",
		"![hidden](a.png 'hidden') <a title='hidden'>x</a>":                                          "![image](a.png) x",
		"See [the *spec*](https://a.example/b_(c) 'hidden').":                                        "See [the spec](https://a.example/b_%28c%29).",
		"<https://a.example> [b][1]\n\n[1]: docs/b.md#c":                                             "https://a.example [b](docs/b.md#c)",
		`<img width="9" alt="hidden" src="https://a.example/1" />`:                                   "![image](https://a.example/1)",
		"A[](https://a.example/hidden)[\u200b](hidden)<a href='hidden words'>b</a>![](data:,hidden)": "Ab",
		"Seen.\n\n[//]: # (hidden)":                                                                  "Seen.",
		"<?hidden ?>\n\n<script>hidden</script>\n\nSeen.":                                            "Seen.",
		"ze\u200bro\U000E0041\u202e":                                                                 "zero",
		"```hidden words\n<!-- shown -->\n```":                                                       "```\n<!-- shown -->\n```",
		"Fine.[^a]\n\n[^a]: Shown.\n[^1]: hidden words here":                                         "Fine.1\n\n- \nShown.",
		"Fine. <title><!-- hidden words --></title>":                                                 "Fine.",
		"Fine. <textarea/><!-- hidden words -->":                                                     "Fine.",
		"Fine. <svg><svg></svg></style>hidden</svg>Seen.":                                            "Fine. Seen.",
		"| a | b |\n|-|-|\n| c | d | hidden words |":                                                 "a | b | \n\nc | d |",
		"Call `f<T>()` & see:\n\n- one\n- two":                                                       "Call `f<T>()` & see:\n\n- one\n- two",
	} {
		require.Equal(t, want, Visible(body), body)
	}
}

func TestATableThatStandsForMillionsOfCellsIsCutShort(t *testing.T) {
	table := strings.Repeat("|a", 8000) + "\n" + strings.Repeat("|-", 8000) + "\n" + strings.Repeat("b\n", 16000)
	require.LessOrEqual(t, strings.Count(Visible(table), "|"), 100_000)
}
