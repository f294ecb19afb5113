package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentharness/agent-harness/chain/graph"
	"github.com/agentharness/agent-harness/chain/land"
	"github.com/agentharness/agent-harness/chain/split"
)

func landingOf(steps, merged int) *land.Landing {
	l := &land.Landing{Trunk: "main", Wait: land.Wait{For: land.ForRules, Changes: true}}
	for n := 1; n <= steps; n++ {
		l.Steps = append(l.Steps, &land.Step{Link: fmt.Sprint("#", n), Branch: "branch", Head: "abc", Merged: n <= merged})
	}
	return l
}

func TestALandingThatStopsGivesTheCauseAndTheWayOn(t *testing.T) {
	for want, stop := range map[string]land.Stop{
		"now aimed at `@all`":                   {Cause: land.Retargeted, Detail: "@all"},
		"was merged into `@all`, not into":      {Cause: land.MergedAside, Detail: "@all"},
		"moved on after each of 5 restacks":     {Cause: land.Outrun},
		"24 hours, lastly for the approval of":  {Cause: land.TimedOut},
		"```text\n/merge @all\n```":             {Cause: land.Refused, Detail: "/merge @all"},
		"is left alone: its branch is in a":     {Cause: land.NotRestacked, Verdict: graph.Forked},
		"cannot be restacked (has commits in d": {Cause: land.NotRestacked, Verdict: graph.InDoubt},
	} {
		l := landingOf(2, 1)
		stop.Link, l.Stop = "#2", &stop
		for _, part := range []string{want, landAgain, "#1 `branch` at abc · merged", "#2 `branch` at abc · not merged"} {
			assert.Contains(t, Landing(l, nil), part)
		}
	}
}

func TestALongLandingShowsItsNextStep(t *testing.T) {
	assert.Contains(t, Landing(landingOf(graph.MaxSize, 150), nil), "#151 `branch` at abc · **next**")
}

func TestAProposalIsFoundAgainInItsComment(t *testing.T) {
	g := split.Grouping{Head: "abcd", Parts: []split.Part{{Branch: "x", Title: "``` @all", Commits: []split.Commit{{ID: "abcd", Subject: "````"}}}}}
	assert.Equal(t, g.Text(), ProposalIn(SplitProposal(g)))
	assert.Equal(t, g.Text(), strings.ReplaceAll(ProposalIn(strings.ReplaceAll(SplitProposal(g), "\n", "\r\n")), "\r", ""))
}
