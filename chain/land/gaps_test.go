package land_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/chain"
	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/chain/land/workflow"
	"github.com/agentharness/agent-harness/internal/forge"
)

// scene is the turn of step 2, which changes src/a.go. Its parent has just been merged, and nobody has pushed since.
type scene struct {
	land.Facts
	l *land.Landing
}

func newScene(t *testing.T) *scene {
	l, g := begin()
	l.Order.CreatedAt, g[1].State = noon.Add(-time.Hour), forge.Merged
	require.Nil(t, l.Follow(g, "main", noon))
	return &scene{l: l, Facts: land.Facts{
		Readiness: forge.Readiness{State: forge.Open, Base: "main", Head: "h2", CI: forge.CIByWorkflows, Workflows: &forge.Workflows{}},
		Files:     land.Files{Change: workflow.Change{Base: "main", Branch: "b2", Paths: []string{"src/a.go"}}},
		Pushes:    land.Pushes{Retargeted: true}, MayPush: true, Now: noon,
	}}
}

type given func(*scene)

func parsed(file, text string) workflow.Workflow {
	return workflow.Parse(file, []byte("name: CI\n"+text))
}

func ci(text string) given {
	return func(s *scene) {
		s.OnTrunk, s.OnHead = append(s.OnTrunk, parsed("ci.yml", text)), append(s.OnHead, parsed("ci.yml", text))
	}
}

// becomes has the pull request put a file in the place of ci.yml.
func becomes(file, text string) given {
	return func(s *scene) {
		s.OnHead, s.Change.Paths = []workflow.Workflow{parsed(file, text)}, append(s.Change.Paths, "ci.yml", file)
	}
}

func ran(run forge.WorkflowRun) given {
	return func(s *scene) {
		s.Workflows.Runs = append(s.Workflows.Runs, run)
		s.Checks = append(s.Checks, forge.CheckResult{Name: "test", State: forge.Success, Source: forge.FromJob})
	}
}

func passed(event string) given {
	return ran(forge.WorkflowRun{File: "ci.yml", Name: "CI", Event: event, Worked: true})
}

func has(check forge.CheckResult) given { return func(s *scene) { s.Checks = append(s.Checks, check) } }
func own(state forge.CIState) given     { return func(s *scene) { s.CI = state } }
func before(p land.Baseline) given      { return func(s *scene) { s.l.Baseline = &p } }
func noChecks(s *scene)                 { s.l.NoChecks = true }
func pushedByHand(s *scene)             { s.Retargeted = false }
func restacked(s *scene)                { s.Retargeted, s.OwnHead, s.HoldsTrunk = false, true, true }
func holdsTrunk(s *scene)               { s.HoldsTrunk = true }
func readied(s *scene)                  { s.ReadiedAt = noon }
func skipsCI(s *scene)                  { s.SkipsCI = true }
func parentHadCI(s *scene)              { s.l.Steps[0].Final = []string{"ci"} }

// play follows the decisions while CI does nothing more, and tells each with its second.
func (s *scene) play(answer forge.CIState) string {
	var told []string
	for end := noon.Add(10 * time.Minute); s.Now.Before(end); {
		s.l.Observe(s.Facts)
		d := s.l.Judge(s.Facts)
		tell := func(what ...any) string {
			told = append(told, fmt.Sprintf("%.0fs %s", s.Now.Sub(noon).Seconds(), strings.TrimSpace(fmt.Sprintln(what...))))
			return strings.Join(told, ", ")
		}
		switch {
		case d.Stop != nil && d.Stop.Cause == land.Unchecked:
			return tell("ask", d.Stop.Gaps)
		case d.Stop != nil:
			return tell(d.Stop.Cause)
		case d.Wait != nil:
			s.Now = s.Now.Add(5 * time.Second)
		case d.Action == 0:
			return tell("merge", d.Basis)
		default:
			tell(map[land.Action]string{land.StartCI: "start", land.Restack: "restack", land.EmptyCommit: "commit"}[d.Action])
			s.l.Next().Performed(d.Action, answer, s.Now)
			if d.Action != land.StartCI {
				s.Retargeted, s.OwnHead, s.l.Next().FreshAt = false, true, s.Now
				s.HoldsTrunk, s.SkipsCI = s.HoldsTrunk || d.Action == land.Restack, s.SkipsCI && d.Action == land.Restack
			}
			s.Now = s.Now.Add(5 * time.Second)
		}
	}
	return strings.Join(append(told, "waits"), ", ")
}

