package command

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/lib/refusal"
)

var definitions = []Definition{
	{Name: "run", Takes: "WHAT", Flags: []Flag{{Name: "agent", Value: "A"}, {Name: "force"}, {Name: "stack", Value: "task", Optional: true}}},
	{Name: "undo"},
	{Name: "help"},
}

func parse(t testing.TB, body string) (Call, error) {
	t.Helper()
	lines := Find(body)
	require.Len(t, lines, 1, "%q", body)
	return Parse(lines[0], definitions)
}

func TestACommandMeansTheSameHoweverItIsTyped(t *testing.T) {
	for _, body := range []string{
		"/harness run T003 --agent codex --force",
		"/Harness RUN T003 --Agent=codex --FORCE",
		"\ufeff/harness\u00a0run\tT003\u3000--agent 'codex' --force\r\n",
		"/harness run —agent “codex” –force `T003`.",
		"Looks good.\r/harness run T003 -agent codex -force!",
		"  /harness run T003 --agent codex --force  ",
		"- a list\n/harness run T003 --agent codex --force",
		"> a quote\n\n/harness run T003 --agent codex --force",
		"```\ncode\n```\n/harness run T003 --agent codex --force",
		"<img width=\"9\" src=\"x\" />\n/harness run T003 --agent codex --force",
		"\u200e/harness run: «T003» \u2011\u2011agent „codex“ −−force?",
		"<img src=x>\n\n/harness run T003 --agent codex --force",
	} {
		call, err := parse(t, body)
		require.NoError(t, err, body)
		require.Equal(t, Call{Name: "run", Arguments: "T003", flags: map[string]string{"agent": "codex", "force": ""}}, call, body)
	}
}

func TestWhatIsNoCommand(t *testing.T) {
	for _, body := range []string{
		"> /harness undo", "> quoted\n/harness undo", "```\n/harness undo\n```", "~~~\n/harness undo", "    /harness undo",
		"`\n/harness undo\n`", "<pre>\n/harness undo\n</pre>", "<!--\n\n/harness undo\n-->", "text <!--\n/harness undo\n-->",
		"- item\n  ```\n  /harness undo\n  ```", "say /harness undo", "/harness/docs is the path", "/harnesses", "<img alt=\"\n/harness undo\n\">", "/label bug", "",
	} {
		require.Empty(t, Find(body), body)
	}
}

func TestArgumentsAndFollowingLines(t *testing.T) {
	call, err := parse(t, "/harness run --stack T005 - T008\r\n\r\nKeep it *small*.\x00\r\n")
	require.NoError(t, err)
	require.Equal(t, Call{Name: "run", Arguments: "T005 - T008", Following: "Keep it *small*.", flags: map[string]string{"stack": ""}}, call)

	for body, want := range map[string]string{"all --stack=task": "task", "all --stack task": "task", "--stack task --force all": "task", "--stack task all": "task", "all --stack “task”": "task", "--stack T003": ""} {
		call, err = parse(t, "/harness run "+body)
		require.NoError(t, err)
		require.Equal(t, want, call.Value("stack"), body)
	}

	for _, body := range []string{"/harness", "/harness --help", "/harness help run"} {
		call, err = parse(t, body)
		require.NoError(t, err)
		require.Equal(t, "help", call.Name)
	}
}

func TestAMistakeIsNamed(t *testing.T) {
	for body, want := range map[string]string{
		"/harness rnu T003":               "Did you mean `/harness run T003`?",
		"/harnes undo":                    "Did you mean `/harness undo`?",
		"/harness dance":                  "`/harness dance` is not a command. `/harness help`",
		"/harness run":                    "needs WHAT",
		"/harness run T003 --froce":       "Did you mean `--force`?",
		"/harness run T003 --force=yes":   "takes no value",
		"/harness run T003 --agent":       "needs a value",
		"/harness run T1 --agent --force": "needs a value",
		"/harness run T003\n--force":      "`--force` must be on the same line",
		"/harness undo please":            "takes no argument",
	} {
		_, err := parse(t, body)
		refused, ok := refusal.From(err)
		require.True(t, ok, body)
		require.Contains(t, refused.Comment, want, body)
	}
}

func FuzzCommands(f *testing.F) {
	for _, seed := range []string{"/harness run T003 --agent=x\nmore", "> a\n/harness undo", "/harness .", "/harness run —", "`\n/harness\n`", "/harness run --stack="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, line := range Find(body) {
			if _, err := Parse(line, definitions); err != nil {
				refused, ok := refusal.From(err)
				require.True(t, ok)
				require.NotContains(t, refused.Comment, "\n")
				require.Empty(t, Find(refused.Comment), "a reply is never a command")
			}
		}
		quoted := "> " + strings.NewReplacer("\r", "\r> ", "\n", "\n> ").Replace(body)
		require.Empty(t, Find(quoted))
	})
}
