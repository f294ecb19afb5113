package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLimitsAndTheDisk(t *testing.T) {
	settings := hostWith(t, "claude-agent-acp")
	settings.Runner.JobMemory, settings.Runner.JobDisk, settings.Runner.JobProcesses = "300MiB", "2G", "50"
	text, err := examine(t, settings, "")
	assert.NoError(t, err)
	assert.Regexp(t, `ok disk: \S+ \wiB is free ok job limits: each job may take 300 MiB memory, 2.0 GB disk and 50 processes`, text)

	settings.Runner.JobMemory, settings.Runner.DiskReserve = "off", "1EB"
	text, err = examine(t, settings, "")
	assert.EqualError(t, err, "these checks failed: disk")
	assert.Contains(t, text, "failed disk: it is short of space, so no job begins: only ")
	assert.Contains(t, text, "warning job limits: each job may take any memory")

	for slots := range 2 {
		settings.RunnerSlots, settings.Runner.DiskReserve = slots, "plenty"
		text, err = examine(t, settings, "")
		assert.EqualError(t, err, "these checks failed: settings")
		assert.Contains(t, text, `HARNESS_DISK_RESERVE is "plenty"`)
	}
}
