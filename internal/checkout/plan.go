package checkout

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
	"github.com/agentharness/agent-harness/runner/profile"
)

// noPull stands for the terminal, in place of a pull request's number, in a checkout's gates.
const noPull = 0

// Planner plans and starts one mission in a checkout.
type Planner struct {
	*Checkout
	// Request has --spec as its Spec.
	Request run.Request
	// Unattended means that nobody will answer a question.
	Unattended bool

	// folder is zero until a step has found or made it.
	folder spec.Folder
}

// MissionReport is where a step has left a mission.
type MissionReport struct {
	Spec spec.Folder `json:"spec"`
	// Mission is nil if planning stopped short.
	Mission *mission.Mission `json:"mission"`
	// Run is the work that the step did, if it did any.
	Run *run.Run `json:"run,omitempty"`
	// Changed says that the step was not taken, since the plan was not the one last shown.
	Changed bool `json:"changed,omitempty"`
	// Unanswered says why answers that were given in advance were not used.
	Unanswered string `json:"unanswered,omitempty"`
}

// Err is not nil if the step fell short.
func (r MissionReport) Err() error {
	if r.Changed {
		return refusal.Errorf("The plan had changed since it was shown.")
	}
	if r.Unanswered != "" {
		return refusal.Errorf("%s", r.Unanswered)
	}
	return RunReport{Run: r.Run}.Err()
}

// awaitsPerson reports whether the report shows a plan or its questions.
func (r MissionReport) awaitsPerson() bool {
	return r.Run == nil || r.Run.Kind == kinds.Plan && r.Run.State == run.Done
}

func (r MissionReport) print(p *printer) {
	switch {
	case r.Changed:
		p.linef("%s\n\n%s", inTerminal(render.PlanChanged), inTerminal(render.Mission(r.Spec, r.Mission, render.Terminal)))
	case r.Run == nil && r.Mission.Status == mission.Complete:
		p.linef("%s", render.MissionComplete)
	case r.awaitsPerson():
		p.markdown(render.Mission(r.Spec, r.Mission, render.Terminal))
	default:
		RunReport{Run: r.Run}.print(p)
		if r.Mission != nil && r.Mission.Status == mission.Complete {
			p.headingf("%s", render.MissionComplete)
		}
	}
}

// Plan has the user's agent plan a mission. On a trunk, that gets a branch. With no objective, it shows the plan that there is.
func (p *Planner) Plan(ctx context.Context, objective string) (MissionReport, error) {
	objective = strings.TrimSpace(objective)
	if objective == "" {
		return p.show(ctx, nil)
	}
	if err := p.chooseFolder(ctx, objective); err != nil {
		return MissionReport{}, err
	}
	return p.plan(ctx, mission.Brief{Request: objective})
}

// Revise has the plan changed.
func (p *Planner) Revise(ctx context.Context, change string) (MissionReport, error) {
	change = strings.TrimSpace(change)
	if change == "" {
		return MissionReport{}, refusal.Errorf("Say what should change.")
	}
	if _, err := p.mission(ctx); err != nil {
		return MissionReport{}, err
	}
	return p.plan(ctx, mission.Brief{Revision: change})
}

// Answer stores the answers to the open questions, and goes on planning.
func (p *Planner) Answer(ctx context.Context, text string) (MissionReport, error) {
	return p.answer(ctx, func(m *mission.Mission) ([]mission.Clarification, error) { return m.Answer(text, strings.TrimSpace) })
}

// AnswerInAdvance follows Plan. If the answers do not fit what was asked, its report stands, and says so.
func (p *Planner) AnswerInAdvance(ctx context.Context, planned MissionReport, text string) (MissionReport, error) {
	if len(planned.Mission.Questions) == 0 {
		planned.Unanswered = `No question was asked, so --answer was not used. "revise" adds to the plan, and "approve" takes it as it is.`
	} else if _, misfit := planned.Mission.Answer(text, strings.TrimSpace); misfit != nil {
		planned.Unanswered = "--answer was not used. " + misfit.Error()
	}
	if planned.Unanswered != "" {
		return planned, nil
	}
	return p.Answer(ctx, text)
}

func (p *Planner) answer(ctx context.Context, read func(*mission.Mission) ([]mission.Clarification, error)) (MissionReport, error) {
	s, err := p.mission(ctx)
	if err != nil {
		return MissionReport{}, err
	}
	m := s.Mission()
	if len(m.Questions) > 0 {
		if report, err := p.showIfChanged(ctx, m); report.Changed || err != nil {
			return report, err
		}
	}
	answers, err := read(m)
	if err != nil {
		return MissionReport{}, err
	}
	if err := p.lockAndUpdateSpec(ctx, s.Folder, func(s *spec.Spec) error { return s.Clarify(answers) }); err != nil {
		return MissionReport{}, err
	}
	return p.plan(ctx, m.Answered(answers))
}

// Approve starts the features of the plan that was shown.
func (p *Planner) Approve(ctx context.Context) (MissionReport, error) {
	s, err := p.mission(ctx)
	if err != nil {
		return MissionReport{}, err
	}
	m := s.Mission()
	if report, err := p.showIfChanged(ctx, m); report.Changed || err != nil {
		return report, err
	}
	if _, _, err := p.lastStopped(ctx); err != nil { // no branch is there to work on
		return MissionReport{}, err
	}
	if err := p.lockAndUpdateSpec(ctx, s.Folder, (*spec.Spec).Approve); err != nil {
		return MissionReport{}, err
	}
	if err := p.updateGate(ctx, s.Path, func(g *mission.Gate) { g.Approve(noPull, m.Digest(), time.Now()) }); err != nil {
		return MissionReport{}, err
	}
	ran, err := p.Run(ctx, filepath.Join(p.Root, s.Path), "all", p.Request)
	if err != nil {
		return MissionReport{}, err
	}
	m, err = spec.ReadMission(p.files.FS(), s.Folder)
	return MissionReport{Spec: s.Folder, Mission: m, Run: ran.Run}, err
}

func (p *Planner) plan(ctx context.Context, brief mission.Brief) (MissionReport, error) {
	branch, _, err := p.lastStopped(ctx)
	if err != nil {
		return MissionReport{}, err
	}
	brief.Unattended = p.Unattended
	request := run.Request{Spec: p.folder.Path, Agent: profile.Name(cmp.Or(p.Request.Agent, p.Config.Agents.Default))}
	r, err := kinds.Planning(newRunID(), forge.Pull{Branch: branch}, request, brief)
	if err == nil {
		err = p.runToEnd(ctx, r)
	}
	if err != nil || r.State != run.Done {
		return MissionReport{Spec: p.folder, Run: r}, err
	}
	return p.show(ctx, r)
}

// show reads the plan for a report, and remembers it as the one that the user has seen.
func (p *Planner) show(ctx context.Context, r *run.Run) (MissionReport, error) {
	s, err := p.mission(ctx)
	if err != nil {
		return MissionReport{}, err
	}
	m := s.Mission()
	return MissionReport{Spec: s.Folder, Mission: m, Run: r}, p.updateGate(ctx, s.Path, func(g *mission.Gate) { g.Show(noPull, m.Digest(), time.Now()) })
}

func (p *Planner) showIfChanged(ctx context.Context, m *mission.Mission) (MissionReport, error) {
	remembered, err := p.memory()
	if err != nil {
		return MissionReport{}, err
	}
	if gate := remembered.Gates[p.folder.Path]; gate.WasShown(noPull, m.Digest(), time.Now()) {
		return MissionReport{}, nil
	}
	report, err := p.show(ctx, nil)
	report.Changed = true
	return report, err
}
