package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// MaxTemplateBytes is how much is read of a repository's template for pull requests.
const MaxTemplateBytes = 12 << 10

var (
	frontMatter = regexp.MustCompile(`(?s)\A---\n\w+:.*?\n---\n`)
	// scaffolding is what a template has for a forge or an author, and not for a reader: comments, quick actions and folds.
	scaffolding    = regexp.MustCompile(`(?m)<!--(?s:.*?)-->|^/[a-z_]+(?: .*)?$|</?(?:details|summary)\b[^<>\n]*>`)
	heading        = regexp.MustCompile(`(?m)^(?:#{1,6} +(.+)|\*\*(.+)\*\*:? *)$`)
	summaryHeading = regexp.MustCompile(`(?i)summary|descri|what|overview|change`)
)

// inTemplate shows an agent's summary in a template. If the agent has not filled that in, its words go under the heading that asks for them.
// The agent chooses what is kept of the template, so nothing in that acts either.
func inTemplate(summary, template string) string {
	template = frontMatter.ReplaceAllString(withoutHidden(template), "")
	summary = withoutHidden(summary)
	for _, part := range scaffolding.FindAllString(template, -1) {
		summary = withoutScaffolding(summary, part)
	}
	template = scaffolding.ReplaceAllString(template, "")
	if followsTemplate(summary, template) {
		return descriptionMarkdown(summary)
	}
	at := summaryPlace(template)
	return Paragraphs(descriptionMarkdown(template[:at]), descriptionMarkdown(summary), descriptionMarkdown(template[at:]))
}

// summaryPlace is the end of the first heading that asks for a summary and is not commented out, or else zero.
func summaryPlace(template string) int {
	hidden := scaffolding.FindAllStringIndex(template, -1)
	for _, h := range heading.FindAllStringIndex(template, -1) {
		if summaryHeading.MatchString(template[h[0]:h[1]]) && !slices.ContainsFunc(hidden, func(s []int) bool { return s[0] < h[0] && h[0] < s[1] }) {
			return h[1]
		}
	}
	return 0
}

// followsTemplate reports whether a summary has at least half of a template's headings or, if it has none, of its lines.
func followsTemplate(summary, template string) bool {
	parts := heading.FindAllString(template, -1)
	if parts == nil {
		parts = strings.Split(template, "\n")
	}
	wanted, found := 0, 0
	lines := strings.Split(strings.ToLower(summary), "\n")
	for _, part := range parts {
		words := withoutMarks(strings.ToLower(part))
		if words == "" {
			continue
		}
		wanted++
		if slices.ContainsFunc(lines, func(line string) bool {
			return withoutMarks(line) == words || strings.HasPrefix(withoutMarks(line), words+":")
		}) {
			found++
		}
	}
	return 2*found >= wanted
}

// withoutMarks is a line without the marks of a heading or a checklist.
func withoutMarks(line string) string {
	return strings.Trim(strings.NewReplacer("[ ]", "", "[x]", "", "*", "").Replace(line), "#-: \t")
}

// withoutScaffolding takes a part of a template's scaffolding out of a summary. A quick action is one only as a whole line.
func withoutScaffolding(summary, part string) string {
	if part[0] == '/' {
		return strings.ReplaceAll("\n"+summary+"\n", "\n"+part+"\n", "\n")
	}
	return strings.ReplaceAll(summary, part, "")
}

// maxSubmittedBytes leaves room for a template within the 65,536 characters that GitHub takes.
const maxSubmittedBytes = 48 << 10

var (
	// fixupCommit is the subject of a commit that is to be squashed into another.
	fixupCommit = regexp.MustCompile(`^(fixup|squash|amend)! `)
	// quickAction is a template's order to GitLab, which an adapter would show as text.
	quickAction = regexp.MustCompile(`(?m)^/[a-z_]+(?: .*)?$\n?`)
)

// Submitted words a pull request from the messages of its commits, oldest first. They are the words of the person
// who opens it, so "Fixes #7" stays live. The rest of the template is kept whole, for that person to fill in.
func Submitted(branch string, messages []string, template string) (title, body string) {
	var parts []string
	for _, message := range messages {
		message = strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(message, "\uFFFD"), "\r\n", "\n"))
		if message == "" || fixupCommit.MatchString(message) && parts != nil {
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
	at := summaryPlace(template)
	return title, Paragraphs(strings.TrimSpace(template[:at]), excerpt.Start(body, maxSubmittedBytes), strings.TrimSpace(template[at:]))
}
