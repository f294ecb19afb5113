package spec

import (
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/document"
)

// mergeNotes puts what they wrote after what we wrote, and drops what either erased.
func mergeNotes(file string, baseData, ourData, theirData []byte) ([]byte, error) {
	var versions [3][]string
	for i, data := range [][]byte{baseData, ourData, theirData} {
		text, err := document.Text(file, data, document.MaxBytes)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			versions[i] = append(versions[i], strings.TrimRight(line, "\r\n")+"\n")
		}
	}
	base, ours, theirs := versions[0], versions[1], versions[2]
	ourNews, theirNews := linesBeyond(ours, base), linesBeyond(theirs, base)
	// Both may have the notes of a branch that they were built on.
	shared := 0
	for shared < min(len(ourNews), len(theirNews)) && ourNews[shared] == theirNews[shared] {
		shared++
	}
	added := strings.Join(theirNews[shared:], "")
	if strings.Contains("\n"+strings.Join(ourNews, ""), "\n"+added) {
		added = ""
	}
	inBase, inTheirs := countLines(base), countLines(theirs)
	merged := []byte{}
	for _, line := range ours {
		if inBase[line] == 0 || inTheirs[line] > 0 || strings.TrimSpace(line) == "" {
			merged = append(merged, line...)
		}
	}
	return append(merged, added...), nil
}

// linesBeyond returns the lines that are left when those of base are taken away.
func linesBeyond(lines, base []string) []string {
	counts := countLines(base)
	var news []string
	for _, line := range lines {
		counts[line]--
		if counts[line] < 0 {
			news = append(news, line)
		}
	}
	return news
}

func countLines(lines []string) map[string]int {
	counts := make(map[string]int, len(lines))
	for _, line := range lines {
		counts[line]++
	}
	return counts
}
