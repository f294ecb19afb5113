package kinds

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// Resolve is the kind of run that resolves a restack conflict. Its work goes on
// a rough restack, a commit with the conflicts left in, and only the files that
// it ends in are used. When a side moves, the work is carried to a new rough
// restack as any run's is to a new head.
const Resolve run.Kind = "resolve"

var resolveRecipe = Recipe{Onto: roughRestack, Job: resolveJob, Check: checkResolution, Push: pushResolution, Finish: finishResolve}

const (
	maxConflicts = 200
	// markerCheck runs with the repository's checks, so that an agent hears of a marker that it missed.
	markerCheck = "! git grep -I -n -E '" + git.OwnMarkers + "'"
)

var errOvertaken = errors.New("a branch moved, or a steer came, while its resolution was being pushed")

// resolution is what a resolve run keeps.
type resolution struct {
	// Latest is the rough restack of the branches as last seen, and Base the branch that it is on.
	Latest git.Rough `json:"latest"`
	Base   string    `json:"base"`
	// Rough is the rough restack of the last job, which began at Start with the conflicts in Open.
	Rough git.Rough `json:"rough"`
	Start string    `json:"start,omitempty"`
	Open  []string  `json:"open,omitempty"`
	// Why has the agent's words on each file.
	Why map[string]string `json:"why,omitempty"`
	// Decided has, for each conflict without markers, the versions of both sides and of the choice between them.
	Decided map[string][]string `json:"decided,omitempty"`
	// Restacked is a push that may or may not have happened, and Account what to say if it did.
	Restacked *run.Push `json:"restacked,omitempty"`
	Account   string    `json:"account,omitempty"`
}

func roughRestack(ctx context.Context, site Site, r *run.Run, _ string) (string, error) {
	d, err := Details[resolution](r)
	if err != nil {
		return "", err
	}
	conflict, err := site.Chains.Conflict(ctx, r.Pull)
	if err != nil {
		return "", err
	}
	fits, err := conflict.Fits(ctx, d.Latest)
	if !fits && err == nil {
		d.Latest, err = conflict.Rough(ctx)
	}
	if err != nil {
		return "", err
	}
	if err := refuseOversized(d.Latest); err != nil {
		return "", err
	}
	d.Base, r.Subject = conflict.Base, render.ResolveSubject(conflict.Base)
	return d.Latest.Commit, SetDetails(r, d)
}

func refuseOversized(rough git.Rough) error {
	if len(rough.Conflicts) > maxConflicts {
		return refusal.New(render.ConflictForAPerson(fmt.Sprintf("are more than the %d that an agent is given", maxConflicts), rough.Paths()))
	}
	return refuseAny(rough, "are too large to be searched for markers, or have names that are not UTF-8",
		func(path string) bool { return rough.Conflict(path).Huge || !utf8.ValidString(path) })
}

func refuseAny(rough git.Rough, why string, is func(path string) bool) error {
	if paths := slices.DeleteFunc(rough.Paths(), func(path string) bool { return !is(path) }); len(paths) > 0 {
		return refusal.New(render.ConflictForAPerson(why, paths))
	}
	return nil
}

func resolveJob(ctx context.Context, in Input) (*job.Job, error) {
	d, err := Details[resolution](in.Run)
	if err != nil {
		return nil, err
	}
	if err := refuseAny(d.Latest, "are protected", in.Protects); err != nil {
		return nil, err
	}
	d.noteAnswers(onlyTask(in.Run))
	d.Rough, d.Start, d.Restacked = d.Latest, in.Work.Head, nil
	d.Open, err = d.unresolved(ctx, in.Git)
	if err != nil {
		return nil, err
	}
	j, err := oneTaskJob(ctx, in, d.Rough.Paths(), describeRestack(d.Base, d.Rough))
	if err != nil {
		return nil, err
	}
	changed, err := d.Rough.Changes(ctx, in.Git)
	if err != nil {
		return nil, err
	}
	for i, check := range j.Verify {
		if check.AppliesTo(changed) { // the runner counts only the agent's changes
			j.Verify[i].Paths = nil
		}
	}
	j.Conflicts = d.Rough.Paths()
	j.Verify = slices.Insert(j.Verify, 0, job.Check{Command: markerCheck})

	switch task := onlyTask(in.Run); {
	case d.Rough.Conflicts == nil:
		in.Run.Current().Tasks = []run.Task{{Title: "the conflict", TaskResult: job.TaskResult{ID: string(Resolve),
			Outcome: job.NoChangeNeeded, Reason: "the commits conflict one by one, but not as a whole"}}}
	case d.Open != nil || !task.Finished():
		assign(j, in, strings.Join(d.Rough.Paths(), ", "), "Resolve the conflict", resolvePrompt(d.Rough, d.Open))
	}
	return j, SetDetails(in.Run, d)
}

func (d *resolution) noteAnswers(task run.Task) {
	why := map[string]string{}
	maps.Copy(why, d.Why)
	maps.Copy(why, answers(task.TaskResult, d.Open))
	d.Why = why
}

// unresolved lists the files that have markers at Start, or a conflict that nobody has decided.
func (d *resolution) unresolved(ctx context.Context, repo *git.Repo) (open []string, err error) {
	open, err = repo.MarkersLeft(ctx, d.Rough, d.Start)
	if err != nil {
		return nil, err
	}
	for _, c := range d.Rough.Conflicts {
		versions, err := repo.Versions(ctx, c.Path, d.Rough.Onto, d.Rough.Head, d.Start)
		if err != nil {
			return nil, err
		}
		if c.Hunks == 0 && !slices.Equal(versions, d.Decided[c.Path]) && !slices.Contains(open, c.Path) {
			open = append(open, c.Path)
		}
	}
	return open, nil
}

