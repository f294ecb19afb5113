package sandbox

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An overlay that was mounted without privilege refuses to rename a folder of a lower layer. mv then copies, but
// git mv and most programs fail. So the kernel pauses each rename of a box, while init lifts such a folder into the
// upper layer. The call then goes on as it was made: this decides nothing, and is no part of the box's walls.

// renameCalls has the numbers of rename, renameat and renameat2, and the kernel's name for the architecture.
var renameCalls = map[string]struct{ arch, rename, renameat, renameat2 uint32 }{
	"amd64": {unix.AUDIT_ARCH_X86_64, 82, 264, 316},
	"arm64": {unix.AUDIT_ARCH_AARCH64, ^uint32(0), 38, 276},
}[runtime.GOARCH]

// These are the kernel's seccomp_notif and seccomp_notif_resp.
type (
	pausedCall struct {
		id        uint64
		pid, _    uint32
		number, _ uint32
		_         uint64
		args      [6]uint64
	}
	callAnswer struct {
		id, _    uint64
		_, flags uint32
	}
)

// interceptRenames holds for all that descends from the calling thread.
func interceptRenames() error {
	calls := renameCalls
	if calls.arch == 0 {
		return errors.ErrUnsupported
	}
	const load, equal, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	const numberAt, archAt = 0, 4
	filter := []unix.SockFilter{
		{Code: load, K: archAt},
		{Code: equal, K: calls.arch, Jf: 4},
		{Code: load, K: numberAt},
		{Code: equal, K: calls.rename, Jt: 3},
		{Code: equal, K: calls.renameat, Jt: 2},
		{Code: equal, K: calls.renameat2, Jt: 1},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
		{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	go answerRenames(listener, time.Now())
	return nil
}

func answerRenames(listener uintptr, began time.Time) {
	for {
		var call pausedCall
		// It fails for a call that a signal has ended meanwhile.
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
			continue
		}
		if source := call.source(); mayBeLower(source, began) {
			liftIfRefused(source)
		}
		answer := callAnswer{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	}
}

// source returns a path to what is being renamed, or nothing if the caller keeps its memory to itself.
func (c pausedCall) source() string {
	folder, address := int32(c.args[0]), c.args[1]
	if c.number == renameCalls.rename {
		folder, address = unix.AT_FDCWD, c.args[0]
	}
	process := fmt.Sprint("/proc/", c.pid)
	memory, err := unix.Open(process+"/mem", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(memory)
	var buffer [unix.PathMax]byte
	_, _ = unix.Pread(memory, buffer[:], int64(address))
	text, _, _ := bytes.Cut(buffer[:], []byte{0})
	switch name := strings.TrimRight(string(text), "/"); {
	case name == "":
		return ""
	case name[0] == '/':
		return process + "/root" + name
	case folder == unix.AT_FDCWD:
		return process + "/cwd/" + name
	default:
		return fmt.Sprint(process, "/fd/", folder, "/", name)
	}
}

// mayBeLower passes over files, and folders that the box made itself. One that is in two layers has one link.
func mayBeLower(path string, began time.Time) bool {
	var stat unix.Stat_t
	return unix.Lstat(path, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFDIR && (stat.Nlink == 1 || stat.Ctim.Nano() < began.UnixNano())
}

// liftIfRefused leaves any failure for the call itself to meet.
func liftIfRefused(path string) {
	above, name := filepath.Split(path)
	var system unix.Statfs_t
	if unix.Statfs(above, &system) != nil || system.Type != unix.OVERLAYFS_SUPER_MAGIC {
		return
	}
	parent, err := os.OpenRoot(above)
	if err != nil {
		return
	}
	defer parent.Close()
	aside := ".renaming-" + rand.Text()
	if Move(parent, name, aside) == nil {
		_ = parent.Rename(aside, name)
	}
}
