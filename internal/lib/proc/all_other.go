//go:build !linux

package proc

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// All yields each process, and none without ps.
func All(yield func(Info) bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	table, _ := exec.CommandContext(ctx, "/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "state=").Output()
	for line := range strings.Lines(string(table)) {
		p, state := Info{}, ""
		_, err := fmt.Sscan(line, &p.PID, &p.Parent, &p.Group, &state)
		p.Zombie = strings.HasPrefix(state, "Z")
		if err == nil && !yield(p) {
			return
		}
	}
}
