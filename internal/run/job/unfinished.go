package job

import "strings"

const unfinishedMark = " (unfinished)"

// MarkUnfinished makes a commit's message that of work which was interrupted.
func MarkUnfinished(message string) string {
	subject, body, _ := strings.Cut(message, "\n")
	return strings.TrimSuffix(subject, unfinishedMark) + unfinishedMark + "\n" + body
}

// UnmarkUnfinished reverses that, and reports whether there was a mark.
func UnmarkUnfinished(message string) (string, bool) {
	subject, body, _ := strings.Cut(message, "\n")
	subject, marked := strings.CutSuffix(subject, unfinishedMark)
	return subject + "\n" + body, marked
}