func TestSilenceIsNotSuccess(t *testing.T) {
	const (
		forMain   = "on: {pull_request: {branches: [main]}}"
		forDocs   = "on: {pull_request: {paths: [docs/**]}}"
		byBase    = "on: pull_request\njobs: {test: {if: \"github.base_ref == 'main'\"}}"
		byDraft   = "on: pull_request\njobs: {test: {if: '!github.event.pull_request.draft'}}"
		onReady   = "on: {pull_request: {types: [synchronize, ready_for_review]}}\njobs: {test: {if: '!github.event.pull_request.draft'}}"
		neverRuns = "60s ask [{not-run ci.yml}]"
	)
	partly := ran(forge.WorkflowRun{File: "ci.yml", Event: "pull_request", Worked: true, Skipped: true})
	notAtAll := ran(forge.WorkflowRun{File: "ci.yml", Event: "pull_request", Skipped: true})
	expected := has(forge.CheckResult{Name: "ci", State: forge.Pending, Required: true})
	running := has(forge.CheckResult{Name: "build", State: forge.Pending, Source: forge.FromJob})
	ciOnTrunk := land.Baseline{OnTrunk: []string{"ci"}}
	type all = []given
	for name, c := range map[string]struct {
		given all
		want  string
	}{
		"no CI at all":                      {nil, "0s merge"},
		"it has all run":                    {all{ci("on: [push, pull_request]"), passed("push"), passed("pull_request")}, "0s merge"},
		"only the push has run":             {all{ci("on: [push, pull_request]"), passed("push")}, "0s restack, " + neverRuns},
		"a filter on the base":              {all{ci(forMain)}, "0s restack, " + neverRuns},
		"and the head holds the trunk":      {all{ci(forMain), holdsTrunk}, "0s commit, " + neverRuns},
		"and the bot has just pushed":       {all{ci(forMain), restacked}, neverRuns},
		"and a person has just pushed":      {all{ci(forMain), pushedByHand}, "60s restack, 120s ask [{not-run ci.yml}]"},
		"and the head skips CI":             {all{ci(forMain), skipsCI}, "0s restack, 5s commit, 65s ask [{not-run ci.yml}]"},
		"and the bot may not push":          {all{ci(forMain), func(s *scene) { s.MayPush = false }}, neverRuns},
		"and other CI is under way":         {all{ci(forMain), running}, "0s restack, waits"},
		"and it is a draft":                 {all{ci(forMain), func(s *scene) { s.Draft = true }}, "waits"},
		"and it is switched off":            {all{ci(forMain), func(s *scene) { s.l.Next().Disabled = map[string]bool{"ci.yml": true} }}, "0s merge none-applies"},
		"a retarget may start it":           {all{ci("on: {pull_request: {types: [edited, synchronize]}}")}, "15s restack, 75s ask [{not-run-yet ci.yml}]"},
		"the trunk has gained a workflow":   {all{ci(forMain), func(s *scene) { s.OnHead = nil }}, "0s restack, " + neverRuns},
		"the trunk has lost one":            {all{ci(forMain), func(s *scene) { s.OnTrunk = nil }}, "0s merge none-applies"},
		"a filter on other paths":           {all{ci(forDocs)}, "0s merge none-applies"},
		"only the merge queue is tested":    {all{ci("on: merge_group")}, "0s merge none-applies"},
		"the base's own file":               {all{ci("on: pull_request_target"), passed("pull_request")}, "0s restack, " + neverRuns},
		"the last push changed other paths": {all{ci("on: {push: {paths: [src/**]}}")}, "60s ask [{not-pushed ci.yml}]"},
		"but the pull request was tested":   {all{ci("on: {push: {paths: [src/**]}, pull_request: }"), passed("pull_request")}, "0s merge"},
		"a file that cannot be read":        {all{ci("on: [")}, "60s ask [{unreadable ci.yml}]"},

		"it narrows its CI": {all{ci(forMain), becomes("ci.yml", forDocs)}, "60s ask [{dropped ci.yml}]"},
		"it widens its CI":  {all{ci(forDocs), becomes("ci.yml", forMain)}, "0s restack, " + neverRuns},
		"it renames its CI": {all{ci(forMain), becomes("test.yml", forMain), ran(forge.WorkflowRun{File: "test.yml", Event: "pull_request"})}, "0s merge"},

		"a job is skipped":              {all{ci(forMain), partly}, "0s merge"},
		"perhaps for the former base":   {all{ci(byBase), partly}, "0s restack, 5s merge"},
		"surely for this one":           {all{ci(byBase), partly, restacked}, "0s merge"},
		"perhaps for a draft":           {all{ci(byDraft), partly, restacked, func(s *scene) { s.l.Next().WasDraft = true }}, "15s commit, 20s merge"},
		"a draft before the order":      {all{ci(byDraft), partly, restacked, readied}, "15s commit, 20s merge"},
		"whose end starts it anew":      {all{ci(onReady), partly, restacked, readied}, "15s merge"},
		"all jobs, perhaps for a draft": {all{ci(byDraft), notAtAll, restacked}, "15s commit, 20s merge"},

		"its parent had an outside check":   {all{parentHadCI}, "15s restack, 75s ask [{silent ci}]"},
		"and so has it":                     {all{parentHadCI, has(check("ci", forge.Success))}, "0s merge"},
		"which may follow another":          {all{parentHadCI, running}, "waits"},
		"its former head had one":           {all{restacked, passed("push"), func(s *scene) { s.l.Next().Checks = []string{"ci"} }}, "60s ask [{silent ci}]"},
		"the trunk has one":                 {all{restacked, before(ciOnTrunk), passed("push")}, "60s ask [{silent ci}]"},
		"by another name":                   {all{before(ciOnTrunk), has(check("ci/pr", forge.Success))}, "0s merge"},
		"that pull requests do not get":     {all{before(land.Baseline{OnTrunk: []string{"ci"}, HasMerged: true}), passed("push")}, "0s merge"},
		"and nothing else has reported":     {all{restacked, before(land.Baseline{OnTrunk: []string{"ci"}, HasMerged: true})}, "60s ask [{silent ci}]"},
		"another service is no substitute":  {all{restacked, before(land.Baseline{OnTrunk: []string{"ci"}, OnMerged: []string{"ci"}, HasMerged: true}), has(check("cla", forge.Success))}, "60s ask [{silent ci}]"},
		"a file of an outside CI":           {all{pushedByHand, func(s *scene) { s.OutsideCI = "Jenkinsfile" }}, "60s ask [{unheard Jenkinsfile}]"},
		"the forge hides its runs":          {all{own(forge.CIUnknown), passed("push"), func(s *scene) { s.OwnCI = "flows" }}, "60s ask [{hidden flows}]"},
		"a required check does not start":   {all{expected}, "15s restack, waits"},
		"nor after a push":                  {all{expected, restacked}, "waits"},
		"it may be that of a later stage":   {all{expected, running}, "waits"},
		"no checks: a new head has a while": {all{noChecks, parentHadCI}, "60s merge on-order"},
		"no checks: an old one has had it":  {all{noChecks, parentHadCI, func(s *scene) { s.l.Order.CreatedAt = noon }}, "0s merge on-order"},
		"no checks: what applies is tried":  {all{noChecks, ci(forMain)}, "0s restack, 60s merge on-order"},
		"no checks: a red one":              {all{noChecks, has(check("ci", forge.Failure))}, "0s red-check"},
		"no checks: a required one":         {all{noChecks, expected, restacked}, "waits"},
		"no checks: one under way":          {all{noChecks, running}, "waits"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			for _, apply := range c.given {
				apply(s)
			}
			assert.Equal(t, c.want, s.play(forge.CIUnstarted))
		})
	}
}

