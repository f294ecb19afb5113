//go:build !linux

package quota

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

func hostMemory() int64 {
	total, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return Unlimited
	}
	return int64(total)
}

func hostProcesses() int64 { return ownProcessLimit() }

func blockSize(stat *unix.Statfs_t) int64 { return int64(stat.Bsize) }

func allocate(*os.File, int64) {}

// Measure has only ps to go by. It sees no threads and no open files, and counts a shared page for each process that has it.
func (p Processes) Measure(roots []int) (use Use) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	table, _ := exec.CommandContext(ctx, "/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=").Output() // the next try may do better
	children, resident := map[int][]int{}, map[int]int64{}
	for line := range strings.Lines(string(table)) {
		var pid, parent int
		var size int64
		if _, err := fmt.Sscan(line, &pid, &parent, &size); err == nil {
			children[parent], resident[pid] = append(children[parent], pid), size*kiB
		}
	}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		for _, pid := range children[queue[0]] {
			use.Processes++
			use.Memory += resident[pid]
			queue = append(queue, pid)
		}
		delete(children, queue[0])
	}
	return use
}
