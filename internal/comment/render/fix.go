package render

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
)

// FixTally counts what a fix was given, and the threads that its agent dealt with.
type FixTally struct{ Checks, Threads, DealtWith int }

// Whole is the tally of a fix that passes over no thread.
func (t FixTally) Whole() FixTally {
	t.DealtWith = t.Threads
	return t
}

func (t FixTally) String() string {
	var parts []string
	if t.Checks > 0 {
		parts = append(parts, english.Plural(t.Checks, "failing check", ""))
	}
	if threads := english.Plural(t.Threads, "review thread", ""); t.DealtWith < t.Threads {
		parts = append(parts, fmt.Sprintf("%d of %s", t.DealtWith, threads))
	} else if t.Threads > 0 {
		parts = append(parts, threads)
	}
	return strings.Join(parts, " and ")
}

// Message is the subject of the fix's commit.
func (t FixTally) Message() string {
	switch {
	case t.DealtWith > 0:
		return "Fix " + t.String()
	case t.Checks > 0:
		return "Fix " + FixSubject(t.Checks, 0)
	}
	return "Work on the review"
}

// FixSubject names what a fix is about.
func FixSubject(checks, threads int) string {
	return FixTally{Checks: checks, Threads: threads}.Whole().String()
}

// ThreadFate is what became of a review thread.
type ThreadFate string

// The fates of a thread.
const (
	ThreadAnswered       ThreadFate = "has its answer"
	ThreadPassedOver     ThreadFate = "was **not dealt with**, and comes up again at the next `/harness fix`"
	ThreadAnsweredBefore ThreadFate = "was **not dealt with** this time, and keeps its earlier answer"
	ThreadClosed         ThreadFate = "is no longer open"
	ThreadLocked         ThreadFate = "takes no reply from the bot"
)

// ThreadOutcome is what a fix did for one review thread.
type ThreadOutcome struct {
	Path string
	Line int
	Fate ThreadFate
	// Words are the agent's, and may be empty.
	Words string
	// Untouched says that the work changed only other files, whatever the agent says.
	Untouched bool
}

// String is a line of FixAccount.
func (o ThreadOutcome) String() string {
	text := "The thread on " + Place(o.Path, o.Line) + " " + string(o.Fate)
	if o.Words == "" {
		return text + "."
	}
	text += ": " + phrase(o.Words)
	if o.Untouched {
		text += " · that file was not changed"
	}
	return text
}

// Reply is for the thread itself.
func (o ThreadOutcome) Reply(commits []run.Commit) string {
	said := Markdown(o.Words)
	ids := slicesx.Map(commits, func(c run.Commit) string { return Short(c.ID) })
	if ids == nil {
		return Paragraphs(said, "It changed no file.")
	}
	work := "Its work on this pull request is in " + strings.Join(ids, ", ") + "."
	if o.Untouched {
		work += " " + Code(o.Path) + " was not changed."
	}
	return Paragraphs(said, work)
}

// CheckOutcome is a line of FixAccount.
func CheckOutcome(name, answer string) string { return outcomeLine("The check "+Code(name), answer) }

// SummaryOutcome is a line of FixAccount, for what a review says outside its threads.
func SummaryOutcome(answer string) string { return outcomeLine("The review as a whole", answer) }

func outcomeLine(subject, answer string) string {
	if answer == "" {
		return subject + ": the agent did not say what it did."
	}
	return subject + ": " + phrase(answer)
}

// FixAccount lists what became of each check and thread. A run takes on few enough to list them all.
// unplaced is what the agent said without naming any.
func FixAccount(outcomes []string, unplaced string, left LeftOut) string {
	lines := slicesx.Map(outcomes, func(line string) string { return "- " + line })
	if unplaced != "" {
		unplaced = Paragraphs("The agent said only this, of the work as a whole:", Markdown(unplaced))
	}
	return Paragraphs(strings.TrimSpace(strings.Join(lines, "\n")), unplaced, left.String())
}

// LeftOut counts the failing checks and open threads that an agent is not given.
type LeftOut struct {
	Checks    int `json:"checks,omitempty"`
	Answered  int `json:"answered,omitempty"`
	Untrusted int `json:"untrusted,omitempty"`
	Excess    int `json:"excess,omitempty"`
}

func (l LeftOut) String() string {
	var parts []string
	if l.Answered > 0 {
		parts = append(parts, "The bot has answered "+english.Plural(l.Answered, "open thread", "")+" already. Reply there, or put instructions after `/harness fix`, to have the agent look again.")
	}
	if l.Untrusted > 0 {
		parts = append(parts, "In "+english.Plural(l.Untrusted, "open thread", "")+", no writer and no bot of `run.trustedBots` has said anything for the agent.")
	}
	if rest := FixSubject(l.Checks, l.Excess); rest != "" {
		parts = append(parts, "There was no room for another "+rest+". Comment `/harness fix` again for those.")
	}
	return strings.Join(parts, " ")
}

// NothingToFix answers a fix that needs no run.
func NothingToFix(head string, left LeftOut) string {
	return Paragraphs("There is nothing to fix: no check has failed on "+Short(head)+", and no review thread waits for an answer.", left.String())
}
