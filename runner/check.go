package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/excerpt"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/runner/agent"
)

// maxRewrites is how often the checks' own edits are taken before they must have settled.
const maxRewrites = 2

// A finding is why work was not accepted.
type finding struct {
	// identity is equal for two findings of the same fault.
	identity string
	problem  string // for the agent
	brief    string // for the history and the result
	// undeclared means that a declaration would mend it.
	undeclared bool
}

// check verifies the work and has it reviewed, and decides what comes next.
func (e *execution) check(ctx context.Context, t *turn) (string, error) {
	found, err := e.missingOutputs(ctx)
	if found == nil && err == nil {
		found, err = e.verify(ctx, t)
	}
	if found == nil && err == nil && e.job.Review {
		found, err = e.review(ctx, t)
	}
	if err == nil && e.hasNewSteer() {
		// The work will be another, and gets its own rounds.
		t.State.Checks = 0
		clear(e.failures)
		if found != nil {
			t.State.Problem = found.problem
		}
		return "A maintainer added to the work while it was checked.", nil
	}
	if found != nil && found.undeclared && !t.State.Asked {
		t.State.Asked, t.State.Problem = true, found.problem
		return "The agent is asked why it changed the tests.", err
	}
	t.State.Checks++
	switch limit := e.job.Limits.Steps; {
	case err != nil:
		return "", err
	case found == nil:
		t.State.Done = true
		return "", nil
	case e.failures[found.identity]:
		return "", stop(job.SameFailure, "a repair did not change the failure: %s", found.brief)
	case limit > 0 && t.State.Checks >= limit:
		return "", stop(job.StepLimit, "the step limit of %d was reached: %s", limit, found.brief)
	}
	e.failures[found.identity] = true
	t.State.Problem = found.problem
	return "The work was not accepted: " + found.brief, nil
}

// checkOnly leaves its verdict in the result. A failure is no stop, since nobody is there to mend it.
func (e *execution) checkOnly(ctx context.Context, t *turn) error {
	_, err := e.verify(ctx, t)
	t.State.Done, e.failing = true, ""
	return err
}

// A round is what clean rooms made of one commit.
type round struct {
	commit string
	main   attempt
	// rewritten has the files of the work that the checks changed, and that are now so in the agent's room too.
	rewritten []string
	cross     *crossCheck
	// installedOnTop is as in job.Verification.
	installedOnTop bool
}

// verify gives the verdict on the work's last commit.
func (e *execution) verify(ctx context.Context, t *turn) (*finding, error) {
	v := &e.result.Verify
	// An agent that has only answered about its tests leaves a commit that needs no second round.
	if last := e.round; last != nil && last.commit == e.tree.Head() && !last.main.failed() {
		return e.judge(ctx, last)
	}
	*v, e.failing, e.round = job.Verification{Attempts: v.Attempts}, "", nil
	if len(e.job.Verify) == 0 {
		return nil, nil
	}
	r, err := e.settledRound(ctx, t)
	if r == nil {
		return nil, err
	}
	v.Attempts++
	for _, command := range r.main.commands {
		v.Commands = append(v.Commands, e.sanitize(command, maxReason))
	}
	if err != nil {
		v.Output = lastLines(r.main.output, maxDetail)
		return nil, err
	}
	e.round = r
	return e.judge(ctx, r)
}

// settledRound commits what the checks rewrite, and runs them again on the result.
// Edits that never settle are no formatter's, but a stamp or a log, and are taken back.
func (e *execution) settledRound(ctx context.Context, t *turn) (*round, error) {
	written, declared := e.tree.Head(), e.result.Declared
	var rewritten []string
	for range maxRewrites + 1 {
		r, err := e.runRound(ctx, !e.job.CheckOnly)
		if err != nil || r == nil || r.rewritten == nil {
			e.rewritten = append(e.rewritten, rewritten...)
			return r, err
		}
		rewritten = append(rewritten, r.rewritten...)
		e.draftRepair(t)
		e.draft.only = r.rewritten
		if r.cross.versions != nil && e.isDeclared(r.cross.versions) {
			e.whyChanged = e.result.Declared.Reason // it holds for the formatted tests too
		}
		if err := e.commitRepair(ctx, "the checks' own edits undid the whole task"); err != nil {
			return nil, err
		}
	}
	e.result.Declared = declared
	e.isSetUp = false // its changes to tracked files go too
	if err := e.tree.Switch(context.WithoutCancel(ctx), written); err != nil {
		return nil, err
	}
	if err := e.fillLFS(ctx); err != nil {
		return nil, err
	}
	return e.runRound(ctx, false)
}

// runRound returns nil if no check applies.
func (e *execution) runRound(ctx context.Context, takeRewrites bool) (_ *round, err error) {
	r := &round{commit: e.tree.Head()}
	changed, err := e.tree.ChangedSince(ctx, e.job.Base)
	checks := e.applicableChecks(changed)
	if err != nil || checks == nil {
		return nil, err
	}
	pushed, err := e.withProgress(ctx)
	if err != nil {
		return nil, err
	}
	r.cross, err = e.planCrossCheck(ctx, checks, pushed)
	if err != nil {
		return nil, err
	}
	room, err := e.cleanRoom(ctx, pushed)
	if err != nil {
		return nil, err
	}
	defer room.close()
	r.installedOnTop = room.layers.snapshot != nil && room.layers.snapshot.isOnTop
	if !takeRewrites {
		changed = nil
	}
	rewritten, err := e.runRooms(ctx, r, room, checks, changed)
	if err != nil {
		return r, err
	}
	for _, change := range rewritten {
		r.rewritten = append(r.rewritten, change.Path)
	}
	if rewritten == nil {
		return r, nil
	}
	return r, e.tree.CopyFrom(room.tree, rewritten)
}

