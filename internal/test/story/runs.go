package story

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/kballard/go-shellquote"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
	"github.com/agentharness/agent-harness/internal/test/scripted"
	"github.com/agentharness/agent-harness/internal/test/scriptedtest"
)

const (
	Shelf     = "specs/001-shelf"
	TasksFile = Shelf + "/tasks.md"
	TaskList  = `# Tasks

## Phase 1: Setup

- [x] T001 Make the shelf
- [ ] T002 [P] Paint it
- [ ] T003 Count the items

## Phase 2: Reports

- [ ] T004 [US1] Sort the items (depends on T003)
- [ ] T005 [US1] Print them
`
)

// Agent makes the scripted agent claude. It can be called again, since each job reads the script anew.
func (s *Story) Agent(rules ...scripted.Rule) {
	s.T.Helper()
	command, err := scriptedtest.CommandIn(s.Dir, rules...)
	s.Must(err)
	s.Settings.Runner.AgentCommand = agents(shellquote.Join(command...))
}

// Task matches the prompt of one task.
func Task(id string, actions ...scripted.Action) scripted.Rule {
	return scripted.On("# Task "+id+":", actions...)
}

// Diligent writes a file for each task, named after it.
func Diligent() (rules []scripted.Rule) {
	for _, id := range []string{"T002", "T003", "T004", "T005"} {
		rules = append(rules, Task(id, scripted.Write(id, "done\n"), scripted.Use(1200, 0.02)))
	}
	return rules
}

// WithSpec puts a spec and these settings on main, and opens A.
func (s *Story) WithSpec(settings string) {
	s.T.Helper()
	s.OnMain("add the spec", TasksFile, TaskList, Shelf+"/spec.md", "A shelf holds jars.\n", Shelf+"/plan.md", "Build it of pine.\n", ".agent-harness.yml", "version: 1\n"+settings)
	s.Grow("A", "main")
}

// Progress reads the spec as it is on a branch.
func (s *Story) Progress(branch string) *spec.Spec {
	s.T.Helper()
	s.Git("fetch", "--quiet")
	s.Git("switch", "--quiet", "--detach", "origin/"+branch)
	loaded, err := spec.Load(os.DirFS(s.Path), spec.FolderAt(Shelf))
	s.Must(err)
	require.Empty(s.T, loaded.Warnings())
	return loaded
}

func (s *Story) TaskStatus(branch, id string) tasklist.Status {
	s.T.Helper()
	found, err := s.Progress(branch).Task(id)
	s.Must(err)
	return found.Status
}

func (s *Story) WipBranches() []string {
	return Lines(s.OnForge("for-each-ref", "--format=%(refname:short)", "refs/heads/harness/wip"))
}

// Gate holds an agent up until it is opened.
type Gate struct {
	s                 *Story
	Reached, Released string
}

func (s *Story) Gate() Gate {
	dir, err := os.MkdirTemp(s.Dir, "gate-")
	s.Must(err)
	return Gate{s, filepath.Join(dir, "reached"), filepath.Join(dir, "released")}
}

func (g Gate) Action() scripted.Action {
	return scripted.Run(fmt.Sprintf("echo $$ > %[1]s.new; mv %[1]s.new %[1]s; until [ -e %[2]s ] || [ ! -e %[1]s ]; do sleep 0.05; done", g.Reached, g.Released))
}

func (g Gate) Await() {
	g.s.T.Helper()
	g.s.Until("the agent is at work", func() bool { _, err := os.Stat(g.Reached); return err == nil })
}

func (g Gate) Open() { g.s.Must(os.WriteFile(g.Released, nil, 0o600)) }

const JournalFile = Shelf + "/.progress/operations.jsonl"

func Fixing(actions ...scripted.Action) scripted.Rule {
	return scripted.On("# Fix this pull request", actions...)
}

func (s *Story) Read(path string) string {
	s.T.Helper()
	data, err := os.ReadFile(path)
	s.Must(err)
	return string(data)
}

// agents keeps a story from starting a real agent from PATH by accident.
func agents(claude string) map[string]string {
	return map[string]string{"claude": claude, "codex": "/no/such/codex", "gemini": "/no/such/gemini", "aider": "/no/such/aider"}
}
