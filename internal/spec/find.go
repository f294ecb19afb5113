package spec

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/agentharness/agent-harness/config"
	"github.com/agentharness/agent-harness/internal/lib/refusal"
	"github.com/agentharness/agent-harness/internal/lib/slicesx"
)

// otherRoots are where spec-kit, Kiro and OpenSpec keep specs.
var otherRoots = []string{"docs/specs", ".specify/specs", ".kiro/specs", "openspec/changes"}

// specFiles are the files of which a folder needs one to be a spec.
var specFiles = []string{TasksFile, "spec.md", "plan.md", "requirements.md", "design.md", "proposal.md", MissionFile, ProgressDir}

// ForeignLists are the task lists of other tools, which are not read.
var ForeignLists = []string{"tasks.json", "tasks.jsonl", "tasks.yaml", "tasks.yml", "tasks.toml", "tasks.csv", "tasks.txt", "prd.json"}

// foreignFolders hold other people's code, or data for tests. Their specs are not the repository's work.
var foreignFolders = strings.Fields(`node_modules bower_components vendor vendored _vendor third_party third-party thirdparty 3rdparty site-packages pods .venv .yarn .cache
	testdata test-data test_data testfiles fixture fixtures __fixtures__ test-fixtures __snapshots__ test tests __tests__ example examples samples archive`)

// Index is a file system that can list its folders at once, as git can.
type Index interface {
	fs.FS
	// Folders lists the paths of all folders with files that belong to the repository, each after those above it.
	Folders() ([]string, error)
}

// Roots lists the folders that specs are looked for in, at the top of a repository and in each of its packages.
func Roots(branches config.Branches) []string {
	own := path.Clean(branches.SpecPrefix)
	return append([]string{own}, slices.DeleteFunc(slices.Clone(otherRoots), func(root string) bool { return root == own })...)
}

// Find lists a repository's specs: those under its roots or one folder deeper, those of its packages, and the plans that have progress.
func Find(fsys fs.FS, branches config.Branches) ([]Folder, error) {
	packageRoots, folders, err := findOutsideRoots(fsys, branches)
	if err != nil {
		return nil, err
	}
	own := Roots(branches)
	for _, root := range slices.Concat(own, packageRoots) {
		ofPackage := !slices.Contains(own, root)
		if ofPackage && slices.ContainsFunc(folders, func(f Folder) bool { return f.Holds(root) }) {
			continue // such as the specs folder of an OpenSpec change
		}
		found, err := findIn(fsys, root)
		if err != nil {
			return nil, err
		}
		if ofPackage && path.Base(root) == "specs" && !strings.HasPrefix(path.Base(path.Dir(root)), ".") {
			// Many folders have that name for other reasons, so a design.md is not enough there.
			found = slicesx.Filter(found, func(f Folder) bool { return f.Number != "" || hasList(fsys, f) })
		}
		folders = append(folders, found...)
	}
	slices.SortFunc(folders, func(a, b Folder) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(folders), nil
}

// Places lists the folders and files that Find's result, and each spec's contents, depend on. It reads no spec.
func Places(fsys fs.FS, branches config.Branches) ([]string, error) {
	places, plans, err := findOutsideRoots(fsys, branches)
	for _, plan := range plans {
		places = append(places, plan.Paths()...)
	}
	return append(places, Roots(branches)...), err
}

// findOutsideRoots finds the roots of packages, and the plans.
func findOutsideRoots(fsys fs.FS, branches config.Branches) (packageRoots []string, plans []Folder, err error) {
	dirs, err := allFolders(fsys)
	own := Roots(branches)
	usual := append(slices.Clone(own), "specs")
	for _, dir := range dirs {
		plan, ofPlan := planOfProgress(dir)
		switch {
		case ofPlan && !isForeign(plan.Dir()) && exists(fsys, plan.Path):
			plans = append(plans, plan)
		case isPackageRoot(dir, usual) && !slices.Contains(own, dir) && !isForeign(dir):
			packageRoots = append(packageRoots, dir)
		}
	}
	return packageRoots, plans, err
}

// allFolders lists each folder after those above it.
func allFolders(fsys fs.FS) (dirs []string, err error) {
	if index, ok := fsys.(Index); ok {
		return index.Folders()
	}
	err = fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, name)
		}
		return err
	})
	return dirs, err
}

func isForeign(dir string) bool {
	for name := range strings.SplitSeq(dir, "/") {
		if slices.Contains(foreignFolders, strings.ToLower(name)) {
			return true
		}
	}
	return false
}

// isPackageRoot leaves out openspec/specs, which describes what is built already.
func isPackageRoot(dir string, roots []string) bool {
	endsIn := func(root string) bool {
		return strings.HasSuffix(dir, root) && strings.HasSuffix(dir[:len(dir)-len(root)], "/")
	}
	return slices.ContainsFunc(roots, endsIn) && !strings.HasSuffix(dir, "openspec/specs")
}

func findIn(fsys fs.FS, root string) ([]Folder, error) {
	if err := checkNoLinks(fsys, root); refusal.Is(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return findUnder(fsys, root, 2)
}

func findUnder(fsys fs.FS, dir string, depth int) ([]Folder, error) {
	entries, err := fs.ReadDir(fsys, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var folders []Folder
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == "archive" || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		child := path.Join(dir, entry.Name())
		found := []Folder{folderNamed(child, entry.Name())}
		isSpec, err := isSpecFolder(fsys, child)
		if err == nil && !isSpec {
			found = nil
			if depth > 1 {
				found, err = findUnder(fsys, child, depth-1)
			}
		}
		if err != nil {
			return nil, err
		}
		folders = append(folders, found...)
	}
	return folders, nil
}

func isSpecFolder(fsys fs.FS, dir string) (bool, error) {
	entries, err := fs.ReadDir(fsys, dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		if entry.Name() == ProgressDir { // it may hold only that of plans
			return !entry.IsDir() || exists(fsys, path.Join(dir, StateFile)) || exists(fsys, path.Join(dir, JournalFile))
		}
		return slices.Contains(specFiles, entry.Name()) || slices.Contains(ForeignLists, entry.Name())
	}), err
}

// HasState reports whether any progress of a spec has been recorded.
func HasState(fsys fs.FS, f Folder) bool { return exists(fsys, f.in(fsys).File(StateFile)) }

func hasList(fsys fs.FS, f Folder) bool {
	return exists(fsys, f.File(TasksFile)) || exists(fsys, f.File(MissionFile))
}

func exists(fsys fs.FS, name string) bool {
	_, err := lstat(fsys, name)
	return err == nil
}
