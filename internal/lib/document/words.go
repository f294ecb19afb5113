package document

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// Quote shows a value in a message, shortened if it is long.
func Quote(value string) string {
	const most = 80
	if len(value) > most { // a short one keeps its bytes, which may be the fault
		value = excerpt.Start(value, most)
	}
	return strconv.Quote(value)
}

// Choices joins alternatives as "a, b or c".
func Choices[S ~string](choices []S) string {
	return english.WordSeries(slicesx.Map(choices, func(choice S) string { return string(choice) }), "or")
}

// Some joins the first few items, and counts the rest.
func Some(items []string) string { return UpTo(10, items) }

// UpTo joins so many of the items, and counts the rest.
func UpTo(most int, items []string) string {
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

// Nearest returns the choice that word is most likely a misspelling of, if any is close.
func Nearest(word string, choices []string) (string, bool) {
	word = strings.ToLower(word)
	nearest, least := "", max(2, len(word)/3)+1
	for _, choice := range choices {
		if len(word) > 2*len(choice)+2 {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(choice)); distance < least {
			nearest, least = choice, distance
		}
	}
	return nearest, nearest != ""
}
