package quota

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/config"
)

func TestSizesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]int64{
		"300MiB": 300 * miB, "2G": 2e9, "1.5 GB": 15e8, " 512m\r": 512e6, "4Gi": 4 * giB, "314572800": 300 * miB,
		"": 0, "off": Unlimited, "OFF": Unlimited, "0": Unlimited, "15EB": Unlimited,
	} {
		settings, err := Read(config.Runner{JobMemory: text})
		require.NoError(t, err, text)
		assert.Equal(t, want, settings.memory, text)
	}
	for _, text := range []string{"300", "1,5 GB", "-1G", "lots", "50%", "2 GiBs", "99999EB"} {
		_, err := Read(config.Runner{JobDisk: text})
		assert.ErrorContains(t, err, "HARNESS_JOB_DISK is \""+text+"\"; give a size")
	}
	_, err := Read(config.Runner{JobProcesses: "-5", DiskReserve: "x"})
	assert.ErrorContains(t, err, "HARNESS_JOB_PROCESSES")
	assert.ErrorContains(t, err, "HARNESS_DISK_RESERVE")
	assert.Equal(t, []string{"300 MiB", "2.0 GB", "1.5 GiB"}, []string{Size(300 * miB), Size(2e9), Size(1536 * miB)})
}

func TestDefaultsSuitTheHostAndItsSlots(t *testing.T) {
	large, small := Space{Size: 500 * giB, Free: 64*giB + 512*miB}, Space{Size: 640 * miB, Free: 96 * miB}
	for name, c := range map[string]struct {
		settings config.Runner
		host     Host
		disk     Space
		slots    int
		want     string
		backstop int64
	}{
		"a server":          {config.Runner{}, Host{16 * giB, 100_000, 8}, large, 2, "7.0 GiB memory, 28 GiB disk and 4,096 processes", 6144},
		"a checkout":        {config.Runner{}, Host{16 * giB, 100_000, 8}, large, 0, "14 GiB memory, 56 GiB disk and 4,096 processes", 6144},
		"many cores":        {config.Runner{}, Host{256 * giB, 1e6, 64}, large, 8, "28 GiB memory, 7.0 GiB disk and 16,384 processes", 24576},
		"many small slots":  {config.Runner{}, Host{8 * giB, 100_000, 4}, large, 8, "2.0 GiB memory, 7.0 GiB disk and 4,096 processes", 6144},
		"a small container": {config.Runner{}, Host{giB, 1024, 64}, small, 2, "768 MiB memory, 28 MiB disk and 256 processes", 384},
		"chosen": {config.Runner{JobMemory: "300MiB", JobDisk: "2G", JobProcesses: "50"}, Host{16 * giB, 100_000, 8}, large, 2,
			"300 MiB memory, 2.0 GB disk and 50 processes", 1074},
		"off": {config.Runner{JobMemory: "off", JobDisk: "off", JobProcesses: "off"}, Host{giB, 1024, 1}, small, 2, "any memory, any disk and any processes", 0},
	} {
		settings, err := Read(c.settings)
		require.NoError(t, err)
		limits := settings.For(c.host, c.disk, c.slots)
		assert.Equal(t, c.want, limits.String(), name)
		assert.Equal(t, c.backstop, limits.Backstop, name)
	}
}

func TestWhenADiskIsShort(t *testing.T) {
	for want, disk := range map[string]Space{
		"": {Size: 500 * giB, Free: giB},
		"only 900 MiB is free, and HARNESS_DISK_RESERVE is 1.0 GiB": {Size: 500 * giB, Free: 900 * miB},
		"only 0 B is free, and HARNESS_DISK_RESERVE is 64 MiB":      {Size: 640 * miB},
		"only 12 more files can be made":                            {Size: 500 * giB, Free: 100 * giB, inodes: 1e6, freeInodes: 12},
	} {
		assert.Equal(t, want, Settings{}.Shortage(disk))
		assert.Empty(t, Settings{reserve: Unlimited}.Shortage(disk))
	}
}
