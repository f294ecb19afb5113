package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// raiseOOMScore has the kernel end this process and its descendants before any other, if memory runs out.
func raiseOOMScore() {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // the host may forbid it
}

// countsProcessesPerBox reports whether RLIMIT_NPROC counts those of one user namespace. Before Linux 5.14, it counted all of a user's.
func countsProcessesPerBox() bool {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system)
	_, err := fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return err == nil && (major > 5 || major == 5 && minor >= 14)
}

// limitProcesses lowers the limit of a process, or with 0 of this one.
func limitProcesses(pid int, count int64) {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_NPROC, nil, &limit) == nil {
		limit = unix.Rlimit{Cur: min(limit.Cur, uint64(count)), Max: min(limit.Max, uint64(count))}
		_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &limit, nil) // it may have ended already
	}
}
