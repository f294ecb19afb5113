package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/fstest"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"

	"github.com/agentharness/agent-harness/internal/test/imagetest"
	"github.com/agentharness/agent-harness/runner/sandbox"
	"github.com/agentharness/agent-harness/runner/shelf"
)

type fixture struct {
	*testing.T
	*imagetest.Registry
	store Store
	pulls int
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, Registry: imagetest.NewRegistry()}
	t.Cleanup(f.Close)
	var err error
	f.store.Shelf, err = shelf.Open(t.TempDir(), 1<<30, func(dir string) { os.RemoveAll(dir) })
	require.NoError(t, err)
	f.store.Logins = t.TempDir()
	f.allow(f.Host)
	return f
}

func (f *fixture) allow(hosts ...string) {
	allowed, err := sandbox.ParseAllowlist(hosts)
	require.NoError(f, err)
	route, err := sandbox.NewRoute(httpproxy.Config{}, nil)
	require.NoError(f, err)
	f.store.Allowed, f.store.Transport = allowed, route.Restrict(allowed, 0)
}

// fit returns an image that passes for one with a shell and glibc, and has more layers.
func (f *fixture) fit(layers ...[]byte) v1.Image {
	base := imagetest.Layer(f, imagetest.File("usr/bin/sh", ""), imagetest.Link("bin", "/usr/bin"), imagetest.File(glibcLoaders[runtime.GOARCH], ""))
	return imagetest.Build(f, nil, append([][]byte{base}, layers...)...)
}

func (f *fixture) get(name string, granted ...string) (*Image, error) {
	image, err := f.store.Get(f.Context(), Request{
		Name: name, Limit: 1 << 20, OnPull: func() { f.pulls++ }, MayLogIn: func(host string) bool { return len(granted) > 0 && granted[0] == host },
	})
	if err == nil {
		image.Release()
	}
	return image, err
}

func (f *fixture) must(name string, granted ...string) *Image {
	image, err := f.get(name, granted...)
	require.NoError(f, err)
	return image
}

func (f *fixture) refuses(name, words string, granted ...string) {
	f.Helper()
	_, err := f.get(name, granted...)
	assert.ErrorContains(f, err, words)
}

func listing(t *testing.T, dir string) (lines []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		lines = append(lines, fmt.Sprint(info.Mode(), " ", name))
		return err
	}))
	return lines[1:]
}

func gzipped(t *testing.T, data []byte) []byte {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, err := writer.Write(data)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return out.Bytes()
}

func TestLayersLieOverEachOtherAsPlainFilesThatAllCanRead(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	f := newFixture(t)
	entry := func(kind byte, name string, mode int64, target string) imagetest.Entry {
		return imagetest.Entry{Header: tar.Header{Typeflag: kind, Name: name, Mode: mode, Linkname: target, Uid: 1000}}
	}
	image := f.must(f.Push(t, "a:1", f.fit(
		imagetest.Layer(t, imagetest.File("x/gone", ""), imagetest.File("x/opaque/old", ""), entry(tar.TypeDir, "x/shut", 0, ""), entry(tar.TypeReg, "x/shut/shadow", 0, ""),
			entry(tar.TypeReg, "x/su", 0o4750, ""), entry(tar.TypeChar, "x/device", 0o666, ""), entry(tar.TypeFifo, "x/fifo", 0o666, "")),
		gzipped(t, imagetest.Layer(t, imagetest.File("x/.wh.gone", ""), imagetest.File("x/opaque/.wh..wh..opq", ""), imagetest.File("./x/opaque/new", ""), entry(tar.TypeLink, "x/same", 0o4750, "x/su"))),
	)))
	assert.Equal(t, []string{
		"drwxr-xr-x opaque", "-rwxr-xr-x opaque/new", "-rwxr-xr-x same", "drwxr-xr-x shut", "-rw-r--r-- shut/shadow", "-rwxr-xr-x su",
	}, listing(t, image.Root+"/x"))
}

