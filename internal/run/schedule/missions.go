package schedule

import (
	"context"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

// Missions finds the mission that a command means, and readies its draft in the end.
type Missions struct {
	scope
	pulls pullLookup
	specs Specs
	notes notes
}

// Load loads the mission that someone means on a pull request: the one that
// is named, else the one last planned there, else the branch's.
func (m Missions) Load(ctx context.Context, pull forge.Pull, head, named string) (*spec.Spec, error) {
	files := m.repo.Mirror.FS(ctx, head)
	planned, err := m.lastPlan(ctx, pull.Conversation())
	if err != nil {
		return nil, err
	}
	if named == "" && planned != nil {
		if found, err := spec.Load(files, spec.FolderAt(planned.Request.Spec)); err != nil || found.Mission() != nil {
			return found, err
		}
	}
	hints, snapshot, err := m.specs.hints(ctx, pull, head, spec.Hints{Spec: named})
	if err != nil {
		return nil, err
	}
	folder, err := spec.ChooseMission(files, snapshot.Config.Branches, hints)
	if err != nil {
		return nil, err
	}
	found, err := spec.Load(files, folder)
	if err == nil {
		_, err = found.RequireMission()
	}
	return found, err
}

// lastPlan returns the last planning run of a conversation that wrote a plan, or nil.
func (m Missions) lastPlan(ctx context.Context, conversation forge.Conversation) (*run.Run, error) {
	runs, err := m.lease.RunsOf(ctx, conversation)
	for _, r := range slices.Backward(runs) {
		if r.Kind == kinds.Plan && r.State == run.Done && !r.Unopened() {
			return r, err
		}
	}
	return nil, err
}

// Pull returns the pull request that a plan on an issue opened. It is zero unless that is still open.
func (m Missions) Pull(ctx context.Context, conversation forge.Conversation) (forge.Pull, error) {
	planned, err := m.lastPlan(ctx, conversation)
	if planned == nil || err != nil {
		return forge.Pull{}, err
	}
	pull, err := m.pulls.read(ctx, planned.Pull.Number)
	if deleted, err := m.pulls.deleted(ctx, planned, err); deleted || err != nil || pull.State != forge.Open {
		return forge.Pull{}, err
	}
	return pull, nil
}

// FolderToPlan returns the folder for a new plan on a pull request, or with a zero one on the default branch.
func (m Missions) FolderToPlan(ctx context.Context, pull forge.Pull, head, named, request string) (spec.Folder, error) {
	hints, snapshot, err := m.specs.hints(ctx, pull, head, spec.Hints{Spec: named})
	if err != nil {
		return spec.Folder{}, err
	}
	folder, err := spec.ChooseToPlan(m.repo.Mirror.FS(ctx, head), snapshot.Config.Branches, hints)
	if folder.Path != "" || err != nil {
		return folder, err
	}
	numbering := spec.Numbering{Branches: snapshot.Config.Branches}
	for branch, tip := range snapshot.Heads {
		numbering.NoteBranch(branch)
		if tip != "" && (tip == head || snapshot.IsTrunk(branch) || strings.ContainsAny(branch, "0123456789")) {
			numbering.NoteTree(m.repo.Mirror.FS(ctx, tip))
		}
	}
	open, err := m.lease.OpenRuns(ctx)
	for _, r := range open { // their folders are on no branch yet
		numbering.Note(spec.FolderAt(r.Request.Spec))
	}
	return numbering.Next(spec.MissionSlug(request)), err
}

// RequireIdle refuses while a run of a conversation is at work on a spec, or has a plan yet to show.
func (m Missions) RequireIdle(ctx context.Context, conversation forge.Conversation, specPath string) error {
	open, err := m.lease.OpenRuns(ctx)
	for _, r := range open {
		if r.Concerns(conversation) && (r.Kind == kinds.Plan || r.State == run.Active && specPath != "" && r.Request.Spec == specPath) {
			return refusal.New(render.MissionBusy(r))
		}
	}
	return err
}

// ReadyIfComplete readies the draft that a plan opened, if a commit has a complete mission in a folder. It is safe to repeat.
func (m Missions) ReadyIfComplete(ctx context.Context, pull int, commit string, folder spec.Folder) error {
	if has, err := m.repo.Obtain(ctx, commit, ""); !has {
		return err
	}
	plan, err := spec.ReadMission(m.repo.Mirror.FS(ctx, commit), folder)
	if err != nil && !refusal.Is(err) {
		return err
	} else if plan == nil || plan.Status != mission.Complete {
		return nil
	}
	err = m.notes.ready(ctx, pull, render.WithoutMissionDraftNote)
	if forge.Permanent(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Int("pr", pull).Msg("The forge refused to ready the draft of a complete mission")
		return nil
	}
	return err
}

// readyAfter readies the draft that a plan opened, if a run has left its mission complete.
func (m Missions) readyAfter(ctx context.Context, r *run.Run) error {
	if r.Conversation().IsIssue() || r.State != run.Done || r.Request.Plan == "" || r.Unopened() {
		return nil
	}
	return m.ReadyIfComplete(ctx, r.Conversation().Pull, r.Pull.Head, spec.FolderAt(r.Request.Spec))
}
