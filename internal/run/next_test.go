package run

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/run/job"
)

// The records are written as every release has stored them.
const (
	onPull   = `"state":"active","pull":{"number":7}`
	unopened = `"state":"active","layer":{"stack":"1-1"}`
	opened   = onPull + `,"layer":{"stack":"1-1","recording":true}`
	withJob  = `,"job":"j"`
	accepted = withJob + `,"pushing":{"head":"b","commits":[{"id":"b"}]}`
	spent    = `,"usage":{"tokens":60}`
)

func TestNext(t *testing.T) {
	atWork, done, stopped := &Run{State: Active}, &Run{State: Done}, &Run{State: Blocked, Stop: &job.Stop{}}
	push := func(state PushState) Facts { return Facts{JobFinished: true, Push: state} }
	for _, c := range []struct {
		record string
		stage  Stage
		facts  Facts
		action Action
		reason string
		cause  job.Cause
	}{
		// Before each job
		{onPull, Pending, Facts{}, StartJob, "it is its turn", ""},
		{onPull, Pending, Facts{Ahead: 1}, Wait, "an earlier run comes first", ""},
		{onPull + spent, Pending, Facts{MaxTokens: 61}, StartJob, "it is its turn", ""},
		{onPull + spent, Pending, Facts{MaxTokens: 60}, Halt, "its tokens are spent", job.TokenLimit},
		{onPull + spent, Pending, Facts{MaxTokens: 60, Ahead: 1}, Wait, "an earlier run comes first", ""},
		{onPull + spent, Pending, Facts{MaxTokens: 60, DailyCapReached: true}, Halt, "its tokens are spent", job.TokenLimit},
		{onPull + spent, Pending, Facts{DailyCapReached: true}, Halt, "the day's tokens are spent", DailyCap},

		// Before the first job of a layer
		{unopened, Pending, Facts{Below: []*Run{done, done}}, StartJob, "it is its turn", ""},
		{unopened, Pending, Facts{Below: []*Run{done, atWork}}, Wait, "a layer below it is at work", ""},
		{unopened, Pending, Facts{Below: []*Run{atWork, stopped}}, Halt, "a layer below it has stopped", NotReached},
		{unopened, Pending, Facts{Below: []*Run{done, done}, Unmerged: true}, Wait, "the pull requests that it needs are not all merged", ""},
		{unopened, Pending, Facts{Unmerged: true, DailyCapReached: true}, Wait, "the pull requests that it needs are not all merged", ""},
		{unopened + spent, Pending, Facts{SpentBeside: 40, MaxTokens: 100}, Halt, "its tokens are spent", job.TokenLimit},

		// A job that has begun is held to its own limits, and its work is never dropped.
		{onPull + withJob, Working, Facts{}, Wait, "its job has not finished", ""},
		{onPull + withJob + spent, Working, Facts{MaxTokens: 1, DailyCapReached: true}, Wait, "its job has not finished", ""},
		{onPull + withJob, Working, Facts{JobFinished: true, Ahead: 1, DailyCapReached: true}, Conclude, "its job has finished", ""},
		{unopened + withJob, Working, Facts{JobFinished: true}, Conclude, "its job has finished", ""},

		// A steer comes before any push that has not happened.
		{onPull + withJob, Working, Facts{JobFinished: true, Overtaken: true}, HandBack, "a steer has come since its job ended", ""},
		{onPull + accepted, Pushing, Facts{JobFinished: true, Overtaken: true}, CheckPush, "its push may have happened", ""},
		{onPull + accepted, Pushing, Facts{JobFinished: true, Overtaken: true, Push: PushLost}, HandBack, "a steer has come since its job ended", ""},
		{onPull + accepted, Pushing, Facts{JobFinished: true, Overtaken: true, Push: PushArrived}, FinishPhase, "its branch has the work", ""},

		// Work goes on a branch that is there.
		{onPull + accepted, Pushing, push(PushPrepared), SendPush, "its work is accepted", ""},
		{onPull + accepted, Pushing, push(PushArrived), FinishPhase, "its branch has the work", ""},
		{onPull + accepted, Pushing, push(PushUnknown), CheckPush, "its push may have happened", ""},
		{onPull + accepted, Pushing, push(PushLost), Conclude, "its push did not happen, and the branch may have moved since", ""},
		{`"state":"active"` + accepted, Pushing, push(PushArrived), FinishPhase, "its branch has the work", ""}, // in a checkout

		// Work opens a pull request.
		{unopened + accepted, Opening, push(PushPrepared), SendPush, "its work is accepted", ""},
		{unopened + accepted, Opening, push(PushArrived), OpenPull, "its new branch has the work", ""},
		{opened + accepted, Recording, push(PushArrived), RecordProgress, "its pull request has a number now", ""},
		{opened + accepted, Recording, push(PushUnknown), RecordProgress, "its pull request has a number now", ""},
		{onPull + `,"layer":{}` + accepted, Pushing, push(PushArrived), FinishPhase, "its branch has the work", ""},
		{unopened + accepted, Opening, push(PushUnknown), CheckPush, "its push may have happened", ""},
		{unopened + accepted, Opening, push(PushLost), Conclude, "its push did not happen, and the branch may have moved since", ""},
		{unopened + withJob + `,"pushing":{"head":"a"}`, Opening, push(PushPrepared), FinishPhase, "there is nothing to open a pull request for", ""},

		// After its end
		{`"state":"done"`, Ended, Facts{}, Report, "it is done", ""},
		{`"state":"cancelled"`, Ended, Facts{Ahead: 1}, Report, "it is cancelled", ""},
		{`"state":"blocked","layer":{"recording":true}`, Ended, Facts{}, Report, "it is blocked", ""},
		{`"state":"done","reported":true`, Closed, Facts{}, Wait, "nothing more is owed", ""},
	} {
		var r Run
		require.NoError(t, json.Unmarshal([]byte("{"+c.record+"}"), &r))
		want := Step{Action: c.action, Reason: c.reason}
		if c.cause != "" {
			want.Stop = &job.Stop{Cause: c.cause}
		}
		assert.Equal(t, c.stage, r.Stage(), c.record)
		assert.Equal(t, want, Next(&r, c.facts), "%s with %+v", c.record, c.facts)
	}
}

