package running

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/story"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

func TestAVerdictOnTopOfTheTrunksDependenciesSaysSoEverywhere(t *testing.T) {
	testenv.Program(t, "bwrap")
	s := story.OnGitHub(t)
	self, err := os.Executable()
	s.Must(err)
	s.Agent(story.Task("T002", scripted.Write("requirements.txt", "other\n")))
	s.Settings.AdminToken = story.AdminToken
	runner := &s.Settings.Runner
	runner.Sandbox, runner.ToolDirs = "bubblewrap", []string{filepath.Dir(self), filepath.Join(s.Dir, "script.json")}
	runner.Environ = append(runner.Environ, "PRIVATE=registry-pass")
	runner.InstallSecrets, runner.Grants = []string{"PRIVATE"}, "github:*/*=secret:PRIVATE"
	s.OnMain("need a private package", "requirements.txt", "private\n")
	s.WithSpec("run:\n  install: test -n \"$PRIVATE\" -o -f installed && touch installed\n  verify: test -f installed\n")

	const caveat = "only on top of the default branch's dependencies"
	s.Says(s.Say("A", "/harness run T002 --land"), "Done", caveat)
	s.Until("the watch warns whoever is to approve", func() bool { return strings.Contains(s.ChainComment("A"), caveat) })
	overview := s.Admin().Get("/").HTML
	s.Says(overview, "Not verified with a fresh install")
	s.Says(s.Admin().Get(regexp.MustCompile(`/runs/\w+`).FindString(overview)).HTML, "Verified "+caveat)
}
