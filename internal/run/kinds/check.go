package kinds

import "github.com/agentharness/agent-harness/internal/run/job"

// CheckJob makes the job that verifies in.Work as the new head of another branch, with no agent.
// changed has the paths in which that differs from the old head. It is nil if no check applies to those.
func CheckJob(in Input, branch string, changed []string) *job.Job {
	usual := newJob(in)
	j := job.Job{
		ID: usual.ID, Repo: usual.Repo, RootImage: usual.RootImage, Branch: branch, Ref: in.Run.CheckRef(), Base: usual.Base, Start: usual.Start, CheckOnly: true,
		Agent: usual.Agent, Install: usual.Install, Setup: usual.Setup, Limits: usual.Limits, Author: usual.Author, NoCrossCheck: usual.NoCrossCheck, TestPaths: usual.TestPaths,
	}
	if phase := in.Run.Current(); phase.Verify.OnlyWithChangedTests() {
		j.Declared = &job.Declaration{Reason: phase.Verify.Reason}
	}
	for _, check := range usual.Verify {
		if check.AppliesTo(changed) { // the runner would count only the last commit's
			j.Verify = append(j.Verify, job.Check{Command: check.Command})
		}
	}
	if j.Verify == nil {
		return nil
	}
	return &j
}
