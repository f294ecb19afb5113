package spec

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

var numberedName = regexp.MustCompile(`^(\d{8}[-_]\d{6}|\d{4}-\d\d-\d\d|\d+)(?:[-_](.*))?$`)

// Folder is where a spec lives. A plan such as docs/plan.md is a spec by itself:
// then Path is that file, and its other files are in docs/.progress/plan.
type Folder struct {
	Path string `json:"path"` // from the repository's root
	Name string `json:"name"`
	// Number is "006", a timestamp such as "20260404-231650", or empty.
	Number string `json:"number"`
	Slug   string `json:"slug"`

	isPlan bool
}

// FolderAt describes the spec at a clean path, whether or not it exists.
func FolderAt(name string) Folder {
	if !isMarkdown(name) {
		return folderNamed(name, path.Base(name))
	}
	plan := folderNamed(name, strings.TrimSuffix(path.Base(name), ".md"))
	plan.isPlan, plan.Slug = true, Slugify(plan.Slug) // it names branches
	if plan.Slug == "" && plan.Number == "" {
		plan.Slug = "plan"
	}
	return plan
}

func folderNamed(dir, name string) Folder {
	folder := Folder{Path: dir, Name: name, Slug: name}
	if match := numberedName.FindStringSubmatch(name); match != nil {
		folder.Number, folder.Slug = match[1], match[2]
	}
	return folder
}

func isMarkdown(name string) bool {
	return slices.Contains([]string{".md", ".markdown", ".mdx"}, strings.ToLower(path.Ext(name))) && !strings.HasPrefix(path.Base(name), ".")
}

// in tells a plan from a folder whose name ends in .md.
func (f Folder) in(fsys fs.FS) Folder {
	if !f.isPlan {
		return f
	}
	if info, err := lstat(fsys, f.Path); err == nil && info.IsDir() {
		return folderNamed(f.Path, path.Base(f.Path))
	}
	return f
}

// planOfProgress returns the plan whose progress is in a folder such as docs/.progress/plan.
func planOfProgress(progress string) (Folder, bool) {
	if path.Base(path.Dir(progress)) != ProgressDir {
		return Folder{}, false
	}
	name := path.Base(progress)
	if !isMarkdown(name) || strings.HasSuffix(name, ".md") {
		name += ".md"
	}
	return FolderAt(path.Join(path.Dir(path.Dir(progress)), name)), true
}

// Dir is the folder under which all the spec's files are.
func (f Folder) Dir() string {
	if f.isPlan {
		return path.Dir(f.Path)
	}
	return f.Path
}

// File returns the path, from the repository's root, of one of the spec's files.
func (f Folder) File(name string) string {
	switch {
	case !f.isPlan:
		return path.Join(f.Path, name)
	case name == TasksFile:
		return f.Path
	}
	return path.Join(f.Dir(), ProgressDir, f.Name, strings.TrimPrefix(name, ProgressDir))
}

// Paths lists the files and folders that make up the spec.
func (f Folder) Paths() []string {
	if f.isPlan {
		return []string{f.Path, f.File(ProgressDir)}
	}
	return []string{f.Path}
}

// Holds reports whether a path from the repository's root is one of the spec's.
func (f Folder) Holds(file string) bool {
	if f.isPlan {
		return file == f.Path || strings.HasPrefix(file, f.File(ProgressDir)+"/")
	}
	return strings.HasPrefix(file, f.Path+"/")
}

// Reserved lists the files that only the harness writes during a run.
func (f Folder) Reserved() []string {
	return []string{f.File(TasksFile), f.File(StateFile), f.File(JournalFile), f.File(MissionFile)}
}

// ProgressPaths lists the spec's ProgressFiles, from the repository's root.
func (f Folder) ProgressPaths() []string {
	return slicesx.Map(ProgressFiles, f.File)
}

// above lists the folders from the repository's root down to the spec's own.
func (f Folder) above() []string {
	dirs := []string{f.Dir()}
	for dir := f.Dir(); dir != "."; {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	slices.Reverse(dirs)
	return dirs
}