func TestALayerCannotReachOutsideItsFolder(t *testing.T) {
	f := newFixture(t)
	outside := t.TempDir()
	require.NoError(t, os.WriteFile(outside+"/kept", []byte("kept"), 0o600))
	up := strings.Repeat("../", 20) + outside
	hardLink := func(target string) imagetest.Entry {
		return imagetest.Entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: "hard", Linkname: target, Mode: 0o777}}
	}
	before := listing(t, outside)
	for name, entries := range map[string][]imagetest.Entry{
		"dots":                {imagetest.File(up+"/new", "")},
		"whole path":          {imagetest.File(outside+"/new", "")},
		"link":                {imagetest.Link("out", outside), imagetest.File("out/new", "")},
		"relative link":       {imagetest.Link("out", up), imagetest.File("out/kept", "changed")},
		"link to a file":      {imagetest.Link("out", outside+"/kept"), imagetest.File("out", "changed")},
		"hard link":           {hardLink(up + "/kept")},
		"hard link by a link": {imagetest.Link("out", outside), hardLink("out/kept")},
		"whiteout":            {imagetest.Link("out", outside), imagetest.File("out/.wh.kept", "")},
		"opaque":              {imagetest.Link("out", outside), imagetest.File("out/.wh..wh..opq", "")},
	} {
		if image, err := f.get(f.Push(t, "a:1", f.fit(imagetest.Layer(t, entries...)))); err == nil {
			assert.NoFileExists(t, filepath.Join(image.Root, "hard"), name)
		}
		kept, _ := os.ReadFile(outside + "/kept")
		assert.Equal(t, "kept", string(kept), name)
		assert.Equal(t, before, listing(t, outside), name)
	}
}

func TestAnImageThatWillNotDoIsRefusedWithTheCause(t *testing.T) {
	f := newFixture(t)
	// It has only its header, so any other fault would be found if it were read.
	var huge bytes.Buffer
	require.NoError(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "huge", Size: 1 << 50}))
	many := make([]imagetest.Entry, 300)
	for i := range many {
		many[i] = imagetest.File(fmt.Sprint(i), "")
	}
	foreign, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "s390x"})
	require.NoError(t, err)
	for _, c := range []struct {
		image v1.Image
		words string
	}{
		{f.fit(huge.Bytes()), "layer 2 of 2: it is larger than 1"},
		{f.fit(imagetest.Layer(t, many...)), "layer 2 of 2: it is larger than 1"},
		{f.fit(gzipped(t, make([]byte, maxPadding+4096))), "goes on after its last file"},
		{f.fit([]byte(strings.Repeat("no archive", 100))), "layer 2 of 2: archive/tar"},
		{imagetest.Build(t, nil, imagetest.Layer(t, imagetest.File("app", ""))), "no /bin/sh"},
		{imagetest.Build(t, nil, imagetest.Layer(t, imagetest.Link("bin/sh", "/usr/bin/env"))), "no /bin/sh"},
		{imagetest.Build(t, nil, imagetest.Layer(t, imagetest.File("bin/sh", ""), imagetest.File("lib/ld-musl-x86_64.so.1", ""))), "no glibc"},
		{foreign, "built for linux/s390x"},
	} {
		f.refuses(f.Push(t, "a:1", c.image), c.words)
	}
	f.refuses(f.Host+"/a:2", "no such image or tag")
	f.refuses("https://example.com/Go 1", "not the name of an image")

	f.Push(t, "large:1", f.fit(make([]byte, 2<<20)))
	front := f.Behind(t, func(_ http.ResponseWriter, r *http.Request) bool {
		assert.NotContains(t, r.URL.Path, "/blobs/")
		return false
	})
	f.allow(front)
	f.refuses(front+"/large:1", "it is larger than 1")
}

