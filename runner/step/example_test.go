package step_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
	"github.com/agentharness/agent-harness/runner/step"
)

// The agent works until a check passes. A failure is the step's summary, so
// the next step's agent sees it. The agents in these examples are scripted
// stand-ins; for a real one, write agent.Program{Name: "claude"}.
func Example_codingLoop() {
	dir, standIn, cleanup := scriptedtest.Example(
		scripted.On("got 41", scripted.Write("answer", "42")),
		scripted.Always(scripted.Write("answer", "41")),
	)
	defer cleanup()
	coder := agent.Program{Command: standIn}

	type state struct{ Passed bool }
	progress, err := step.Loop[state]{
		Done:        func(s state) bool { return s.Passed },
		Constraints: step.Constraints{MaxSteps: 5, Timeout: time.Hour},
		Step: func(ctx context.Context, turn *step.Turn[state]) (string, error) {
			if _, err := agent.Code(ctx, turn.Agent(coder), agent.Request{Dir: dir, Prompt: "Write the answer."}); err != nil {
				return "", err
			}
			check := exec.CommandContext(ctx, "sh", "-c", `printf "got $(cat answer)"; grep -q 42 answer`)
			check.Dir = dir
			output, err := check.CombinedOutput()
			turn.State.Passed = err == nil
			return string(output), nil
		},
	}.Run(context.Background())

	for _, record := range progress.History {
		fmt.Println(record.Number, record.Summary, record.Delta)
	}
	fmt.Println(err)
	// Output:
	// 1 got 41 []
	// 2 got 42 [/Passed: false -> true]
	// <nil>
}

// With no Done, a loop goes on at its pace until a limit or its context ends it.
func Example_drivenByTime() {
	dir, standIn, cleanup := scriptedtest.Example(
		scripted.On("The queue holds 900", scripted.Say("add")),
		scripted.Always(scripted.Say("hold")),
	)
	defer cleanup()
	adviser := agent.Program{Command: standIn}
	queue := []int{20, 900, 40}

	type state struct{ Workers int }
	progress, err := step.Loop[state]{
		Initial:     state{Workers: 1},
		Every:       10 * time.Millisecond,
		Constraints: step.Constraints{MaxSteps: len(queue), Rules: []string{"Answer add or hold."}},
		Step: func(ctx context.Context, turn *step.Turn[state]) (string, error) {
			prompt := fmt.Sprintf("The queue holds %d jobs. Add a worker?", queue[turn.Number-1])
			advice, err := turn.Agent(adviser).Run(ctx, agent.Request{Dir: dir, Prompt: prompt, DenyTools: true})
			if advice.Text == "add" {
				turn.State.Workers++
			}
			fmt.Println(prompt, advice.Text)
			return advice.Text, err
		},
	}.Run(context.Background())

	fmt.Println(progress.State.Workers, errors.Is(err, step.ErrStepLimit))
	// Output:
	// The queue holds 20 jobs. Add a worker? hold
	// The queue holds 900 jobs. Add a worker? add
	// The queue holds 40 jobs. Add a worker? hold
	// 2 true
}

// Each task is coded and then reviewed. With a File, a second Run carries on where the first stopped.
func Example_taskList() {
	dir, standIn, cleanup := scriptedtest.Example(
		scripted.On(scripted.Reviewing, scripted.Accept("it does what was asked")),
		scripted.On("Task: Add a parser", scripted.Write("parser.go", "package parser\n")),
		scripted.On("Task: Choose a licence", scripted.NeedsPerson("that is the owner's choice")),
	)
	defer cleanup()
	program := agent.Program{Command: standIn}

	type task struct{ Title, Status string }
	open := func(t task) bool { return t.Status == "" }
	loop := step.Loop[[]task]{
		Initial:     []task{{Title: "Add a parser"}, {Title: "Choose a licence"}},
		Done:        func(tasks []task) bool { return !slices.ContainsFunc(tasks, open) },
		File:        dir + "-progress.json",
		Constraints: step.Constraints{MaxSteps: 1},
		Step: func(ctx context.Context, turn *step.Turn[[]task]) (string, error) {
			next := &(*turn.State)[slices.IndexFunc(*turn.State, open)]
			req := agent.Request{Dir: dir, Prompt: "Task: " + next.Title}
			work, err := agent.Code(ctx, turn.Agent(program), req)
			if err != nil {
				return "", err
			}
			if work.Outcome == agent.NeedsPerson {
				next.Status = "blocked"
				return work.Reason, nil
			}
			verdict, err := agent.Review(ctx, turn.Agent(program), req)
			if verdict.Accepted {
				next.Status = "done"
			}
			return verdict.Reason, err
		},
	}

	_, err := loop.Run(context.Background())
	fmt.Println(err)

	loop.Constraints.MaxSteps = 10
	progress, err := loop.Run(context.Background())
	for _, record := range progress.History {
		fmt.Println(record.Delta, record.Summary)
	}
	fmt.Println(err)
	// Output:
	// the step limit was reached: 1
	// [/0/Status: "" -> "done"] it does what was asked
	// [/1/Status: "" -> "blocked"] that is the owner's choice
	// <nil>
}
