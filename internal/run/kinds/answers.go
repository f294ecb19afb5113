package kinds

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/job"
)

var paragraphEnd = regexp.MustCompile(`\n\s*\n`)

// answers finds an agent's line "KEY: words" for each key, in whatever Markdown
// a model dresses it. An answer ends with its paragraph, and the last one counts.
func answers(result job.TaskResult, keys []string) map[string]string {
	found := map[string]string{}
	if len(keys) == 0 {
		return found
	}
	quoted := slicesx.Map(keys, regexp.QuoteMeta)
	start := regexp.MustCompile("(?m)^[ \t>#*+-]*(?:\\d+[.)] +)?[*`]*(" + strings.Join(quoted, "|") + ")[*`]*(?: \\([^\n]*?\\))?[*`]*(?: ?:| [—–-] )(?:[*`]+\\s)?")
	text := result.Reason + "\n\n" + result.Answer
	matches := start.FindAllStringSubmatchIndex(text, -1)
	for i, match := range matches {
		end := len(text)
		if i+1 < len(matches) {
			end = matches[i+1][0]
		}
		if words := paragraphEnd.Split(strings.TrimSpace(text[match[1]:end]), 2)[0]; words != "" {
			found[text[match[2]:match[3]]] = strings.TrimSpace(words)
		}
	}
	return found
}

func askForAnswers(thing, form string) string {
	return fmt.Sprintf("End your last message with the line `Answers`, and then one line for each %s in the form `%s`. People will read them. Do this also if you change nothing.", thing, form)
}
