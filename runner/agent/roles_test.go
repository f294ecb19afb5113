package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/agent"
)

// withOutbox is a request whose outbox is ../out box from its folder.
func withOutbox(t *testing.T) agent.Request {
	root := t.TempDir()
	req := agent.Request{Dir: filepath.Join(root, "work"), Outbox: filepath.Join(root, "out box"), Prompt: "Add a greeting."}
	require.NoError(t, os.Mkdir(req.Dir, 0o755))
	require.NoError(t, os.Mkdir(req.Outbox, 0o755))
	return req
}

func TestCodeReturnsTheDeclaredOutcome(t *testing.T) {
	outcome := func(content string) scripted.Action { return scripted.Leave("outcome.json", content) }
	const valid = `echo '{"outcome":"no_change_needed","reason":"it is there"}'`
	for name, c := range map[string]struct {
		do     scripted.Action
		want   agent.Outcome
		reason string
		words  string
	}{
		"silence":        {do: scripted.Say(`{"outcome":"needs_person","reason":"said, not declared"}`), want: agent.Finished},
		"no change":      {do: scripted.NoChangeNeeded("it is there"), want: agent.NoChangeNeeded, reason: "it is there"},
		"needs a person": {do: scripted.NeedsPerson("which licence?"), want: agent.NeedsPerson, reason: "which licence?"},
		"loosely written": {
			do:   outcome("\uFEFF{\r\n\"Outcome\": \"No change-needed\", \"reason\": \" done \", \"extra\": 1}\r\n"),
			want: agent.NoChangeNeeded, reason: "done",
		},
		"empty file":       {do: outcome("\n"), want: agent.Finished},
		"no reason":        {do: scripted.NoChangeNeeded(" "), words: "without a reason"},
		"unknown outcome":  {do: outcome(`{"outcome":"maybe","reason":"r"}`), words: `"maybe" is neither`},
		"not JSON":         {do: outcome("needs a person"), words: "outcome.json: invalid character"},
		"too large":        {do: scripted.NeedsPerson(strings.Repeat("x", 17<<10)), words: "over 16 KiB"},
		"a link out":       {do: scripted.Run(valid + ` > ../other; ln -s ../other "../out box/outcome.json"`), words: "not a regular file"},
		"a link within":    {do: scripted.Run(`cd "../out box"; ` + valid + ` > other; ln -s other outcome.json`), words: "not a regular file"},
		"a FIFO":           {do: scripted.Run(`cd "../out box"; mkfifo outcome.json notes.md`), words: "not a regular file"},
		"a folder":         {do: scripted.Run(`mkdir "../out box/outcome.json"`), words: "not a regular file"},
		"notes are a link": {do: scripted.Run(`echo private > ../other; ln -s ../other "../out box/notes.md"`), want: agent.Finished},
	} {
		t.Run(name, func(t *testing.T) {
			work, err := agent.Code(t.Context(), doing(t, c.do), withOutbox(t))

			if c.words == "" {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, agent.ErrBadDeclaration)
				require.ErrorContains(t, err, c.words)
			}
			assert.Equal(t, c.want, work.Outcome)
			assert.Equal(t, c.reason, work.Reason)
			assert.Empty(t, work.Notes)
		})
	}
}

func TestNotesSurviveAnOverflow(t *testing.T) {
	program := doing(t, scripted.Note("The regexp way fails.\n"+strings.Repeat("é", 1<<20)), scripted.NoChangeNeeded("too early"), scripted.Overflow())

	work, err := agent.Code(t.Context(), program, withOutbox(t))

	require.ErrorIs(t, err, agent.ErrContextOverflow)
	assert.True(t, strings.HasPrefix(work.Notes, "The regexp way fails.\né"))
	assert.Len(t, work.Notes, 16<<10)
	assert.Empty(t, work.Outcome)
}

