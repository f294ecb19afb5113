package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// MaxTemplateBytes is how much is read of a repository's template for pull requests.
const MaxTemplateBytes = 12 << 10

// DescriptionTask asks the agent that ends a job for the description of its pull request.
func DescriptionTask(base, template string) string {
	task := Paragraphs("## The pull request's description",
		"If a file has changed, your last message becomes the description of a pull request, for all that `git diff "+base+"` shows. "+
			"Write it in Markdown, for a reviewer: what changed and why, and what to look at. Claim only what you know. "+
			"The harness adds who asked, the issue, and what its checks found.")
	if template == "" {
		return task
	}
	return Paragraphs(task, "Fill in the repository's template. Keep its headings, drop its comments, and tick a box only if it is true:", excerpt.Quoted(printable(template)))
}

var (
	frontMatter = regexp.MustCompile(`(?s)\A---\n\w+:.*?\n---\n`)
	// scaffolding is what a template has for a forge or an author, and not for a reader: comments, quick actions and folds.
	scaffolding = regexp.MustCompile(`(?m)<!--(?s:.*?)-->|^/[a-z_]+(?: .*)?$|</?(?:details|summary)\b[^<>\n]*>`)
	heading     = regexp.MustCompile(`(?m)^(?:#{1,6} +(.+)|\*\*(.+)\*\*:? *)$`)
	asksWhat    = regexp.MustCompile(`(?i)summary|descri|what|overview|change`)
)

// inTemplate shows an agent's summary in a template. If the agent has not filled that in, its words go under the heading that asks for them.
// The agent chooses what is kept of the template, so nothing in that acts either.
func inTemplate(summary, template string) string {
	template = frontMatter.ReplaceAllString(seen(template), "")
	summary = seen(summary)
	for _, part := range scaffolding.FindAllString(template, -1) {
		summary = without(summary, part)
	}
	template = scaffolding.ReplaceAllString(template, "")
	headings := heading.FindAllStringIndex(template, -1)
	if follows(summary, template, headings) {
		return descriptionMarkdown(summary)
	}
	at := 0
	if i := slices.IndexFunc(headings, func(h []int) bool { return asksWhat.MatchString(template[h[0]:h[1]]) }); i >= 0 {
		at = headings[i][1]
	}
	return Paragraphs(descriptionMarkdown(template[:at]), descriptionMarkdown(summary), descriptionMarkdown(template[at:]))
}

// follows reports whether a summary has at least half of a template's headings or, if it has none, of its lines.
func follows(summary, template string, headings [][]int) bool {
	parts := slicesx.Map(headings, func(h []int) string { return template[h[0]:h[1]] })
	if parts == nil {
		parts = strings.Split(template, "\n")
	}
	wanted, found := 0, 0
	lines := strings.Split(strings.ToLower(summary), "\n")
	for _, part := range parts {
		words := bare(strings.ToLower(part))
		if words == "" {
			continue
		}
		wanted++
		if slices.ContainsFunc(lines, func(line string) bool { return bare(line) == words || strings.HasPrefix(bare(line), words+":") }) {
			found++
		}
	}
	return 2*found >= wanted
}

// bare is a line without the marks of a heading or a checklist.
func bare(line string) string {
	return strings.Trim(strings.NewReplacer("[ ]", "", "[x]", "", "*", "").Replace(line), "#-: \t")
}

// without takes a part of a template's scaffolding out of a summary. A quick action is one only as a whole line.
func without(summary, part string) string {
	if part[0] == '/' {
		return strings.ReplaceAll("\n"+summary+"\n", "\n"+part+"\n", "\n")
	}
	return strings.ReplaceAll(summary, part, "")
}
