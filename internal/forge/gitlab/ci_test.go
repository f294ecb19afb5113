package gitlab_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/test/forgetest"
	"github.com/agentharness/agent-harness/internal/test/standin"
)

type (
	config = standin.GitLabCI
	jobs   = []standin.PipelineJob
)

var (
	onRequests = []standin.Source{standin.FromRequest}
	onPushes   = []standin.Source{standin.FromPush}

	branchCI  = config{Jobs: jobs{{Name: "unit"}}}
	requestCI = config{Jobs: jobs{{Name: "unit", On: onRequests}}}
	mergedCI  = config{Jobs: requestCI.Jobs, MergedResults: true}
)

// project has the merge request under test, from b. Its parent is from a.
type project struct {
	*forgetest.Scene
	t *testing.T
}

const parent, child = 1, 2

func newProject(t *testing.T, ci config) project {
	p := project{newScene(t), t}
	if ci.Jobs != nil {
		p.Commit("main", "", standin.GitLabCIFile)
		p.Repo.SetGitLabCI(ci)
	}
	p.Open("a", "main")
	p.Open("b", "a")
	return p
}

func (p project) head() string { return p.Repo.Head("b") }

func (p project) ends(state forge.StatusState, names ...string) {
	for _, name := range names {
		p.Repo.Report(p.Writer, standin.Result{Commit: p.head(), Name: name, State: state, Log: name + " says so\n"})
	}
}

func (p project) status(by *standin.User, name string, state forge.StatusState) {
	p.Repo.Report(by, standin.Result{Commit: p.head(), Name: name, State: state})
}

func (p project) push(by *standin.User, message string) {
	_, err := p.Repo.Commit(by, standin.Commit{Branch: "b", Message: message})
	require.NoError(p.t, err)
}

// pushUnnoticed moves b as the last of a push that is too large.
func (p project) pushUnnoticed() {
	checkout := forgetest.Clone(p.t, p.Repo.CloneURL(), forge.Credentials{Username: "writer", Password: p.Writer.Token})
	checkout.Git("checkout", "b")
	checkout.Git("push", "origin", "b:a1", "b:a2", "b:a3", "b:a4")
	checkout.Commit("more.txt", "more\n")
	checkout.Git("push", "origin", "b", "b:a1", "b:a2", "b:a3", "b:a4")
}

func (p project) mustSucceed() { p.Repo.Guard("main", standin.Gate{Checks: []string{"any"}}) }

// mergeParent has GitLab retarget the child itself.
func (p project) mergeParent() {
	p.Repo.SetRules(standin.Rules{AutoDelete: true})
	require.NoError(p.t, p.Repo.Merge(p.Writer, parent, standin.MergeCommit))
}

// retarget is the bot's own, whose pipeline GitLab has yet to make.
func (p project) retarget() (release func()) {
	release = p.Repo.HoldPipelines()
	time.Sleep(time.Millisecond) // GitLab's times are no finer
	require.NoError(p.t, p.Client.Retarget(p.t.Context(), child, "main"))
	return release
}

// privateInclude has the bot push while it cannot read the project that is returned.
func (p project) privateInclude(ci config) *standin.Repo {
	var err error
	ci.Include, err = p.CreateRepo("team/templates")
	require.NoError(p.t, err)
	ci.Include.Grant(p.Bot, standin.Outsider)
	p.Repo.SetGitLabCI(ci)
	p.push(p.Bot, "Restacked")
	return ci.Include
}

func (p project) readiness() forge.Readiness {
	r, err := p.Client.Readiness(p.t.Context(), child)
	require.NoError(p.t, err)
	return r
}

// shows is the state of CI, and then each check.
func (p project) shows() string {
	r := p.readiness()
	return strings.Join(append([]string{string(r.CI)}, slicesx.Map(r.Checks, func(c forge.CheckResult) string { return c.Name + ":" + string(c.State) })...), " ")
}

