package tasklist

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

// maxDependencies bounds a file whose ranges each take in every task.
const maxDependencies = 1_000_000

var (
	dependencyField = lazy.Regexp(`(?i)^(?:(?:depends(?:[ -]?(?:up)?on)?|d[eé]pend[eêa]nc\pL+|deps?|blocked[ -]by|prereq(?:uisite)?s?|requires|needs|after` +
		`|d[eé]pende? de|зависит от|зависимости|依[存赖](?:関係|关系|タスク|任务|项|先)?)[*_]*\s*[:：]` +
		`|(?:depends(?: (?:up)?on)?|dependent on|d[eé]pende? de|зависит от|blocked by)\s|依[存赖](?:于|任务|タスク)?(?:\s|\b|$))`)
	// listBefore finds the ids of "T001、T002 に依存", where the verb comes last.
	listBefore  = lazy.Regexp(`(?:[A-Z]*-?\d[\w.]*[\s、,・〜～~と–-]*)+に$`)
	phraseEnd   = lazy.Regexp(`(?i)[|;—）]|\.(?:\s|$)|\b(?:parallel|blocks|blocking|before|independent|not|none)\b`)
	aside       = lazy.Regexp(`\([^()]*\)`)
	spacedRange = lazy.Regexp(`(?i)(\d[a-z]?)(?:\s*(?:\.\.+|…|~|～|〜|–|—|−|--+)\s*|\s+(?:to|through|thru|-)\s+)([a-z]{0,8}-?\d)`)
)

// dependencyStems has, for each first byte, how a word may begin that states a dependency.
var dependencyStems = func() (stems [256][]string) {
	for _, stem := range []string{"dep", "dép", "after", "requires", "prereq", "needs", "blocked", "завис", "依"} {
		stems[stem[0]] = append(stems[stem[0]], stem)
		stems[strings.ToUpper(stem)[0]] = stems[stem[0]]
	}
	return stems
}()

// dependencyWords yields where each such word begins. Patterns are slow, so they are tried only there.
func dependencyWords(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		const mostWords = 32
		for at, found := 0, 0; at < len(text) && found < mostWords; at += max(span(text[at:], isLetter), 1) {
			if stems := dependencyStems[text[at]]; stems != nil && hasPrefix(text[at:], stems...) {
				found++
				if !yield(at) {
					return
				}
			}
		}
	}
}

// hasPrefix ignores the case of letters. Each prefix is in lower case.
func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return len(text) >= len(prefix) && text[0]|0x20 == prefix[0]|0x20 && strings.EqualFold(text[:len(prefix)], prefix)
	})
}

// dependencyPhrases returns the pieces of a line that list what its task needs.
// An empty one is a field with nothing after its colon.
func dependencyPhrases(text string, ownLine bool) []string {
	var stated, implied []string
	for at := range dependencyWords(text) {
		before, after := text[:at], text[at:]
		if field := statedField(before, after); field != "" {
			rest := strings.TrimLeft(after[len(field):], " \t*_")
			if phrase := cutPhrase(rest); phrase != "" || rest == "" {
				stated = append(stated, phrase)
			}
		} else if rest := impliedList(before, after); ownLine && (scanID(rest) != "" || hasPrefix(rest, "phase", "user story")) {
			implied = append(implied, cutPhrase(rest))
		}
	}
	if stated != nil {
		return stated
	}
	return implied
}

// statedField returns the words that after begins with, if they name dependencies and open a line, a bracket or a clause.
func statedField(before, after string) string {
	const longest = 40
	before = strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(before, "also "), "Also "), " \t*_")
	last, _ := utf8.DecodeLastRuneInString(before)
	if before != "" && before != "-" && !strings.ContainsRune("([|;,.—–·（。，；", last) && !strings.HasSuffix(before, " -") {
		return ""
	}
	return dependencyField().FindString(after[:min(len(after), longest)])
}

// impliedList returns what listBefore finds, or what follows "(after" or the "depends on" of "Add the saver which depends on T003".
func impliedList(before, after string) string {
	const longest = 80
	before = strings.TrimRight(before, " \t")
	if strings.HasPrefix(after, "依存") && !hasPrefix(after, "依存しな", "依存せ") { // unless it is denied
		return listBefore().FindString(before[max(len(before)-longest, 0):])
	}
	if hasPrefix(after, "after ", "requires ", "needs ") && (strings.HasSuffix(before, "(") || strings.HasSuffix(before, "[")) {
		return strings.TrimLeft(after[span(after, isLetter):], " ")
	}
	rest, ok := strings.CutPrefix(after, "depends on ")
	if !ok {
		return ""
	}
	if subject := strings.Trim(before[strings.LastIndexByte(before, ' ')+1:], "(*`"); scanID(subject) != "" || subject == "longer" {
		return ""
	}
	return strings.TrimLeft(rest, " ")
}

