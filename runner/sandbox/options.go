package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Options say what a bubblewrap box sees of the host, besides its system
// folders. Each path is absolute and, but for Mounts, the same inside as outside.
type Options struct {
	// Path is the list of folders in which to look for bwrap.
	Path string
	// Dir is an empty folder for the box's own files, among them its /tmp.
	Dir  string
	Home string
	// Root, if set, is a folder that is the box's system in place of the host's. It must not change while the box lasts.
	Root string
	// Tools are readable, except for what is Hidden in them or in the system.
	Tools  []string
	Hidden []string
	// ReadOnly and Writable are visible even inside a Hidden folder.
	ReadOnly []string
	Writable []string
	Mounts   []Mount
	// Links has the target of each symbolic link that is to be made.
	Links map[string]string
	// Authorities are shown at AuthoritiesInside, and added to the system's bundle.
	Authorities Authorities
	// Within, if set, has the overlays that Mounts show.
	Within *Overlays
}

// A Mount is a writable folder that has another path inside than outside.
type Mount struct{ Source, Target string }

// UnavailableError says why there is no sandbox, and what the operator can do.
type UnavailableError struct {
	Cause, Fix string
}

func (e *UnavailableError) Error() string {
	cause, fix := e.Explain()
	return fmt.Sprintf("the sandbox does not work: %s. To fix it, %s", cause, fix)
}

// Explain returns the two apart.
func (e *UnavailableError) Explain() (cause, fix string) {
	return e.Cause, e.Fix + "; or set HARNESS_SANDBOX=none to run agents without a sandbox"
}

// system lists what programs need of the host. Most of /etc is left out,
// because operators keep secrets there under names that nobody can guess.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", nixStore,
	"/etc/alternatives", "/etc/ld.so.*", "/etc/ld-musl-*", "/etc/localtime", "/etc/timezone", "/etc/locale.alias",
	"/etc/os-release", "/etc/debian_version", "/etc/mime.types", "/etc/protocols", "/etc/services", "/etc/shells",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates", "/etc/crypto-policies",
	"/etc/pki/ca-trust", "/etc/pki/java", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
	"/etc/fonts", "/etc/terminfo", "/etc/java*", "/etc/maven/m2.conf", "/etc/maven/logging", "/etc/perl", "/etc/php", "/etc/python3*",
}

const nixStore = "/nix/store"

// HelperName is what the kernel calls the helpers in a bubblewrap box.
const HelperName = "helper"

// OwnFolder is where a box has the harness's own things.
const OwnFolder = "/run/harness"

const helperInside = OwnFolder + "/" + HelperName

// arguments prepares Dir and returns bwrap's options for the file system, and then the helper's program.
func (w Options) arguments(helper string, owner Owner) ([]string, error) {
	temp := filepath.Join(w.Dir, "tmp")
	if err := owner.MakeDir(temp); err != nil {
		return nil, err
	}
	m := mounts{
		args:   []string{"--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm"},
		points: []mountPoint{{"/proc", fs.ModeDir}, {"/dev", fs.ModeDir}},
	}
	m.bind("--bind", temp, "/tmp")
	m.bind("--bind", temp, "/var/tmp")
	if w.Root == "" {
		m.showHost(w.Tools, w.Hidden)
	} else {
		m.showHostAside(w.Tools, w.Hidden)
	}

	if err := m.showAuthorities(w); err != nil {
		return nil, err
	}
	for name, content := range w.etcFiles(owner) {
		file := filepath.Join(w.Dir, name)
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			return nil, err
		}
		if err := owner.Give(os.Lchown, file); err != nil {
			return nil, err
		}
		m.bind("--ro-bind", file, "/etc/"+name)
	}
	m.bind("--ro-bind", helper, helperInside)
	for _, path := range w.ReadOnly {
		m.bind("--ro-bind", path, path)
	}
	for _, path := range w.Writable {
		m.bind("--bind", path, path)
	}
	for _, mount := range w.Mounts {
		m.bind("--bind", mount.Source, mount.Target)
	}
	for link, target := range w.Links {
		m.bind("--symlink", target, link)
	}
	return m.finish(w.Root, helper)
}

func (m *mounts) showHost(tools, hidden []string) {
	var visible []string
	for _, pattern := range system {
		matches, _ := filepath.Glob(pattern)
		visible = append(visible, matches...)
	}
	for _, path := range visible {
		m.bind("--ro-bind-try", path, path)
	}
	for _, path := range tools {
		if !isShown(path, visible) {
			m.bind("--ro-bind", path, path)
			visible = append(visible, path)
		}
	}
	m.hide(hidden, visible, "")
}

// isShown spares a second mount: what is visible already may lie behind a symbolic link, where bwrap cannot mount.
func isShown(path string, visible []string) bool {
	return slices.ContainsFunc(visible, func(shown string) bool { return within(path, shown) && within(resolved(path), resolved(shown)) })
}

// etcFiles give the user and the host a name, without which databases do not start.
func (w Options) etcFiles(owner Owner) map[string]string {
	uid, gid := cmp.Or(int(owner), os.Getuid()), cmp.Or(int(owner), os.Getgid())
	return map[string]string{
		"passwd": fmt.Sprintf("harness:x:%d:%d::%s:/bin/sh\n", uid, gid, cmp.Or(w.Home, "/tmp")),
		"group":  fmt.Sprintf("harness:x:%d:\n", gid),
		"hosts":  "127.0.0.1 localhost sandbox\n::1 localhost\n",
	}
}

type mounts struct {
	args   []string
	points []mountPoint
}

func (m *mounts) bind(option, from, to string) {
	// Left to itself, bwrap makes parents that only its own user can enter.
	m.args = append(m.args, "--dir", filepath.Dir(to), option, from, to)
	point := mountPoint{to, fs.ModeDir}
	if option == "--symlink" {
		point.kind = fs.ModeSymlink
	} else if info, err := os.Stat(from); err == nil && !info.IsDir() {
		point.kind = 0
	}
	m.points = append(m.points, point)
}

// hide covers each hidden path wherever it shows: /lib and /usr/lib may be one folder. The box has the visible paths below under.
func (m *mounts) hide(hidden, visible []string, under string) {
	var files, folders []string
	for _, path := range hidden {
		path = resolved(path)
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		for _, shown := range visible {
			source := resolved(shown)
			if !within(path, source) {
				continue
			}
			if place := under + shown + strings.TrimPrefix(path, source); info.IsDir() {
				folders = append(folders, place)
			} else {
				files = append(files, place)
			}
		}
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		m.args = append(m.args, "--ro-bind", "/dev/null", file)
	}
	for _, folder := range folders {
		m.args = append(m.args, "--tmpfs", folder)
	}
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, folder+"/")
}
