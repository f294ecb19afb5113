package testenv

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// SmallDisk mounts a file system in memory at dir until the test ends. options are those of tmpfs, such as "size=2m".
func SmallDisk(t testing.TB, dir, options string) {
	t.Helper()
	if syscall.Mount("tmpfs", dir, "tmpfs", 0, options) != nil {
		Missing(t, "the right to mount a small file system")
	}
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}
