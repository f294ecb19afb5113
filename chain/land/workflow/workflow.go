// Package workflow reads what starts the workflows of GitHub Actions, Gitea and Forgejo.
// It is a part of the program, and no API.
package workflow

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/agentharness/agent-harness/internal/forge"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// maxBytes is the most of a workflow that Gitea reads, and more than GitHub takes.
const maxBytes = 1 << 20

// Workflow is one file.
type Workflow struct {
	Path string
	// Name is empty if the file gives none.
	Name string
	// Unreadable means that nothing more is known of it.
	Unreadable bool
	// AsksBase and AsksDraft say that the condition of a job looks at the pull request's base, or at whether it is a draft.
	AsksBase, AsksDraft bool

	on triggers
	// jobs has the start of each job's name, up to any expression.
	jobs []string
}

// Read returns the workflows in a commit's files, as a forge would find them.
func Read(files fs.FS, on forge.Workflows) ([]Workflow, error) {
	for _, folder := range on.Folders {
		switch there, err := hasFolder(files, folder); {
		case err != nil:
			return nil, err
		case there:
			return readFolder(files, folder, on.Nested)
		}
	}
	return nil, nil
}

// hasFolder does not open it, since a file or a link may stand in its place.
func hasFolder(files fs.FS, folder string) (bool, error) {
	if folder == "." {
		return true, nil
	}
	if there, err := hasFolder(files, path.Dir(folder)); !there {
		return false, err
	}
	entries, err := fs.ReadDir(files, path.Dir(folder))
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.IsDir() && e.Name() == path.Base(folder) }), err
}

func readFolder(files fs.FS, folder string, nested bool) (found []Workflow, err error) {
	err = fs.WalkDir(files, folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != folder && !nested:
			return fs.SkipDir
		case !entry.Type().IsRegular() || path.Ext(name) != ".yml" && path.Ext(name) != ".yaml":
			return nil
		}
		w, err := readFile(files, name)
		found = append(found, w)
		return err
	})
	return found, err
}

func readFile(files fs.FS, name string) (Workflow, error) {
	info, err := fs.Stat(files, name)
	if err != nil || info.Size() > maxBytes {
		return Workflow{Path: name, Unreadable: true}, err
	}
	data, err := fs.ReadFile(files, name)
	return Parse(name, data), err
}

// Parse reads the text of the workflow at a path.
func Parse(path string, data []byte) Workflow {
	var file struct {
		Name string
		On   triggers
		Jobs map[string]struct{ Name, If string }
	}
	if yaml.Unmarshal(data, &file) != nil {
		return Workflow{Path: path, Unreadable: true}
	}
	w := Workflow{Path: path, Name: file.Name, on: file.On}
	for id, job := range file.Jobs {
		name, _, _ := strings.Cut(cmp.Or(job.Name, id), "${{")
		w.jobs = append(w.jobs, strings.TrimSpace(name))
		w.AsksBase = w.AsksBase || strings.Contains(job.If, "base_ref") || strings.Contains(job.If, ".base.")
		w.AsksDraft = w.AsksDraft || strings.Contains(job.If, ".draft")
	}
	return w
}

// Title is what the forge calls it.
func (w Workflow) Title() string { return cmp.Or(w.Name, w.Path) }

// Titles lists what the workflow of a run may be called. The run's own name is another where the file has a run-name.
func Titles(run forge.WorkflowRun, among []Workflow) []string {
	titles := []string{run.Name}
	for _, w := range among {
		if w.made(run) {
			titles = append(titles, w.Title())
		}
	}
	return titles
}

// Runs picks its own runs.
func (w Workflow) Runs(all []forge.WorkflowRun) []forge.WorkflowRun {
	return slicesx.Filter(all, w.made)
}

func (w Workflow) made(run forge.WorkflowRun) bool {
	file := path.Base(w.Path)
	if run.File != "" {
		return run.File == file
	}
	// Versions differ in what they call a workflow without a name.
	return slices.ContainsFunc(w.jobs, func(job string) bool {
		return strings.HasPrefix(run.Name, strings.TrimSpace(w.Name+" / "+job)) || w.Name == "" && strings.HasPrefix(run.Name, file+" / "+job)
	})
}