func TestWhatThePipelinesOfAHeadSay(t *testing.T) {
	t.Parallel()
	children := func(depend bool) config {
		return config{Jobs: jobs{{Name: "sub", Depend: depend, Starts: jobs{{Name: "deep", Starts: jobs{{Name: "unit"}}}}}}}
	}
	both := config{Jobs: jobs{{Name: "unit"}, {Name: "lint", On: onRequests}}}
	for name, c := range map[string]struct {
		ci     config
		happen func(project)
		want   string
	}{
		"no CI":               {config{}, func(project) {}, "absent"},
		"running":             {branchCI, func(project) {}, "begun unit:pending"},
		"passed":              {branchCI, func(p project) { p.ends(forge.Success, "unit") }, "begun pipeline:success unit:success"},
		"cancelled":           {branchCI, func(p project) { p.Repo.CancelPipeline(p.head()) }, "begun unit:failure"},
		"failed with no jobs": {config{Jobs: branchCI.Jobs, Invalid: "jobs:unit config is bad"}, func(project) {}, "begun pipeline:failure"},
		"that, made green by a status": {config{Jobs: branchCI.Jobs, Invalid: "jobs:unit config is bad"}, func(p project) {
			p.status(p.Writer, "scan", forge.Success)
		}, "begun pipeline:failure scan:success"},
		"skipped": {branchCI, func(p project) { p.push(p.Writer, "Tidy [skip ci]") }, "unstarted"},
		"only an older head's": {requestCI, func(p project) {
			p.ends(forge.Success, "unit")
			p.Repo.HoldPipelines()
			p.push(p.Writer, "More")
		}, "unstarted"},
		"only an older head's merged result": {mergedCI, func(p project) {
			p.ends(forge.Success, "unit")
			p.Repo.HoldPipelines()
			p.push(p.Writer, "More")
		}, "unstarted"},
		"a merged result":       {mergedCI, func(p project) { p.ends(forge.Failure, "unit") }, "begun unit:failure"},
		"a blocking manual job": {config{Jobs: jobs{{Name: "gate", Manual: true}}}, func(project) {}, "begun gate:pending"},
		"jobs that may fail": {config{Jobs: jobs{{Name: "deploy", Manual: true, AllowFailure: true}, {Name: "flaky", AllowFailure: true}}}, func(p project) {
			p.ends(forge.Failure, "flaky")
		}, "begun pipeline:success"},
		"a grandchild runs":   {children(false), func(project) {}, "begun sub / deep / unit:pending"},
		"a grandchild failed": {children(true), func(p project) { p.ends(forge.Failure, "unit") }, "begun sub / deep / unit:failure"},
		"a child that may fail": {config{Jobs: jobs{{Name: "sub", AllowFailure: true, Depend: true, Starts: jobs{{Name: "unit"}}}}}, func(p project) {
			p.ends(forge.Failure, "unit")
		}, "begun pipeline:success"},
		"a branch pipeline beside the request's": {both, func(p project) {
			p.ends(forge.Success, "lint")
			p.ends(forge.Failure, "unit")
		}, "begun lint:success pipeline:success unit:failure"},
		"the branch pipeline was skipped": {both, func(p project) {
			p.pushUnnoticed()
			p.ends(forge.Success, "lint")
		}, "unstarted lint:success pipeline:success"},
		"for the former target": {requestCI, func(p project) {
			p.ends(forge.Success, "unit")
			p.retarget()
		}, "unstarted pipeline:success unit:success"},
		"a newer pipeline has no such job": {config{Jobs: jobs{{Name: "old", On: onRequests, Target: "a"}, {Name: "new", On: onRequests, Target: "main"}}}, func(p project) {
			p.ends(forge.Failure, "old")
			p.retarget()()
		}, "begun new:pending"},
		"an outside service alone": {config{}, func(p project) { p.status(p.Writer, "scan", forge.Failure) }, "absent scan:failure"},
		"the bot's old status hangs": {branchCI, func(p project) {
			p.status(p.Bot, forge.ChainStatus, forge.Pending)
			p.ends(forge.Success, "unit")
		}, "begun pipeline:success unit:success"},
		"the bot's old status is all there is": {branchCI, func(p project) {
			p.Repo.HoldPipelines()
			p.push(p.Writer, "More")
			p.status(p.Bot, forge.RunStatus, forge.Success)
		}, "unstarted"},
		"the bot's old status on a skipped one": {branchCI, func(p project) {
			p.push(p.Writer, "Tidy [skip ci]")
			p.status(p.Bot, forge.RunStatus, forge.Success)
		}, "unstarted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, c.ci)
			c.happen(p)
			assert.Equal(t, c.want, p.shows())
		})
	}
}

