package agent_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/runner/agent"
)

func TestRunStreamsTypedEvents(t *testing.T) {
	dir := t.TempDir()
	program := doing(t,
		scripted.Think("Hm."), scripted.Say("First the file."), scripted.Use(100, 0.25), scripted.Write("a.txt", "a"),
		scripted.Use(150, 0.5), scripted.Run("echo no; exit 3"), scripted.Say("It is "), scripted.Say("done."),
	)
	var seen events

	result, err := program.Run(t.Context(), agent.Request{Dir: dir, OnEvent: seen.add})

	require.NoError(t, err)
	usage := agent.Usage{Tokens: 250, Dollars: 0.75, ContextUsed: 150, ContextSize: 200_000}
	assert.Equal(t, agent.Result{Text: "It is done.", Usage: usage}, result)
	assert.Equal(t, events{
		agent.Start{Agent: "scripted"},
		agent.Thinking{Text: "Hm."},
		agent.Text{Text: "First the file."},
		agent.Usage{Tokens: 100, Dollars: 0.25, ContextUsed: 100, ContextSize: 200_000},
		agent.ToolCall{ID: "call-1", Title: "Write a.txt", Kind: "edit", Paths: []string{filepath.Join(dir, "a.txt")}},
		agent.ToolResult{ID: "call-1"},
		usage,
		agent.ToolCall{ID: "call-2", Title: "echo no; exit 3", Kind: "execute"},
		agent.ToolResult{ID: "call-2", Failed: true, Output: "no\nexit status 3"},
		agent.Text{Text: "It is "},
		agent.Text{Text: "done."},
		result,
		agent.End{},
	}, seen)
	assert.Equal(t, "a", readFile(t, dir, "a.txt"))
}

var sentinels = []error{
	agent.ErrMissing, agent.ErrCrashed, agent.ErrProtocol, agent.ErrStalled,
	agent.ErrTokenLimit, agent.ErrContextOverflow, agent.ErrRefused, agent.ErrUnavailable,
}

// requireOnly checks that err is the wanted sentinel, or none for nil, and no other.
func requireOnly(t *testing.T, err, want error, words string) {
	t.Helper()
	require.ErrorContains(t, err, words)
	for _, sentinel := range sentinels {
		assert.Equal(t, errors.Is(sentinel, want), errors.Is(err, sentinel), "is %q %q?", err, sentinel)
	}
}

