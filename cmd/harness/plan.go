package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/mattn/go-isatty"

	"github.com/agentharness/agent-harness/internal/checkout"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/kinds"
)

type missionFlags struct {
	Agent string `placeholder:"A" help:"The agent, if not agents.default."`
	specFlag
	NoVerify bool `help:"Do not run run.verify after each feature."`
	NoInput  bool `help:"Do not prompt, even in a terminal."`
	remoteFlag
	jsonFlag
}

func (f missionFlags) planner(here *checkout.Checkout) *checkout.Planner {
	return &checkout.Planner{Checkout: here, Request: run.Request{Spec: f.Spec, Agent: f.Agent, NoVerify: f.NoVerify}}
}

// followUp prints what a step has come to. In a terminal, prompts lead on from there.
func (f missionFlags) followUp(ctx context.Context, planner *checkout.Planner, report checkout.MissionReport, err error) error {
	if err != nil {
		return err
	}
	if !f.NoInput && !f.JSON && isatty.IsTerminal(os.Stdin.Fd()) {
		return planner.Prompt(ctx, report, os.Stdin, os.Stdout)
	}
	if f.NoVerify && (report.Run == nil || report.Run.Kind == kinds.Plan) {
		fmt.Fprintln(os.Stderr, "warning: no feature was started, so --no-verify was not used; give it to approve")
	}
	return f.conclude(report, nil)
}

type planCommand struct {
	Text    []string `arg:"" optional:"" help:"What you want done. Without it, the plan so far is shown."`
	Answers string   `name:"answer" placeholder:"ANSWERS" help:"Answers for the first questions. If they do not fit, nothing is approved."`
	Approve bool     `aliases:"yes" short:"y" help:"Approve whatever plan results. Without --answer, the agent asks nothing."`
	missionFlags
}

func (planCommand) Help() string {
	return `In a terminal it asks you the agent's questions, shows the plan, and starts the work once you approve. Elsewhere it prints the questions or the plan and ends; answer, revise and approve go on from there. On a trunk, a new mission gets its own branch. Nothing is pushed.

Examples:

  harness plan "Compare three ways to store our photos"
  harness plan --approve "Add a --quiet flag"`
}

func (c *planCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	planner := c.planner(here)
	planner.Unattended = c.Approve && c.Answers == ""
	report, err := planner.Plan(ctx, strings.Join(c.Text, " "))
	if err == nil && report.Err() == nil && c.Answers != "" {
		planner.Unattended = c.Approve
		report, err = planner.AnswerInAdvance(ctx, report, c.Answers)
	}
	if err == nil && report.Err() == nil && c.Approve {
		if err := checkout.Print(os.Stderr, report, false); err != nil {
			return err
		}
		report, err = planner.Approve(ctx)
	}
	return c.followUp(ctx, planner, report, err)
}

type answerCommand struct {
	Answers []string `arg:"" help:"Each question's number, with letters or your own words."`
	missionFlags
}

func (answerCommand) Help() string {
	return "The agent decides the questions that you leave out.\n\nExamples:\n\n  harness answer 1b 2a,c 3 \"last quarter\""
}

var (
	bareNumber    = regexp.MustCompile(`^\d+$`)
	startsAnswer  = regexp.MustCompile(`^[1-4](?:$|[a-zA-Z](?:$|,))`)
	optionLetters = regexp.MustCompile(`^[a-zA-Z](?:,[a-zA-Z])*$`)
)

func (c *answerCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	// The shell has taken the quotes from around a person's own words.
	for i := 1; i < len(c.Answers); i++ {
		alone := i+1 == len(c.Answers) || startsAnswer.MatchString(c.Answers[i+1])
		words := c.Answers[i]
		if strings.Contains(words, " ") || bareNumber.MatchString(c.Answers[i-1]) && alone && !optionLetters.MatchString(words) {
			c.Answers[i] = `"` + words + `"`
		}
	}
	planner := c.planner(here)
	report, err := planner.Answer(ctx, strings.Join(c.Answers, " "))
	return c.followUp(ctx, planner, report, err)
}

type reviseCommand struct {
	Text []string `arg:"" help:"What should change."`
	missionFlags
}

func (reviseCommand) Help() string {
	return "The plan then needs approval again. Finished features stay so.\n\nExamples:\n\n  harness revise \"Leave out the cost estimate\""
}

func (c *reviseCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	planner := c.planner(here)
	report, err := planner.Revise(ctx, strings.Join(c.Text, " "))
	return c.followUp(ctx, planner, report, err)
}

type approveCommand struct {
	Stack botOnly `hidden:""`
	missionFlags
}

func (approveCommand) Help() string {
	return "A plan that has changed since it was shown is shown again instead. A mission.json of your own is approved as it is.\n\nExamples:\n\n  harness approve\n  harness approve --spec 004"
}

func (c *approveCommand) Run(ctx context.Context, here *checkout.Checkout) error {
	planner := c.planner(here)
	report, err := planner.Approve(ctx)
	return c.followUp(ctx, planner, report, err)
}
