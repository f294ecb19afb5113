package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
)

// A single call. The agent is a scripted stand-in; for a real one, write agent.Program{Name: "claude"}.
func Example() {
	dir, standIn, cleanup := scriptedtest.Example(scripted.Always(
		scripted.Write("hello.txt", "Hello.\n"), scripted.Use(1200, 0.01), scripted.Say("I added the greeting."),
	))
	defer cleanup()
	coder := agent.Program{Name: "stand-in", Command: standIn}

	work, err := agent.Code(context.Background(), coder, agent.Request{
		Dir:    dir,
		Prompt: "Add a greeting.",
		OnEvent: func(event agent.Event) {
			if call, ok := event.(agent.ToolCall); ok {
				fmt.Println("tool:", call.Title)
			}
		},
	})

	fmt.Println(work.Outcome, work.Usage.Tokens, work.Text, err)
	// Output:
	// tool: Write hello.txt
	// finished 1200 I added the greeting. <nil>
}

func ExampleReplay() {
	dir, standIn, cleanup := scriptedtest.Example(scripted.Always(scripted.Write("hello.txt", "Hello."), scripted.Say("Written.")))
	defer cleanup()
	ctx, req := context.Background(), agent.Request{Dir: dir, Prompt: "Add a greeting."}

	var recording bytes.Buffer
	if _, err := agent.Record(agent.Program{Command: standIn}, &recording).Run(ctx, req); err != nil {
		fmt.Println(err)
	}
	os.Remove(filepath.Join(dir, "hello.txt"))

	result, err := agent.Replay(&recording).Run(ctx, req)
	content, _ := os.ReadFile(filepath.Join(dir, "hello.txt"))

	fmt.Println(result.Text, string(content), err)
	// Output: Written. Hello. <nil>
}
