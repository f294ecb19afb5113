package comment

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/forge"
)

// Stage is how far the work has come that a comment tells of. It is hidden in the comment's
// first line, so that the forge knows what was done even when the database is an old copy.
type Stage string

const (
	// Final is an answer, or the end of a run or a landing.
	Final Stage = ""
	// UnderWay is a run or a landing that has not ended.
	UnderWay Stage = "under way"
	// Delayed is no answer. It only says that one is owed.
	Delayed Stage = "delayed"

	answersSeveral = "answers user %d from %d to %d"
)

// StageOf is that of a run or a landing.
func StageOf(active bool) Stage {
	if active {
		return UnderWay
	}
	return Final
}

// Answering is Final, for a comment that answers all of a person's commands of one series in its conversation from first to last.
func Answering(first, last forge.Comment) Stage {
	return Stage(fmt.Sprintf(answersSeveral, first.Author.ID, first.ID, last.ID) + string(first.Series))
}

func (s Stage) answers(c forge.Comment) bool {
	var author, first, last int64
	_, err := fmt.Sscanf(string(s), answersSeveral, &author, &first, &last)
	return err == nil && strings.HasSuffix(string(s), fmt.Sprint(last)+string(c.Series)) && c.Author.ID == author && first <= c.ID && c.ID <= last
}

// firstLine starts each of the bot's comments.
func firstLine(key string, stage Stage) string {
	if stage == Final {
		return markerStart + key + markerEnd + "\n"
	}
	return markerStart + key + markerEnd + "<!-- " + string(stage) + markerEnd + "\n"
}

// Own is one of the bot's comments, as the forge has it.
type Own struct {
	ID     int64
	Key    string
	Stage  Stage
	Thread string
}

var (
	marked = regexp.MustCompile(`^` + markerStart + `(\S+) -->(?:<!-- ([^>]+) -->)?\s*`)
	// The first release wrote no stage, so its first words stand for one.
	saysUnderWay = regexp.MustCompile(`^(### (⏳|⚙️) |⏳ \*\*Landing )`)
)

const saysDelayed = "⏳ **This command is delayed."

func parse(c forge.Comment) (Own, bool) {
	match := marked.FindStringSubmatch(c.Body)
	if match == nil {
		return Own{}, false
	}
	own := Own{ID: c.ID, Key: match[1], Stage: Stage(match[2]), Thread: c.Thread}
	switch text := c.Body[len(match[0]):]; {
	case own.Stage != Final:
	case saysUnderWay.MatchString(text):
		own.Stage = UnderWay
	case strings.HasPrefix(text, saysDelayed):
		own.Stage = Delayed
	}
	return own, true
}

// AnswerMarker starts a run's reply to a review thread. It names the last
// comment that the agent read, so that one written meanwhile stays unanswered.
func AnswerMarker(upTo int64, run string) string { return answerStart(upTo) + run + " -->\n" }

func answerStart(upTo int64) string { return fmt.Sprintf("%sanswer-%d-", markerStart, upTo) }

// Answered reports whether any run has answered a thread up to one of its comments.
func Answered(thread forge.Thread, self forge.User, upTo int64) bool {
	return Marked(thread, self, answerStart(upTo))
}

// Marked reports whether one of the bot's comments in a thread starts with marker.
func Marked(thread forge.Thread, self forge.User, marker string) bool {
	return slices.ContainsFunc(thread.Comments, func(c forge.Comment) bool {
		return c.Author.Login == self.Login && strings.HasPrefix(c.Body, strings.TrimSpace(marker))
	})
}
