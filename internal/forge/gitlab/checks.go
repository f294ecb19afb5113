package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gl "github.com/xanzy/go-gitlab"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/forge/rest"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// wholePipeline names the check that stands for the head pipeline itself.
const wholePipeline = "pipeline"

// ciResults is what CI says of one head.
type ciResults struct {
	source, head string
	headPipelines
	checks []rest.Check
	// ran is set if the lead is a verdict, or will be: it was not skipped, nor taken off a train.
	ran bool
	// branchRan is set if the branch's pipeline has jobs.
	branchRan bool
	// held is set if the head pipeline cannot succeed through the bot's own doing: a status under its name, or access that it once lacked.
	held bool
	// jobs names all jobs of the pipelines themselves, and projects has the project of each job with a log.
	jobs     map[string]bool
	projects map[int64]int
}

func hasState(checks []rest.Check, state forge.StatusState) bool {
	return slices.ContainsFunc(checks, func(c rest.Check) bool { return c.State == state })
}

func allPassed(checks []rest.Check) bool {
	return !hasState(checks, forge.Pending) && !hasState(checks, forge.Failure)
}

// readCIOf is readCI for a merge request that has not been read yet.
func (c *client) readCIOf(ctx context.Context, number int, head string) (ciResults, error) {
	s, project, err := c.detailsAndProject(ctx, number)
	if err != nil {
		return ciResults{}, err
	}
	return c.readCI(ctx, s, project, head)
}

// readCI reads the head pipeline with all that it started. Where a branch pipeline runs beside
// it, that adds the jobs which it lacks, and so do statuses from outside.
func (c *client) readCI(ctx context.Context, s details, project *gl.Project, head string) (t ciResults, err error) {
	t = ciResults{source: s.Source, head: head, jobs: map[string]bool{}, projects: map[int64]int{}}
	if project.BuildsAccessLevel == gl.DisabledAccessControl {
		return t, nil
	}
	t.headPipelines, err = c.pipelinesOf(ctx, s, head)
	if err != nil {
		return t, err
	}
	read := jobLists{}
	outside, err := c.outsideStatuses(ctx, read, head, t.request.Commit)
	if err != nil {
		return t, err
	}
	if lead := t.lead(); lead.exists() && (!lead.onTrain() || lead.Status != "canceled") {
		joined := slices.ContainsFunc(outside, func(status commitStatus) bool { return status.isIn(lead) })
		if err := c.addLead(ctx, &t, read, joined); err != nil {
			return t, err
		}
	}
	for _, p := range []pipeline{t.branch, t.pushed} {
		if _, err := c.addJobs(ctx, &t, read, p); err != nil {
			return t, err
		}
	}
	t.branchRan = len(read[t.branch.ID]) > 0
	if len(read[t.pushed.ID]) == 0 {
		t.pushed = pipeline{}
	}
	for _, status := range latest(outside) {
		if forge.OwnStatus(status.Name) {
			t.held = t.held || status.isIn(s.Pipeline) && stateOf(status.Status) != forge.Success
		} else {
			t.checks = append(t.checks, status.check())
		}
	}
	return t, nil
}

// addLead does not trust the status of a pipeline that statuses have joined: GitLab sums them up with the jobs, or alone if it has none.
func (c *client) addLead(ctx context.Context, t *ciResults, read jobLists, joined bool) error {
	lead := t.lead()
	jobs, err := c.addJobs(ctx, t, read, lead)
	if err != nil {
		return err
	}
	whole := newCheck(wholePipeline, lead.Status, lead.URL, forge.FromRun)
	if joined {
		whole = newCheck(wholePipeline, "success", lead.URL, forge.FromRun)
	}
	if len(jobs) == 0 {
		fault, fixed, err := c.faultOf(ctx, lead, t.source, t.head)
		switch {
		case err != nil:
			return err
		case fixed:
			t.held = true
			return nil
		case fault != "":
			whole.State, whole.Detail, whole.Summary = forge.Failure, fault, fault
		case joined || lead.Status == "skipped":
			return nil
		}
	}
	t.ran, t.checks = true, withWhole(t.checks, whole)
	return nil
}

// withWhole adds the check for a pipeline or a bridge if all has passed, or if none of its parts shows why it has not.
func withWhole(parts []rest.Check, whole rest.Check) []rest.Check {
	shown := hasState(parts, whole.State)
	if whole.State == forge.Success {
		shown = !allPassed(parts)
	}
	if shown {
		return parts
	}
	return append(parts, whole)
}

// addJobs adds the checks of a pipeline's jobs whose names are new, and returns all its jobs.
func (c *client) addJobs(ctx context.Context, t *ciResults, read jobLists, p pipeline) ([]job, error) {
	jobs, err := read.of(ctx, c, p)
	if err != nil {
		return nil, err
	}
	for _, j := range jobs {
		if t.jobs[j.Name] {
			continue
		}
		t.jobs[j.Name] = true
		checks, err := c.checksOf(ctx, t, p, j)
		if err != nil {
			return nil, err
		}
		t.checks = append(t.checks, checks...)
	}
	return jobs, nil
}