func checkResolution(ctx context.Context, repo *git.Repo, r *run.Run, work run.Work) (*job.Stop, error) {
	stop := func(why string) *job.Stop { return &job.Stop{Cause: run.CannotGoOn, Detail: why} }
	d, err := Details[resolution](r)
	if err != nil {
		return nil, err
	}
	d.noteAnswers(onlyTask(r))
	undecided, err := d.decide(ctx, repo, onlyTask(r), work.Head)
	if err := errors.Join(err, SetDetails(r, d)); err != nil {
		return nil, err
	}
	if marked, err := repo.MarkersLeft(ctx, d.Rough, work.Head); err != nil {
		return nil, err
	} else if marked != nil {
		return stop(render.MarkersLeft(marked)), nil
	}
	if undecided != nil {
		return stop(render.Undecided(undecided)), nil
	}
	left, err := repo.ChangedPaths(ctx, git.Span{From: d.Rough.Onto, To: work.Head})
	if len(left) == 0 && err == nil {
		r.Current().Restart() // so that a retry asks the agent again
		return stop(render.ResolvedToNothing(d.Base)), nil
	}
	return nil, err
}

// decide records the choices in conflicts without markers, where an untouched
// file proves nothing. It returns those that the agent passed over.
func (d *resolution) decide(ctx context.Context, repo *git.Repo, task run.Task, head string) (undecided []string, err error) {
	changed, err := repo.ChangedPaths(ctx, git.Span{From: d.Start, To: head})
	if err != nil {
		return nil, err
	}
	said := answers(task.TaskResult, d.Open)
	tended := func(path string) bool { return slices.Contains(changed, path) || said[path] != "" }
	d.Decided = map[string][]string{}
	for _, c := range d.Rough.Conflicts {
		switch {
		case c.Hunks > 0:
		case slices.Contains(d.Open, c.Path) && task.Outcome != job.NoChangeNeeded && !tended(c.Path) && !slices.ContainsFunc(c.With, tended):
			undecided = append(undecided, c.Path)
		default:
			d.Decided[c.Path], err = repo.Versions(ctx, c.Path, d.Rough.Onto, d.Rough.Head, head)
			if err != nil {
				return nil, err
			}
		}
	}
	return undecided, nil
}

func pushResolution(ctx context.Context, site Site, r *run.Run) error {
	d, err := Details[resolution](r)
	if err != nil {
		return err
	}
	pushed := false
	if d.Restacked != nil {
		pushed, err = site.Chains.Reached(ctx, r.Pull, d.Restacked.Head)
	}
	if !pushed && err == nil && !r.Steering.Owed() {
		pushed, err = d.push(ctx, site, r)
	}
	if err != nil {
		return err
	}
	if !pushed {
		r.Pushing = nil // the next pass carries the work to where the branches are then
		return errors.Join(errOvertaken, site.Save(ctx, r))
	}
	r.Pushing, r.Account = d.Restacked, d.Account
	return nil
}

func (d *resolution) push(ctx context.Context, site Site, r *run.Run) (bool, error) {
	conflict, err := site.Chains.Conflict(ctx, r.Pull)
	if err != nil {
		return false, err
	}
	if fits, err := conflict.Fits(ctx, d.Rough); !fits || err != nil {
		return false, err
	}
	done, err := conflict.Rewrite(ctx, d.Rough, r.Pushing.Head)
	if err != nil {
		return false, err
	}
	d.Restacked = &run.Push{Head: done.Head, Commits: slicesx.Map(done.Copies, run.CommitOf)}
	d.Account, err = d.account(ctx, site.Repo.Mirror, r.Pushing.Head)
	if err != nil {
		return false, err
	}
	if err := SetDetails(r, d); err != nil {
		return false, err
	}
	if err := site.Save(ctx, r); err != nil {
		return false, err
	}
	return conflict.Push(ctx, done)
}

// account shows what the resolution in head makes of each conflict.
func (d *resolution) account(ctx context.Context, repo *git.Repo, head string) (string, error) {
	work := git.Span{From: d.Rough.Commit, To: head}
	var choices []render.Choice
	for _, c := range d.Rough.Conflicts {
		versions, err := repo.Versions(ctx, c.Path, d.Rough.Onto, d.Rough.Head, head)
		if err != nil {
			return "", err
		}
		choice := render.Choice{Path: c.Path, Onto: versions[0], Head: versions[1], Resolved: versions[2], Why: d.Why[c.Path]}
		if choice.Resolved != "" && !c.Binary {
			diff, whole, err := repo.Patch(ctx, work, []string{c.Path}, render.MaxChoiceDiffBytes)
			if err != nil {
				return "", err
			}
			choice.Diff, choice.Cut = diff, !whole
		}
		choices = append(choices, choice)
	}
	changed, err := repo.ChangedPaths(ctx, work)
	others := slices.DeleteFunc(changed, func(path string) bool { return d.Rough.Conflict(path).Path != "" })
	return render.Resolution(choices, others), err
}

// finishResolve keeps the marker check from passing for one of the repository's.
func finishResolve(_ context.Context, _ Site, r *run.Run) error {
	verify := &r.Phases[0].Verify
	if !verify.Passed && slices.Equal(verify.Commands, []string{markerCheck}) && r.Stop != nil &&
		(r.Stop.Cause == job.SameFailure || r.Stop.Cause == job.StepLimit) {
		r.Stop = &job.Stop{Cause: run.CannotGoOn, Detail: render.MarkersLeft(strings.Split(strings.TrimSpace(verify.Output), "\n"))}
	}
	verify.Commands = slices.DeleteFunc(verify.Commands, func(command string) bool { return command == markerCheck })
	verify.FailedBefore = false // with the conflicts in, it could hardly pass
	return nil
}
