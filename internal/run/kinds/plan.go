package kinds

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

// Plan is the kind of run that writes a mission's plan, and changes nothing else but its notes.
const Plan run.Kind = "plan"

var planRecipe = Recipe{Job: planJob, Spec: planSpec, Adopt: adoptPlan, Finish: showPlan, Wording: render.PlanWording,
	SpecFile: func(*spec.Spec) string { return spec.MissionFile }}

// planDetails is what a planning run keeps.
type planDetails struct {
	mission.Brief
	// Fault is what is wrong with the agent's last draft.
	Fault string `json:"fault,omitempty"`
	// Message is for the commit of the plan.
	Message string `json:"message,omitempty"`
	// Digest and Account are those of the plan that was adopted.
	Digest  string `json:"digest,omitempty"`
	Account string `json:"account,omitempty"`
}

// Planning returns a run that plans the mission in request.Spec.
func Planning(id string, pull forge.Pull, request run.Request, brief mission.Brief) (*run.Run, error) {
	if err := CheckLength(brief.Request + brief.Revision); err != nil {
		return nil, err
	}
	r := New(id, Plan, pull, request)
	r.Subject = "the plan"
	setOnlyTask(r, request.Spec)
	return r, SetDetails(r, planDetails{Brief: brief})
}

func planJob(ctx context.Context, in Input) (*job.Job, error) {
	r, folder := in.Run, spec.FolderAt(in.Run.Request.Spec)
	p, err := Details[planDetails](r)
	if err != nil {
		return nil, err
	}
	if in.Work.Head == in.Work.Base { // the draft is gone
		p.Fault = ""
	}
	j := newJob(in)
	p.Message = in.commits().Work(r, planSubject(p.Brief), render.Trailer{Key: "Spec", Value: folder.Name})
	skipChecks(&j)
	j.Only = []string{folder.File(spec.MissionFile), folder.File(spec.NotesFile)}
	j.Outputs = []job.Output{{Places: j.Only[:1]}}
	assign(&j, in, folder.Path, "Draft the plan", planPrompt(folder, p.Brief, p.Fault))
	return &j, SetDetails(r, p)
}

// planSpec reads the branch, since the work so far may have a draft that cannot be read.
func planSpec(ctx context.Context, in Input) (*spec.Spec, error) {
	files, folder := in.Git.FS(ctx, in.Work.Base), spec.FolderAt(in.Run.Request.Spec)
	p, err := Details[planDetails](in.Run)
	if err != nil {
		return nil, err
	}
	s, err := spec.Load(files, folder)
	if err != nil {
		return nil, err
	}
	if _, err := spec.ReadNotes(files, folder); err != nil {
		return nil, err
	}
	if m := s.Mission(); m != nil && m.Status != mission.Planning && p.Revision == "" {
		return nil, refusal.Errorf(`The mission in %s has been approved since. "revise" changes its plan.`, folder.Path)
	} else if m != nil && p.Answers != nil {
		err = s.Clarify(p.Answers)
	}
	return s, err
}

// adoptPlan takes only the plan and the notes from the work, and commits them
// anew. A draft that cannot be used goes back to the agent, and reaches no pull request.
func adoptPlan(ctx context.Context, repo *git.Repo, by git.Committer, r *run.Run, work run.Work) (run.Work, *job.Stop, error) {
	folder := spec.FolderAt(r.Request.Spec)
	p, err := Details[planDetails](r)
	if err != nil {
		return work, nil, err
	}
	m, files, err := readDraft(repo.FS(ctx, work.Base), repo.FS(ctx, work.Head), folder, p.Brief)
	if refusal.Is(err) {
		return sendBack(r, p, work, err)
	} else if err != nil {
		return work, nil, err
	}
	p.Fault, p.Digest, p.Account = "", m.Digest(), render.Mission(folder, m, render.Forge)
	if err := SetDetails(r, p); err != nil {
		return work, nil, err
	}
	base, err := repo.ReadCommit(ctx, work.Base)
	if err != nil {
		return work, nil, err
	}
	c := git.Commit{Tree: base.Tree, Parents: []string{base.ID}, Message: cmp.Or(p.Message, render.CommitMessage(planSubject(p.Brief)))}
	for _, file := range files {
		c.Tree, err = repo.PutFile(ctx, c.Tree, file.Path, file.Data)
		if err != nil {
			return work, nil, err
		}
	}
	if c.Tree == base.Tree {
		return run.Work{Base: base.ID, Head: base.ID}, nil, nil
	}
	c, err = repo.WriteCommit(ctx, c, by)
	return run.Work{Base: base.ID, Head: c.ID}, nil, err
}

