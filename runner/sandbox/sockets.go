package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

func socketPair(kind int) (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, kind, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs = os.NewFile(uintptr(fds[1]), "socket")
	ours, err = unixConn(os.NewFile(uintptr(fds[0]), "socket"))
	if err != nil {
		theirs.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

// unixConn takes over a file. Children do not inherit the result.
func unixConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, errors.New("a helper was given something other than a unix socket")
	}
	return socket, nil
}

func sendFiles(conn *net.UnixConn, files ...*os.File) error {
	fds := slicesx.Map(files, func(file *os.File) int { return int(file.Fd()) })
	_, _, err := conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(fds...), nil)
	runtime.KeepAlive(files)
	return err
}

// errHungUp is how a helper's work usually ends.
var errHungUp = errors.New("the other side hung up")

func receiveFiles(conn *net.UnixConn, count int) ([]*os.File, error) {
	control := make([]byte, syscall.CmsgSpace(4*count))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if errors.Is(err, io.EOF) {
		return nil, errHungUp
	} else if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.Join(errors.New("a message came without files"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != count {
		return nil, errors.Join(fmt.Errorf("%d files came in place of %d", len(fds), count), err)
	}
	files := make([]*os.File, count)
	for i, fd := range fds {
		files[i] = os.NewFile(uintptr(fd), "received")
	}
	return files, nil
}
