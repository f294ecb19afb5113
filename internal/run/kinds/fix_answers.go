package kinds

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment"
	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// notDone begins the line of a thread that an agent did not get through. It is asked for the first form, and writes the others too.
var notDone = regexp.MustCompile(`(?i)^\W*(not (yet )?(done|addressed|handled|dealt with)\b|(left open|skipped|todo)\W*$|(left open|skipped|todo)\W+\s)`)

// replies is what the agent of a fix said, by label.
type replies map[string]string

// replies also returns the agent's last message, if no reply has anything of it.
func (g fixDetails) replies(r *run.Run) (said replies, unplaced string) {
	var labels []string
	for i := range g.Checks {
		labels = append(labels, checkLabel(i))
	}
	for i := range g.Threads {
		labels = append(labels, threadLabel(i))
	}
	task := onlyTask(r)
	said = answers(task.TaskResult, labels)
	switch {
	case len(said) > 0:
		return said, ""
	case len(labels) != 1 || len(g.Threads) == 1 && untouched(r.Phases[0].Diff, g.Threads[0].Path):
		return said, task.Answer
	}
	// Words without a label are an answer only where they can be about nothing else.
	return replies{labels[0]: cmp.Or(task.Reason, task.Answer)}, ""
}

func (said replies) dealsWith(thread int) bool {
	words := said[threadLabel(thread)]
	return words != "" && !notDone.MatchString(words)
}

func (g fixDetails) tally(said replies) render.FixTally {
	tally := render.FixTally{Checks: len(g.Checks), Threads: len(g.Threads)}
	for i := range g.Threads {
		if said.dealsWith(i) {
			tally.DealtWith++
		}
	}
	return tally
}

// rewordFix keeps a commit, whose message was written before the work, from claiming threads that were passed over.
func rewordFix(ctx context.Context, repo *git.Repo, by git.Committer, r *run.Run, work run.Work) (run.Work, *job.Stop, error) {
	g, err := Details[fixDetails](r)
	said, _ := g.replies(r)
	tally := g.tally(said)
	if err != nil || tally.DealtWith == tally.Threads {
		return work, nil, err
	}
	claimed := render.WorkSubject(r, tally.Whole().Message())
	work, err = reword(ctx, repo, by, work, func(c git.Commit) string {
		if c.Subject() != claimed {
			return c.Message
		}
		return render.WorkSubject(r, tally.Message()) + strings.TrimPrefix(c.Message, claimed)
	})
	return work, nil, err
}

// answerThreads waits for work that is published. A run that stopped leaves its threads to its retry.
func answerThreads(ctx context.Context, site Site, r *run.Run) error {
	g, err := Details[fixDetails](r)
	if err != nil || r.State != run.Done {
		return err
	}
	said, unplaced := g.replies(r)
	phase := &r.Phases[0]
	var lines []string
	for i, name := range g.Checks {
		lines = append(lines, render.CheckOutcome(name, said[checkLabel(i)]))
	}
	open, self, err := openThreads(ctx, site.Reviews, r.Pull.Number)
	if err != nil && !errors.Is(err, forge.ErrNotFound) {
		return err
	}
	for i, thread := range g.Threads {
		outcome := render.ThreadOutcome{Path: thread.Path, Line: thread.Line, Words: said[threadLabel(i)], Untouched: untouched(phase.Diff, thread.Path)}
		at := slices.IndexFunc(open, func(t forge.Thread) bool { return t.ID == thread.ID })
		switch marker := comment.AnswerMarker(thread.UpTo, r.ID); {
		case thread.ID == "":
			lines = append(lines, render.SummaryOutcome(outcome.Words))
			continue
		case at < 0:
			outcome.Fate = render.ThreadClosed
		case comment.Marked(open[at], self, marker):
			outcome.Fate = render.ThreadAnswered
		case said.dealsWith(i):
			outcome.Fate, err = reply(ctx, site, r, thread.ID, marker+outcome.Reply(phase.Commits))
			if err != nil {
				return err
			}
		case comment.Answered(open[at], self, thread.UpTo):
			outcome.Fate = render.ThreadAnsweredBefore
		default:
			outcome.Fate = render.ThreadPassedOver
		}
		lines = append(lines, outcome.String())
	}
	r.Account = render.FixAccount(lines, unplaced, g.LeftOut)
	if len(phase.Tasks) > 0 {
		r.Subject = g.tally(said).String()
		phase.Tasks[0].Title = r.Subject
	}
	return nil
}

// untouched reports whether work is known to have changed other files, and not this one.
func untouched(diff *run.Diff, path string) bool {
	return diff != nil && path != "" && diff.Files == len(diff.Listed) &&
		!slices.ContainsFunc(diff.Listed, func(file git.FileStat) bool { return file.Path == path })
}

func reply(ctx context.Context, site Site, r *run.Run, thread, text string) (render.ThreadFate, error) {
	_, err := site.Reviews.Reply(ctx, r.Pull.Conversation(), thread, text)
	if forge.Permanent(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Int("pr", r.Pull.Number).Msg("The forge does not take the reply to a review thread")
		return render.ThreadLocked, nil
	}
	return render.ThreadAnswered, err
}
