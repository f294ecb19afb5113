package quota

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/agentharness/agent-harness/runner/sandbox"
)

// held is what each hog takes, and no more.
const held = 64 * miB

// hogs do what a shell cannot.
var hogs = map[string]func(){
	"undumpable": func() { must(0, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)) },
	"private":    func() { touch(-1, unix.MAP_ANON|unix.MAP_PRIVATE) },
	"shared":     func() { touch(-1, unix.MAP_ANON|unix.MAP_SHARED) },
	"reserved": func() {
		must(unix.Mmap(-1, 0, 64*giB, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_NORESERVE))
	},
	"memfd": func() { must(0, unix.Fallocate(must(unix.MemfdCreate("hog", 0)), 0, 0, held)) },
	"mapped": func() {
		fd := must(unix.MemfdCreate("hog", 0))
		must(0, unix.Ftruncate(fd, held))
		touch(fd, unix.MAP_SHARED)
	},
	"threads": func() {
		var started sync.WaitGroup
		for range 100 {
			started.Add(1)
			go func() {
				runtime.LockOSThread()
				started.Done()
				time.Sleep(time.Minute)
			}()
		}
		started.Wait()
	},
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func touch(fd, flags int) {
	pages := must(unix.Mmap(fd, 0, held, unix.PROT_READ|unix.PROT_WRITE, flags))
	for i := 0; i < held; i += kiB {
		pages[i] = 1
	}
}

func TestMain(m *testing.M) {
	sandbox.RunHelper()
	if len(os.Args) > 1 && os.Args[1] == "hog" {
		for _, name := range os.Args[2:] {
			hogs[name]()
		}
		fmt.Println("ready")
		time.Sleep(time.Minute)
		return
	}
	os.Exit(m.Run())
}

// rerunWithoutRoot reports whether it has run the test as an ordinary user, as it does for root, from whom nothing is hidden.
func rerunWithoutRoot(t *testing.T) bool {
	t.Parallel()
	if os.Geteuid() != 0 {
		return false
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "quota.test")
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	// A child that another test forks would keep the copy open for writing, and so from being run.
	require.NoError(t, exec.CommandContext(t.Context(), "install", "-m", "755", must(os.Executable()), program).Run())
	cmd := exec.CommandContext(t.Context(), program, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	if bytes.Contains(output, []byte("--- SKIP")) {
		t.Skipf("%s", output)
	}
	return true
}