func TestALayerThatDiffersFromItsDigestIsRefused(t *testing.T) {
	f := newFixture(t)
	f.Push(t, "a:1", f.fit(imagetest.Layer(t, imagetest.File("tool", "honest"))))
	front := f.Behind(t, func(w http.ResponseWriter, r *http.Request) bool {
		answer := httptest.NewRecorder()
		f.Config.Handler.ServeHTTP(answer, r)
		if !strings.Contains(answer.Body.String(), "honest") {
			return false
		}
		fmt.Fprint(w, strings.Replace(answer.Body.String(), "honest", "forged", 1))
		return true
	})
	f.allow(front)
	f.refuses(front+"/a:1", "sha256")
	assert.Empty(t, f.store.Shelf.Keys("image/"))
}

func TestAnImageIsKeptByDigestAndItsTagFollowed(t *testing.T) {
	f := newFixture(t)
	var status atomic.Int32
	front := f.Behind(t, func(w http.ResponseWriter, _ *http.Request) bool {
		if code := int(status.Load()); code != 0 {
			w.WriteHeader(code)
		}
		return status.Load() != 0
	})
	f.allow(front)
	platform := func(image v1.Image, arch string) mutate.IndexAddendum {
		return mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}}
	}
	index := mutate.AppendManifests(empty.Index, platform(empty.Image, "s390x"), platform(f.fit(), runtime.GOARCH))
	f.Push(t, "a:1", index)
	f.Push(t, "a:latest", index)
	first := f.must(front + "/a:1")
	assert.Equal(t, first.Root, f.must(front+"/a").Root)
	assert.Equal(t, 1, f.pulls)

	require.NoError(t, os.WriteFile(first.Root+"/usr/bin/sh", []byte("damaged"), 0o755))
	f.must(front + "/a:1")
	assert.Equal(t, 2, f.pulls)

	f.Push(t, "a:1", f.fit(imagetest.Layer(t, imagetest.File("new", ""))))
	second := f.must(front + "/a:1")
	assert.FileExists(t, second.Root+"/new")

	status.Store(http.StatusNotImplemented) // one that the library does not try again
	stale := f.must(front + "/a:1")
	assert.Equal(t, []any{second.Digest, true}, []any{stale.Digest, stale.IsStale})
	assert.False(t, f.must(front+"/a:1@"+first.Digest).IsStale)
	status.Store(http.StatusForbidden)
	f.refuses(front+"/a:1", "no such public image")
	f.allow()
	f.refuses(front+"/a@"+first.Digest, "HARNESS_ALLOWED_HOSTS")
}

func TestAPrivateImageIsOnlyForThoseWhoAreGrantedTheLogin(t *testing.T) {
	f := newFixture(t)
	f.Push(t, "a:1", f.fit())
	var logins atomic.Int32
	front := f.Behind(t, func(w http.ResponseWriter, r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && user+":"+password == "runner:password":
			logins.Add(1)
			fmt.Fprint(w, `{"token": "right"}`)
		case r.URL.Path == "/token":
			fmt.Fprint(w, `{"token": "anonymous"}`)
		case r.Header.Get("Authorization") != "Bearer right":
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			return false
		}
		return true
	})
	f.allow(front)
	f.refuses(front+"/a:1", "docker login "+front, front)
	config := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, front, base64.StdEncoding.EncodeToString([]byte("runner:password")))
	require.NoError(t, os.WriteFile(f.store.Logins+"/config.json", []byte("// ours\n"+config), 0o600))
	f.refuses(front+"/a:1", "must be JSON without comments", front)
	require.NoError(t, os.WriteFile(f.store.Logins+"/config.json", []byte("\uFEFF"+config+"\r\n"), 0o600))
	digest := f.must(front+"/a:1", front).Digest

	logins.Store(0)
	f.refuses(front+"/a:1", "must grant this repository registry:"+front)
	f.refuses(front+"/a@"+digest, "must grant", "ghcr.io")
	assert.Zero(t, logins.Load())

	// Nor does a registry that has only the manifest unlock it.
	claimant := f.Behind(t, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/blobs/") {
			http.NotFound(w, r)
		}
		return strings.Contains(r.URL.Path, "/blobs/")
	})
	f.allow(claimant)
	f.refuses(claimant+"/a@"+digest, "no such image", claimant)
}

