package command

import (
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

// takeProse keeps a person's words as they were typed. Only the command's own
// options count as such, and only before the words or at the end of their line.
func (c *Call) takeProse(d Definition, typed Line) error {
	words, line := typed.Words[2:], typed.Text
	var options []string
	for n := d.optionAt(words); n > 0; n = d.optionAt(words) {
		if typed.Mention && n == 1 && !strings.Contains(words[0], "=") { // a sentence may begin with a switch's name
			return d.ambiguous(words[:n])
		}
		options, words = append(options, words[:n]...), words[n:]
	}
	for n := 1; n <= min(2, len(words)); n++ {
		if last := words[len(words)-n:]; d.optionAt(last) == n {
			if d.OptionsFirst {
				return d.ambiguous(last)
			}
			options, words, line, n = append(options, last...), words[:len(words)-n], before(line, last), 0
		}
	}
	d.Takes = ""
	err := c.take(d, options)
	first := strings.TrimSpace(line[len(before(line, words)):])
	c.Preceding = typed.Preceding
	if typed.Spaced {
		first += "\n"
	}
	c.Arguments, c.Following = trimLines(first+"\n"+c.Following), ""
	return err
}

// ambiguous refuses to guess, since one guess could switch the check off and the other would drop an option.
func (d Definition) ambiguous(option []string) error {
	typed := strings.Join(option, " ")
	return refusal.New("Nothing was done: " + render.Code(typed) + " may be an option, or a part of your words. As an option, it goes directly after the command: " +
		render.Code(Prefix+" "+d.Name+" "+typed+" "+d.Takes) + ". As words, put it in backticks.")
}

// before returns a line up to its last words.
func before(line string, last []string) string {
	for _, word := range slices.Backward(last) {
		line = line[:max(0, strings.LastIndex(line, word))]
	}
	return line
}

// optionAt returns how many of the first words are one of the command's options.
func (d Definition) optionAt(words []string) int {
	if len(words) == 0 {
		return 0
	}
	name, isFlag := cutDashes(words[0])
	name, _, hasValue := strings.Cut(name, "=")
	switch flag := d.flag(name); {
	case !isFlag || flag.Name == "":
		return 0
	case hasValue || flag.Value == "" || flag.Optional:
		return 1
	}
	return min(2, len(words))
}
