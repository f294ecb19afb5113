package render

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/split"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
)

const (
	nothingMade  = "**Nothing was made.** "
	applyCommand = "/harness split --apply"
	keepOrder    = "Keep the order of commits that change the same files."
)

// shownGrouping allows for the indentation with which an adapter disarms a line that starts with a slash.
var shownGrouping = regexp.MustCompile("(?sm)^ *" + applyCommand + "\r?\n *`{3,}text\r?\n(.*?)^ *`{3,}\r?$")

// SplitProposal shows a grouping as a whole comment to paste. The grouping has
// a fence of its own, so that the subjects in it mention nobody once it is pasted.
func SplitProposal(g split.Grouping) string {
	title := fmt.Sprintf("**This pull request could be a chain of %d.** Nothing has been made yet. Comment `%s` to make it as shown, or paste this with your changes:", len(g.Parts), applyCommand)
	if len(g.Parts) == 1 {
		title = "**No task, phase or folder tells these commits apart.** To cut them yourself, paste this with more `pr` lines:"
	}
	return Paragraphs(title, excerpt.Block("text", applyCommand+"\n"+excerpt.Block("text", printable(strings.TrimSuffix(g.Text(), "\n")))),
		"Each `pr BRANCH TITLE` line starts a pull request on top of the one before. Move, add or remove such lines, and move commits, but keep each commit once.")
}

// ProposalIn returns the grouping that a comment from SplitProposal shows, or "".
func ProposalIn(body string) string {
	if match := shownGrouping.FindStringSubmatch(body); match != nil {
		return match[1]
	}
	return ""
}

// SplitMade answers a split that was applied.
func SplitMade(original forge.Pull, made []forge.Pull) string {
	var lines []string
	for i, pull := range made {
		lines = append(lines, fmt.Sprintf("%d. %s %s on %s", i+1, pull.Link, Code(pull.Branch), Code(pull.Base)))
	}
	return Paragraphs(fmt.Sprintf("**%s is split into a chain of %d.**", original.Link, len(made)), strings.Join(lines, "\n"),
		fmt.Sprintf("%s has exactly the files of %s. That branch and its pull request are untouched: close %s when you no longer need it.",
			made[len(made)-1].Link, Code(original.Branch), original.Link))
}

// draftPrefixes are those by which a title makes a draft, on any forge.
var draftPrefixes = regexp.MustCompile(`(?i)^(\s*((wip|draft):|\[(wip|draft)\]|\((wip|draft)\)))+\s*`)

// SplitTitle is the title of one part's pull request. Only the original says whether that is a draft.
func SplitTitle(part split.Part) string {
	return Inert(cmp.Or(draftPrefixes.ReplaceAllString(part.Title, ""), "Changes on "+part.Branch))
}

// SplitBody describes the pull request of one part.
func SplitBody(original forge.Pull, part split.Part, n, of int) string {
	return Paragraphs(fmt.Sprintf("Part %d of %d, split from %s.", n, of, original.Link),
		Bullets(part.Commits, func(c split.Commit) string { return Inert(Code(c.Subject)) }))
}

// BadGrouping explains an error of split.Parse.
func BadGrouping(err error) error {
	return Refuse(func(m Medium) string { return groupingFault(err, m) })
}

func groupingFault(err error, m Medium) string {
	if stale, ok := errors.AsType[*split.StaleError](err); ok {
		return nothingMade + fmt.Sprintf("The pull request has changed since that grouping, which is for %s: its head is now %s. %s for a new one.",
			Short(stale.Was), Short(stale.Now), m.Order("split"))
	}
	faults := strings.Split(err.Error(), "\n")
	if rest := len(faults) - MaxListed; rest > 0 {
		faults = append(faults[:MaxListed], fmt.Sprintf("and %d more", rest))
	}
	return Paragraphs(nothingMade+"The grouping has these faults:", Block(strings.Join(faults, "\n")), "Mend them and try again. "+m.Order("split")+" for a grouping to start from.")
}

// SplitSize refuses a pull request with too few or too many commits.
func SplitSize(commits int) string {
	if commits > split.MaxCommits {
		return fmt.Sprintf("This pull request has %d commits, and a split takes at most %d. Check its base, or squash some of them.", commits, split.MaxCommits)
	}
	return fmt.Sprintf("This pull request has %s, and a split cuts only between commits. Divide the work into several first.", english.Plural(commits, "commit", ""))
}

// SplitNotALine refuses a history whose work is not all in plain commits.
func SplitNotALine(base string) string {
	return "This pull request cannot be split: some of its work is in merge commits, such as a resolved conflict, or in a history of its own. " +
		"Make its history a line with " + Code("git rebase "+ShellWord("origin/"+base)) + ", push it, and try again."
}

// SplitConflict refuses an order in which a commit does not apply.
func SplitConflict(c chain.Commit, files []string) string {
	return Paragraphs(nothingMade+"In that order, "+CommitLine(c)+" conflicts in:", Bullets(files, Code), keepOrder)
}

// SplitEmptied refuses an order that would lose a commit.
func SplitEmptied(c chain.Commit) string {
	return nothingMade + "In that order, " + CommitLine(c) + " would change nothing. " + keepOrder
}

// SplitDiffers refuses an order that applies, but ends in other files.
func SplitDiffers(files []string) string {
	return Paragraphs(nothingMade+"In that order, the top of the chain would differ from the original in:", Bullets(files, Code), keepOrder)
}

// NameFault is why a name cannot be that of a new branch.
type NameFault string

// The faults of a name.
const (
	NameTaken      NameFault = "exists already, with other commits"
	NameOfOriginal NameFault = "is the original branch, which a split leaves as it is"
	NameOfTrunk    NameFault = "is a trunk, and the bot never pushes to one"
	NameInvalid    NameFault = "is not a name that a branch can have"
)

// SplitName refuses a branch's name.
func SplitName(branch string, fault NameFault) error {
	return Refuse(func(m Medium) string {
		return nothingMade + Code(branch) + " " + string(fault) + ". Give another name on its `pr` line. " + m.Order("split") + " for a grouping to start from."
	})
}

// SplitNameNested refuses a name that is a folder of another, or the other way round.
func SplitNameNested(branch, other string) error {
	return SplitName(branch, NameFault("cannot exist in git beside "+Code(other)))
}

// SplitNameUsed refuses the name of another pull request's branch.
func SplitNameUsed(pull forge.Pull) error {
	return SplitName(pull.Branch, NameFault(fmt.Sprintf("is the branch of %s, which is %s", pull.Link, pull.State)))
}

// SplitInterrupted reports that the branches are there, and some pull requests are not.
func SplitInterrupted(branch string, err error) string {
	return Paragraphs("⚠️ **The branches are pushed, but the forge would not open a pull request from "+Code(branch)+":**", Block(err.Error()),
		"Mend that and give the same command again. It makes only what is missing.")
}
