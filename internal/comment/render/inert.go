package render

import (
	"regexp"
	"strings"
)

// joiner is an invisible character, which breaks what a forge would act on.
const joiner = "\u2060"

// directives are what a forge or a CI service acts on in plain text. Each has two groups, between which it is broken.
var directives = []*regexp.Regexp{
	// Mentions, and Gitea's time tracking. An email address is neither.
	regexp.MustCompile(`((?:^|[^[:alnum:]])@)([\w.-])`),
	// References. Without one, a closing keyword does nothing, whichever words a forge is set up to take.
	regexp.MustCompile(`(#)(\w)`),
	regexp.MustCompile(`(?i)([!&]|\bG[HL]-)(\d)`),
	regexp.MustCompile(`(?i)(/(?:issues|incident|pulls?|merge_requests|work_items|epics)/)(\d)`),
	// An outside tracker's keys look like the ids of tasks, so there it is the keyword that is broken.
	regexp.MustCompile(`\b((?i:clos|fix|resolv|implement|reopen)[[:alpha:]]*)(:?\s+(?:(?i:issues?)\s+)?(?:[A-Z][A-Z\d_]*-\d|https?://))`),
	// [skip ci] in its many spellings, and GitLab's [issue:1].
	regexp.MustCompile(`(?i)(\[)((?:[^\[\]\x{2060}][^\[\]]*)?(?:skip|no[ _-]?ci|(?:issue|work_item|epic):))`),
	regexp.MustCompile(`(?i)(skip-checks)(\s*:)`),
	regexp.MustCompile(`(?i)(\*NO_)(CI\*)`),
	// Git folds such a commit into another, and GitLab makes its merge request a draft.
	regexp.MustCompile(`(?i)(fixup|squash|amend)(!)`),
}

// Inert leaves untrusted text looking the same, where no code span can protect it: in a commit's
// message, and in a pull request's title and description, which a squash makes into one.
func Inert(text string) string {
	for _, directive := range directives {
		for directive.MatchString(text) { // two can overlap
			text = directive.ReplaceAllString(text, "${1}"+joiner+"${2}")
		}
	}
	return text
}

// AsWritten undoes Inert, for a trailer that is read back.
func AsWritten(text string) string { return strings.ReplaceAll(text, joiner, "") }

// draftPrefixes are those by which a title makes a draft, on any forge.
var draftPrefixes = regexp.MustCompile(`(?i)^(\s*((wip|draft):|\[(wip|draft)\]|\((wip|draft)\)))+\s*`)

// NoDraft takes from a title what would make its pull request a draft.
func NoDraft(title string) string { return draftPrefixes.ReplaceAllString(title, "") }
