package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func (o Overlay) upper() string   { return filepath.Join(o.Dir, "upper") }
func (o Overlay) scratch() string { return filepath.Join(o.Dir, "scratch") }

// MountOverlays needs Linux 5.11, and no privilege. ctx bounds only the start.
func MountOverlays(ctx context.Context, overlays ...Overlay) (*Overlays, error) {
	helper, err := helperPath()
	if err != nil {
		return nil, err
	}
	owner := SandboxOwner()
	for _, o := range overlays {
		if err := errors.Join(owner.MakeDir(o.upper()), owner.MakeDir(o.scratch()), owner.MakeDir(o.Merged())); err != nil {
			return nil, err
		}
		// Without these the kernel still mounts, but a folder that was deleted cannot be made again.
		if err := unix.Setxattr(o.scratch(), "user.harness", nil, 0); err != nil {
			return nil, fmt.Errorf("set an extended attribute in the data folder: %w", err)
		}
	}
	control, theirs, err := socketPair(syscall.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	wanted, _ := json.Marshal(overlays) // strings always encode
	holder := &exec.Cmd{
		Path: helper, Args: []string{helper, holderRole}, Env: []string{}, SysProcAttr: holderAttributes(owner),
		Stdin: bytes.NewReader(wanted), Stderr: &stderr, ExtraFiles: []*os.File{theirs},
	}
	err = holder.Start()
	theirs.Close()
	if err != nil {
		control.Close()
		return nil, fmt.Errorf("mount an overlay: %w", err)
	}
	mounted := &Overlays{holder: holder, control: control}
	defer context.AfterFunc(ctx, func() { _ = control.SetReadDeadline(time.Now()) })()
	if _, err := control.Read(make([]byte, 1)); err != nil {
		mounted.Close()
		return nil, cmp.Or(context.Cause(ctx), fmt.Errorf("mount an overlay: %s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error())))
	}
	return mounted, nil
}

// holderAttributes leave each user who they are. An overlay acts with the powers of whoever mounted it, which end at the namespace.
func holderAttributes(owner Owner) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setpgid: true, Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS}
	if owner == nobody {
		attributes.UidMappings, attributes.GidMappings, attributes.GidMappingsEnableSetgroups = upToNobody, upToNobody, true
		return attributes
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_CHOWN}
	return attributes
}

// holdOverlays mounts them, and then starts bubblewrap for each box until the runner hangs up.
func holdOverlays(runner *net.UnixConn) error {
	var overlays []Overlay
	if err := json.NewDecoder(os.Stdin).Decode(&overlays); err != nil {
		return err
	}
	for _, overlay := range overlays {
		if err := overlay.mount(); err != nil {
			return err
		}
	}
	if _, err := runner.Write([]byte{0}); err != nil {
		return err
	}
	for {
		files, err := receiveFiles(runner, 3)
		if err != nil {
			return err
		}
		go runBubblewrap(files[0], files[1], files[2])
	}
}

func (o Overlay) mount() error {
	// Descriptors stand for the folders, whose names may hold the commas and colons that divide options.
	var names []string
	for _, dir := range append([]string{o.upper(), o.scratch()}, o.Lower...) {
		file, err := os.Open(dir)
		if err != nil {
			return err
		}
		defer file.Close()
		names = append(names, fmt.Sprint("/proc/self/fd/", file.Fd()))
	}
	// Unless it is volatile, an overlay syncs each file that it copies, and in the end the whole disk.
	options := fmt.Sprintf("userxattr,volatile,upperdir=%s,workdir=%s,lowerdir=%s", names[0], names[1], strings.Join(names[2:], ":"))
	return unix.Mount("overlay", o.Merged(), "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)
}

// A launchReport is a holder's answer to a launch. It closes the socket when bubblewrap has ended.
type launchReport struct {
	Pid     int
	Problem string
}

func runBubblewrap(socket, control, stderr *os.File) {
	runtime.LockOSThread() // bubblewrap dies with the thread that started it, and has that thread's capabilities
	defer socket.Close()
	var order launch
	err := errors.Join(json.NewDecoder(socket).Decode(&order), unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
	cmd := order.command(control, stderr)
	if err == nil {
		err = cmd.Start()
	}
	control.Close()
	stderr.Close()
	// If a report cannot be sent, the runner has hung up, which ends the box.
	if err != nil {
		_ = json.NewEncoder(socket).Encode(launchReport{Problem: err.Error()})
		return
	}
	_ = json.NewEncoder(socket).Encode(launchReport{Pid: cmd.Process.Pid})
	_ = cmd.Wait()
}

// start is launch.start, by the holder.
func (o *Overlays) start(order launch, control *os.File, stderr io.Writer) (pid int, wait func(), err error) {
	socket, theirs, err := socketPair(syscall.SOCK_STREAM)
	if err != nil {
		return 0, nil, err
	}
	complaints, theirStderr, err := socketPair(syscall.SOCK_STREAM)
	if err != nil {
		return 0, nil, errors.Join(err, socket.Close(), theirs.Close())
	}
	err = errors.Join(sendFiles(o.control, theirs, control, theirStderr), theirs.Close(), theirStderr.Close(), json.NewEncoder(socket).Encode(order))
	var report launchReport
	if err == nil {
		err = json.NewDecoder(socket).Decode(&report)
	}
	if report.Problem != "" {
		err = errors.New(report.Problem)
	}
	var process *os.Process
	if err == nil {
		process, err = os.FindProcess(report.Pid)
	}
	if err != nil {
		return 0, nil, errors.Join(err, socket.Close(), complaints.Close())
	}
	return report.Pid, func() {
		kill := time.AfterFunc(killTime, func() { _ = process.Kill() })
		_ = complaints.SetDeadline(time.Now().Add(2 * killTime))
		_, _ = io.Copy(stderr, io.LimitReader(complaints, maxReportBytes))
		_, _ = io.Copy(io.Discard, socket)
		kill.Stop()
		_ = errors.Join(socket.Close(), complaints.Close(), process.Release())
	}, nil
}
