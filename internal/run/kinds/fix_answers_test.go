package kinds

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/git"
	"github.com/agentharness/agent-harness/internal/run"
	"github.com/agentharness/agent-harness/internal/run/job"
)

func TestWhichLinesDealWithAThread(t *testing.T) {
	for words, want := range map[string]bool{
		"": false, "not done: no time": false, "**Not done** - later": false, "Not addressed.": false, "skipped": false, "TODO": false,
		"renamed it": true, "Skipped rows are now counted": true, "todo.go is gone": true, "not needed: it is right as it is": true,
	} {
		require.Equal(t, want, replies{"R1": words}.dealsWith(0), words)
	}
}

func TestWordsWithoutALabelAnswerOnlyWhatTheyMustBeAbout(t *testing.T) {
	const words = "I renamed it."
	work := run.Phase{Diff: run.DiffOf([]git.FileStat{{Path: "changed"}}), Tasks: []run.Task{{TaskResult: job.TaskResult{Answer: words}}}}
	for name, c := range map[string]struct {
		details  fixDetails
		said     replies
		unplaced string
	}{
		"one check":                {fixDetails{Checks: []string{"unit"}}, replies{"C1": words}, ""},
		"one thread":               {fixDetails{Threads: []fixThread{{Path: "changed"}}}, replies{"R1": words}, ""},
		"a thread on another file": {fixDetails{Threads: []fixThread{{Path: "other"}}}, replies{}, words},
		"a check and a thread":     {fixDetails{Checks: []string{"unit"}, Threads: []fixThread{{Path: "changed"}}}, replies{}, words},
	} {
		said, unplaced := c.details.replies(&run.Run{Phases: []run.Phase{work}})
		require.Equal(t, c.said, said, name)
		require.Equal(t, c.unplaced, unplaced, name)
	}
}
