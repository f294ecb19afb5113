package checkout

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/agentharness/agent-harness/internal/comment/render"
	"github.com/agentharness/agent-harness/internal/spec/mission"
)

// errLater means that the person has left the mission as it is.
var errLater = errors.New("later")

// Prompt asks a person at a terminal for answers and for approval, and takes
// each step that follows. It prints all that there is to say.
func (p *Planner) Prompt(ctx context.Context, report MissionReport, in io.Reader, out io.Writer) error {
	t := &prompts{in: bufio.NewReader(in), out: out}
	for report.awaitsPerson() && report.Mission.Status != mission.Complete {
		if report.Changed {
			t.say("The plan has changed since it was shown.")
		}
		if report.Unanswered != "" {
			t.say(report.Unanswered)
		}
		var err error
		if len(report.Mission.Questions) > 0 {
			report, err = p.interview(ctx, t, report.Mission.Questions)
		} else {
			report, err = p.decide(ctx, t, report)
		}
		if errors.Is(err, errLater) {
			t.say("Nothing is started. `harness plan` goes on from here.")
			return nil
		} else if err != nil {
			return err
		}
	}
	return errors.Join(Print(out, report, false), report.Err())
}

func (p *Planner) interview(ctx context.Context, t *prompts, questions []mission.Question) (MissionReport, error) {
	var answers []mission.Clarification
	for i, q := range questions {
		t.say(inTerminal(render.Question(i+1, q)))
		for {
			line, err := t.ask(ctx, "Your answer, or nothing to let the agent decide")
			if err != nil {
				return MissionReport{}, err
			} else if line == "" {
				break
			}
			answer, err := q.Reply(i+1, line)
			if err == nil {
				answers = append(answers, answer)
				break
			}
			t.say(err.Error())
		}
	}
	return p.answer(ctx, func(*mission.Mission) ([]mission.Clarification, error) { return answers, nil })
}

func (p *Planner) decide(ctx context.Context, t *prompts, report MissionReport) (MissionReport, error) {
	t.say(inTerminal(render.Features(report.Spec, report.Mission)))
	for {
		line, err := t.ask(ctx, "Approve and start (y), revise (r), or leave it for later (n)")
		if err != nil {
			return report, err
		}
		switch strings.ToLower(line) {
		case "y", "yes", "approve":
			return p.Approve(ctx)
		case "n", "no", "later", "q":
			return report, errLater
		case "r", "revise":
			line, err = t.ask(ctx, "What should change")
			if err != nil {
				return report, err
			} else if line != "" {
				return p.Revise(ctx, line)
			}
		}
	}
}

type prompts struct {
	in  *bufio.Reader
	out io.Writer
}

func (t *prompts) say(text string) { fmt.Fprintf(t.out, "\n%s\n", Printable(text)) }

// ask takes Ctrl-C and Ctrl-D to mean later. A read cannot be interrupted, so it is left to itself.
func (t *prompts) ask(ctx context.Context, question string) (string, error) {
	if _, err := fmt.Fprintf(t.out, "\n%s: ", question); err != nil {
		return "", errLater // nobody can see the question
	}
	typed := make(chan string, 1)
	go func() {
		defer close(typed)
		if line, err := t.in.ReadString('\n'); err == nil {
			typed <- strings.TrimSpace(line)
		}
	}()
	select {
	case line, ok := <-typed:
		if ok {
			return line, nil
		}
	case <-ctx.Done():
	}
	return "", errLater
}
