package render

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/internal/forge"
)

var bases = map[land.Basis]string{
	land.NoneApplies: " · no CI applies to it",
	land.OnOrder:     " · not fully checked, as ordered",
}

// gaps go on after the name of a check or a file.
var gaps = map[land.Reason]string{
	land.NotRun:      "applies, but has not run on this head.",
	land.NotRunYet:   "applies, but has not run on this head.",
	land.NotPushed:   "applies to its files, but runs only for a push that changes them, and the last did not.",
	land.SkippedJobs: "skipped jobs, perhaps only for the former base or for a draft.",
	land.Dropped:     "would apply, but this pull request deletes or narrows it.",
	land.Unreadable:  "cannot be read, so it may apply.",
	land.NotFollowed: "is to follow one of its workflows, but no run of it surely did so and passed.",
	land.Hidden:      "sets up CI whose runs the bot may not read.",
	land.Silent:      "has reported on other commits, but not on this head.",
	land.Unheard:     "sets up CI, but nothing has reported on this head.",
	land.Expected:    "is required, and has not begun.",
}

func unchecked(l *land.Landing) string {
	return Paragraphs("The bot cannot tell whether "+l.Stop.Link+" has passed its CI:",
		Bullets(l.Stop.Gaps, func(gap land.Gap) string {
			if gap.Why == land.NoPipeline {
				return "No pipeline has run for this head and base, and the bot could start none."
			}
			return Code(gap.Name) + " " + gaps[gap.Why]
		}),
		l.Next().Barred,
		fmt.Sprintf("Have that run, then %s If none of it is due, comment `%s --no-checks`: checks that are red, required or under way still count.",
			repeatOrder(l), landCommand(l)))
}

func redCheck(c forge.CheckResult) string {
	if c.Detail == "" {
		return Code(c.Name)
	}
	return Code(c.Name) + ": " + Code(c.Detail)
}

// StartCIMessage is that of an empty commit. Its form passes a check for conventional commits.
func StartCIMessage(trunk string) string { return CommitMessage("ci: start the checks for " + trunk) }

// UnknownMethod refuses the value of --method.
func UnknownMethod(typed string) string {
	return fmt.Sprintf("**Nothing was merged.** %s is no method. `--method` takes %s.", Code(typed), anyOf(forge.Methods))
}

func noMethod(l *land.Landing) string {
	refusal := fmt.Sprintf("%s does not take the method %s, by the settings of the repository or the rules of the branch.", Code(l.Trunk), Code(string(l.Method)))
	if len(l.Stop.Methods) == 0 {
		return refusal + " Comment `/harness land` with no `--method`, and with no `land.method` in the settings."
	}
	return fmt.Sprintf("%s Comment `/harness land --method` with %s.", refusal, anyOf(l.Stop.Methods))
}

func anyOf(methods []forge.Method) string {
	var names []string
	for _, method := range methods {
		names = append(names, Code(string(method)))
	}
	return english.WordSeries(names, "or")
}