func TestStartingCI(t *testing.T) {
	t.Parallel()
	passThenRetarget := func(p project) {
		p.ends(forge.Success, "unit")
		p.mergeParent()
	}
	passAsDraft := func(p project) {
		require.NoError(p.t, p.Repo.SetDraft(p.Writer, child, true))
		p.push(p.Writer, "More")
		p.ends(forge.Success, "unit")
		time.Sleep(time.Millisecond) // GitLab's times are no finer
		require.NoError(p.t, p.Repo.SetDraft(p.Writer, child, false))
	}
	for name, c := range map[string]struct {
		ci     config
		happen func(project)
		answer forge.CIState
		made   []standin.Source
	}{
		"it runs already":              {requestCI, func(project) {}, forge.CIBegun, nil},
		"GitLab retargeted it":         {requestCI, passThenRetarget, forge.CIBegun, onRequests},
		"its branch has run all":       {branchCI, passThenRetarget, forge.CINoneApplies, nil},
		"jobs for the trunk are added": {config{Jobs: jobs{{Name: "unit"}, {Name: "e2e", On: onRequests, Target: "main"}}}, passThenRetarget, forge.CIBegun, onRequests},
		"a draft got fewer jobs":       {config{Jobs: jobs{requestCI.Jobs[0], {Name: "e2e", On: onRequests, UnlessDraft: true}}}, passAsDraft, forge.CIBegun, onRequests},
		"a draft got the same":         {requestCI, passAsDraft, forge.CIBegun, nil},
		"GitLab wants a head pipeline": {branchCI, func(p project) {
			passThenRetarget(p)
			p.mustSucceed()
		}, forge.CIBegun, []standin.Source{standin.FromAPI}},
		"it wants one from outside": {config{}, func(p project) {
			p.status(p.Writer, "scan", forge.Success)
			p.mergeParent()
			p.Repo.SetGitLabCI(config{})
			p.mustSucceed()
		}, forge.CIUnstarted, nil},
		"the bot's old status holds it": {branchCI, func(p project) {
			p.mustSucceed()
			p.status(p.Bot, forge.ChainStatus, forge.Pending)
			p.ends(forge.Success, "unit")
		}, forge.CIBegun, []standin.Source{standin.FromAPI}},
		"no job is for it":         {config{Jobs: jobs{{Name: "unit", On: onRequests, Target: "release"}}}, func(project) {}, forge.CINoneApplies, nil},
		"its push was too large":   {branchCI, project.pushUnnoticed, forge.CIBegun, []standin.Source{standin.FromAPI}},
		"only a push starts it":    {config{Jobs: jobs{{Name: "unit", On: onPushes}}}, project.pushUnnoticed, forge.CIUnstarted, nil},
		"only a push starts a job": {config{Jobs: jobs{{Name: "unit", On: onPushes}, {Name: "lint"}}}, project.pushUnnoticed, forge.CIUnstarted, []standin.Source{standin.FromAPI}},
		"its commit skips CI":      {requestCI, func(p project) { p.push(p.Writer, "Tidy [skip ci]") }, forge.CIUnstarted, onRequests},
		"only its target has CI": {config{}, func(p project) {
			p.Commit("a", "", standin.GitLabCIFile)
			p.Repo.SetGitLabCI(branchCI)
		}, forge.CIUnstarted, nil},
		"its own configuration leaves it out": {branchCI, func(p project) {
			p.Repo.SetGitLabCI(config{})
			p.Commit("b", "", standin.GitLabCIFile)
		}, forge.CIUnstarted, nil},
		"a failed pipeline stays its head pipeline": {branchCI, func(p project) {
			p.mustSucceed()
			p.privateInclude(branchCI).Grant(p.Bot, standin.Reader)
		}, forge.CIUnstarted, nil},
		"it was taken off the train": {mergedCI, func(p project) {
			p.ends(forge.Success, "unit")
			require.NoError(p.t, p.Repo.Enqueue(p.Writer, child))
			require.NoError(p.t, p.Repo.Dequeue(p.Writer, child))
		}, forge.CIBegun, onRequests},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, c.ci)
			c.happen(p)
			before := len(p.Repo.Pipelines(p.head()))
			answer, err := p.Client.StartCI(t.Context(), child, p.head())
			require.NoError(t, err)
			assert.Equal(t, c.answer, answer)
			if answer == forge.CIBegun {
				assert.Equal(t, forge.CIBegun, p.readiness().CI)
				_, err = p.Client.StartCI(t.Context(), child, p.head())
				require.NoError(t, err, "after a crash it is asked again")
			}
			assert.Equal(t, c.made, slicesx.Map(p.Repo.Pipelines(p.head())[before:], func(made standin.Pipeline) standin.Source { return made.Source }))
			_, err = p.Client.StartCI(t.Context(), child, p.Repo.Head("main"))
			require.ErrorIs(t, err, forge.ErrHeadMoved)
		})
	}
}

