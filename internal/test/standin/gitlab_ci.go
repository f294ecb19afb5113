package standin

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// GitLabCIFile must be in a commit for GitLabCI to apply to it. Its text is not read.
const GitLabCIFile = ".gitlab-ci.yml"

// pushPipelineLimit is how many branches of one push get a pipeline.
const pushPipelineLimit = 4

// GitLabCI is what a project's CI configuration means. Nothing runs the jobs: Report ends them.
// A project that has none, but has Gate.Checks, runs those on each branch by a file that is kept elsewhere.
type GitLabCI struct {
	Jobs []PipelineJob
	// Include is a project that whoever starts a pipeline must be a Reader of.
	Include *Repo
	// Invalid, if set, is the error in the configuration.
	Invalid       string
	MergedResults bool
}

// text has only the jobs' names, and their rules on drafts.
func (ci GitLabCI) text() (text string) {
	for _, j := range ci.Jobs {
		text += j.Name + ":\n"
		if j.UnlessDraft {
			text += "  rules:\n  - if: $CI_MERGE_REQUEST_DRAFT != \"true\"\n"
		}
	}
	return text
}

// PipelineJob is a job in the configuration.
type PipelineJob struct {
	Name string
	// On are the sources that its rules admit: by default FromPush and FromAPI.
	On []Source
	// Target confines it to the merge requests that are aimed at that branch.
	Target string
	// UnlessDraft keeps it from the pipelines of a draft.
	UnlessDraft          bool
	Manual, AllowFailure bool
	// Starts makes it a bridge to a child pipeline with these jobs, or to one In another project.
	Starts []PipelineJob
	In     *Repo
	// Depend gives a bridge the result of what it starts. Otherwise it passes at once.
	Depend bool
}

// Source is what started a pipeline.
type Source string

// The sources of pipelines.
const (
	FromPush    Source = "push"
	FromAPI     Source = "api"
	FromRequest Source = "merge_request_event"
	FromOutside Source = "external"
	fromParent  Source = "parent_pipeline"
	fromProject Source = "pipeline"
)

// gitlabProject is what only GitLab keeps of a repository.
type gitlabProject struct {
	*Repo
	ci        *GitLabCI
	pipelines []*pipeline // oldest first
	heads     map[*pull]*pipeline
	gateJobs  []string
	pushIndex int
	// backlog is nil unless the workers are held.
	backlog     []func()
	mergeHook   string
	mergeErrors map[*pull]string
}

func (r *Repo) onGitLab() *gitlabProject {
	g := r.forge.gitlabProjects[r]
	if g == nil {
		g = &gitlabProject{Repo: r, heads: map[*pull]*pipeline{}, mergeErrors: map[*pull]string{}}
		r.forge.gitlabProjects[r] = g
	}
	if g.ci == nil && !slices.Equal(g.gateJobs, r.rules.Gate.Checks) {
		g.gateJobs = r.rules.Gate.Checks
		for _, p := range slicesx.Filter(r.pulls, func(p *pull) bool { return p.State == forge.Open && p.source == r }) {
			g.create(&pipeline{source: FromPush, ref: p.Branch, head: p.Head, by: p.Author})
		}
	}
	return g
}

// SetGitLabCI applies to the pipelines that are made from now on.
func (r *Repo) SetGitLabCI(ci GitLabCI) {
	defer r.forge.lock()()
	r.onGitLab().ci = &ci
}

// HoldPipelines puts off the pipelines that GitLab makes in the background.
func (r *Repo) HoldPipelines() (release func()) {
	defer r.forge.lock()()
	g := r.onGitLab()
	g.backlog = []func(){}
	return func() {
		defer r.forge.lock()()
		backlog := g.backlog
		g.backlog = nil
		for _, work := range backlog {
			work()
		}
	}
}

func (g *gitlabProject) inBackground(work func()) {
	if g.backlog == nil {
		work()
	} else {
		g.backlog = append(g.backlog, work)
	}
}

// react does to the pipelines what follows from a change.
func (g *gitlabProject) react(c change) {
	switch p := c.pull; c.what {
	case pushed:
		if g.pushIndex < pushPipelineLimit && c.move.To != "" {
			g.inBackground(func() { g.create(&pipeline{source: FromPush, ref: c.move.Branch, head: c.move.To, by: c.by}) })
		}
		g.pushIndex = (g.pushIndex + 1) % c.pushSize
	case opened, synchronized:
		g.inBackground(func() { g.refreshRequest(p, c.by, false) })
	case retargeted:
		if p.timeline[len(p.timeline)-1].name == "automatic_base_change_succeeded" {
			delete(g.heads, p)
		} else {
			g.inBackground(func() { g.refreshRequest(p, c.by, true) })
		}
	case enqueued:
		g.create(g.trial(p, c.by, "train", g.usualMethod()))
	case dequeued:
		if head := g.heads[p]; head != nil && head.ref == requestRef(p, "train") && p.State == forge.Open {
			head.cancel()
		}
	case reported:
		g.take(c.status)
	default:
	}
}

// refreshRequest leaves out the pipelines of outsiders, which run in their forks.
func (g *gitlabProject) refreshRequest(p *pull, by *User, again bool) {
	found := g.headFor(p)
	if g.roleOf(by) >= Writer && (again || found == nil || found.pull == nil) {
		g.create(g.forRequest(p, by))
	}
	g.link(p)
}

