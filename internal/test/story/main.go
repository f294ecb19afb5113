package story

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"

	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// scratchDir holds what a package's stories share. Main removes it.
var scratchDir = filepath.Join(os.TempDir(), "stories-"+strconv.Itoa(os.Getpid()))

// Main is the TestMain of each package of stories.
func Main(m *testing.M) {
	sandbox.RunHelper()
	scriptedtest.RunIfAgent()
	// A story spends much of its time waiting, so more run than there are cores.
	DefaultFlag("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	flag.Parse()
	if testing.Short() {
		fmt.Println("-short leaves out the stories")
		return
	}
	code := m.Run()
	_ = os.RemoveAll(scratchDir)
	os.Exit(code)
}

// DefaultFlag sets a flag that the command line can still override.
func DefaultFlag(name, value string) {
	if err := flag.Set(name, value); err != nil {
		panic(err)
	}
}
