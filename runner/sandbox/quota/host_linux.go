package quota

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func hostMemory() int64 {
	total := int64(Unlimited)
	if bytes := readFields("/proc/meminfo").bytes("MemTotal"); bytes > 0 {
		total = bytes
	}
	return min(total, ownGroups().limit("memory", "memory.max", "memory.limit_in_bytes"))
}

func hostProcesses() int64 {
	return min(ownProcessLimit(), ownGroups().limit("pids", "pids.max"),
		limitIn("/proc/sys/kernel/pid_max"), limitIn("/proc/sys/kernel/threads-max"))
}

// groups are the control groups of a process, and the mounts among which they show. They are only ever read.
type groups struct {
	memberships []procfs.Cgroup
	mounts      []*procfs.MountInfo
}

// ownGroups is empty on a host that has none, or hides them.
func ownGroups() (g groups) {
	if self, err := procfs.Self(); err == nil {
		g.memberships, _ = self.Cgroups()
		g.mounts, _ = self.MountInfo()
	}
	return g
}

// limit is the lowest number in the files of these names, from the process's group up to the highest that shows.
func (g groups) limit(controller string, files ...string) int64 {
	lowest := int64(Unlimited)
	for _, mount := range g.mounts {
		_, controls := mount.SuperOptions[controller]
		for _, group := range g.memberships {
			unified := mount.FSType == "cgroup2" && group.HierarchyID == 0
			legacy := mount.FSType == "cgroup" && controls && slices.Contains(group.Controllers, controller)
			below, err := filepath.Rel(mount.Root, group.Path)
			if !unified && !legacy || err != nil || !filepath.IsLocal(below) {
				continue
			}
			for dir := filepath.Join(mount.MountPoint, below); len(dir) >= len(mount.MountPoint) && dir != "/"; dir = filepath.Dir(dir) {
				for _, file := range files {
					lowest = min(lowest, limitIn(filepath.Join(dir, file)))
				}
			}
		}
	}
	return lowest
}

// limitIn reads a file that holds a number, or "max".
func limitIn(file string) int64 {
	text, _ := os.ReadFile(file)
	limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	if err != nil || limit <= 0 {
		return Unlimited
	}
	return limit
}

func blockSize(stat *unix.Statfs_t) int64 { return int64(stat.Frsize) } //nolint:unconvert // Its type depends on the processor.

func allocate(file *os.File, size int64) {
	_ = unix.Fallocate(int(file.Fd()), 0, 0, size) // some file systems cannot
}
