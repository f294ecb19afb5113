package runner

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// shared names a file in a folder that each room can read.
func (f *fixture) shared(name string) string { return filepath.Join(f.sharedDir, name) }

// A note is how a room tells a test something. It is a FIFO, since a sandbox can write to no file that outlives it.
type note struct {
	fifo *os.File
	// caughtUp is sent the text so far, each time that a NUL is read.
	caughtUp chan string
	mu       sync.Mutex
}

// note returns the path to write to.
func (f *fixture) note(name string) string {
	path := f.shared(name)
	if f.notes[name] != nil {
		return path
	}
	require.NoError(f, syscall.Mkfifo(path, 0o666))
	require.NoError(f, os.Chmod(path, 0o666))
	fifo, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(f, err)
	f.Cleanup(func() { fifo.Close() })
	n := &note{fifo: fifo, caughtUp: make(chan string)}
	f.notes[name] = n
	go func() {
		var text []byte
		for buffer := make([]byte, 64<<10); ; {
			size, err := fifo.Read(buffer)
			if err != nil {
				return
			}
			text = append(text, bytes.ReplaceAll(buffer[:size], []byte{0}, nil)...)
			if bytes.Contains(buffer[:size], []byte{0}) {
				n.caughtUp <- string(text)
			}
		}
	}()
	return path
}

// noted returns all that was written to a note.
func (f *fixture) noted(name string) string { return f.notes[name].text(f) }

func (n *note) text(t testing.TB) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, err := n.fifo.Write([]byte{0})
	require.NoError(t, err)
	return <-n.caughtUp
}
