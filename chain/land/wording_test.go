package land

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/chain/graph"
)

func landingOf(steps, merged int) *Landing {
	l := &Landing{Trunk: "main", Wait: Wait{For: ForRules, Changes: true}}
	for n := 1; n <= steps; n++ {
		l.Steps = append(l.Steps, &Step{Link: fmt.Sprint("#", n), Branch: "branch", Head: "abc", Merged: n <= merged})
	}
	return l
}

func TestALandingThatStopsGivesTheCauseAndTheRemedy(t *testing.T) {
	for want, stop := range map[string]Stop{
		"now aimed at `@all`":                   {Cause: Retargeted, Detail: "@all"},
		"was merged into `@all`, not into":      {Cause: MergedAside, Detail: "@all"},
		"moved on after each of 5 restacks":     {Cause: TrunkKeptMoving},
		"24 hours, lastly for the approval of":  {Cause: TimedOut},
		"```text\n/merge @all\n```":             {Cause: Refused, Detail: "/merge @all"},
		"is left alone: its branch is in a":     {Cause: NotRestacked, Verdict: graph.Forked},
		"cannot be restacked (has commits in d": {Cause: NotRestacked, Verdict: graph.InDoubt},
	} {
		l := landingOf(2, 1)
		stop.Link, l.Stop = "#2", &stop
		for _, part := range []string{want, landAgain, "#1 `branch` at abc · merged", "#2 `branch` at abc · not merged"} {
			assert.Contains(t, progress(l, nil), part)
		}
	}
}

func TestALongLandingShowsItsNextStep(t *testing.T) {
	assert.Contains(t, progress(landingOf(graph.MaxSize, 150), nil), "#151 `branch` at abc · **next**")
}
