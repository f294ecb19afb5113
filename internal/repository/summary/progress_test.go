package summary

import (
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/spec"
)

func TestASpecHasTheProgressOfAllBranches(t *testing.T) {
	for name, c := range map[string]struct {
		lists           []string // of the branches 0, 1 and so on
		tasks, branches string
	}{
		"siblings": {[]string{"[ ] T1 Saw,[ ] T2 Sand,[ ] T3 Paint", "[x] T1 Saw,[ ] T2 Sand,[ ] T3 Paint", "[ ] T1 Saw,[ ] T2 Sand,[x] T3 Paint"},
			"Saw completed,Sand pending,Paint completed", "1 2"},
		"a child holds its parent's": {[]string{"[x] T1 Saw,[ ] T2 Sand", "[x] T1 Saw,[x] T2 Sand"}, "Saw completed,Sand completed", "1"},
		"renumbered":                 {[]string{"[ ] T1 Buy,[ ] T2 Saw,[x] T3 Sand", "[x] T1 Saw,[ ] T2 Sand"}, "Buy pending,Saw completed,Sand completed", "0 1"},
		"no ids, and a line more":    {[]string{"[ ] Buy,[ ] Saw,[x] Sand", "[x] Saw,[ ] Sand"}, "Buy pending,Saw completed,Sand completed", "0 1"},
		"each adds a task under one id": {[]string{"[ ] T1 Saw,[x] T2 Oil", "[ ] T1 Saw,[x] T2 Wax"},
			"Saw pending,Wax completed,Oil completed", "0 1"},
		"a task that the trunk dropped": {[]string{"[x] T1 Saw", "[ ] T1 Saw,[ ] T2 Sand"}, "Saw completed", "0"},
	} {
		var versions []version
		for branch, list := range c.lists {
			files := fstest.MapFS{"specs/shelf/tasks.md": {Data: []byte("- " + strings.ReplaceAll(list, ",", "\n- ") + "\n")}}
			found, err := read(files, spec.Folder{Path: "specs/shelf", Name: "shelf"}, strconv.Itoa(branch))
			require.NoError(t, err)
			versions = append(versions, found)
		}
		combined := combine(versions)
		var tasks []string
		for _, task := range combined.Phases[0].Tasks {
			tasks = append(tasks, task.Title+" "+string(task.Status))
		}
		assert.Equal(t, c.tasks, strings.Join(tasks, ","), name)
		assert.Equal(t, c.branches, strings.Join(append([]string{combined.Branch}, combined.Others...), " "), name)
		assert.Equal(t, [2]int{strings.Count(c.tasks, "completed"), len(tasks)}, [2]int{combined.Counts.Completed, combined.Counts.Total}, name)
	}
}