func TestAHaltKeepsTheWorkThatARunWasToGoOnFrom(t *testing.T) {
	stop, unkept, kept := &job.Stop{Cause: job.Cancelled}, &Work{Head: "a"}, &Work{Head: "a", Branch: "harness/wip/1"}

	r := &Run{State: Active, Earlier: unkept}
	assert.Same(t, unkept, r.Halt(stop))
	assert.Equal(t, Cancelled, r.State)

	r = &Run{State: Active, Earlier: kept, Supersedes: kept}
	assert.Nil(t, r.Halt(stop))
	assert.Same(t, kept, r.Kept)
	assert.Nil(t, r.Supersedes, "or its branch would be deleted")
}

func TestAhead(t *testing.T) {
	on := func(branch string) *Run {
		return &Run{ID: "on-" + branch, Pull: forge.Pull{Number: 7, Branch: branch, Base: "main"}}
	}
	layer := func(base string, below ...string) *Run {
		return &Run{Pull: forge.Pull{Branch: "new", Base: base}, Layer: &Layer{Below: below}}
	}
	question, openedLayer := on("a"), layer("a", "on-b")
	question.ReadOnly, openedLayer.Pull.Number = true, 8
	earlier := []*Run{on("a"), question, on("a"), on("b"), on("main")}
	for name, c := range map[string]struct {
		run   *Run
		ahead int
	}{
		"runs on one branch take turns, and a question takes none": {on("a"), 2},
		"another branch is free, whatever its base does":           {on("c"), 0},
		"a question waits for nothing":                             {question, 0},
		"a first layer waits for the runs on its base":             {layer("a"), 2},
		"a later layer waits only for those below":                 {layer("a", "on-b"), 1},
		"which count as one":                                       {layer("", "on-a", "on-b"), 1},
		"and not once they have ended":                             {layer("a", "ended"), 0},
		"nor once it has its pull request":                         {openedLayer, 0},
	} {
		assert.Equal(t, c.ahead, Ahead(c.run, earlier), name)
	}
}
