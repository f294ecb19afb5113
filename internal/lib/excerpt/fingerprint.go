package excerpt

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// comparedLines is few enough to lie within what a runner keeps of an output, wherever that begins.
const comparedLines = 1000

// noise is what differs between two runs that fail in the same way. Other
// numbers count: "3 failed" after "5 failed" is progress.
var noise = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`(\d{4}[-/]\d\d[-/]\d\d[t ]|\b)\d?\d:\d\d:\d\d([.,]\d+)?z?`,
	`\d{4}-\d\d-\d\dt[\d_-]+z?`, // a time in a file's name
	`={4,}|-{4,}`,               // rules that pad a line to its width
	`\(?\b(\d+(\.\d+)? ?(ns|µs|us|ms|s|m|h|secs?|seconds?|milliseconds?|mins?|minutes?))+\b\)?`,
	`\(cached\)`,
	`\b(duration_ms|elapsed|time|took|seed|pid|goroutine)\b[:= ]+[\d.:]+`,
	`\(node:\d+\)`,
	`(^|[\s'"(=:])(/[^\s:'"]*)?(/tmp|/var/folders)/[^\s:'"]+`,
	`<data>/\S*/tmp/[^\s:'"]+`,
	`\b0x[0-9a-f]{6,}`,
	`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`,
	`(localhost|127\.0\.0\.1|\[::1\]):\d{5}\b`,
}, "|"))

// Fingerprint is equal for outputs that differ only in noise, or in the order of their lines, as those of parallel tests do.
func Fingerprint(output string) string {
	lines := strings.Split(output, "\n")
	lines = lines[max(0, len(lines)-comparedLines):]
	for i, line := range lines {
		lines[i] = OneLine(noise.ReplaceAllString(line, ""))
	}
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}
