package command

import (
	"strings"
)

// afterName may stand between a name and the words for its bearer.
const afterName = ":,.!?：，、"

// do is the command that a mention or a hand-over stands for.
func do(text string) Line {
	text = Prefix + " do " + text
	return Line{Words: strings.Fields(text), Text: text}
}

// isMention takes an App's login with or without its suffix.
func isMention(words []string, bot string) bool {
	if len(words) == 0 || bot == "" {
		return false
	}
	name, marked := strings.CutPrefix(strings.ToLower(strings.TrimRight(words[0], afterName)), "@")
	return marked && strings.TrimSuffix(name, "[bot]") == strings.TrimSuffix(strings.ToLower(bot), "[bot]")
}

// withMentions turns a mention into its command, unless it is among the words that follow another.
func withMentions(found []Line) (lines []Line) {
	for i, line := range found {
		if isCommand(line.Words) {
			lines = append(lines, line)
			continue
		}
		_, text, _ := strings.Cut(line.Text, line.Words[0])
		switch words := line.Words[1:]; {
		case len(words) > 0 && strings.EqualFold(words[0], Prefix):
			line.Words, line.Text = words, text
			lines = append(lines, line)
		case lines != nil:
		case len(words) == 0 && i+1 < len(found) && strings.HasPrefix(line.Following, found[i+1].Text): // it only calls for attention
		default:
			asked := do(text)
			line.Words, line.Text, line.Mention = asked.Words, asked.Text, true
			lines = append(lines, line)
		}
	}
	return lines
}