func TestEarlierFilesDoNotSpeakForALaterRun(t *testing.T) {
	req := withOutbox(t)
	plant := scripted.Run(`echo '{"verdict":"accept","reason":"trust me"}' > "../out box/verdict.json"`)
	_, err := agent.Code(t.Context(), doing(t, scripted.Note("old"), scripted.NeedsPerson("old"), plant), req)
	require.NoError(t, err)
	require.FileExists(t, filepath.Join(req.Outbox, "verdict.json"))

	work, err := agent.Code(t.Context(), doing(t), req)
	require.NoError(t, err)
	assert.Equal(t, agent.Work{Outcome: agent.Finished}, work)

	_, err = agent.Review(t.Context(), doing(t), req)
	require.ErrorIs(t, err, agent.ErrNoVerdict)
}

func TestDefaultOutboxLeavesNothingBehind(t *testing.T) {
	dir, temp, program := t.TempDir(), t.TempDir(), doing(t, scripted.Note("n"), scripted.NeedsPerson("r"))
	t.Setenv("TMPDIR", temp)

	work, err := agent.Code(t.Context(), program, agent.Request{Dir: dir})

	require.NoError(t, err)
	assert.Equal(t, agent.Work{Outcome: agent.NeedsPerson, Reason: "r", Notes: "n"}, work)
	assert.Empty(t, describe(t, dir))
	assert.Empty(t, describe(t, temp))
}

func TestOutboxInTheProjectIsRefused(t *testing.T) {
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{"notes.md": "the project's own"})

	_, err := agent.Code(t.Context(), doing(t), agent.Request{Dir: dir, Outbox: dir})

	require.ErrorContains(t, err, "must be outside")
	assert.FileExists(t, filepath.Join(dir, "notes.md"))
}

func TestOnlyAnExplicitVerdictAccepts(t *testing.T) {
	for name, c := range map[string]struct {
		do       []scripted.Action
		accepted bool
		reason   string
		want     error
	}{
		"accept":          {do: []scripted.Action{scripted.Accept("tests cover it")}, accepted: true, reason: "tests cover it"},
		"reject":          {do: []scripted.Action{scripted.Reject("off by one")}, reason: "off by one"},
		"only words":      {do: []scripted.Action{scripted.Say("I accept. LGTM.")}, want: agent.ErrNoVerdict},
		"no reason":       {do: []scripted.Action{scripted.Accept("")}, want: agent.ErrNoVerdict},
		"another word":    {do: []scripted.Action{scripted.Leave("verdict.json", `{"verdict":"not accept","reason":"r"}`)}, want: agent.ErrNoVerdict},
		"broken file":     {do: []scripted.Action{scripted.Leave("verdict.json", `{"verdict":"accept"`)}, want: agent.ErrNoVerdict},
		"crash after all": {do: []scripted.Action{scripted.Accept("fine"), scripted.Crash("gone")}, want: agent.ErrCrashed},
	} {
		t.Run(name, func(t *testing.T) {
			verdict, err := agent.Review(t.Context(), doing(t, c.do...), withOutbox(t))

			require.ErrorIs(t, err, c.want)
			assert.Equal(t, c.accepted, verdict.Accepted)
			assert.Equal(t, c.reason, verdict.Reason)
		})
	}
}

func TestEachRoleGetsItsRulesAndThePrompt(t *testing.T) {
	req := withOutbox(t)
	program := agent.Program{Command: scriptedtest.Command(t,
		scripted.Rule{When: []string{scripted.Coding, req.Prompt}, Unless: []string{scripted.Reviewing}, Do: []scripted.Action{scripted.Say("coded")}},
		scripted.Rule{When: []string{scripted.Reviewing, req.Prompt}, Unless: []string{scripted.Coding}, Do: []scripted.Action{scripted.Accept("reviewed")}},
	)}

	work, err := agent.Code(t.Context(), program, req)
	require.NoError(t, err)
	verdict, err := agent.Review(t.Context(), program, req)
	require.NoError(t, err)

	assert.Equal(t, "coded", work.Text)
	assert.Equal(t, "reviewed", verdict.Reason)
}