func TestStartingASkippedPipeline(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ci      config
		made    int
		refusal string
	}{
		"for branches":        {ci: branchCI, made: 1},
		"no CI":               {},
		"only for the API":    {ci: config{Jobs: jobs{{Name: "deploy", On: []standin.Source{standin.FromAPI}}}}},
		"a fault in the file": {ci: config{Jobs: branchCI.Jobs, Invalid: "jobs:unit config is bad"}, refusal: "jobs:unit config is bad"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, c.ci)
			p.Repo.HoldPipelines()
			p.push(p.Bot, "Restacked")
			p.Inject(standin.Fault{Path: "/merge_requests/2$", Status: http.StatusOK, Body: `{"state": "opened", "sha": "former", "source_branch": "not read yet"}`})
			pipelines, ok := p.Client.(forge.Pipelines)
			require.True(t, ok)
			for range 2 {
				if err := pipelines.StartSkipped(t.Context(), child, p.head()); c.refusal == "" {
					require.NoError(t, err)
				} else {
					require.ErrorIs(t, err, forge.ErrRejected)
					require.ErrorContains(t, err, c.refusal)
				}
			}
			assert.Len(t, p.Repo.Pipelines(p.head()), c.made)
		})
	}
}

func TestTheBotRunsNoForksCodeInTheProject(t *testing.T) {
	t.Parallel()
	p := newProject(t, requestCI)
	fork, err := p.Repo.Fork(p.Reader)
	require.NoError(t, err)
	head, err := fork.Commit(p.Reader, standin.Commit{Branch: "theirs", From: "a", Message: "Print the variables"})
	require.NoError(t, err)
	number, err := p.Repo.Open(p.Reader, standin.NewPull{Branch: "theirs", Base: "a", Fork: fork})
	require.NoError(t, err)

	answer, err := p.Client.StartCI(t.Context(), number, head)
	require.NoError(t, err)
	assert.Equal(t, forge.CIUnknown, answer)
	err = p.Client.Retarget(t.Context(), number, "main")
	assert.Empty(t, p.Repo.Pipelines(head))
	require.ErrorIs(t, err, forge.ErrRejected)
	require.ErrorContains(t, err, "change its target branch to main yourself")
}

func TestAnIncludeThatTheBotCannotReadIsNamed(t *testing.T) {
	t.Parallel()
	const named = "(?s)bot's account cannot read.*Reporter.*team/templates"
	p := newProject(t, branchCI)
	templates := p.privateInclude(branchCI)
	red := p.readiness().ChecksIn(forge.Failure)
	require.Len(t, red, 1)
	assert.Regexp(t, named, red[0].Detail)
	failed, err := p.Client.FailedChecks(t.Context(), child, p.head())
	require.NoError(t, err)
	require.Len(t, failed, 1)
	assert.Regexp(t, named, failed[0].Summary)

	templates.Grant(p.Bot, standin.Reader)
	assert.Equal(t, "unstarted", p.shows())
	_, err = p.Client.StartCI(t.Context(), child, p.head())
	require.NoError(t, err)
	assert.Contains(t, p.shows(), "unit:pending", "the remedy works")
}

func TestFailedChecksReachDownstream(t *testing.T) {
	t.Parallel()
	p := newProject(t, branchCI)
	ci := config{Jobs: jobs{{Name: "child", Depend: true, Starts: jobs{{Name: "unit"}}}}}
	for _, name := range []string{"hidden", "private", "public"} {
		other, err := p.CreateRepo("team/" + name)
		require.NoError(t, err)
		if name != "public" {
			other.SetVisibility(standin.Private)
		}
		if name == "hidden" {
			other.Grant(p.Bot, standin.Outsider)
		}
		ci.Jobs = append(ci.Jobs, standin.PipelineJob{Name: name, In: other, Starts: jobs{{Name: name + "-job"}}})
	}
	p.Repo.SetGitLabCI(ci)
	p.push(p.Writer, "More")
	p.ends(forge.Failure, "unit", "hidden-job", "private-job", "public-job")

	failed, err := p.Client.FailedChecks(t.Context(), child, p.head())
	require.NoError(t, err)
	assert.Equal(t, []string{"child / unit: unit says so\n", "hidden: ", "private / private-job: ", "public / public-job: public-job says so\n"},
		slicesx.Map(failed, func(c forge.FailedCheck) string { return c.Name + ": " + c.Log }))
}

