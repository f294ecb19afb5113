package render

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
)

// maxSubjectRunes bounds the first line of a commit's message.
const maxSubjectRunes = 72

// Subject fits text into the first line of a commit's message.
func Subject(text string) string { return clip(text, maxSubjectRunes) }

// Trailer is a line at the end of a commit's message.
type Trailer struct{ Key, Value string }

// CommitMessage makes a message of anyone's words. They stay on their lines, and order nothing.
func CommitMessage(subject string, trailers ...Trailer) string {
	subject = Inert(clip(subject, maxInlineRunes))
	if draftPrefixes.MatchString(subject) {
		subject = joiner + subject
	}
	var lines []string
	for _, trailer := range trailers {
		lines = append(lines, trailer.Key+": "+Inert(clip(trailer.Value, maxInlineRunes)))
	}
	return Paragraphs(subject, strings.Join(lines, "\n")) + "\n"
}

// MergeMessage is that of a restack by a merge.
func MergeMessage(base, branch string) string {
	return CommitMessage("Merge " + base + " into " + branch)
}

// Commits writes the bot's messages as a repository wants them.
type Commits struct {
	config.Commits
	Author git.Committer
}

// Work is the message of what an agent has made in a run.
func (c Commits) Work(r *run.Run, subject string, trailers ...Trailer) string {
	agent := r.Request.Agent
	if r.Model != "" {
		agent += ":" + r.Model
	}
	trailers = append(append(trailers, RequestedBy(r)...), Trailer{"Assisted-by", agent})
	return c.Signed(CommitMessage(Subject(styled(c.Style, subject)), trailers...))
}

// Chore is the message of the bot's own bookkeeping.
func (c Commits) Chore(subject string, trailers ...Trailer) string {
	return c.Signed(CommitMessage(c.ChoreSubject(subject), trailers...))
}

// ChoreSubject is the first line of that.
func (c Commits) ChoreSubject(subject string) string {
	if c.Style == conventional {
		return "chore: " + uncapitalized(subject)
	}
	return subject
}

// TaskSubject leaves a task's id to its trailer where the subject must begin with a type.
func (c Commits) TaskSubject(id, title string) string {
	if c.Style == conventional {
		return title
	}
	return id + ": " + title
}

var endsInTrailer = regexp.MustCompile(`\n[\w-]+: .*\n$`)

// Signed adds the sign-off, if one is wanted. It is not made inert, since checks compare it with the author.
func (c Commits) Signed(message string) string {
	if !c.SignOff {
		return message
	}
	if !endsInTrailer.MatchString(message) {
		message += "\n"
	}
	return message + "Signed-off-by: " + c.Author.String() + "\n"
}

// RequestedBy is nil in a checkout, where the one who asks is the author.
func RequestedBy(r *run.Run) []Trailer {
	if r.Request.By.Login == "" {
		return nil
	}
	return []Trailer{{"Requested-by", r.Request.By.Login}}
}

// WorkSubject is the first line of Commits.Work, for a message that is reworded.
func WorkSubject(r *run.Run, subject string) string {
	return strings.TrimSpace(CommitMessage(Subject(styled(r.CommitStyle, subject))))
}

const conventional = "conventional"

var (
	hasType = regexp.MustCompile(`^(?i:build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^()]+\))?!?: `)
	// commitTypes tell a type by the first words of a subject. What none of them fits is a feature.
	commitTypes = []struct {
		name  string
		words *regexp.Regexp
	}{
		{"fix", regexp.MustCompile(`(?i)^(fix|bug|repair|mend|correct|resolve|prevent|revise the work|work on the review)\b`)},
		{"test", regexp.MustCompile(`(?i)^((add|write|create) (an? |the )?)?((unit|contract|integration|e2e|failing) )?tests?\b`)},
		{"docs", regexp.MustCompile(`(?i)^(document|plan the mission|revise the plan|((add|write|update) (an? |the )?)?(docs|documentation|readme|changelog))\b`)},
		{"refactor", regexp.MustCompile(`(?i)^(refactor|rename|move|extract|simplify|clean up)\b`)},
		{"chore", regexp.MustCompile(`(?i)^(bump|upgrade|configure|set up|initiali[sz]e)\b`)},
	}
)

// styled gives a subject the form of Conventional Commits, if that is the style and it lacks it.
func styled(style, subject string) string {
	if style != conventional {
		return subject
	}
	subject = strings.TrimRight(clip(subject, maxInlineRunes), ". ")
	if prefix := hasType.FindString(subject); prefix != "" {
		return uncapitalized(prefix) + uncapitalized(subject[len(prefix):])
	}
	for _, kind := range commitTypes {
		if kind.words.MatchString(subject) {
			return kind.name + ": " + strings.TrimPrefix(uncapitalized(subject), kind.name+" ")
		}
	}
	return "feat: " + uncapitalized(subject)
}

// uncapitalized leaves a name such as README or HttpClient as it is.
func uncapitalized(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if word, _, _ := strings.Cut(text[size:], " "); size == 0 || strings.ContainsFunc(word, unicode.IsUpper) {
		return text
	}
	return string(unicode.ToLower(first)) + text[size:]
}

// commitLine is the line that an agent is asked to name its commit in, in whatever Markdown a model dresses it.
var commitLine = regexp.MustCompile("(?m)^[ *`]*Commit[*`]*:[*`]* +(\\S.*?)[ *]*$\n?")

// CutCommitSubject takes the subject for its commit out of an agent's last message.
func CutCommitSubject(answer string) (subject, rest string) {
	lines := commitLine.FindAllStringSubmatchIndex(answer, -1)
	if lines == nil {
		return "", answer
	}
	last := lines[len(lines)-1]
	subject = answer[last[2]:last[3]]
	if strings.Count(subject, "`")%2 == 1 || strings.Count(subject, "`") == 2 && subject[0] == '`' {
		subject = strings.ReplaceAll(subject, "`", "")
	}
	return subject, strings.TrimSpace(answer[:last[0]] + answer[last[1]:])
}
