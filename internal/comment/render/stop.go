package render

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

var causes = map[job.Cause]string{
	job.AgentMissing:    "The runner cannot start the agent's program. The operator must install it, or name it in `HARNESS_AGENT_<NAME>`.",
	job.NoSandbox:       "The runner has no working sandbox.",
	job.ImageFailed:     "The runner cannot use `run.image`.",
	job.InstallFailed:   "`run.install` failed.",
	job.SetupFailed:     "`run.setup` failed.",
	job.MCPFailed:       "The agent cannot have the servers in `run.mcp`.",
	job.AgentFailed:     "The agent failed.",
	job.NothingChanged:  "The agent changed nothing, and did not declare that no change is needed.",
	job.NeedsPerson:     "The agent says that this needs a person.",
	job.SameFailure:     "The work failed its check in the same way twice, so the run stopped early.",
	job.ReviewFailed:    "The reviewing agent gave no verdict, which is not a pass.",
	job.ContextOverflow: "The agent ran out of context, even after fresh starts. Split the task.",
	job.MemoryLimit:     "The job went over its memory limit, the runner's `HARNESS_JOB_MEMORY`.",
	job.DiskLimit:       "The job went over its disk limit, the runner's `HARNESS_JOB_DISK`.",
	job.ProcessLimit:    "The job went over its limit on processes, the runner's `HARNESS_JOB_PROCESSES`.",
	job.DiskFull:        "The job nearly filled the runner's disk, which had less room than `HARNESS_JOB_DISK` allows.",
	job.SecretInWork:    "The agent wrote one of the runner's secrets into these files, so their changes were discarded.",
	job.FilteredFile:    "The agent wrote files that git stores through a filter that the bot cannot run here, such as git-crypt, so they were discarded: a person must add them.",
	job.InSubmodule:     "The agent changed files inside these submodules. Those belong to other repositories, so the changes were discarded.",
	job.LFSRefused:      "These files belong in Git LFS and could not be stored there, so no commit has their changes.",
	job.TooLarge:        "A run takes files, and changes in all, of up to 100 MiB. What went over that was discarded. If it is generated, have git ignore it.",
	job.TestsFirst:      "These tests are meant to fail until later tasks are done, so they cannot be verified alone. A retry does the next tasks too, and verifies all of it together.",
	run.Undone:          "A repair took back all that these tasks had changed, so they are not done.",
	job.Cancelled:       "The run was cancelled.",
	job.RunnerFailed:    "The runner failed.",
	run.DailyCap:        "Today's runs have used up the operator's daily token cap, `HARNESS_DAILY_TOKENS`. It starts afresh at midnight UTC.",
	run.BadBundle:       "The runner's bundle was refused.",
	run.ProtectedPath:   "The agent changed a protected path.",
	run.BranchMoved:     "The branch moved during the run, and the work conflicts with it in these files.",
	run.PushRefused:     "The forge refused the push.",
	run.NotReached:      "The work that this is built on stopped short.",
	run.CannotGoOn:      "The run cannot go on.",
}

// PlainCause is a sentence without anyone else's text. Each limit names its setting.
func PlainCause(r *run.Run) string {
	switch r.Stop.Cause {
	case job.StepLimit:
		return fmt.Sprintf("The work still failed its check at the limit of %s, `run.maxSteps`.", english.Plural(r.Limits.Steps, "attempt", ""))
	case job.TimeLimit:
		return fmt.Sprintf("The phase reached its time limit of %s, `run.timeout`.", r.Limits.Timeout)
	case job.ModelUnavailable:
		return fmt.Sprintf("The model was overloaded, rate-limited or out of reach, and the phase was still waiting for it at its time limit of %s, `run.timeout`.", r.Limits.Timeout)
	case job.Stalled:
		return fmt.Sprintf("The agent was silent for %s, the stall limit `run.stall`.", r.Limits.Stall)
	case job.TokenLimit:
		return fmt.Sprintf("The run reached its limit of %s tokens, `run.maxTokens`.", humanize.Comma(r.Limits.Tokens))
	default:
		if sentence, known := causes[r.Stop.Cause]; known {
			return sentence
		}
		return causes[job.RunnerFailed]
	}
}

// BlockedReason is one plain line for state.yaml.
func BlockedReason(r *run.Run) string {
	reason := strings.ReplaceAll(PlainCause(r), "`", "")
	if r.Stop.Cause == job.NeedsPerson {
		words := []rune(excerpt.OneLine(Plain(r.Stop.Detail)))
		reason += " " + string(words[:min(len(words), maxInlineRunes)])
	}
	return reason
}

func explainStop(r *run.Run) string {
	if r.Stop.Cause == run.CannotGoOn {
		return r.Stop.Detail
	}
	parts := []string{"**" + PlainCause(r) + "**"}
	var verify job.Verification
	if phase := r.Current(); phase != nil {
		verify = phase.Verify
	}
	failed := len(verify.Commands) > 0 && !verify.Passed
	detail := strings.TrimSpace(r.Stop.Detail)
	if detail != "" && (!failed || !strings.Contains(detail, strings.TrimSpace(verify.Output)) || verify.Output == "") {
		show := Block
		if r.Stop.Cause == job.NeedsPerson || r.Stop.Cause == job.NothingChanged {
			show = mediumOf(r).agentText
		}
		parts = append(parts, show(detail))
	}
	if failed {
		parts = append(parts, failedCheck(verify))
	}
	if failed && verify.FailedBefore {
		parts = append(parts, "It already failed before the agent began.")
	}
	return Paragraphs(append(parts, howToAnswer(r))...)
}

const noRetry = "A retry would stop here again."

// Deleted is the cause of a stop that no retry gets past, and so gives its own remedy.
func Deleted(gone forge.Conversation) string {
	if gone.IsIssue() {
		return fmt.Sprintf("**Issue %d was deleted,** and this work was asked for there. %s Ask for what is left on another issue.", gone.Issue, noRetry)
	}
	return fmt.Sprintf("**Pull request %d was deleted,** and this work needs it. %s "+
		"Repeat the command that began the work, on an issue or pull request that is still open: it does what is left.", gone.Pull, noRetry)
}

func cannotRetry(r *run.Run) bool {
	return r.Stop != nil && r.Stop.Cause == run.CannotGoOn && strings.Contains(r.Stop.Detail, noRetry)
}

// Cause says, in Markdown, why a run stopped. Stop.Detail may say more, unless the cause is run.CannotGoOn.
func Cause(r *run.Run) string {
	if r.Stop.Cause == run.CannotGoOn && r.Stop.Detail != "" {
		return r.Stop.Detail
	}
	return PlainCause(r)
}