// withProgress returns the work as the server will push it, under a commit of progress files. A check may mind those too.
func (e *execution) withProgress(ctx context.Context) (string, error) {
	if e.job.Progress == nil {
		return e.tree.Head(), nil
	}
	edits := slicesx.Map(e.job.Progress, func(file job.File) git.Edit { return git.PutFile(file.Path, file.Data) })
	return e.tree.Variant(ctx, e.tree.Head(), "Record the progress", edits)
}

// runRooms runs the checks, and returns the changed files that the checks rewrote. With none, the room may be closed.
func (e *execution) runRooms(ctx context.Context, r *round, room *room, checks, changed []string) (rewritten []git.FileChange, err error) {
	back, err := e.hideFromCleanRooms()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, back()) }()
	defer r.cross.stop()
	r.cross.startInParallel(ctx)

	began, run := time.Now(), e.asStages(ctx, room, "Verifying")
	var bySetup leftovers
	r.main, err = room.try(e.job.Setup, checks, func(command string, isSetup bool) (outcome, error) {
		ended, err := run(command, isSetup)
		if isSetup && err == nil {
			var changes []git.FileChange
			changes, err = room.tree.ChangesByFolder(ctx)
			bySetup = newLeftovers(changes)
		}
		return ended, err
	})
	if err != nil || r.main.inSetup {
		return nil, err
	}
	rewritten, err = room.tree.ChangesByFolder(ctx)
	rewritten = slices.DeleteFunc(rewritten, func(change git.FileChange) bool {
		return !change.Tracked || !change.IsFile() || bySetup.contains(change) || !slices.Contains(changed, change.Path)
	})
	if len(rewritten) > 0 || err != nil {
		return rewritten, err
	}
	if r.main.failed() {
		return nil, nil
	}
	room.close()
	return nil, r.cross.finish(ctx, time.Since(began))
}

// judge fills in the result's Verification.
func (e *execution) judge(ctx context.Context, r *round) (*finding, error) {
	v := &e.result.Verify
	v.Commit, v.Rewritten, v.InstalledOnTop = r.commit, e.fileList(e.rewritten), r.installedOnTop
	if !r.main.failed() {
		return e.judgeCrossCheck(r.cross), nil
	}
	hint := e.secrets.remove(r.main.hint)
	v.Output = lastLines(r.main.output, maxDetail) + hint
	if !r.main.inSetup && len(e.job.Later) > 0 && (e.job.MustFail || e.mustFail != "") {
		return nil, stop(job.TestsFirst, "%s", e.mustFail)
	}
	e.failing = r.main.command
	left, err := e.uncommittedFiles(ctx, true)
	what := "The check "
	if r.main.inSetup && r.main.command == e.job.Install.Command {
		what = "With your work's files, the install "
	} else if r.main.inSetup {
		what = "In a fresh checkout of your work, the setup "
	}
	brief := e.briefFailure(r.main)
	return &finding{
		identity: brief + fingerprint(r.main.output, e.tree.Dir),
		problem:  fmt.Sprintf("%s%s. %s%s%s", what, brief, r.main.quoted(), hint, uncommittedPrompt(left)),
		brief:    brief,
	}, err
}

func (a attempt) quoted() string {
	return "The end of its output:\n\n" + excerpt.Quoted(lastLines(a.output, promptOutput))
}

// fileList makes a list of files fit for a Verification.
func (e *execution) fileList(files []string) []string {
	files = slicesx.Union(files)
	return slicesx.Map(files[:min(len(files), job.MaxNamed)], func(file string) string { return e.sanitize(file, maxActivity) })
}

func (e *execution) review(ctx context.Context, t *turn) (*finding, error) {
	if err := e.setUp(ctx); err != nil {
		return nil, err
	}
	e.announce("Reviewing")
	request := e.request(e.reviewPrompt())
	request.Prompt += steersPrompt(e.steers.soFar())
	verdict, err := agent.Review(ctx, t.Agent(agent.Func(e.runAgent)), request)
	if err != nil {
		return nil, e.withCause(ctx, job.ReviewFailed, err)
	}
	e.releaseOutput()
	e.result.Verdict = e.sanitize(verdict.Reason, maxDetail)
	if verdict.Accepted {
		return nil, nil
	}
	return &finding{
		identity: fingerprint(verdict.Reason, e.tree.Dir),
		problem:  "A reviewer rejected the change:\n\n" + excerpt.Quoted(verdict.Reason),
		brief:    "the reviewer rejected the change: " + e.sanitize(verdict.Reason, maxReason),
	}, e.discardReviewerEdits(ctx)
}

// fingerprint is equal for two runs that fail in the same way. Paths in the worktree count, even if it lies in a temporary folder.
func fingerprint(output, worktree string) string {
	return excerpt.Fingerprint(strings.ReplaceAll(printable(output), worktree, "."))
}
