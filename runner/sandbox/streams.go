package sandbox

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// maxPipeBytes is the most that a pipe holds on a system with default limits.
const maxPipeBytes = 1 << 20

// streams are the pipes of one command.
type streams struct {
	owner   Owner
	theirs  []*os.File // standard input, output and error
	outputs []*output
}

// openStreams starts copying. The caller must call closeTheirs, even after an error.
func openStreams(cmd Command, owner Owner) (*streams, error) {
	s := &streams{owner: owner}
	r, w, err := s.pipe()
	if err != nil {
		return s, err
	}
	s.theirs = append(s.theirs, r)
	go func() {
		defer w.Close()
		if cmd.Stdin != nil {
			_, _ = io.Copy(w, cmd.Stdin) // A command need not read it all.
		}
	}()

	if err := s.addOutput(cmd.Stdout); err != nil {
		return s, err
	}
	if cmd.Stderr == nil {
		s.theirs = append(s.theirs, s.theirs[1])
		return s, nil
	}
	return s, s.addOutput(cmd.Stderr)
}

func (s *streams) addOutput(to io.Writer) error {
	r, w, err := s.pipe()
	if err != nil {
		return err
	}
	if to == nil {
		to = io.Discard
	}
	out := &output{pipe: r, copied: make(chan struct{})}
	go out.copyTo(to)
	s.theirs, s.outputs = append(s.theirs, w), append(s.outputs, out)
	return nil
}

// pipe makes one that the command's user may open again, as /dev/stdout.
func (s *streams) pipe() (r, w *os.File, err error) {
	r, w, err = os.Pipe()
	if err != nil || s.owner == 0 {
		return r, w, err
	}
	if err := r.Chown(int(s.owner), int(s.owner)); err != nil {
		return nil, nil, errors.Join(err, r.Close(), w.Close())
	}
	return r, w, nil
}

func (s *streams) closeTheirs() {
	for _, file := range s.theirs {
		file.Close()
	}
}

// output copies from a pipe that a daemon may keep open after its command ended.
type output struct {
	pipe   *os.File
	copied chan struct{}
}

func (o *output) copyTo(w io.Writer) {
	defer o.pipe.Close()
	_, err := io.Copy(w, o.pipe)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_ = o.pipe.SetReadDeadline(time.Time{})
		_, _ = io.Copy(w, io.LimitReader(buffered{o.pipe}, maxPipeBytes))
	}
	close(o.copied)
	// A daemon would block or die if nobody read on.
	_, _ = io.Copy(io.Discard, o.pipe)
}

// finish returns when all that was written so far has been copied.
func (o *output) finish() {
	_ = o.pipe.SetReadDeadline(time.Now())
	<-o.copied
}

// buffered reads what a pipe holds now, and never waits for more.
type buffered struct{ pipe *os.File }

func (b buffered) Read(p []byte) (n int, err error) {
	raw, err := b.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	if n <= 0 {
		return 0, io.EOF
	}
	return n, err
}
