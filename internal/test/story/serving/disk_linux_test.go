package serving

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// smallDisk mounts 64 MiB. fill leaves 5 MiB of it, which is under the reserve and enough for a database.
func smallDisk(t *testing.T, s *story.Story, dir string) (fill, free func()) {
	s.Must(os.MkdirAll(dir, 0o700))
	testenv.SmallDisk(t, dir, "size=64m")
	t.Cleanup(func() { s.Stop() })
	filler := filepath.Join(dir, "filler")
	fill = func() {
		var disk syscall.Statfs_t
		s.Must(syscall.Statfs(dir, &disk))
		s.Must(os.WriteFile(filler, make([]byte, int64(disk.Bavail)*disk.Bsize-5<<20), 0o600))
	}
	return fill, func() { s.Must(os.Remove(filler)) }
}

func readiness(s *story.Story) string {
	page := s.Visitor().Get("/readyz")
	return fmt.Sprint(page.Status, ": ", page.HTML)
}

func TestAServerThatIsShortOfDiskGivesOutNoJobUntilThereIsRoom(t *testing.T) {
	s := story.OnGitHub(t)
	fill, free := smallDisk(t, s, s.Settings.DataDir)
	s.Settings.RunnerSlots, s.Settings.RunnerToken, s.Settings.AdminToken = 0, "join", story.AdminToken
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Start()
	runner := s.Spawn([]string{"HARNESS_SERVER_URL=" + s.Server.URL, "HARNESS_RUNNER_TOKEN=join"}, "runner", "--sandbox", "none", "--data-dir", filepath.Join(s.Dir, "runner"))
	s.Until("the runner waits", func() bool { return strings.Contains(runner.Output.String(), "waiting for jobs") })
	s.Says(readiness(s), "200")

	fill()
	s.Says(readiness(s), "503", "short of disk")
	s.Says(s.Log.String(), "The server is short of disk", "HARNESS_DISK_RESERVE is 6.4 MiB")
	says(s, s.Admin(), noRuns, "The data folder is short of disk", s.Settings.DataDir)
	s.Comment("A", "/harness run T003")
	s.UntilReply("A", "short of disk")
	require.NotContains(t, s.Log.String(), "A runner took a job")

	free()
	s.UntilReply("A", "Done")
	s.Says(readiness(s), "200")
	s.Says(s.Log.String(), "The server has room on its disk again")
	s.Admin().Await("/", healthy)
}

func TestARunnerThatIsShortOfDiskTakesNoJobUntilThereIsRoom(t *testing.T) {
	s := story.OnGitHub(t)
	data := filepath.Join(s.Dir, "runner")
	fill, free := smallDisk(t, s, data)
	s.Settings.RunnerSlots, s.Settings.RunnerToken, s.Settings.AdminToken = 0, "join", story.AdminToken
	s.Agent(story.Diligent()...)
	s.WithSpec("")
	s.Start()
	runner := s.Spawn([]string{"HARNESS_SERVER_URL=" + s.Server.URL, "HARNESS_RUNNER_TOKEN=join"}, "runner", "--sandbox", "none", "--data-dir", data)
	s.Until("the runner waits", func() bool { return strings.Contains(runner.Output.String(), "waiting for jobs") })

	fill()
	s.Until("the runner says so", func() bool { return strings.Contains(runner.Output.String(), "The runner is short of disk") })
	s.Comment("A", "/harness run T003")
	s.UntilReply("A", "short of disk")
	says(s, s.Admin(), noRuns, "has too little disk", "HARNESS_DISK_RESERVE")
	s.Says(readiness(s), "200")
	require.NotContains(t, s.Log.String(), "A runner took a job")

	free()
	s.UntilReply("A", "Done")
}

func TestTheServerOutlivesAJobThatFillsItsDisk(t *testing.T) {
	s := story.OnGitHub(t)
	smallDisk(t, s, s.Settings.DataDir)
	s.Agent(story.Task("T002", scripted.Write("paint", "red\n")),
		story.Task("T003", scripted.Write("count", "3\n"), scripted.Run("head -c 80M /dev/zero > big; sleep 60")))
	s.WithSpec("")
	s.Says(s.Say("A", "/harness run T003"), "`HARNESS_JOB_DISK`", "big (")
	require.Equal(t, "3", s.File(s.WipBranches()[0], "count"))
	s.Says(s.Say("A", "/harness run T002"), "Done")
	s.Says(readiness(s), "200")
}
