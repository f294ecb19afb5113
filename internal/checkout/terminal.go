package checkout

import "strings"

var respelling = strings.NewReplacer("**", "", "#### ", "", "### ", "", "comment `/harness", "run `harness", "Comment `/harness", "Run `harness",
	"comments `/harness", "runs `harness", "`/harness", "`harness", ", with any lines after it as instructions", "")

// inTerminal respells a comment for someone at a command line. What it quotes
// as code stays as it is: that may be a check's output, or a patch to apply.
func inTerminal(markdown string) string {
	var out strings.Builder
	for {
		start, end := nextQuotation(markdown)
		out.WriteString(respelling.Replace(markdown[:start]) + markdown[start:end])
		markdown = markdown[end:]
		if markdown == "" {
			return out.String()
		}
	}
}

// nextQuotation finds a span or block of code that is not one of the bot's commands. With none, both are the text's end.
func nextQuotation(markdown string) (start, end int) {
	for {
		plain := strings.IndexByte(markdown[end:], '`')
		if plain < 0 {
			return len(markdown), len(markdown)
		}
		start = end + plain
		inner := strings.TrimLeft(markdown[start:], "`")
		// Package render makes a fence longer than any run of backticks within it.
		_, rest, _ := strings.Cut(inner, markdown[start:len(markdown)-len(inner)])
		end = len(markdown) - len(rest)
		if !strings.HasPrefix(markdown[start:], "`/harness") {
			return start, end
		}
	}
}
