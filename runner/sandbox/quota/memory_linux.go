package quota

import (
	"fmt"
	"os"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// memoryOf counts what the kernel cannot take back: no cached file, and no address space
// that is only reserved. inFiles is what the family keeps in files that live in memory.
func memoryOf(family []process, inFiles, limit int64) int64 {
	sum := func(of func(process) (private, shared int64)) int64 {
		var private, shared int64
		for _, member := range family {
			own, mapped := of(member)
			private, shared = private+own, shared+mapped
		}
		// Shared memory that is mapped is mostly that of those same files.
		return private + max(shared, inFiles)
	}
	if most := sum(process.resident); most <= limit {
		return most
	}
	return sum(process.proportional)
}

// resident counts a page for each process that has it.
func (p process) resident() (private, shared int64) {
	return p.status.bytes("RssAnon", "VmSwap", "VmPTE"), p.status.bytes("RssShmem")
}

// proportional divides a page among those that have it, for which the kernel must visit each page.
func (p process) proportional() (private, shared int64) {
	if p.borrowsMemory() {
		return 0, 0
	}
	pages := readFields(p.dir + "/smaps_rollup")
	if pages.text("Pss_Anon") == "" {
		// The process has ended, or hides its maps, or Linux is older than 5.3.
		p.status = readFields(p.dir + "/status")
		return p.resident()
	}
	return pages.bytes("Pss_Anon", "SwapPss") + p.status.bytes("VmPTE"), pages.bytes("Pss_Shmem")
}

// borrowsMemory reports whether a process has its parent's, as it does between vfork and exec.
func (p process) borrowsMemory() bool {
	const addressSpace = 1 // KCMP_VM
	order, _, errno := unix.Syscall(unix.SYS_KCMP, uintptr(p.pid), uintptr(p.parent), addressSpace)
	return errno == 0 && order == 0
}

// memoryMounts has the bytes in each tmpfs, by its device.
type memoryMounts map[uint64]int64

// ownMemoryMounts finds each tmpfs that the family has and the host has not: a
// sandbox's /dev and /dev/shm, and those that a command mounts in a namespace of its own.
func ownMemoryMounts(family []process) memoryMounts {
	found := memoryMounts{}
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	seen := map[string]bool{ours: true}
	var hosts []*procfs.MountInfo
	for _, member := range family {
		namespace, err := os.Readlink(member.dir + "/ns/mnt")
		if err != nil || seen[namespace] {
			continue
		}
		seen[namespace] = true
		if hosts == nil {
			hosts, _ = procfs.GetMounts()
		}
		mounts, _ := procfs.GetProcMounts(member.pid)
		for _, mount := range mounts {
			sameDevice := func(other *procfs.MountInfo) bool { return other.MajorMinorVer == mount.MajorMinorVer }
			if mount.FSType == "tmpfs" && !slices.ContainsFunc(hosts, sameDevice) {
				found.add(member.dir+"/root"+mount.MountPoint, mount.MajorMinorVer)
			}
		}
	}
	return found
}

// add passes over a mount that another has covered.
func (m memoryMounts) add(path, device string) {
	var top unix.Stat_t
	if unix.Stat(path, &top) != nil || fmt.Sprintf("%d:%d", unix.Major(top.Dev), unix.Minor(top.Dev)) != device {
		return
	}
	if space, err := SpaceOf(path); err == nil {
		// An empty file costs the kernel about a kilobyte.
		m[top.Dev] = space.Size - space.Free + (space.inodes-space.freeInodes)*kiB
	}
}
