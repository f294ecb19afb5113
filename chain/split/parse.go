package split

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// faultsError lists all that is wrong with a grouping, in plain text.
type faultsError []string

func (f faultsError) Error() string { return strings.Join(f, "\n") }

// StaleError means that a grouping was made for another head.
type StaleError struct{ Was, Now string }

func (e *StaleError) Error() string {
	return fmt.Sprintf("the grouping is for %s, and the head is now %s", render.Short(e.Was), render.Short(e.Now))
}

var (
	commitID = regexp.MustCompile(`^[0-9a-f]{4,64}$`)
	// decoration is what quoting a comment or making a list of it puts before a line.
	decoration = regexp.MustCompile(`^(?:[>\s]|[-*+•]\s|\d{1,3}[.)]\s)+`)
	// framing is what comes along when the whole proposal is copied, and notes.
	framing = regexp.MustCompile("(?i)^(?:$|#|```|~~~|/harness\\s)")
	asTyped = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u00a0", " ")
)

// IsGrouping reports whether text is meant as a grouping, and is not just a remark under the command.
func IsGrouping(text string) bool {
	for line := range strings.Lines(asTyped.Replace(text)) {
		word, _ := cutWord(decoration.ReplaceAllString(line, ""))
		word = strings.ToLower(word)
		if slices.Contains([]string{"head", "pr", "mr", "pick"}, word) || len(word) > 6 && commitID.MatchString(word) {
			return true
		}
	}
	return false
}

// Parse reads a grouping of a pull request's commits. Its error has a line for each fault, or is a StaleError.
func Parse(text string, original Original) (Grouping, error) {
	if len(text) > MaxBytes {
		return Grouping{}, faultsError{fmt.Sprintf("It is longer than %d KiB.", MaxBytes>>10)}
	}
	p := parser{commits: original.Commits, lineOf: map[string]int{}, Grouping: Grouping{Head: original.Head}}
	for line := range strings.Lines(asTyped.Replace(text)) {
		p.line++
		line = strings.TrimSpace(decoration.ReplaceAllString(line, ""))
		if !framing.MatchString(line) {
			p.read(line)
		}
	}
	if p.stale != nil {
		return Grouping{}, p.stale
	}
	p.checkWhole()
	if p.faults != nil {
		return Grouping{}, p.faults
	}
	return p.Grouping, nil
}

type parser struct {
	Grouping
	commits []Commit
	line    int
	// lineOf has the line on which each commit was given.
	lineOf map[string]int
	faults faultsError
	stale  *StaleError
}

func (p *parser) faultf(format string, args ...any) {
	p.faults = append(p.faults, fmt.Sprintf("Line %d: ", p.line)+fmt.Sprintf(format, args...))
}

func cutWord(line string) (word, rest string) {
	words := strings.Fields(line)
	if len(words) == 0 {
		return "", ""
	}
	return strings.Trim(words[0], "`\"'“”‘’:,"), strings.Join(words[1:], " ")
}

func (p *parser) read(line string) {
	word, rest := cutWord(line)
	argument, title := cutWord(rest)
	switch word, id := strings.ToLower(word), strings.ToLower(argument); {
	case word == "pr" || word == "mr":
		p.beginPart(argument, title)
	case word == "head" && commitID.MatchString(id):
		if !strings.HasPrefix(p.Head, id) {
			p.stale = &StaleError{Was: id, Now: p.Head}
		}
	case word == "pick" && commitID.MatchString(id):
		p.addCommit(id)
	case commitID.MatchString(word):
		p.addCommit(word)
	default:
		p.faultf(`%q is neither "pr BRANCH TITLE" nor a commit's id.`, clip(line, maxSubjectBytes))
	}
}

func (p *parser) beginPart(branch, title string) {
	switch {
	case len(p.Parts) > MaxParts:
		return // checkWhole says so
	case branch == "":
		p.faultf(`"pr" needs the name of a new branch.`)
	case len(branch) > maxBranchBytes:
		p.faultf("The name of a branch has at most %d bytes.", maxBranchBytes)
	case slices.ContainsFunc(p.Parts, func(part Part) bool { return part.Branch == branch }):
		p.faultf("The branch %s is named twice.", branch)
	}
	p.Parts = append(p.Parts, Part{Branch: branch, Title: clip(title, maxTitleBytes)})
}

func (p *parser) addCommit(id string) {
	fitting := slicesx.Filter(p.commits, func(c Commit) bool { return strings.HasPrefix(c.ID, id) })
	switch {
	case len(fitting) == 0:
		p.faultf("%s is not a commit of this pull request.", id)
	case len(fitting) > 1:
		p.faultf("%s fits more than one commit. Give more of the id.", id)
	case p.lineOf[fitting[0].ID] != 0:
		p.faultf("%s is on line %d already.", id, p.lineOf[fitting[0].ID])
	case p.Parts == nil:
		p.lineOf[fitting[0].ID] = p.line
		p.faultf(`%s has no "pr BRANCH TITLE" line above it.`, id)
	default:
		p.lineOf[fitting[0].ID] = p.line
		part := &p.Parts[len(p.Parts)-1]
		part.Commits = append(part.Commits, fitting[0])
		part.Title = cmp.Or(part.Title, clip(fitting[0].Subject, maxTitleBytes), part.Branch)
	}
}

func (p *parser) checkWhole() {
	switch {
	case len(p.Parts) > MaxParts:
		p.faults = faultsError{fmt.Sprintf("A split makes at most %d pull requests.", MaxParts)}
		return
	case len(p.Parts) < 2:
		p.faults = append(p.faults, `A split needs two "pr BRANCH TITLE" lines or more.`)
	}
	for _, part := range p.Parts {
		if part.Commits == nil && part.Branch != "" {
			p.faults = append(p.faults, fmt.Sprintf("The branch %s has no commit.", clip(part.Branch, maxBranchBytes)))
		}
	}
	for _, c := range p.commits {
		if p.lineOf[c.ID] == 0 {
			p.faults = append(p.faults, fmt.Sprintf("Left out: %s", c))
		}
	}
}
