package schedule

import (
	"context"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
)

// Mission loads the mission that someone means on a pull request: the one that
// is named, else the one last planned there, else the branch's.
func (s *Runs) Mission(ctx context.Context, pull forge.Pull, head, named string) (*spec.Spec, error) {
	files := s.Repo.Mirror.FS(ctx, head)
	planned, err := s.lastPlan(ctx, pull.Conversation())
	if err != nil {
		return nil, err
	}
	if named == "" && planned != nil {
		if found, err := spec.Load(files, spec.FolderAt(planned.Request.Spec)); err != nil || found.Mission() != nil {
			return found, err
		}
	}
	hints, snapshot, err := s.hints(ctx, pull, head, spec.Hints{Spec: named})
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
func (s *Runs) lastPlan(ctx context.Context, conversation forge.Conversation) (*run.Run, error) {
	runs, err := s.Lease.RunsOf(ctx, conversation)
	for _, r := range slices.Backward(runs) {
		if r.Kind == run.Plan && r.State == run.Done && !r.Unopened() {
			return r, err
		}
	}
	return nil, err
}

// MissionPull returns the pull request that a plan on an issue opened. It is zero unless that is still open.
func (s *Runs) MissionPull(ctx context.Context, conversation forge.Conversation) (forge.Pull, error) {
	planned, err := s.lastPlan(ctx, conversation)
	if planned == nil || err != nil {
		return forge.Pull{}, err
	}
	pull, err := s.readPull(ctx, planned.Pull.Number)
	if deleted, err := s.deleted(ctx, planned, err); deleted || err != nil || pull.State != forge.Open {
		return forge.Pull{}, err
	}
	return pull, nil
}

// FolderToPlan returns the folder for a new plan on a pull request, or with a zero one on the default branch.
func (s *Runs) FolderToPlan(ctx context.Context, pull forge.Pull, head, named, request string) (spec.Folder, error) {
	hints, snapshot, err := s.hints(ctx, pull, head, spec.Hints{Spec: named})
	if err != nil {
		return spec.Folder{}, err
	}
	folder, err := spec.ChooseToPlan(s.Repo.Mirror.FS(ctx, head), snapshot.Config.Branches, hints)
	if folder.Path != "" || err != nil {
		return folder, err
	}
	numbering := spec.Numbering{Branches: snapshot.Config.Branches}
	for branch, tip := range snapshot.Heads {
		numbering.NoteBranch(branch)
		if tip != "" && (tip == head || snapshot.IsTrunk(branch) || strings.ContainsAny(branch, "0123456789")) {
			numbering.NoteTree(s.Repo.Mirror.FS(ctx, tip))
		}
	}
	open, err := s.Lease.OpenRuns(ctx)
	for _, r := range open { // their folders are on no branch yet
		numbering.Note(spec.FolderAt(r.Request.Spec))
	}
	return numbering.Next(spec.MissionSlug(request)), err
}

// RequireIdle refuses while a run of a conversation is at work on a spec, or has a plan yet to show.
func (s *Runs) RequireIdle(ctx context.Context, conversation forge.Conversation, specPath string) error {
	open, err := s.Lease.OpenRuns(ctx)
	for _, r := range open {
		if r.Concerns(conversation) && (r.Kind == run.Plan || r.State == run.Active && specPath != "" && r.Request.Spec == specPath) {
			return refusal.New(render.MissionBusy(r))
		}
	}
	return err
}

// Admit ties a request for a mission's features to the plan that was approved, or refuses it.
func (s *Runs) Admit(ctx context.Context, request *run.Request, target *spec.Spec) error {
	gate, err := s.Lease.Gate(ctx, target.Path)
	if err != nil {
		return err
	}
	return kinds.Admit(request, target, gate)
}
