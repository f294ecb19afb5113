// Package imagetest makes container images from the files of this machine's packages, and serves them from a registry on loopback.
package imagetest

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// A Registry keeps images in memory, and lets anyone pull them.
type Registry struct {
	*httptest.Server
	Host string
}

// NewRegistry starts a registry, which the caller closes.
func NewRegistry() *Registry {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	return &Registry{server, server.Listener.Addr().String()}
}

// Behind serves the same images at another address, to the requests that guard does not answer itself.
func (r *Registry) Behind(t testing.TB, guard func(http.ResponseWriter, *http.Request) (answered bool)) (host string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !guard(w, request) {
			r.Config.Handler.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// Push stores an image or an index under a name such as "go:1", and returns its whole reference.
func (r *Registry) Push(t testing.TB, tag string, image remote.Taggable) string {
	ref, err := name.ParseReference(r.Host + "/" + tag)
	require.NoError(t, err)
	require.NoError(t, remote.Push(ref, image, remote.WithTransport(r.Client().Transport)))
	return ref.String()
}

// Build makes an image for this machine, of layers that are tar archives.
func Build(t testing.TB, env []string, layers ...[]byte) v1.Image {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: v1.Config{Env: env}})
	require.NoError(t, err)
	for _, layer := range layers {
		image, err = mutate.AppendLayers(image, static.NewLayer(layer, types.OCIUncompressedLayer))
		require.NoError(t, err)
	}
	return image
}

// An Entry is a file, folder or link in a layer.
type Entry struct {
	tar.Header
	Content string
}

// File is an entry that all may execute.
func File(name, content string) Entry {
	return Entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o755, Size: int64(len(content))}, content}
}

// Link is a symbolic link.
func Link(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}}
}

// Layer is an archive of entries.
func Layer(t testing.TB, entries ...Entry) []byte {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, entry := range entries {
		require.NoError(t, archive.WriteHeader(&entry.Header))
		_, err := io.WriteString(archive, entry.Content)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return layer.Bytes()
}

var library = regexp.MustCompile(`(/\S+) \(0x`)

// Installed returns programs, and folders or files given by their whole paths, with the links and libraries that they need.
// It adds the libraries of the test itself, which a sandbox runs.
func Installed(t testing.TB, wanted ...string) []Entry {
	c := collection{TB: t, seen: map[string]bool{"/": true}}
	programs := []string{os.Args[0]}
	for _, path := range wanted {
		if !filepath.IsAbs(path) {
			path = testenv.Program(t, "/usr/bin/"+path)
		}
		programs = append(programs, path)
		require.NoError(t, filepath.WalkDir(c.add(path), func(file string, _ fs.DirEntry, err error) error {
			if _, dangles := os.Stat(file); err == nil && dangles == nil {
				c.add(file)
			}
			return err
		}))
	}
	for _, file := range Libraries(t, programs...) {
		c.add(file)
	}
	return c.entries
}

// Libraries lists the shared libraries that programs load.
func Libraries(t testing.TB, programs ...string) (files []string) {
	needed, _ := exec.CommandContext(t.Context(), testenv.Program(t, "ldd"), programs...).Output() // it fails for what is no dynamic program
	for _, match := range library.FindAllStringSubmatch(string(needed), -1) {
		files = append(files, match[1])
	}
	return files
}

type collection struct {
	testing.TB
	seen    map[string]bool
	entries []Entry
}

// add takes a path with all that leads to it, and returns where it ends.
func (c *collection) add(path string) string {
	if path == "/" {
		return path
	}
	path = filepath.Join(c.add(filepath.Dir(path)), filepath.Base(path))
	target, _ := os.Readlink(path) // most are no links
	if !c.seen[path] {
		c.seen[path] = true
		c.entries = append(c.entries, c.read(path, target))
	}
	switch {
	case target == "":
		return path
	case filepath.IsAbs(target):
		return c.add(target)
	default:
		return c.add(filepath.Join(filepath.Dir(path), target))
	}
}

func (c *collection) read(path, target string) Entry {
	info, err := os.Lstat(path)
	require.NoError(c, err)
	header, err := tar.FileInfoHeader(info, target)
	require.NoError(c, err)
	header.Name = strings.TrimPrefix(path, "/")
	var content []byte
	if info.Mode().IsRegular() {
		content, err = os.ReadFile(path)
		require.NoError(c, err)
	}
	return Entry{*header, string(content)}
}
