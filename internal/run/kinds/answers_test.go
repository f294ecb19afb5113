package kinds

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
)

func TestAnswersAreFoundHoweverAModelDressesThem(t *testing.T) {
	for _, said := range []string{
		"Answers\nR1: done\nR10: left",
		"## Answers\r\n\r\n- **R1**: done\r\n- **R10:** left\r\n\r\nAnything else?",
		"1. `R1` (a.go:3): done\n2. R10 — left",
		"R1: I will try\n\nAnswers\n> R10: left\n> R1: done",
	} {
		require.Equal(t, map[string]string{"R1": "done", "R10": "left"}, answers(job.TaskResult{Answer: said}, []string{"R1", "R2", "R10"}), said)
	}
	require.Empty(t, answers(job.TaskResult{Answer: "I looked at R1: fine"}, []string{"R1"}))
}
