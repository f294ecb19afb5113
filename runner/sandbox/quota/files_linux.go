package quota

import (
	"math/rand/v2"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// openFilesTime keeps a job with millions of descriptors from holding up its own measurement.
const openFilesTime = 200 * time.Millisecond

// openFiles finds what no folder of the job would show: files without a name, a memfd among
// them, and new files that it is writing anywhere else, as it can without a sandbox.
func (p Processes) openFiles(family []process, counted memoryMounts) (inMemory, onDisk Files) {
	inMemory, onDisk = Files{}, Files{}
	var folder unix.Stat_t
	_ = unix.Stat(p.Folder, &folder)
	note := func(link string) {
		id, size, ok := p.heldFile(link)
		if _, known := counted[id.device]; !ok || known {
			return
		}
		if id.device != folder.Dev && livesOn(link, unix.OVERLAYFS_SUPER_MAGIC) {
			id.device = folder.Dev // a walk finds it in the room's upper layer, under the same inode
		}
		if id.device != folder.Dev && livesOn(link, unix.TMPFS_MAGIC) {
			inMemory[id] = size
		} else {
			onDisk[id] = size
		}
	}
	deadline := time.Now().Add(openFilesTime)
	for _, i := range rand.Perm(len(family)) {
		if time.Now().After(deadline) {
			break
		}
		if !family[i].helper {
			family[i].eachDescriptor(note)
		}
	}
	return inMemory, onDisk
}

// heldFile reports whether a descriptor's file is the job's own.
func (p Processes) heldFile(link string) (id fileID, size int64, ok bool) {
	var file unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, link, unix.AT_STATX_DONT_SYNC, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &file)
	if err != nil || file.Mode&unix.S_IFMT != unix.S_IFREG {
		return id, 0, false
	}
	isNew := file.Mask&unix.STATX_BTIME != 0 && time.Unix(file.Btime.Sec, int64(file.Btime.Nsec)).After(p.Began)
	id = fileID{device: unix.Mkdev(file.Dev_major, file.Dev_minor), inode: file.Ino}
	return id, int64(file.Blocks) * statBlock, file.Nlink == 0 || isNew && openForWriting(link)
}

func openForWriting(link string) bool {
	var descriptor unix.Stat_t
	return unix.Lstat(link, &descriptor) == nil && descriptor.Mode&unix.S_IWUSR != 0
}

func livesOn(link string, kind int64) bool {
	var system unix.Statfs_t
	return unix.Statfs(link, &system) == nil && int64(system.Type) == kind //nolint:unconvert // Its type depends on the system.
}

// eachDescriptor gives a link in /proc for each of a process's descriptors.
func (p process) eachDescriptor(visit func(link string)) {
	if names := namesIn(p.dir + "/fd"); names != nil {
		for _, name := range names {
			visit(p.dir + "/fd/" + name)
		}
		return
	}
	// Only root can list those of an undumpable process, but the owner of its user namespace can borrow them.
	handle, err := unix.PidfdOpen(p.pid, 0)
	if err != nil {
		return
	}
	defer unix.Close(handle)
	for _, name := range namesIn(p.dir + "/fdinfo") {
		theirs, _ := strconv.Atoi(name)
		if ours, err := unix.PidfdGetfd(handle, theirs, 0); err == nil {
			visit("/proc/self/fd/" + strconv.Itoa(ours))
			_ = unix.Close(ours)
		}
	}
}