func TestEachFailureHasItsOwnError(t *testing.T) {
	codexFailed := scripted.Raw(update(`{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"systemError"}}}}`))
	for name, c := range map[string]struct {
		program agent.Program
		req     agent.Request
		want    error
		words   string
	}{
		"not on PATH":        {program: agent.Program{Command: []string{"no-such-agent"}}, want: agent.ErrMissing, words: "no-such-agent"},
		"no such file":       {program: agent.Program{Command: []string{"/no/such/agent"}}, want: agent.ErrMissing, words: "/no/such/agent"},
		"unknown name":       {program: agent.Program{Name: "cloud"}, want: agent.ErrMissing, words: "claude, gemini, codex, aider"},
		"no such folder":     {program: doing(t), req: agent.Request{Dir: "/no/such/folder"}, words: "/no/such/folder: no such file"},
		"crash":              {program: doing(t, scripted.FloodStderr(1<<20), scripted.Crash("out of memory")), want: agent.ErrCrashed, words: "xout of memory"},
		"crash at the start": {program: shell("echo bad flag >&2; exit 2"), want: agent.ErrCrashed, words: "exit status 2\nbad flag"},
		"quiet exit":         {program: shell("true"), want: agent.ErrCrashed, words: "exited before it finished"},
		"killed":             {program: shell("kill -9 $$"), want: agent.ErrCrashed, words: "killed"},
		"pipe left open":     {program: shell("sleep 600 & exit 4"), want: agent.ErrCrashed, words: "exit status 4"},
		"output closed":      {program: shell("exec >&-; sleep 600"), want: agent.ErrCrashed, words: "closed its output"},
		"broken JSON":        {program: doing(t, scripted.BrokenJSON(), scripted.Hang()), want: agent.ErrProtocol, words: "session/upd"},
		"plain text":         {program: doing(t, scripted.Raw("hello"), scripted.Hang()), want: agent.ErrProtocol, words: "hello"},
		"other JSON":         {program: doing(t, scripted.Raw(`{"level":"info"}`), scripted.Hang()), want: agent.ErrProtocol, words: "level"},
		"stray answer":       {program: doing(t, scripted.Raw(`{"id":77,"result":{}}`), scripted.Hang()), want: agent.ErrProtocol, words: "77"},
		"endless line":       {program: doing(t, scripted.FloodStdout(1<<40)), want: agent.ErrProtocol, words: "over 4 MiB"},
		"endless banner":     {program: shell("yes usage"), want: agent.ErrProtocol, words: "usage"},
		"not an ACP program": {program: shell("echo Usage: tool FILE"), want: agent.ErrProtocol, words: "Usage: tool"},
		"hang":               {program: doing(t, scripted.Hang()), req: agent.Request{Stall: 300 * time.Millisecond}, want: agent.ErrStalled, words: "300ms"},
		"only blank lines":   {program: shell("yes ''"), req: agent.Request{Stall: 100 * time.Millisecond}, want: agent.ErrStalled, words: "100ms"},
		"only stderr":        {program: shell("yes >&2"), req: agent.Request{Stall: 100 * time.Millisecond}, want: agent.ErrStalled, words: "100ms"},
		"deaf": {
			program: shell(`yes '{"id":1,"method":"fs/read_text_file"}'`), req: agent.Request{Stall: 300 * time.Millisecond},
			want: agent.ErrStalled, words: "300ms",
		},
		"tokens on the way": {
			program: doing(t, scripted.Use(60, 0), scripted.Run("true"), scripted.Use(70, 0), scripted.Hang()), req: agent.Request{MaxTokens: 100},
			want: agent.ErrTokenLimit, words: "130 used of 100",
		},
		"tokens at the end": {
			program: doing(t, scripted.Use(60, 0), scripted.Use(70, 0)), req: agent.Request{MaxTokens: 100},
			want: agent.ErrTokenLimit, words: "130 used of 100",
		},
		"claude's overflow": {program: doing(t, scripted.Overflow()), want: agent.ErrContextOverflow, words: "too long"},
		"gemini's overflow": {
			program: doing(t, scripted.Fail("The input token count (9) exceeds the maximum number of tokens allowed (8).")),
			want:    agent.ErrContextOverflow, words: "input token count",
		},
		"codex's overflow": {
			program: doing(t, codexFailed, scripted.Say("Codex ran out of room in the model's context window.")),
			want:    agent.ErrContextOverflow, words: "out of room",
		},
		"ACP's overflow":      {program: doing(t, scripted.Stop("max_tokens")), want: agent.ErrContextOverflow, words: "overflowed"},
		"codex's other error": {program: doing(t, codexFailed, scripted.Say("401 Unauthorized")), words: "401 Unauthorized"},
		"refusal":             {program: doing(t, scripted.Say("Not that."), scripted.Stop("refusal")), want: agent.ErrRefused, words: "Not that."},
		"wrong key":           {program: doing(t, scripted.Fail("invalid x-api-key")), words: "the agent failed: invalid x-api-key"},
		"gave up":             {program: doing(t, scripted.Stop("max_turn_requests")), words: "max_turn_requests"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			var seen events
			c.req.OnEvent = seen.add

			_, err := c.program.Run(ctx, c.req)

			requireOnly(t, err, c.want, c.words)
			assert.Less(t, len(err.Error()), 5<<10)
			assert.IsType(t, agent.Start{}, seen[0])
			assert.Equal(t, events{agent.Error{Err: err}, agent.End{}}, seen[len(seen)-2:])
		})
	}
}

func TestMissingAgentSaysHowToInstallIt(t *testing.T) {
	t.Setenv("PATH", t.TempDir())

	_, err := agent.Program{Name: "gemini"}.Run(t.Context(), agent.Request{})

	requireOnly(t, err, agent.ErrMissing, "npm install -g @google/gemini-cli")
}

func TestTalkOfOverflowIsNoOverflow(t *testing.T) {
	_, err := doing(t, scripted.Say("I now handle: Prompt is too long")).Run(t.Context(), agent.Request{})

	require.NoError(t, err)
}

func TestFailedRunKeepsItsUsage(t *testing.T) {
	result, err := doing(t, scripted.Use(40, 0.5), scripted.Say("So far"), scripted.Crash("gone")).Run(t.Context(), agent.Request{})

	require.ErrorIs(t, err, agent.ErrCrashed)
	assert.Equal(t, "So far", result.Text)
	assert.EqualValues(t, 40, result.Usage.Tokens)
}

func TestDeniedToolsChangeNothing(t *testing.T) {
	dir := t.TempDir()

	_, err := doing(t, scripted.Write("a.txt", "a")).Run(t.Context(), agent.Request{Dir: dir, DenyTools: true})

	require.NoError(t, err)
	assert.NoFileExists(t, filepath.Join(dir, "a.txt"))
}

