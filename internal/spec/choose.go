package spec

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/document"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// Hints are what is known of the spec that someone means. Any may be empty.
type Hints struct {
	// Spec is the value of --spec: a number, a slug, a folder's name or a path.
	Spec         string
	Branch       string
	ChangedPaths []string
	// What is the tasks asked for, as Select takes them.
	What string
}

// Choose finds the spec by the first hint that tells. If several fit, later
// hints choose among those, and failing that the error lists them.
func Choose(fsys fs.FS, branches config.Branches, hints Hints) (Folder, error) {
	folders, err := Find(fsys, branches)
	if err != nil {
		return Folder{}, err
	}
	if hints.Spec != "" {
		return named(fsys, folders, hints.Spec)
	}
	if len(folders) == 0 {
		return Folder{}, document.Refusef("There is no spec folder in %s.", document.Choices(Roots(branches)))
	}
	segments := strings.Split(hints.Branch, "/")
	for _, fits := range []func(Folder) bool{
		func(f Folder) bool { return hints.Branch == f.Branch(branches) },
		func(f Folder) bool { return f.Owns(branches, hints.Branch) },
		func(f Folder) bool { return slices.Contains(segments, f.Name) },
		func(f Folder) bool { return slices.ContainsFunc(hints.ChangedPaths, f.Holds) },
		// spec-kit lets any branch that starts with a spec's number work on it.
		func(f Folder) bool { return f.Number != "" && FolderAt(hints.Branch).Number == f.Number },
	} {
		if fitting := only(folders, fits); len(fitting) > 0 {
			folders = fitting
		}
	}
	if len(folders) > 1 && hints.What != "" {
		having, err := withTasks(fsys, folders, hints.What)
		if err != nil {
			return Folder{}, err
		}
		if len(having) == 0 {
			return Folder{}, document.Refusef("None of these specs has %s: %s. Name one with --spec to see its nearest tasks.", document.Quote(hints.What), listPaths(folders))
		}
		folders = having
	}
	return theOne(folders)
}

func withTasks(fsys fs.FS, folders []Folder, what string) ([]Folder, error) {
	var having []Folder
	for _, folder := range folders {
		data, err := readFile(fsys, folder.File(TasksFile), document.MaxBytes)
		var list *tasklist.List
		if err == nil {
			list, err = tasklist.Parse(folder.File(TasksFile), data)
		}
		if err == nil && (len(list.Tasks) == 0 || list.NamesByPlace()) {
			s := Spec{Folder: folder, fsys: fsys, list: list}
			err = s.loadMission()
			list = s.list
		}
		switch {
		case err != nil && !IsUserError(err):
			return nil, err
		case err != nil || list.Names(what): // a list that cannot be read may be the one
			having = append(having, folder)
		}
	}
	return having, nil
}

func named(fsys fs.FS, folders []Folder, given string) (Folder, error) {
	name := path.Clean(strings.ReplaceAll(strings.Trim(given, "`\"' "), `\`, "/"))
	if slices.Contains(specFiles, path.Base(name)) {
		name = path.Dir(name)
	}
	if !fs.ValidPath(name) || name == "." || slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
		return Folder{}, document.Refusef("%s is not a folder inside the repository.", document.Quote(given))
	}
	for _, fits := range []func(Folder) bool{
		func(f Folder) bool { return f.Path == name },
		func(f Folder) bool { return strings.EqualFold(f.Name, name) },
		func(f Folder) bool {
			return f.Number != "" && strings.TrimLeft(f.Number, "0") == strings.TrimLeft(name, "0")
		},
		func(f Folder) bool { return strings.EqualFold(f.Slug, name) },
	} {
		switch fitting := only(folders, fits); len(fitting) {
		case 0:
		case 1:
			return fitting[0], nil
		default:
			return Folder{}, document.Refusef("%s fits more than one spec: %s. Give its path.", document.Quote(given), listPaths(fitting))
		}
	}
	if err := checkNoLinks(fsys, name); err != nil {
		return Folder{}, err
	}
	if isSpec, _ := isSpecFolder(fsys, name); isSpec { // one that cannot be listed is no spec
		return FolderAt(name), nil
	}
	return Folder{}, unknownSpec(folders, given)
}

func unknownSpec(folders []Folder, given string) error {
	var names []string
	for _, folder := range folders {
		names = append(names, folder.Name, folder.Slug, folder.Path)
	}
	switch nearest, ok := document.Nearest(given, names); {
	case ok && len(given) > 2: // two letters are near any short name
		return document.Refusef("There is no spec %s. Did you mean %s?", document.Quote(given), nearest)
	case len(folders) > 0:
		return document.Refusef("There is no spec %s. The specs are: %s.", document.Quote(given), listPaths(folders))
	}
	return document.Refusef("There is no spec %s, nor any other.", document.Quote(given))
}

func only(folders []Folder, fits func(Folder) bool) []Folder {
	return slices.DeleteFunc(slices.Clone(folders), func(f Folder) bool { return !fits(f) })
}

func listPaths(folders []Folder) string {
	var paths []string
	for _, folder := range folders {
		paths = append(paths, folder.Path)
	}
	return document.Some(paths)
}

func theOne(folders []Folder) (Folder, error) {
	if len(folders) > 1 {
		return Folder{}, document.Refusef("More than one spec fits: %s. Choose one with --spec.", listPaths(folders))
	}
	return folders[0], nil
}
