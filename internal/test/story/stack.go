package story

import (
	"fmt"
	"strings"

	"github.com/agentharness/agent-harness/internal/test/scripted"
)

// The branches of threePhases, where the spec has none of its own.
const (
	SetupBranch = "001-shelf/phase-1-setup"
	SortBranch  = "001-shelf/phase-3-sort"
	PrintBranch = "001-shelf/phase-4-print"
)

// Planned puts a spec on main and opens an issue, which the story knows as "issue". The agent follows rules, and else writes a file for each task.
func (s *Story) Planned(list, settings string, rules ...scripted.Rule) {
	s.T.Helper()
	s.MostlyDiligent(rules...)
	s.OnMain("add the spec", TasksFile, list, Shelf+"/spec.md", "A shelf holds jars.\n", Shelf+"/plan.md", "Build it of pine.\n", ".agent-harness.yml", "version: 1\n"+settings)
	s.Start()
	s.Issues["issue"] = s.Repo.OpenIssue(s.Writer, "Build the shelf", "It must fit under the stairs.")
}

func (s *Story) MostlyDiligent(rules ...scripted.Rule) {
	for n := 1; n < 10; n++ {
		id := fmt.Sprint("T00", n)
		rules = append(rules, Task(id, scripted.Write(id, "done\n"), scripted.Use(1000, 0.01)))
	}
	s.Agent(rules...)
}

// Opened lists the branches of the bot's pull requests, oldest first, and makes them known to the story.
func (s *Story) Opened() (branches []string) {
	for _, pull := range s.Repo.Pulls() {
		if pull.Author == s.Forge.Bot {
			branches, s.Pulls[pull.Branch] = append(branches, pull.Branch), pull.Number
		}
	}
	return branches
}

// Ticked is a list with all its open boxes ticked.
func Ticked(list string) string { return strings.ReplaceAll(list, "- [ ]", "- [x]") }