func TestCancellingEndsTheAgentsChildren(t *testing.T) {
	for name, command := range map[string]string{
		"in its group":          `echo $$ > pid; exec sleep 600`,
		"deaf to SIGTERM":       `trap "" TERM; echo $$ > pid; exec sleep 600`,
		"orphaned":              `(sleep 600 & echo $! > pid); sleep 600`,
		"in a group of its own": `bash -c 'set -m; trap "" TERM; sleep 600 & echo $! > pid; wait'`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			reason := errors.New("the user said so")
			ctx, cancel := context.WithCancelCause(t.Context())
			pid := make(chan int, 1)
			go func() {
				defer cancel(reason)
				pid <- awaitPID(filepath.Join(dir, "pid"))
			}()

			_, err := doing(t, scripted.Run(command)).Run(ctx, agent.Request{Dir: dir})

			require.ErrorIs(t, err, reason)
			requireGone(t, <-pid)
		})
	}
}

func TestCancellingDoesNotWaitForTheHandler(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	_, err := doing(t, scripted.Run("echo $PPID > pid"), scripted.Hang()).Run(ctx, agent.Request{Dir: dir, OnEvent: func(event agent.Event) {
		if _, ok := event.(agent.ToolResult); ok {
			cancel()
			requireGone(t, awaitPID(filepath.Join(dir, "pid")))
		}
	}})

	require.ErrorIs(t, err, context.Canceled)
}

func TestFinishedRunLeavesNoProcess(t *testing.T) {
	dir := t.TempDir()

	_, err := doing(t, scripted.Run("sleep 600 >/dev/null 2>&1 & echo $! > pid")).Run(t.Context(), agent.Request{Dir: dir})

	require.NoError(t, err)
	requireGone(t, awaitPID(filepath.Join(dir, "pid")))
}

func TestPanickingHandlerFailsOnlyTheRun(t *testing.T) {
	for calls := range 4 { // Start, Text, Result, End
		_, err := doing(t, scripted.Say("hello")).Run(t.Context(), agent.Request{OnEvent: func(agent.Event) {
			calls--
			if calls < 0 {
				panic("a bug")
			}
		}})

		require.ErrorContains(t, err, "panicked: a bug")
	}
}

func TestLauncherStartsTheProcess(t *testing.T) {
	dir := t.TempDir()
	standIn := doing(t, scripted.Say("hello")).Command
	var (
		asked agent.Command
		kills int
	)
	program := agent.Program{
		Name: "gemini", Model: "small", Env: []string{"GEMINI_MODEL=large", "KEPT=1"},
		Launch: func(ctx context.Context, cmd agent.Command) (*agent.Process, error) {
			asked, cmd.Args = cmd, standIn
			process, err := agent.Launch(ctx, cmd)
			require.NoError(t, err)
			kill := process.Kill
			process.Kill = func() { kills++; kill() }
			return process, nil
		},
	}

	result, err := program.Run(t.Context(), agent.Request{Dir: dir})

	require.NoError(t, err)
	assert.Equal(t, "hello", result.Text)
	assert.Equal(t, 1, kills)
	assert.Equal(t, agent.Command{
		Args: []string{"gemini", "--acp"}, Dir: dir,
		Env: []string{"KEPT=1", "GEMINI_CLI_TRUST_WORKSPACE=false", "GEMINI_MODEL=small", "PWD=" + dir},
	}, asked)
}

func TestRelativeProgramIsNotTheBranchs(t *testing.T) {
	callers, branch := t.TempDir(), t.TempDir()
	for dir, name := range map[string]string{callers: "the caller's", branch: "the branch's"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "tool"), []byte("#!/bin/sh\necho \""+name+"\" >&2"), 0o755))
	}
	t.Chdir(callers)

	_, err := agent.Program{Command: []string{"./tool"}}.Run(t.Context(), agent.Request{Dir: branch})

	require.ErrorContains(t, err, "the caller's")
}

func TestProjectInstructionsJoinThePrompt(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "private")
	require.NoError(t, os.WriteFile(outside, []byte("private words"), 0o644))
	for name, c := range map[string]struct {
		make func(path string) error
		want string
	}{
		"a file":      {func(path string) error { return os.WriteFile(path, []byte("\uFEFFUse tabs."), 0o644) }, "CLAUDE.md\n\nUse tabs."},
		"a huge file": {func(path string) error { return os.WriteFile(path, make([]byte, 1<<20), 0o644) }, "Read CLAUDE.md for this project's instructions.\n"},
		"a link out":  {func(path string) error { return os.Symlink(outside, path) }, "Work."},
		"a FIFO":      {func(path string) error { return syscall.Mkfifo(path, 0o644) }, "Work."},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, c.make(filepath.Join(dir, "CLAUDE.md")))
			program := doing(t, scripted.SavePrompt("prompt"))
			program.Name = "claude"

			_, err := program.Run(t.Context(), agent.Request{Dir: dir, Prompt: "Work."})

			require.NoError(t, err)
			prompt := readFile(t, dir, "prompt")
			assert.True(t, strings.HasSuffix(prompt, c.want+scripted.PromptEnd), prompt)
		})
	}
}
