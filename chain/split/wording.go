package split

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/internal/comment/render"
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

// Proposal shows a grouping as a whole comment to paste. The grouping has
// a fence of its own, so that the subjects in it mention nobody once it is pasted.
func Proposal(g Grouping) string {
	title := fmt.Sprintf("**This pull request could be a chain of %d.** Nothing has been made yet. Comment `%s` to make it as shown, or paste this with your changes:", len(g.Parts), applyCommand)
	if len(g.Parts) == 1 {
		title = "**No task, phase or folder tells these commits apart.** To cut them yourself, paste this with more `pr` lines:"
	}
	return render.Paragraphs(title, excerpt.Block("text", applyCommand+"\n"+excerpt.Block("text", render.Plain(strings.TrimSuffix(g.Text(), "\n")))),
		"Each `pr BRANCH TITLE` line starts a pull request on top of the one before. Move, add or remove such lines, and move commits, but keep each commit once.")
}

// ProposalIn returns the grouping that a comment from Proposal shows, or "".
func ProposalIn(body string) string {
	if match := shownGrouping.FindStringSubmatch(body); match != nil {
		return match[1]
	}
	return ""
}

// Made answers a split that was applied.
func Made(original forge.Pull, made []forge.Pull) string {
	var lines []string
	for i, pull := range made {
		lines = append(lines, fmt.Sprintf("%d. %s %s on %s", i+1, pull.Link, render.Code(pull.Branch), render.Code(pull.Base)))
	}
	return render.Paragraphs(fmt.Sprintf("**%s is split into a chain of %d.**", original.Link, len(made)), strings.Join(lines, "\n"),
		fmt.Sprintf("%s has exactly the files of %s. That branch and its pull request are untouched: close %s when you no longer need it.",
			made[len(made)-1].Link, render.Code(original.Branch), original.Link))
}

// pullTitle is the title of one part's pull request. Only the original says whether that is a draft.
func pullTitle(part Part) string {
	return render.Inert(cmp.Or(render.NoDraft(part.Title), "Changes on "+part.Branch))
}

// pullBody describes the pull request of one part.
func pullBody(original forge.Pull, part Part, n, of int) string {
	return render.Paragraphs(fmt.Sprintf("Part %d of %d, split from %s.", n, of, original.Link),
		render.Bullets(part.Commits, func(c Commit) string { return render.Inert(render.Code(c.Subject)) }))
}

// badGrouping explains an error of Parse.
func badGrouping(err error) error {
	return render.Refuse(func(m render.Medium) string { return groupingFault(err, m) })
}

func groupingFault(err error, m render.Medium) string {
	if stale, ok := errors.AsType[*StaleError](err); ok {
		return nothingMade + fmt.Sprintf("The pull request has changed since that grouping, which is for %s: its head is now %s. %s for a new one.",
			render.Short(stale.Was), render.Short(stale.Now), m.Order("split"))
	}
	faults := strings.Split(err.Error(), "\n")
	if rest := len(faults) - render.MaxListed; rest > 0 {
		faults = append(faults[:render.MaxListed], fmt.Sprintf("and %d more", rest))
	}
	return render.Paragraphs(nothingMade+"The grouping has these faults:", render.Block(strings.Join(faults, "\n")), "Mend them and try again. "+m.Order("split")+" for a grouping to start from.")
}

// wrongSize refuses a pull request with too few or too many commits.
func wrongSize(commits int) string {
	if commits > MaxCommits {
		return fmt.Sprintf("This pull request has %d commits, and a split takes at most %d. Check its base, or squash some of them.", commits, MaxCommits)
	}
	return fmt.Sprintf("This pull request has %s, and a split cuts only between commits. Divide the work into several first.", english.Plural(commits, "commit", ""))
}

// notLinear refuses a history whose work is not all in plain commits.
func notLinear(remote, base string) string {
	return "This pull request cannot be split: some of its work is in merge commits, such as a resolved conflict, or in a history of its own. " +
		"Make its history a line with " + render.Code("git rebase "+render.ShellWord(cmp.Or(remote, "origin")+"/"+base)) + ", push it, and try again."
}

// conflictInOrder refuses an order in which a commit does not apply.
func conflictInOrder(c chain.Commit, files []string) string {
	return render.Paragraphs(nothingMade+"In that order, "+render.CommitLine(c)+" conflicts in:", render.Bullets(files, render.Code), keepOrder)
}

// emptiedInOrder refuses an order that would lose a commit.
func emptiedInOrder(c chain.Commit) string {
	return nothingMade + "In that order, " + render.CommitLine(c) + " would change nothing. " + keepOrder
}

// differsInOrder refuses an order that applies, but ends in other files.
func differsInOrder(files []string) string {
	return render.Paragraphs(nothingMade+"In that order, the top of the chain would differ from the original in:", render.Bullets(files, render.Code), keepOrder)
}

// nameFault is why a name cannot be that of a new branch.
type nameFault string

// The faults of a name.
const (
	nameTaken      nameFault = "exists already, with other commits"
	nameOfOriginal nameFault = "is the original branch, which a split leaves as it is"
	nameOfTrunk    nameFault = "is a trunk, and the bot never pushes to one"
	nameInvalid    nameFault = "is not a name that a branch can have"
)

// badName refuses a branch's name.
func badName(branch string, fault nameFault) error {
	return render.Refuse(func(m render.Medium) string {
		return nothingMade + render.Code(branch) + " " + string(fault) + ". Give another name on its `pr` line. " + m.Order("split") + " for a grouping to start from."
	})
}

// nestedName refuses a name that is a folder of another, or the other way round.
func nestedName(branch, other string) error {
	return badName(branch, nameFault("cannot exist in git beside "+render.Code(other)))
}

// usedName refuses the name of another pull request's branch.
func usedName(pull forge.Pull) error {
	return badName(pull.Branch, nameFault(fmt.Sprintf("is the branch of %s, which is %s", pull.Link, pull.State)))
}

// interrupted reports that the branches are there, and some pull requests are not.
func interrupted(branch string, err error) string {
	return render.Paragraphs("⚠️ **The branches are pushed, but the forge would not open a pull request from "+render.Code(branch)+":**", render.Block(err.Error()),
		"Mend that and give the same command again. It makes only what is missing.")
}