func requestRef(p *pull, kind string) string {
	return fmt.Sprintf("refs/merge-requests/%d/%s", p.Number, kind)
}

func (g *gitlabProject) forRequest(p *pull, by *User) *pipeline {
	if g.ci != nil && g.ci.MergedResults {
		return g.trial(p, by, "merge", MergeCommit)
	}
	return &pipeline{source: FromRequest, ref: requestRef(p, "head"), head: p.Head, pull: p, by: by}
}

// trial runs on the head alone if that cannot be merged.
func (g *gitlabProject) trial(p *pull, by *User, kind string, method Method) *pipeline {
	made := &pipeline{source: FromRequest, ref: requestRef(p, "head"), head: p.Head, pull: p, by: by}
	if commit, err := p.land(g.branches[p.Base], method); err == nil && g.readHistory(commit) == nil {
		made.ref, made.commit = requestRef(p, kind), commit
	}
	return made
}

var skipCI = regexp.MustCompile(`(?i)\[(ci[ _-]skip|skip[ _-]ci)\]`)

const (
	noConfiguration = "Missing CI config file"
	noJobs          = "The resulting pipeline would have been empty. Review the rules configuration for the relevant jobs."
)

// blob is empty if there is no such file.
func (g *gitlabProject) blob(commit, path string) string {
	id, _ := g.git("", "rev-parse", "--verify", commit+":"+path)
	return id
}

// plan gives a pipeline its jobs, or its result if it ends at once. It returns why there is to be none.
func (g *gitlabProject) plan(p *pipeline) (refusal string) {
	p.commit = cmp.Or(p.commit, p.head)
	var ci GitLabCI
	switch {
	case g.ci == nil && len(g.gateJobs) > 0:
		for _, name := range g.gateJobs {
			ci.Jobs = append(ci.Jobs, PipelineJob{Name: name})
		}
	case g.ci == nil || g.blob(p.commit, GitLabCIFile) == "":
		return noConfiguration
	default:
		ci = *g.ci
	}
	switch {
	case p.source != FromAPI && skipCI.MatchString(g.forge.history[p.commit].subject):
		p.ended = "skipped"
	case ci.Include != nil && ci.Include.roleOf(p.by) < Reader:
		p.ended, p.fault = "failed", fmt.Sprintf("Project `%s` not found or access denied! Make sure any includes in the pipeline configuration are correctly defined.", ci.Include.name)
	case ci.Invalid != "":
		p.ended, p.fault = "failed", ci.Invalid
	default:
		p.wanted = slicesx.Filter(ci.Jobs, func(j PipelineJob) bool {
			admitted := slices.Contains(j.On, p.source) || j.On == nil && p.pull == nil
			drafted := j.UnlessDraft && p.pull != nil && p.pull.Draft
			return admitted && !drafted && (j.Target == "" || p.pull != nil && p.pull.Base == j.Target)
		})
		if len(p.wanted) == 0 {
			return noJobs
		}
	}
	return ""
}

// create keeps a pipeline with a fault in its configuration, unless the API for branches asked for it.
func (g *gitlabProject) create(p *pipeline) (refusal string) {
	refusal = g.plan(p)
	if refusal == "" && p.source == FromAPI {
		refusal = p.fault
	}
	if refusal != "" {
		return refusal
	}
	g.add(p)
	for _, request := range g.pulls {
		if request == p.pull || p.pull == nil && request.Branch == p.ref && request.Head == p.head {
			g.link(request)
		}
	}
	if p.ended != "" {
		g.emit(change{what: pipelineChanged, by: p.by, pipeline: p})
	}
	return ""
}

func (g *gitlabProject) add(p *pipeline) *pipeline {
	p.id, p.repo, p.created = g.forge.nextID(), g.Repo, time.Now()
	g.pipelines = append(g.pipelines, p)
	for _, wanted := range p.wanted {
		j := &pipelineJob{PipelineJob: wanted, id: g.forge.nextID(), status: "pending"}
		switch {
		case wanted.Manual:
			j.status = "manual"
		case wanted.In != nil:
			j.downstream = wanted.In.onGitLab().add(&pipeline{source: fromProject, ref: DefaultBranch, commit: wanted.In.branches[DefaultBranch], by: p.by, wanted: wanted.Starts})
		case wanted.Starts != nil:
			j.downstream = g.add(&pipeline{source: fromParent, ref: p.ref, commit: p.commit, by: p.by, wanted: wanted.Starts})
		}
		p.jobs = append(p.jobs, j)
	}
	return p
}

// of lists a merge request's pipelines: its own before those of its branch, and the newest first.
func (g *gitlabProject) of(request *pull) []*pipeline {
	all := slices.Concat(
		slicesx.Filter(g.pipelines, func(p *pipeline) bool {
			return p.pull == nil && p.head != "" && p.ref == request.Branch && request.source == g.Repo
		}),
		slicesx.Filter(g.pipelines, func(p *pipeline) bool { return p.pull == request }))
	slices.Reverse(all)
	return all
}

func (g *gitlabProject) headFor(request *pull) *pipeline {
	return find(g.of(request), func(p *pipeline) bool { return p.head == request.Head })
}

// link leaves the pipeline of an older head in place, until the new one has any.
func (g *gitlabProject) link(request *pull) {
	if found := g.headFor(request); found != nil {
		g.heads[request] = found
	}
}
