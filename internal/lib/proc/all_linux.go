package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// All yields each process as it is read, and none without /proc, or with that of another PID namespace.
func All(yield func(Info) bool) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The line is "pid (name) state parent group ...", and a name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		p, state := Info{PID: pid}, ""
		_, err = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.Parent, &p.Group)
		p.Zombie = state == "Z"
		if err == nil && !yield(p) {
			return
		}
	}
}