// checksOf follows a bridge even if that does not wait for what it starts, and so has passed already.
func (c *client) checksOf(ctx context.Context, t *ciResults, in pipeline, j job) ([]rest.Check, error) {
	if j.AllowFailure {
		return nil, nil
	}
	check := newCheck(j.Name, j.Status, j.URL, forge.FromJob)
	check.Summary = cmp.Or(strings.ReplaceAll(j.Reason, "_", " "), check.Detail)
	if !j.bridge {
		check.Job, t.projects[j.ID] = j.ID, c.in(in.Project).id
	}
	if !j.Downstream.exists() {
		return []rest.Check{check}, nil
	}
	if check.State == forge.Success {
		check = newCheck(j.Name, j.Downstream.Status, j.Downstream.URL, forge.FromJob)
	}
	jobs, err := c.jobsOf(ctx, j.Downstream)
	if err != nil {
		return nil, err
	}
	var parts []rest.Check
	for _, below := range jobs {
		below.Name = j.Name + " / " + below.Name
		checks, err := c.checksOf(ctx, t, j.Downstream, below)
		if err != nil {
			return nil, err
		}
		parts = append(parts, checks...)
	}
	return withWhole(parts, check), nil
}

func newCheck(name, status, url string, source forge.Source) rest.Check {
	check := rest.Check{CheckResult: forge.CheckResult{Name: name, State: stateOf(status), URL: url, Source: source}}
	switch status {
	case "manual":
		check.Detail = "It is a manual job, which a person must start."
	case "canceled":
		check.Detail, check.Cancelled = "It was cancelled.", true
	}
	return check
}

// jobLists has the jobs of the pipelines that were read, by their ids.
type jobLists map[int64][]job

func (read jobLists) of(ctx context.Context, c *client, p pipeline) (jobs []job, err error) {
	if _, known := read[p.ID]; p.exists() && !known {
		read[p.ID], err = c.jobsOf(ctx, p)
	}
	return read[p.ID], err
}

// faultOf tells why GitLab could not give a pipeline its jobs, if the configuration is the cause.
// fixed means that the bot lacked access to an include then, and has it now.
func (c *client) faultOf(ctx context.Context, listed pipeline, branch, head string) (fault string, fixed bool, err error) {
	p, _, err := send[pipeline](ctx, c.in(listed.Project), http.MethodGet, fmt.Sprintf("pipelines/%d", listed.ID), nil)
	if rest.Hidden(err) {
		return "", false, nil
	}
	if err != nil || !deniedInclude.MatchString(p.Fault) {
		return p.Fault, false, err
	}
	self, err := c.Self(ctx)
	if err != nil || self.ID != p.By.ID {
		return p.Fault, false, err
	}
	now, err := c.planOfPush(ctx, branch, head)
	return explainInclude(p.Fault), now.known, err
}

func (c *client) FailedChecks(ctx context.Context, number int, commit string) ([]forge.FailedCheck, error) {
	t, err := c.readCIOf(ctx, number, commit)
	if err != nil {
		return nil, err
	}
	return rest.Failures(ctx, t.checks, func(job int64) (string, error) { return c.log(ctx, t.projects[job], job) })
}

// log reads another project's only if anyone could: an agent may repeat it to people who are not members there.
func (c *client) log(ctx context.Context, project int, job int64) (string, error) {
	if project != c.id {
		other, err := c.in(project).settings(ctx)
		if err != nil || other.Visibility != gl.PublicVisibility || !other.PublicJobs || other.BuildsAccessLevel != gl.EnabledAccessControl {
			return "", err
		}
	}
	return c.forge.wire.Log(ctx, fmt.Sprintf("api/v4/projects/%d/jobs/%d/trace", project, job), http.Header{"Private-Token": {c.forge.token}})
}

var _ forge.Pipelines = (*client)(nil)

// SetStatus sets none. It would join the commit's pipeline, and could hold that up or turn it green.
func (c *client) SetStatus(context.Context, forge.Status) error { return nil }

// SetCheck sets none, like SetStatus.
func (c *client) SetCheck(context.Context, forge.Check) error { return nil }

// ChecksOn has the newest job or status of each name, whichever pipeline that is in. It does not tell the two apart.
func (c *client) ChecksOn(ctx context.Context, commit string) ([]forge.CheckResult, error) {
	statuses, err := list[commitStatus](ctx, c, "repository/commits/"+commit+"/statuses")
	if rest.Hidden(err) { // the project has CI/CD turned off
		return nil, nil
	}
	newestFirst := rest.Distinct(statuses, func(s commitStatus) int64 { return -s.ID })
	return rest.Results(slicesx.Map(latest(newestFirst), commitStatus.check)), err
}

// RerunChecks leaves the jobs of other projects alone, in which the asker may have no rights.
func (c *client) RerunChecks(ctx context.Context, number int, commit string, names []string) (started []string, err error) {
	t, err := c.readCIOf(ctx, number, commit)
	for _, check := range t.checks {
		if check.State != forge.Failure || check.Job == 0 || t.projects[check.Job] != c.id || !slices.Contains(names, check.Name) {
			continue
		}
		if _, _, err := send[job](ctx, c, http.MethodPost, fmt.Sprintf("jobs/%d/retry", check.Job), nil); err != nil {
			return started, err
		}
		started = append(started, check.Name)
	}
	return started, err
}