func TestEachHostOnTheWayMustBeAllowed(t *testing.T) {
	f := newFixture(t)
	f.Push(t, "a:1", f.fit())
	var reached atomic.Int32
	other := f.Behind(t, func(w http.ResponseWriter, r *http.Request) bool {
		reached.Add(1)
		if r.URL.Path == "/token" {
			fmt.Fprint(w, `{"token": "any"}`)
		}
		return r.URL.Path == "/token"
	})
	named := strings.Replace(other, "127.0.0.1", "localhost", 1)
	redirects := f.Behind(t, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/blobs/") {
			http.Redirect(w, r, "http://"+named+r.URL.Path, http.StatusTemporaryRedirect)
		}
		return strings.Contains(r.URL.Path, "/blobs/")
	})
	delegates := f.Behind(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") == "" {
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+named+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return r.Header.Get("Authorization") == ""
	})
	for _, front := range []string{redirects, delegates} {
		reached.Store(0)
		f.allow(front)
		f.refuses(other+"/a:1", "may not reach "+other)
		f.refuses(front+"/a:1", "may not reach "+named)
		f.allow(front, named)
		f.refuses(front+"/a:1", "private address")
		assert.Zero(t, reached.Load())
		f.allow(front, named, other)
		f.must(front + "/a:1")
	}
}

func TestFoldersThatToolsWriteToMoveIntoTheHome(t *testing.T) {
	image := Image{variables: []string{"PATH=/go/bin:/gopher:/bin", "GOPATH=/go", "GEM_HOME=/gems/", "GOTOOLCHAIN=local", "broken"}}
	assert.Equal(t, []string{
		"GEM_PATH=/gems/:", "GOPATH=/h/.image/go", "GEM_HOME=/h/.image/gems", "GOTOOLCHAIN=local", "PATH=/h/.image/go/bin:/go/bin:/gopher:/bin",
	}, image.Env("/h"))
	assert.Equal(t, []string{"PATH=" + usualPath}, new(Image).Env("/h"))
}

func TestTheImageOfADevcontainer(t *testing.T) {
	const usual = ".devcontainer/devcontainer.json"
	for _, c := range []struct {
		files map[string]string
		want  string
	}{
		{map[string]string{usual: "\uFEFF// ours\r\n{\"image\": \"a//b:1\", /* none */ \"features\": {},}\r\n// end", ".devcontainer.json": "{}"}, "^a//b:1$"},
		{map[string]string{".devcontainer.json": `{"image": "go:1"}`}, "^go:1$"},
		{map[string]string{usual: "\xff\xfe" + strings.Join(strings.Split(`{"image": "utf:16"}`, ""), "\x00") + "\x00"}, "^utf:16$"},
		{map[string]string{".devcontainer/go/devcontainer.json": `{"image": "go:1"}`}, "^go:1$"},
		{map[string]string{".devcontainer/a/devcontainer.json": "", ".devcontainer/b/devcontainer.json": ""}, "several devcontainers"},
		{map[string]string{usual: `{"build": {"dockerfile": "Dockerfile"}}`}, "needs a build. Only a ready image"},
		{map[string]string{usual: `{"image": "go:1", "dockerFile": "Dockerfile"}`}, "needs a build"},
		{map[string]string{usual: `{"dockerComposeFile": ["a.yml"]}`}, "needs Docker Compose"},
		{map[string]string{usual: `{"image": "go:1", "features": {"node": {}}}`}, "has features.*Only a ready image"},
		{map[string]string{usual: `{"image": "go:${localEnv:V}"}`}, "has a variable"},
		{map[string]string{usual: `{}`}, "names no image"},
		{map[string]string{usual: "{\n\"image\" 1}"}, "cannot be read.*line 2"},
		{map[string]string{usual: strings.Repeat("[", maxDevcontainerBytes+1)}, "larger than 128 KiB"},
		{nil, "has no .devcontainer"},
	} {
		files := fstest.MapFS{}
		for name, text := range c.files {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		got, err := OfDevcontainer(files)
		if err != nil {
			got = err.Error()
		}
		assert.Regexp(t, c.want, got)
	}
}
