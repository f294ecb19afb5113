package spec

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/document"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
	"github.com/agentharness/agent-harness/internal/spec/tasklist"
)

// Hints are what is known of the spec that someone means. Any may be empty.
type Hints struct {
	// Spec is the value of --spec: a number, a slug, a folder's name or a path.
	Spec         string
	Branch       string
	ChangedPaths []string
	// Dir is the folder that a command was given in, from the repository's root.
	Dir string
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
	return ChooseAmong(fsys, branches, folders, hints)
}

// LoadChosen loads the spec that Choose finds.
func LoadChosen(fsys fs.FS, branches config.Branches, hints Hints) (*Spec, error) {
	folder, err := Choose(fsys, branches, hints)
	if err != nil {
		return nil, err
	}
	return Load(fsys, folder)
}

// ChooseAmong is Choose for a caller that has the result of Find.
func ChooseAmong(fsys fs.FS, branches config.Branches, folders []Folder, hints Hints) (Folder, error) {
	if hints.Spec != "" {
		return chooseNamed(fsys, folders, hints.Spec)
	}
	if len(folders) == 0 {
		return Folder{}, refusal.Errorf("There is no spec folder in %s. Name a list elsewhere with --spec: %s.", document.Choices(Roots(branches)), tasklist.Formats)
	}
	for _, fits := range []func(Folder) bool{
		func(f Folder) bool { return f.Holds(hints.Dir + "/") },
		func(f Folder) bool { return hints.Branch == f.Branch(branches) },
		func(f Folder) bool { return f.Owns(branches, hints.Branch) },
		func(f Folder) bool { return f.isNamedIn(hints.Branch) },
		func(f Folder) bool { return slices.ContainsFunc(hints.ChangedPaths, f.Holds) },
		func(f Folder) bool { return f.numberStarts(hints.Branch) },
		func(f Folder) bool { return f.inPackageOf(hints.Dir) },
	} {
		if fitting := slicesx.Filter(folders, fits); len(fitting) > 0 {
			folders = fitting
		}
	}
	if len(folders) > 1 && hints.What != "" {
		having, err := withTasks(fsys, folders, hints.What)
		if err != nil {
			return Folder{}, err
		}
		if len(having) == 0 {
			return Folder{}, refusal.Errorf("None of these specs has %s: %s. Name one with --spec to see its nearest tasks.", document.Quote(hints.What), listPaths(folders))
		}
		folders = having
	}
	return onlyOne(folders)
}

// inPackageOf reports whether a folder lies in the part of a monorepo that the spec is for.
func (f Folder) inPackageOf(dir string) bool {
	for _, root := range append(slices.Clone(otherRoots), "specs") {
		if pkg, _, nested := strings.Cut(f.Path, "/"+root+"/"); nested {
			return strings.HasPrefix(dir+"/", pkg+"/")
		}
	}
	return false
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
		case err != nil && !refusal.Is(err):
			return nil, err
		case err != nil || list.Names(what): // a list that cannot be read may be the one
			having = append(having, folder)
		}
	}
	return having, nil
}

func chooseNamed(fsys fs.FS, folders []Folder, given string) (Folder, error) {
	name := path.Clean(strings.ReplaceAll(strings.Trim(given, "`\"' "), `\`, "/"))
	if !fs.ValidPath(name) || name == "." || slices.Contains(strings.Split(strings.ToLower(name), "/"), ".git") {
		return Folder{}, refusal.Errorf("%s is not a folder inside the repository.", document.Quote(given))
	}
	if err := checkNoLinks(fsys, path.Dir(name)); err != nil {
		return Folder{}, err
	}
	info, absent := lstat(fsys, name)
	switch isFile := absent == nil && !info.IsDir(); {
	case isFile && isPlan(fsys, folders, name):
		return FolderAt(name), nil
	case slices.Contains(specFiles, path.Base(name)) && path.Dir(name) != ".":
		name = path.Dir(name)
	case isFile && info.Mode().IsRegular() && strings.ContainsAny(name, "./"):
		return Folder{}, tasklist.NotAList(name, "is not Markdown")
	}
	for _, fits := range []func(Folder) bool{
		func(f Folder) bool { return f.Path == name },
		func(f Folder) bool { return strings.EqualFold(f.Name, name) },
		func(f Folder) bool {
			return f.Number != "" && strings.TrimLeft(f.Number, "0") == strings.TrimLeft(name, "0")
		},
		func(f Folder) bool { return strings.EqualFold(f.Slug, name) },
	} {
		switch fitting := slicesx.Filter(folders, fits); len(fitting) {
		case 0:
		case 1:
			return fitting[0], nil
		default:
			return Folder{}, refusal.Errorf("%s fits more than one spec: %s. Give its path.", document.Quote(given), listPaths(fitting))
		}
	}
	if err := checkNoLinks(fsys, name); err != nil {
		return Folder{}, err
	}
	if isSpec, _ := isSpecFolder(fsys, name); isSpec { // one that cannot be listed is no spec
		return FolderAt(name).in(fsys), nil
	}
	return Folder{}, unknownSpec(folders, given)
}

// isPlan tells a file that is to be run where it is from one that stands for its spec folder.
func isPlan(fsys fs.FS, folders []Folder, file string) bool {
	dir, name := path.Dir(file), path.Base(file)
	folder := folderNamed(dir, path.Base(dir))
	switch {
	case !isMarkdown(file):
		return false
	case dir == "." || !slices.Contains(specFiles, name) || slices.Contains(folders, FolderAt(file)):
		return true
	case name != "plan.md" || slices.Contains(folders, folder) && hasList(fsys, folder):
		return false
	}
	data, _ := readFile(fsys, file, document.MaxBytes) // Load reports what is wrong with it
	list, err := tasklist.Parse(file, data)
	return !slices.Contains(folders, folder) && !hasList(fsys, folder) || err != nil || len(list.Tasks) > 0
}

func unknownSpec(folders []Folder, given string) error {
	var names []string
	for _, folder := range folders {
		names = append(names, folder.Name, folder.Slug, folder.Path)
	}
	switch nearest, ok := document.Nearest(given, names); {
	case ok && len(given) > 2: // two letters are near any short name
		return refusal.Errorf("There is no spec %s. Did you mean %s?", document.Quote(given), nearest)
	case len(folders) > 0:
		return refusal.Errorf("There is no spec %s. The specs are: %s.", document.Quote(given), listPaths(folders))
	}
	return refusal.Errorf("There is no spec %s, nor any other.", document.Quote(given))
}

func listPaths(folders []Folder) string {
	return document.Some(slicesx.Map(folders, func(folder Folder) string { return folder.Path }))
}

func onlyOne(folders []Folder) (Folder, error) {
	if len(folders) > 1 {
		return Folder{}, refusal.Errorf("More than one spec fits: %s. Choose one with --spec.", listPaths(folders))
	}
	return folders[0], nil
}
