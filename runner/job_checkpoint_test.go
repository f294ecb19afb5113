package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/run/job"
	"github.com/agentharness/agent-harness/internal/test/scripted"
)

func TestWhatIsTooLargeCostsOnlyItsOwnTask(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		work string
		kept []string
	}{
		"one file":     {"dd if=/dev/null of=huge bs=1000000 seek=110", []string{"First task: a", "Second task (unfinished): b"}},
		"all together": {"for n in 1 2; do head -c 53000000 /dev/urandom > part$n; done", []string{"First task: a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.addTask()
			f.script(scripted.On("Do the second task.", scripted.Write("b", "b"), scripted.Run(c.work)), scripted.Always(scripted.Write("a", "a")))
			result := f.stopFor(job.TooLarge)
			assert.Equal(t, c.kept, f.history(result))
			require.Len(t, f.checkpoints, 1)
			assert.Equal(t, []job.Outcome{job.Changed, job.Unfinished}, []job.Outcome{result.Tasks[0].Outcome, result.Tasks[1].Outcome})
		})
	}
}
