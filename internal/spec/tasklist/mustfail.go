package tasklist

import (
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/lazy"
)

const (
	testWord = `(?:tests?|specs?|suites?)`
	// clauseEnd tells "the tests must fail" from "the tests must fail when coverage drops".
	clauseEnd = `[*_ ]*(?:$|[^\pL\s*_]|and\b)`
	forNow    = `(?:first|initially|before|until|as expected|for now|at (?:first|this))\b`
	isMeantTo = `(?:must|should|will|(?:expected|meant|verified) to)(?: all| still| initially)?`
	checkThat = `(?:ensure|verify|confirm|check|make sure|watch|see)(?: that)?`
)

var (
	// redWords say that tests are to fail for want of the code, not that the code under test refuses something.
	redWords = lazy.Regexp(`(?im)` + strings.Join([]string{
		`\btests?[ -]first\b|\bwrite (?:these |them )?first\b|\btdd\W+red\b|\bred[ -](?:phase|first)\b|[(\[]red[)\]]|^\W*(?-i:RED)\b`,
		`\b(?:write|add|create|with)(?: (?:an?|one|two|three|\d+|new|single))* (?:failing|red) (?:\S+ ){0,3}?` + testWord + `\b`,
		`\bwrite the failing\b|(?:^|[—–:]) ?failing ` + testWord + `\b`,
		`\b(?:` + testWord + `|they|` + isMeantTo + `)(?: \w+ and)? fail(?:s|ing)? ` + forNow,
		`\b(?:` + testWord + `|they|these) (?:are |is )?` + isMeantTo + ` fail` + clauseEnd,
		`\b` + checkThat + ` (?:they|them|all|(?:\w+ ){0,3}` + testWord + `)(?: all)? fails?` + clauseEnd,
		`\brun (?:it|(?:the )?test) (?:to|and) ` + checkThat + ` it fails\b`,
		`\((?:must|expected to) fail\)|\b` + isMeantTo + ` (?-i:FAIL)` + clauseEnd,
	}, "|"))
	// greenWords belong to the work that makes such tests pass.
	greenWords = lazy.Regexp(`(?i)\b(?:after|once) (?:\w+ ){0,2}tests (?:are |have )?(?:fail|red\b)|\bgreen phase\b|tdd\W+green|[(\[]green[)\]]|^\W*(?-i:GREEN)\b` +
		`|\b(?:fix|repair|debug|investigate|skip|remove)\w* (?:\w+ ){0,2}failing\b|\b(?:make|get) (?:\S+ ){1,4}(?:pass|green)\b|(?:\bthen|\band|→) implement\b`)
	implements = lazy.Regexp(`(?i)^\W*(?:step \d+\W+)?(?:implement\b|write (?:the )?(?:minimal )?(?:implementation|code)\b)`)
	// aboutTests also finds test_shelf.py and ShelfTests, but not "latest".
	aboutTests = lazy.Regexp(`(?:^|[^a-zA-Z])(?i:test(?:s|ing)?|suites?)(?:$|[^a-z])|[a-z]Tests?\b|[._]spec\.`)
	// method is the part of a heading that says how the work is done, not what it is.
	method = lazy.Regexp(`(?i)\btest-first\b|\(.*\)`)
)

// expectation is what some words say of the tests in the work that they stand over.
type expectation int

const (
	unstated expectation = iota
	red                  // the tests are to fail
	green                // this work makes them pass
)

func expectationOf(text string) expectation {
	text = strings.ReplaceAll(text[:min(len(text), maxTitleBytes)], "**", "")
	switch {
	case !mayStateExpectation(text):
		return unstated
	case greenWords().MatchString(text):
		return green
	case redWords().MatchString(text):
		return red
	}
	return unstated
}

// mayStateExpectation spares most lines the patterns, which are slow.
func mayStateExpectation(text string) bool {
	for at := 0; at < len(text); at++ {
		word := text[at : at+span(text[at:], isLetter)]
		at += len(word)
		if word == "" || strings.IndexByte("ftgpr", word[0]|0x20) < 0 {
			continue
		}
		if hasPrefix(word, "fail", "first", "tdd", "green", "pass") || strings.EqualFold(word, "red") {
			return true
		}
	}
	return false
}

// markMustFail finds the tasks that leave failing tests behind. The words of a
// section hold for its subsections too, until the work turns from tests to code.
func (l *List) markMustFail(p *page, found []*candidate) {
	expected := sectionExpectations(p, found)
	begun, over := map[*section]bool{}, map[*section]bool{}
	for i, c := range found {
		task := &l.Tasks[i]
		own := ownExpectation(p, found, i)
		if own == unstated && task.parent >= 0 && l.Tasks[task.parent].MustFail {
			own = red
		}
		from, underTests := redSection(c.section, expected)
		if own != red && from == nil {
			continue
		}
		isTest := aboutTests().MatchString(aside().ReplaceAllString(task.Title, ""))
		writesTests := own != green && (isTest || underTests && !implements().MatchString(task.Title))
		task.MustFail = writesTests && (own == red || !over[from])
		over[from] = over[from] || begun[from] && !writesTests
		begun[from] = begun[from] || writesTests
	}
}

// ownExpectation reads a task's lines. One that writes a failing test and then the code for it leaves nothing failing.
func ownExpectation(p *page, found []*candidate, i int) expectation {
	c, end := found[i], found[i].end
	if i+1 < len(found) {
		end = min(end, found[i+1].index)
	}
	expected := expectationOf(c.tags + c.rest)
	for _, l := range p.lines[c.index+1 : end] {
		switch stated := expectationOf(l.text); {
		case expected == unstated && stated == red:
			expected = red
		case expected == red && (stated == green || implements().MatchString(l.text)) && l.item:
			return green
		}
	}
	if expected == red && implements().MatchString(c.rest) && !aboutTests().MatchString(strings.Join(firstWords(c.rest, 4), " ")) {
		return green
	}
	return expected
}

func firstWords(text string, most int) []string {
	words := strings.Fields(text)
	return words[:min(len(words), most)]
}

// sectionExpectations reads each heading and the prose under it. What stands under the file's title is of the whole list, and says nothing of one phase.
func sectionExpectations(p *page, found []*candidate) map[*section]expectation {
	expected := map[*section]expectation{}
	for l := range p.outside(found) {
		if s := l.section; (s.level > 1 || s.phase == s) && expected[s] == unstated {
			switch stated := expectationOf(l.text); {
			case stated == unstated && l.heading > 0 && strings.Contains(l.text, "TDD"): // elsewhere it is only a label
				expected[s] = red
			case stated == red || l.heading > 0:
				expected[s] = stated
			}
		}
	}
	return expected
}

// redSection returns the innermost section around s that wants its tests to fail, and whether a heading on the way says that it holds tests.
func redSection(s *section, expected map[*section]expectation) (from *section, underTests bool) {
	for from = s; from != nil && expected[from] == unstated; {
		from = from.parent
	}
	if expected[from] != red {
		return nil, false
	}
	for ; s != from.parent; s = s.parent {
		title := method().ReplaceAllString(s.title, "")
		if aboutTests().MatchString(title) {
			return from, true
		}
		if strings.Contains(strings.ToLower(title), "implementation") {
			return nil, false
		}
	}
	return from, false
}
