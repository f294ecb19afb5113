package mission

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

const (
	maxAnswersBytes = 16 << 10
	answerForm      = `Answers look like this: 1b 2a,c 3 "last quarter".`
	gaps            = " \t\n,;"
)

var (
	numbered = regexp.MustCompile(`^(?i)(?:[-*] +)?(?:q|#)?(\d+)(?:[ \t]*[.:)=–—-])?`)
	// Letters after a space are single ones, so that "2 no" is a free answer.
	gluedLetters  = regexp.MustCompile(`^(?i)[a-z]+(?:(?:[ \t]*[,+&/][ \t]*|[ \t]+(?:and[ \t]+)?)[a-z]\b)*\.?`)
	spacedLetters = regexp.MustCompile(`^(?i)[ \t]*[a-z]\b(?:(?:[ \t]*[,+&/][ \t]*|[ \t]+(?:and[ \t]+)?)[a-z]\b)*\.?`)
	notLetters    = regexp.MustCompile(`(?i)\band\b|[^a-z]`)
	quoted        = regexp.MustCompile(`^(?s)[ \t,+:]*(?:["“„](.*?)["”“]|['‘](.*?)['’]|` + "`(.*?)`" + `)\.?(?:[ \t\n,;]|$)`)
	// afterLetters is what may follow chosen options: the end, words in quotes, or the next answer.
	afterLetters = regexp.MustCompile("^(?i)[ \t,;+:]*(?:$|\n|[\"“„`]|[ \t,;]['‘]|[ \t,;](?:q|#)?\\d)")
	// dressedLetter is an option as the question shows it, or as one speaks of it.
	dressedLetter = regexp.MustCompile(`^(?i)[ \t(\[*]*(?:option )?([a-z])[)\]*.! \t]*(?:\n|$)`)
	// swallowed is a further answer within words that have no quotes.
	swallowed = regexp.MustCompile(`(?i)[ ,;][1-4][.:)]? ?(?:[a-z](?:$|[ ,;])|["“])`)
	// laterNumber may be a question's, with its answer in words.
	laterNumber = regexp.MustCompile(`(?i)[ \t,;](?:q|#)?([2-4])(?:[ \t]|[.:)=][^\d])`)
)

// Answer reads a person's answers to the open questions, of which they may leave
// some out. visible returns what a reader sees of their own words.
func (m *Mission) Answer(text string, visible func(string) string) ([]Clarification, error) {
	text = strings.Trim(text, gaps)
	switch {
	case len(m.Questions) == 0:
		return nil, refusal.Errorf("No question is open, so there is nothing to answer.")
	case text == "" || len(text) > maxAnswersBytes:
		return nil, refusal.Errorf("Give the answers, in at most %d KiB. %s", maxAnswersBytes>>10, answerForm)
	case len(m.Questions) == 1 && !numbered.MatchString(text):
		text = "1 " + text
	}
	answers, unquoted := make([]Clarification, len(m.Questions)), make([]string, len(m.Questions))
	for ; text != ""; text = strings.TrimLeft(text, gaps) {
		start := numbered.FindStringSubmatch(text)
		if start == nil {
			return nil, refusal.Errorf("%s does not begin with a question's number. %s", document.Quote(text), answerForm)
		}
		number, err := strconv.Atoi(start[1])
		if err != nil || number < 1 || number > len(m.Questions) {
			return nil, refusal.Errorf("Question %.20s was not asked: the last is question %d.", start[1], len(m.Questions))
		}
		if answers[number-1].Answer != "" {
			return nil, refusal.Errorf("Question %d is answered twice. To choose several options, write %[1]da,c.", number)
		}
		given := text[len(start[0]):]
		var letters, words string
		letters, words, text, err = cutAnswer(given)
		if err == nil {
			answers[number-1], err = m.Questions[number-1].choose(number, letters, visible(words))
		}
		if err != nil {
			return nil, err
		}
		if letters == "" && !quoted.MatchString(given) {
			unquoted[number-1] = words
		}
	}
	if err := checkNoneSwallowed(answers, unquoted); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(answers, func(c Clarification) bool { return c.Answer == "" }), nil
}

// checkNoneSwallowed refuses "1 yes 2 no": words without quotes that have the number of a later question, which has no answer.
func checkNoneSwallowed(answers []Clarification, unquoted []string) error {
	for i, words := range unquoted {
		for _, match := range laterNumber.FindAllStringSubmatch(strings.TrimSpace(words), -1) {
			if later := int(match[1][0] - '1'); later > i && later < len(answers) && answers[later].Answer == "" {
				return unclearEnd(words)
			}
		}
	}
	return nil
}

func unclearEnd(words string) error {
	return refusal.Errorf("Put your own words in quotes: it is not clear where %s ends. %s", document.Quote(strings.TrimSpace(words)), answerForm)
}

// Reply reads an answer to this question alone, as it is typed at a prompt.
func (q Question) Reply(number int, line string) (Clarification, error) {
	line = strings.TrimSpace(line)
	if letters, words, rest, err := cutAnswer(" " + line); err == nil && strings.Trim(rest, gaps) == "" {
		return q.choose(number, letters, words)
	}
	return q.choose(number, "", line)
}

// cutAnswer takes what follows a question's number: letters, words, or both.
func cutAnswer(text string) (letters, words, rest string, err error) {
	if match := dressedLetter.FindStringSubmatch(text); match != nil {
		return strings.ToLower(match[1]), "", text[len(match[0]):], nil
	}
	found := spacedLetters.FindString(text)
	glued := gluedLetters.FindString(text)
	if glued != "" {
		found = glued
	}
	if found != "" && afterLetters.MatchString(text[len(found):]) {
		letters, text = strings.ToLower(notLetters.ReplaceAllString(found, "")), text[len(found):]
	} else if glued != "" {
		return "", "", "", refusal.Errorf("Put your own words in quotes, where it says %s. %s", document.Quote(text), answerForm)
	}
	if match := quoted.FindStringSubmatch(text); match != nil {
		return letters, match[1] + match[2] + match[3], text[len(match[0]):], nil
	}
	if letters != "" {
		return letters, "", text, nil
	}
	words, rest, _ = strings.Cut(text, "\n")
	if swallowed.MatchString(words) {
		return "", "", "", unclearEnd(words)
	}
	return "", words, rest, nil
}

func (q Question) choose(number int, letters, words string) (Clarification, error) {
	var parts []string
	for _, letter := range letters {
		i := int(letter - 'a')
		switch {
		case len(q.Options) == 0:
			return Clarification{}, refusal.Errorf("Question %d has no options. Put your own words in quotes.", number)
		case i >= len(q.Options):
			return Clarification{}, refusal.Errorf("Question %d has no option %c: the last is %s. Put your own words in quotes.", number, letter, Letter(len(q.Options)-1))
		case !slices.Contains(parts, q.Options[i].Label):
			parts = append(parts, q.Options[i].Label)
		}
	}
	if len(parts) > 1 && !q.MultiSelect {
		return Clarification{}, refusal.Errorf("Question %d takes one option, not %d.", number, len(parts))
	}
	words = strings.TrimSpace(words)
	if words != "" {
		parts = append(parts, words)
	}
	if parts == nil {
		return Clarification{}, refusal.Errorf("Question %d has no answer after its number. %s", number, answerForm)
	}
	return Clarification{Question: q.Question, Answer: strings.Join(parts, "; ")}, nil
}

// Letter names the option at an index.
func Letter(i int) string { return string(rune('a' + i)) }
