package checkout

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/spec"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// TaskReport is a task list.
type TaskReport []tasklist.Task

// Tasks lists the tasks of a spec.
func (c *Checkout) Tasks(ctx context.Context, specFlag string) (TaskReport, error) {
	s, err := c.openSpec(ctx, specFlag, "")
	if err != nil {
		return nil, err
	}
	return s.Tasks(), s.RequireList()
}

// TasksIn lists the tasks of any file, or of a folder's tasks.md, in a checkout or
// not. Where the file has a state beside it, that counts too.
func TasksIn(file string, notes io.Writer) (TaskReport, error) {
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = listIn(file)
	}
	tasks, warnings, err := readTasks(file)
	for _, warning := range warnings {
		warn(notes, warning.String())
	}
	return tasks, err
}

// listIn names a folder's tasks.md, or else what other list it has.
func listIn(dir string) string {
	for _, name := range slices.Concat([]string{spec.TasksFile, spec.MissionFile}, spec.ForeignLists) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return filepath.Join(dir, spec.TasksFile)
}

func readTasks(file string) ([]tasklist.Task, []document.Problem, error) {
	dir, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return nil, nil, err
	}
	dir = resolved(dir)
	folder, fsys := spec.FolderAt(filepath.Join(filepath.Base(dir), filepath.Base(file))), os.DirFS(filepath.Dir(dir))
	if filepath.Base(file) == filepath.Base(listIn(dir)) && !spec.HasState(fsys, folder) {
		folder = spec.FolderAt(filepath.Base(dir))
	}
	if spec.HasState(fsys, folder) {
		s, err := spec.Load(fsys, folder)
		if err != nil {
			return nil, nil, err
		}
		return s.Tasks(), s.Warnings(), s.RequireList()
	}
	data, err := readLimited(os.Open, file)
	if err != nil {
		return nil, nil, err
	}
	list, err := spec.ParseList(file, data)
	if err != nil {
		return nil, nil, err
	}
	return list.Tasks, list.Warnings, nil
}

func (r TaskReport) print(p *printer) {
	if len(r) == 0 {
		p.linef("No tasks. %s", tasklist.Hint)
	}
	for i, task := range r {
		if task.PhaseTitle != "" && (i == 0 || task.PhaseTitle != r[i-1].PhaseTitle) {
			p.headingf("%s", task.PhaseTitle)
		}
		var notes []string
		if task.Parallel {
			notes = append(notes, "[P]")
		}
		if task.Optional {
			notes = append(notes, "(optional)")
		}
		if len(task.DependsOn) > 0 {
			notes = append(notes, "(after "+document.Some(task.DependsOn)+")")
		}
		p.row(task.ID, string(task.Status), shortTitle(task.Title)+" "+strings.Join(notes, " "))
	}
}

// DoneReport says which tasks were ticked, and which were left as they were.
type DoneReport struct {
	Spec       spec.Folder     `json:"spec"`
	Completed  []tasklist.Task `json:"completed"`
	PassedOver []tasklist.Task `json:"passedOver"`
	Headline   string          `json:"headline"`
}

// Done ticks tasks on the user's word, all or none. It commits nothing.
func (c *Checkout) Done(ctx context.Context, specFlag, what string) (DoneReport, error) {
	folder, err := c.chooseSpec(ctx, specFlag, what)
	if err != nil {
		return DoneReport{}, err
	}
	report := DoneReport{Spec: folder, Completed: []tasklist.Task{}}
	err = c.lockAndUpdateSpec(ctx, folder, func(s *spec.Spec) error {
		selection, err := s.Select(what, true)
		if err != nil {
			return err
		}
		report.PassedOver = append([]tasklist.Task{}, selection.PassedOver...)
		for _, task := range selection.Tasks() {
			if err := s.MarkDone(task.ID, time.Now()); err != nil {
				return err
			}
			task.Status = tasklist.Completed
			report.Completed = append(report.Completed, task)
		}
		report.Headline = s.Summary(nil).Headline
		return nil
	})
	return report, err
}

func (r DoneReport) print(p *printer) {
	for _, task := range r.Completed {
		p.linef("%s is completed: %s", task.ID, shortTitle(task.Title))
	}
	for _, task := range r.PassedOver {
		if task.Status.Finished() {
			p.linef("%s was %s already.", task.ID, task.Status)
		} else {
			p.linef("%s is optional, or part of a task that is skipped or optional; name it to tick it.", task.ID)
		}
	}
	p.linef("%s: %s", r.Spec.Name, r.Headline)
}