// cutPhrase ends a phrase at its closing bracket or with its clause. Asides
// explain the ids, unless the ids are in them: "the schema (T001)".
func cutPhrase(text string) string {
	const longest = 16 << 10
	text = text[:min(len(text), longest)]
	for at := range dependencyWords(text) { // the next field has its own phrase
		if at > 0 && statedField(text[:at], text[at:]) != "" {
			text = text[:at]
			break
		}
	}
	depth := 0
	if end := strings.IndexFunc(text, func(r rune) bool {
		switch r {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		return depth < 0
	}); end >= 0 {
		text = text[:end]
	}
	text = aside().ReplaceAllStringFunc(text, func(inside string) string {
		if scanID(inside[1:]) == "" || isDigit(inside[1]) {
			return ""
		}
		return inside
	})
	if at := phraseEnd().FindStringIndex(text); at != nil {
		text = text[:at[0]]
	}
	return text
}

// idsIn lists the ids and ranges in a phrase. A number counts only in an
// unbroken list, so that "Python 3.11" names no task.
func idsIn(phrase string) []string {
	var ids []string
	unbroken := true
	if strings.ContainsAny(phrase, ".…~～〜–—−-t") {
		phrase = spacedRange().ReplaceAllString(phrase, "$1-$2")
	}
	for rest := phrase; rest != ""; {
		word := scanID(rest)
		if word != "" && (unbroken || !isDigit(word[0])) {
			ids = append(ids, word)
		} else if word == "" {
			word = rest[:span(rest, isLetter)]
			unbroken = unbroken && slices.Contains([]string{"", "task", "tasks", "and"}, strings.ToLower(word))
		}
		rest = rest[max(len(word), 1):]
	}
	return ids
}

// resolveDependencies gives each task what its own text names, and what is stated for a group that it is in.
func (l *List) resolveDependencies(p *page, found []*candidate) error {
	sections := extents(found)
	groups := l.indexGroups(sections)
	var statements []statement
	for i, c := range found {
		if c.notes != nil {
			statements = append(statements, statement{strings.Join(c.notes, ", "), l.Tasks[i].Line, i, i + 1})
		}
	}
	own, total := len(statements), 0
	for n, s := range append(statements, groupStatements(p, found, sections)...) {
		needed, unknown := l.neededBy(s, groups, n >= own)
		named := len(needed)
		needed = slices.DeleteFunc(needed, func(i int) bool { return s.first <= i && i < s.end })
		total += named - len(needed)
		for i := s.first; i < s.end && (len(needed)+len(unknown) > 0 || total > maxDependencies); i++ {
			task := &l.Tasks[i]
			for _, other := range needed {
				total += (1 + len(task.parts)) * (1 + len(l.Tasks[other].parts))
			}
			total += len(unknown)
			if total > maxDependencies {
				return document.Errorf(l.File, s.line, "the list states more than %d dependencies", maxDependencies)
			}
			task.needs, task.DependsOn = append(task.needs, needed...), append(task.DependsOn, unknown...)
		}
	}
	l.nameDependencies()
	return nil
}

// neededBy returns the tasks that a statement names, and the ids in it that no task has.
func (l *List) neededBy(s statement, groups groupIndex, ofGroup bool) (needed []int, unknown []string) {
	task := l.Tasks[s.first]
	for _, id := range idsIn(s.phrase) {
		if l.placed || len(needed) > maxDependencies {
			break // the writer of a list with no ids means something else by a number
		}
		named := l.named(id, task.key)
		switch {
		case named == nil && groups.headings[keyOf(id)] != nil:
			named = groups.headings[keyOf(id)]
		case named == nil && isDigit(id[0]) && task.key.family() == "" && ofGroup:
			named = s.among(groups.phase(id))
		case named == nil && task.key.family() != "" && keyOf(id).family() == task.key.family():
			unknown = append(unknown, id)
			l.warnf(s.line, "%s depends on %s, which is not in this list", task.ID, id)
		}
		if ofGroup && isDigit(id[0]) && len(named) > 0 && named[0] >= s.end {
			continue // "Requires: 8 GB"
		}
		needed = append(needed, named...)
	}
	return append(needed, groups.named(s, task.Phase)...), unknown
}

// nameDependencies lists each of a task's needs once, ahead of the ids that name nothing.
func (l *List) nameDependencies() {
	listedBy := make([]int, len(l.Tasks)) // one more than the last task to list each
	for i := range l.Tasks {
		task := &l.Tasks[i]
		task.needs = slices.DeleteFunc(task.needs, func(other int) bool {
			repeated := listedBy[other] == i+1
			listedBy[other] = i + 1
			return repeated
		})
		ids := make([]string, 0, len(task.needs))
		for _, other := range task.needs {
			ids = append(ids, l.Tasks[other].ID)
		}
		task.DependsOn = slices.Compact(append(ids, task.DependsOn...))
	}
}

// named returns the tasks that an id or a range in the text of a task stands for.
func (l *List) named(id string, task key) []int {
	if same := l.withID(id); same != nil {
		return same
	}
	if from, to, ok := splitRange(id); ok {
		return l.between(keyOf(from), keyOf(to))
	}
	if isDigit(id[0]) && isPadded(id) { // "T003/004"
		return l.byKey[keyOf(id).inFamily(task.family())]
	}
	if keyOf(id).family() == "T" { // T003 for WEB-T003
		return l.byKey[task.prefix()+keyOf(id)]
	}
	return nil
}