func sendBack(r *run.Run, p planDetails, work run.Work, fault error) (run.Work, *job.Stop, error) {
	attempts, repeated := len(r.Current().Sessions), p.Fault == fault.Error()
	p.Fault = fault.Error()
	if err := SetDetails(r, p); err != nil {
		return work, nil, err
	}
	if repeated || attempts >= r.Limits.Steps {
		return work, &job.Stop{Cause: run.CannotGoOn, Detail: render.PlanRefused(attempts)}, nil
	}
	return work, nil, ErrAgain
}

// readDraft returns the plan that an agent's draft comes to, and the files that hold it.
func readDraft(before, after fs.FS, folder spec.Folder, brief mission.Brief) (*mission.Mission, []spec.File, error) {
	file := folder.File(spec.MissionFile)
	earlier, err := spec.ReadMission(before, folder)
	if err != nil {
		return nil, nil, err
	} else if earlier != nil {
		earlier.Clarify(brief.Answers)
	}
	m, err := spec.ReadMission(after, folder)
	if err != nil {
		return nil, nil, err
	} else if m == nil {
		return nil, nil, document.Errorf(file, 0, "the file is missing")
	}
	m.Objective = cmp.Or(m.Objective, brief.Request)
	m.Propose(earlier)
	switch {
	case brief.Unattended && len(m.Questions) > 0:
		return nil, nil, document.Errorf(file, 0, "it has questions, and nobody is there to answer them")
	case len(m.Questions)+len(m.Features) == 0:
		return nil, nil, document.Errorf(file, 0, `it has no features under "tasks", and no new questions`)
	}
	data := m.Bytes()
	m, err = spec.ParseMission(file, data)
	if err != nil { // as each later reader will have it
		return nil, nil, err
	}
	notes, err := planNotes(before, after, folder, cmp.Or(brief.Request, brief.Revision))
	if notes == nil {
		return m, []spec.File{{Path: file, Data: data}}, err
	}
	return m, []spec.File{{Path: file, Data: data}, {Path: folder.File(spec.NotesFile), Data: notes}}, err
}

// planNotes keeps a person's own words for later agents, whatever the plan makes of them.
func planNotes(before, after fs.FS, folder spec.Folder, asked string) ([]byte, error) {
	old, oldErr := spec.ReadNotes(before, folder)
	notes, err := spec.ReadNotes(after, folder)
	if notes == nil {
		notes = old
	}
	if !strings.Contains(string(notes), asked) {
		notes = []byte(strings.TrimLeft(strings.TrimRight(string(notes), "\n")+"\n\nAsked for: "+asked+"\n", "\n"))
	}
	return notes, errors.Join(oldErr, err)
}

// showPlan gives the run its account: the plan, which people have then seen, or what is wrong with the draft.
func showPlan(ctx context.Context, site Site, r *run.Run) error {
	p, err := Details[planDetails](r)
	if r.State == run.Done {
		r.Account = p.Account
	} else if p.Fault != "" {
		r.Account = render.DraftFault(p.Fault)
	}
	if r.State != run.Done || p.Digest == "" || r.Unopened() {
		return err
	}
	if r.Layer != nil { // the run's own comment is on the issue
		if err := site.Board.Put(ctx, r.Pull.Conversation(), "plan-"+r.ID, r.Account); err != nil {
			return err
		}
	}
	return site.UpdateGate(ctx, r.Request.Spec, func(g *mission.Gate) { g.Show(r.Pull.Number, p.Digest, time.Now().UTC()) })
}