func TestAPipelineIsStartedOnceForAHead(t *testing.T) {
	for answer, want := range map[forge.CIState]string{
		forge.CINoneApplies: "15s start, 20s merge none-applies",
		forge.CIBegun:       "15s start, 75s ask [{no-pipeline }]",
		forge.CIUnknown:     "15s start, 60s ask [{no-pipeline }]",
		forge.CIUnstarted:   "15s start, 20s restack, 80s ask [{no-pipeline }]",
	} {
		s := newScene(t)
		own(forge.CIUnstarted)(s)
		assert.Equal(t, want, s.play(answer))
	}
}

func TestAFollowingWorkflowCountsByItsRunsOfThatTime(t *testing.T) {
	for name, c := range map[string]struct {
		states []forge.StatusState
		age    time.Duration
		want   string
	}{
		"it has yet to begin":     {nil, 0, "waits"},
		"it never began":          {nil, land.Grace, "60s ask [{not-followed slow.yml}]"},
		"one of two is under way": {[]forge.StatusState{forge.Pending, forge.Success}, 0, "waits"},
		"it has passed":           {[]forge.StatusState{forge.Success}, 0, "0s merge"},
		"it has failed":           {[]forge.StatusState{forge.Failure}, 0, "0s red-check"},
		"one of two has failed":   {[]forge.StatusState{forge.Failure, forge.Success}, 0, "60s ask [{not-followed slow.yml}]"},
	} {
		s := newScene(t)
		ran(forge.WorkflowRun{File: "ci.yml", Name: "CI", EndedAt: noon.Add(-c.age)})(s)
		require.NoError(t, s.l.AddFollowers(&s.Facts, land.Followers{
			Workflows: []workflow.Workflow{parsed("slow.yml", "on: {workflow_run: {workflows: [CI]}}")},
			Began: func(_, _ time.Time) (runs []forge.WorkflowRun, _ error) {
				for _, state := range c.states {
					runs = append(runs, forge.WorkflowRun{File: "slow.yml", Name: "Slow", State: state})
				}
				return runs, nil
			},
		}))
		assert.Equal(t, c.want, s.play(""), name)
	}
}

func TestAFormerHeadIsInTheBaseline(t *testing.T) {
	commit := func(id, parent string) chain.Commit { return chain.Commit{ID: id, Parents: []string{parent}} }
	for want, c := range map[string]graph.PR{
		"restacked": {Moved: &graph.Move{From: "restacked", To: "h1"}},
		"amended":   {Had: []chain.Commit{commit("first", "main"), commit("amended", "first"), commit("h1", "first")}},
		"below":     {Had: []chain.Commit{commit("first", "main"), commit("below", "first"), commit("h1", "below")}},
	} {
		l, g := begin()
		g[1].Moved, g[1].Had, g[6].State = c.Moved, c.Had, forge.Merged
		assert.Equal(t, land.BaselineCommits{Trunk: "tip", Merged: "h6", Related: []string{want}}, l.BaselineCommits(g, "tip", forge.Readiness{}))
	}
}
