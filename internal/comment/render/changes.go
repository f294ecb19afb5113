package render

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

// NoReview answers someone who asks for the changes since a review that they have not given.
const NoReview = "You have not reviewed this pull request yet, so all of its diff is new to you. " +
	"An approval, a request for changes and a comment that begins a thread on a line each count as a review."

// ReviewLost answers where the reviewed commit is gone.
func ReviewLost(commit string) string {
	return fmt.Sprintf("Neither the bot nor the forge still has %s, the commit of your last review, so there is nothing to compare with. "+
		"Review the whole diff, or have someone who has that commit push it to any branch, and ask again.", Code(commit))
}

// SinceReview shows what has changed since the commit that someone reviewed.
func SinceReview(c *graph.Comparison) string {
	heads := Short(c.From) + " → " + Short(c.To)
	title := "**Changes since your last review:** " + heads + ". What restacks brought is left out."
	switch {
	case c.Same() && c.From == c.To:
		title = "**Nothing has changed since your last review,** which was of the present head " + Short(c.To) + "."
	case c.Same():
		title = "**Nothing is new in this pull request's own diff since your last review:** " + heads + "."
	}
	var stale string
	if c.Stale {
		stale = "This branch also holds commits that its parent has changed or dropped since. The forge shows them in its diff until the next restack, and they are left out here."
	}
	return Paragraphs(title, changes(&c.Changes), stale)
}

// howChanged is folded, since a chain comment stays for good.
func howChanged(move *graph.Move) string {
	switch c := move.Changes; {
	case c == nil:
		return ""
	case c.Same() && c.Shed.Empty() && move.Dropped != nil:
		return "The rest of its change is the same."
	case c.Same() && c.Shed.Empty():
		return "It makes the same change, to files that the base has renamed or changed."
	}
	return Paragraphs("<details><summary>How its diff changed</summary>", changes(move.Changes), "</details>")
}

func changes(c *graph.Changes) string {
	var parts []string
	if len(c.Conflicts) > 0 {
		parts = append(parts, "The earlier diff conflicts with the present base in these files. Where git could mark the conflict, the diff leads from its markers to the resolution.",
			Bullets(c.Conflicts, Code))
	}
	parts = append(parts, diffText(c.Edits))
	if !c.Shed.Empty() {
		parts = append(parts, "This has left the diff, because the base has it now:", diffText(c.Shed))
	}
	return Paragraphs(append(parts, seeAll(c.Before, c.After))...)
}

// seeAll compares the commits if the base has moved, since a plain diff would show what that brought.
func seeAll(before, after graph.Range) string {
	if after.To == "" {
		return ""
	}
	compare := fmt.Sprintf("git range-diff --creation-factor=999 %.12s..%.12s %.12s..%.12s", before.From, before.To, after.From, after.To)
	if before.From == after.From {
		compare = fmt.Sprintf("git diff %.12s %.12s", before.To, after.To)
	}
	return Paragraphs("To see all of it:", shell("git fetch origin "+before.To+" "+after.To, compare))
}

// maxDiffBytes leaves a comment room for the rest, however much its escapes and fences make a patch grow.
const maxDiffBytes = 40000

func diffText(d graph.Diff) string {
	var list string
	if d.Total > 0 {
		list = Paragraphs(fmt.Sprintf("This is too large for a comment, so only a part follows, from the smallest files. It changes %s:", english.Plural(d.Total, "file", "")),
			Bullets(d.Largest, fileLine))
	}
	if rest := d.Total - len(d.Largest); rest > 0 {
		list += fmt.Sprintf("\n- and %d smaller", rest)
	}
	if d.Patch == "" {
		return list
	}
	patch := spelledOut(strings.TrimSuffix(d.Patch, "\n"))
	block := excerpt.Block("diff", patch)
	for limit := len(patch) / 2; len(block) > maxDiffBytes; limit /= 2 {
		block = excerpt.Block("diff", excerpt.Start(patch, limit))
	}
	return Paragraphs(list, block)
}

func fileLine(file graph.DiffFile) string {
	if file.Binary {
		return Code(file.Path) + " binary"
	}
	return fmt.Sprintf("%s +%d −%d", Code(file.Path), file.Added, file.Removed)
}

// spelledOut names the characters that could hide or reorder text, or begin a line. To drop them would hide a change.
func spelledOut(patch string) string {
	var text strings.Builder
	for _, r := range patch {
		switch {
		case r == '\r':
			text.WriteString("^M")
		case r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&text, "<%U>", r)
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}
