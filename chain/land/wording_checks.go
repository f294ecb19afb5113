package land

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

var basisWording = map[Basis]string{
	NoneApplies: " · no CI applies to it",
	OnOrder:     " · not fully checked, as ordered",
}

// gapWording goes on after the name of a check or a file.
var gapWording = map[Reason]string{
	NotRun:        "applies, but has not run on this head.",
	NotRunYet:     "applies, but has not run on this head.",
	NotPushed:     "applies to its files, but runs only for a push that changes them, and the last did not.",
	SkippedJobs:   "skipped jobs, perhaps only for the former base or for a draft.",
	Dropped:       "would apply, but this pull request deletes or narrows it.",
	Unreadable:    "cannot be read, so it may apply.",
	NotFollowed:   "is to follow one of its workflows, but no run of it surely did so and passed.",
	Hidden:        "sets up CI whose runs the bot may not read.",
	Silent:        "has reported on other commits, but not on this head.",
	NeverReported: "sets up CI, but nothing has reported on this head.",
	Expected:      "is required, and has not begun.",
}

func unchecked(l *Landing) string {
	return render.Paragraphs("The bot cannot tell whether "+l.Stop.Link+" has passed its CI:",
		render.Bullets(l.Stop.Gaps, func(gap Gap) string {
			if gap.Why == NoPipeline {
				return "No pipeline has run for this head and base, and the bot could start none."
			}
			return render.Code(gap.Name) + " " + gapWording[gap.Why]
		}),
		l.Next().Barred,
		fmt.Sprintf("Have that run, then %s If none of it is due, comment `%s --no-checks`: checks that are red, required or under way still count.",
			repeatOrder(l), landCommand(l)))
}

func redCheck(c forge.CheckResult) string {
	if c.Detail == "" {
		return render.Code(c.Name)
	}
	return render.Code(c.Name) + ": " + render.Code(c.Detail)
}

// startCIMessage is that of an empty commit. Its form passes a check for conventional commits.
func startCIMessage(trunk string) string {
	return render.CommitMessage("ci: start the checks for " + trunk)
}

// UnknownMethod refuses the value of --method.
func UnknownMethod(typed string) string {
	return fmt.Sprintf("**Nothing was merged.** %s is no method. `--method` takes %s.", render.Code(typed), anyOf(forge.Methods))
}

func noMethod(l *Landing) string {
	cause := fmt.Sprintf("%s does not take the method %s, by the settings of the repository or the rules of the branch.", render.Code(l.Trunk), render.Code(string(l.Method)))
	if len(l.Stop.Methods) == 0 {
		return cause + " Comment `/harness land` with no `--method`, and with no `land.method` in the settings."
	}
	return fmt.Sprintf("%s Comment `/harness land --method` with %s.", cause, anyOf(l.Stop.Methods))
}

func anyOf(methods []forge.Method) string {
	names := slicesx.Map(methods, func(method forge.Method) string { return render.Code(string(method)) })
	return english.WordSeries(names, "or")
}