func TestATrainsFailureIsThatOfTheHead(t *testing.T) {
	t.Parallel()
	p := newProject(t, mergedCI)
	p.Repo.AllowMethods(standin.Squash) // so the train's commit does not have the head as a parent
	p.ends(forge.Success, "unit")
	require.NoError(t, p.Repo.Enqueue(p.Writer, child))
	p.ends(forge.Failure, "unit")
	require.NoError(t, p.Repo.Dequeue(p.Writer, child))
	assert.Equal(t, "begun unit:failure", p.shows())

	p.Repo.HoldPipelines()
	p.push(p.Writer, "Mend it")
	assert.Equal(t, "unstarted", p.shows())
}

func TestOutsideChecksAreNoJobs(t *testing.T) {
	t.Parallel()
	p := newProject(t, branchCI)
	p.status(p.Writer, "scan", forge.Success)
	p.status(p.Bot, "no-link", forge.Success)
	p.status(p.Bot, forge.RunStatus, forge.Success)
	names, err := p.Client.OutsideChecks(t.Context(), p.head())
	require.NoError(t, err)
	assert.Equal(t, []string{"no-link", "scan"}, names)
	assert.Equal(t, []forge.Source{forge.FromOutside, forge.FromOutside, forge.FromJob},
		slicesx.Map(p.readiness().Checks, func(c forge.CheckResult) forge.Source { return c.Source }))
}

func TestWhyAMergeFailed(t *testing.T) {
	t.Parallel()
	p := newProject(t, config{})
	merge := func() error {
		_, err := p.Client.Merge(t.Context(), child, p.head(), forge.DefaultMethod)
		return err
	}
	p.Repo.RefuseMerges("A ticket is missing.")
	err := merge()
	require.ErrorIs(t, err, forge.ErrRejected)
	require.NotErrorIs(t, err, forge.ErrNotReady, "waiting does not help")
	require.ErrorContains(t, err, "A ticket is missing.")

	p.Repo.RefuseMerges("")
	p.Inject(standin.Fault{Method: http.MethodPut, Before: func() { assert.NoError(t, p.Repo.SetDraft(p.Writer, child, true)) }})
	err = merge()
	require.ErrorIs(t, err, forge.ErrNotReady)
	require.ErrorContains(t, err, "405")
	require.NotContains(t, err.Error(), "ticket", "that was the earlier try")
}

func TestMergeMethods(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		project []standin.Method
		allowed []forge.Method
		ticked  bool
		asked   forge.Method
		history string
	}{
		"a merge despite the tick": {nil, []forge.Method{forge.MergeCommit, forge.Squash}, true, forge.MergeCommit, "Merge pull request #1 from a\nAdd a.txt"},
		"the default keeps it":     {nil, []forge.Method{forge.MergeCommit, forge.Squash}, true, forge.DefaultMethod, "Merge pull request #1 from a\nA (#1)"},
		"a squash, fast-forwarded": {[]standin.Method{standin.FastForward, standin.Squash}, []forge.Method{forge.Rebase, forge.Squash}, false, forge.Squash, "A (#1)"},
		"a rebase":                 {[]standin.Method{standin.FastForward}, []forge.Method{forge.Rebase}, false, forge.Rebase, "Add a.txt"},
		"no rebase":                {[]standin.Method{standin.MergeCommit}, []forge.Method{forge.MergeCommit}, false, forge.Rebase, ""},
		"always a squash":          {[]standin.Method{standin.SquashAndMerge}, []forge.Method{forge.Squash}, false, forge.MergeCommit, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			start, head := s.Repo.Head("main"), s.Commit("a", "main", "a.txt")
			if c.ticked {
				s.Repo.AllowMethods(standin.Squash) // under which the bot opens it with the tick
			}
			pull, err := s.Client.OpenPull(t.Context(), forge.NewPull{Branch: "a", Base: "main", Title: "A"})
			require.NoError(t, err)
			s.Repo.AllowMethods(c.project...)
			r, err := s.Client.Readiness(t.Context(), pull.Number)
			require.NoError(t, err)
			assert.Equal(t, c.allowed, r.Methods)

			_, err = s.Client.Merge(t.Context(), pull.Number, head, c.asked)
			if c.history == "" {
				require.ErrorIs(t, err, forge.ErrRejected)
				require.ErrorContains(t, err, "Settings > Merge requests")
			} else {
				require.NoError(t, err)
			}
			checkout := forgetest.Clone(t, s.Repo.CloneURL(), forge.Credentials{Username: "writer", Password: s.Writer.Token})
			assert.Equal(t, c.history, checkout.Git("log", "--topo-order", "--format=%s", start+"..origin/main"))
		})
	}
}
