package sandbox

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	archive "github.com/moby/go-archive"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentharness/agent-harness/internal/test/imagetest"
)

// newRoot has a shell and a few programs.
func newRoot(t *testing.T, more ...imagetest.Entry) string {
	root := t.TempDir()
	layer := imagetest.Layer(t, append(imagetest.Installed(t, "/bin/sh", "cat", "grep", "id", "ls", "tail"), more...)...)
	_, err := archive.UnpackLayer(root, bytes.NewReader(layer), &archive.TarOptions{NoLchown: true})
	require.NoError(t, err)
	return root
}

func TestARootTakesThePlaceOfTheHostsSystem(t *testing.T) {
	tools := t.TempDir()
	require.NoError(t, errors.Join(os.Chmod(tools, 0o755), os.WriteFile(tools+"/tool", []byte("tool\n"), 0o644), os.WriteFile(tools+"/key", nil, 0o644)))
	box := openWalled(t, Options{
		Root:  newRoot(t, imagetest.File("etc/motd", "motd\n"), imagetest.File("var/lib/own", "own\n"), imagetest.File("run/harness/host/usr", "")),
		Tools: []string{tools, "/usr"}, Hidden: []string{"/usr/bin/head"}, Mounts: []Mount{{Source: tools, Target: "/var/lib/harness/work"}},
	})
	assert.Equal(t, "motd\nown\ntool\ntool\n", outputOf(t, box, script("cat /etc/motd /var/lib/own /var/lib/harness/work/tool "+tools+"/tool")))
	assert.Equal(t, "aside\n", outputOf(t, box, script("! command -v env && "+FromHost("/usr/bin/env")+" sh -c 'echo aside' && test ! -s "+FromHost("/usr/bin/head"))))
}

func TestALinkInARootLeadsNoMountPointOntoTheHost(t *testing.T) {
	outside := t.TempDir()
	// While bubblewrap makes its mounts, it has the host's files in /oldroot.
	trap := filepath.Join("/oldroot", outside)
	root := newRoot(t, imagetest.Link("run", trap), imagetest.Link("var", trap), imagetest.Link("etc/passwd", trap+"/passwd"), imagetest.Link("srv/data", trap))
	box := openWalled(t, Options{Root: root, Mounts: []Mount{{Source: t.TempDir(), Target: "/srv/data/work"}}})
	assert.Equal(t, "harness\nwork\n", outputOf(t, box, script("id -un; ls /srv/data")))
	made, err := os.ReadDir(outside)
	require.NoError(t, err)
	assert.Empty(t, made)
}

func TestInitLoadsNothingOfARoot(t *testing.T) {
	root := newRoot(t)
	require.NoError(t, errors.Join(os.RemoveAll(root+"/usr"), os.RemoveAll(root+"/lib"), os.RemoveAll(root+"/lib64")))
	assert.NotNil(t, openWalled(t, Options{Root: root}))
}

func TestOnlyTheRunnerReachesTheRegistriesOfImages(t *testing.T) {
	list, err := ParseAllowlist([]string{"registries"})
	require.NoError(t, err)
	for _, host := range []string{"ghcr.io:443", "cdn01.quay.io:443"} {
		assert.False(t, list.admits(host), host)
		assert.True(t, list.ForPulls().admits(host), host)
	}
	assert.False(t, list.ForPulls().admits("example.com:443"))
}
