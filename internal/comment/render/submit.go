package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// maxSubmittedBytes leaves room for a template within the 65,536 characters that GitHub takes.
const maxSubmittedBytes = 48 << 10

var (
	// passingCommit is the subject of a commit that is to be squashed into another.
	passingCommit = regexp.MustCompile(`^(fixup|squash|amend)! `)
	// quickAction is a template's order to GitLab, which an adapter would show as text.
	quickAction = regexp.MustCompile(`(?m)^/[a-z_]+(?: .*)?$\n?`)
)

// Submitted words a pull request from the messages of its commits, oldest first. They are the words of the person
// who opens it, so "Fixes #7" stays live. The rest of the template is kept whole, for that person to fill in.
func Submitted(branch string, messages []string, template string) (title, body string) {
	var parts []string
	for _, message := range messages {
		message = strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(message, "\uFFFD"), "\r\n", "\n"))
		if message == "" || passingCommit.MatchString(message) && parts != nil {
			continue
		}
		subject, rest, _ := strings.Cut(message, "\n")
		rest = strings.Trim(rest, "\n")
		if parts == nil {
			title, body = excerpt.OneLine(subject), rest
		}
		parts = append(parts, "- "+strings.ReplaceAll(strings.ReplaceAll(Paragraphs(subject, rest), "\n", "\n  "), "\n  \n", "\n\n"))
	}
	if parts == nil {
		title = branch
	} else if len(parts) > 1 {
		body = strings.Join(parts, "\n")
	}
	template = quickAction.ReplaceAllString(frontMatter.ReplaceAllString(strings.ReplaceAll(template, "\r\n", "\n"), ""), "")
	headings, at := heading.FindAllStringIndex(template, -1), 0
	hidden := scaffolding.FindAllStringIndex(template, -1)
	if i := slices.IndexFunc(headings, func(h []int) bool {
		return asksWhat.MatchString(template[h[0]:h[1]]) && !slices.ContainsFunc(hidden, func(s []int) bool { return s[0] < h[0] && h[0] < s[1] })
	}); i >= 0 {
		at = headings[i][1]
	}
	return title, Paragraphs(strings.TrimSpace(template[:at]), excerpt.Start(body, maxSubmittedBytes), strings.TrimSpace(template[at:]))
}
