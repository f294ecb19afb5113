package kinds

import (
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/mission"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// featureDetails is what a run over a mission keeps: the digest of the feature that its last job was for.
type featureDetails struct {
	Feature string `json:"feature"`
}

var errUnapproved = refusal.Errorf(`The mission's plan, as it is now, has not been approved. "approve" does that, and first shows a plan that has changed.`)

var errReplanned = refusal.Errorf(`This feature was changed, removed or put back to planning while it was worked on, so its work is not published. "approve" shows the plan as it is now.`)

// Admit ties a request for the features of a mission to its approved plan. Any other spec needs none.
func Admit(request *run.Request, s *spec.Spec, gate mission.Gate) error {
	if m := s.Mission(); m != nil {
		request.Plan = gate.ApprovedDigest(m)
	}
	return checkApproved(s, *request)
}

// checkApproved comes before each job, since a plan can change while it is carried out.
func checkApproved(s *spec.Spec, request run.Request) error {
	m := s.Mission()
	if m == nil && request.Plan == "" || m != nil && m.Status != mission.Planning && m.Digest() == request.Plan {
		return nil
	}
	return errUnapproved
}

// addFeatureRules adds to a job what a mission asks of its one feature.
func addFeatureRules(j *job.Job, s *spec.Spec, r *run.Run, assignments []spec.Assignment) error {
	m := s.Mission()
	if m == nil || len(assignments) == 0 {
		return nil
	}
	feature, _ := m.Feature(assignments[0].ID)
	if j.Tasks == nil { // it is only checked again, perhaps with a repair
		j.Context = assignments[0].Prompt + "\n\n" + j.Context
	}
	for _, artifact := range feature.Artifacts {
		j.Outputs = append(j.Outputs, job.Output{Places: s.Places(artifact)})
	}
	j.Notes, j.Criteria, j.Review = s.File(spec.NotesFile), feature.Criteria, j.Review || feature.Criteria != ""
	return SetDetails(r, featureDetails{feature.Digest()})
}

// replanned reports whether a run's mission no longer asks for the feature that it worked on. task is that as it is listed now, or nil.
func replanned(s *spec.Spec, r *run.Run, task *tasklist.Task) bool {
	m := s.Mission()
	if m == nil {
		return r.Request.Plan != ""
	} else if task == nil || m.Status == mission.Planning {
		return true
	}
	feature, _ := m.Feature(task.ID)
	worked, err := Details[featureDetails](r)
	return err != nil || worked.Feature != feature.Digest()
}
