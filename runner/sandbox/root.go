package sandbox

import (
	"debug/elf"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// hostInside is where a box with a Root has the host's programs, off every PATH.
const hostInside = OwnFolder + "/host"

// loaderInside has the helper's name, since the kernel calls a process by the file that it was started from.
const loaderInside = OwnFolder + "/loader/" + HelperName

// hostPrograms are the folders of the host's system in whose place a Root has its own.
var hostPrograms = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}

func isHostProgram(path string) bool {
	return slices.ContainsFunc(hostPrograms, func(dir string) bool { return within(path, dir) })
}

// FromHost returns the path that a file of the host's system or tools has in a box with a Root.
func FromHost(path string) string {
	if target := resolved(path); isHostProgram(target) {
		return hostInside + target
	} else if isHostProgram(path) {
		return target
	}
	return path
}

// showHostAside is showHost for a box with a Root.
func (m *mounts) showHostAside(tools, hidden []string) {
	var aside, inPlace []string
	for _, dir := range hostPrograms {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			m.bind("--ro-bind", dir, hostInside+dir)
			aside = append(aside, dir)
		}
	}
	m.hide(hidden, aside, hostInside)
	store, _ := filepath.Glob(nixStore)
	for _, path := range slices.Concat(store, tools) {
		if !isHostProgram(path) && !isShown(path, inPlace) {
			m.bind("--ro-bind", path, path)
			inPlace = append(inPlace, path)
		}
	}
	m.hide(hidden, inPlace, "")
}

// finish returns all of the options, and the words that start the helper.
func (m *mounts) finish(root, helper string) ([]string, error) {
	last := []string{"--remount-ro", "/", "--chdir", "/"}
	if root == "" {
		return slices.Concat(m.args, last, []string{helperInside}), nil
	}
	loader, err := loaderOf(helper)
	if err != nil {
		return nil, err
	}
	// Init begins with privileges, so a build that needs a C library must load the host's, and nothing of the root.
	if loader != "" {
		m.bind("--ro-bind", loader, loaderInside)
		m.bind("--ro-bind", os.DevNull, "/etc/ld.so.preload")
		last = append(last, loaderInside, "--library-path", filepath.Dir(FromHost(loader)))
	}
	first, err := m.underlay(resolved(root), "/")
	return slices.Concat(first, m.args, last, []string{helperInside}), err
}

// underlay returns the options that show a folder of a root around the mount points. They must come before all others.
//
// A root is nobody's to write, and a link in it could lead bwrap to make a mount point on the host.
// So a folder that lacks a mount point is made anew, of its entries, and whatever else is on the way to one is left out.
func (m *mounts) underlay(root, dir string) (args []string, err error) {
	entries, err := os.ReadDir(filepath.Join(root, dir))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		source, isOnTheWay, lacksOne := filepath.Join(root, path), false, false
		for _, point := range m.points {
			if within(point.path, path) {
				isOnTheWay, lacksOne = true, lacksOne || !point.isIn(root)
			}
		}
		switch {
		case path == OwnFolder || slices.ContainsFunc(m.points, func(point mountPoint) bool { return point.path == path }):
		case entry.IsDir() && (lacksOne || within(OwnFolder, path)):
			inner, err := m.underlay(root, path)
			if err != nil {
				return nil, err
			}
			args = slices.Concat(args, []string{"--dir", path}, inner)
		case isOnTheWay && !entry.IsDir():
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(source)
			if err != nil {
				return nil, err
			}
			args = append(args, "--symlink", target, path)
		default:
			args = append(args, "--ro-bind", source, path)
		}
	}
	return args, nil
}

// A mountPoint is a path in a box, and the type of file that bwrap needs or makes there.
type mountPoint struct {
	path string
	kind fs.FileMode
}

// isIn reports whether a root has it already, with no link on the way.
func (p mountPoint) isIn(root string) bool {
	path := filepath.Join(root, p.path)
	info, err := os.Lstat(path)
	return err == nil && p.kind != fs.ModeSymlink && info.Mode().Type() == p.kind && resolved(path) == path
}

// loaderOf returns the host's file that loads a program's libraries. It is empty for a static program.
func loaderOf(file string) (string, error) {
	program, err := elf.Open(file)
	if err != nil {
		return "", err
	}
	defer program.Close()
	i := slices.IndexFunc(program.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP })
	if i < 0 {
		return "", nil
	}
	name, err := io.ReadAll(program.Progs[i].Open())
	return strings.TrimRight(string(name), "\x00"), err
}
