package render

import (
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
)

// Medium is where a message is read, which decides how its reader gives a command.
type Medium int

// The media.
const (
	Forge Medium = iota
	Terminal
)

func mediumOf(r *run.Run) Medium {
	if r.InCheckout() {
		return Terminal
	}
	return Forge
}

// Command shows one of the bot's commands as the reader types it.
func (m Medium) Command(words string) string {
	return m.either("`/harness ", "`harness ") + words + "`"
}

// Order begins a sentence that tells the reader to give a command.
func (m Medium) Order(words string) string { return m.either("Comment ", "Run ") + m.Command(words) }

// order is Order within a sentence.
func (m Medium) order(words string) string { return m.either("comment ", "run ") + m.Command(words) }

func (m Medium) either(onForge, inTerminal string) string {
	if m == Terminal {
		return inTerminal
	}
	return onForge
}

// Refuse words a refusal for each medium, for code that does not know who asked.
func Refuse(wording func(Medium) string) error {
	return refusal.Worded(wording(Forge), wording(Terminal))
}

// agentText shows an agent's words as whole blocks. A terminal gets them as they were written.
func (m Medium) agentText(words string) string { return m.either(Markdown(words), Block(words)) }

// phrase is agentText within a line.
func (m Medium) phrase(words string) string { return m.either(phrase(words), Code(words)) }
