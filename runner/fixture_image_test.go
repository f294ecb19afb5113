package runner

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentharness/agent-harness/internal/test/imagetest"
	"github.com/agentharness/agent-harness/internal/test/testenv"
)

// realImages names a folder with images of whole toolchains. It also has every real agent run in an image.
const realImages = "HARNESS_TEST_REAL_IMAGES"

// imagePrograms are all that the tests' image has.
var imagePrograms = strings.Fields("/bin/sh cat chmod cp echo env fallocate flock git grep head id ln ls mkdir mv rm sed seq setsid sleep tail tee touch wc xargs")

// registry lasts as long as the tests do, and has the image "base".
var registry struct {
	*imagetest.Registry
	once sync.Once
	base []byte
}

// newImageFixture has a job whose sandbox has a small image for its root.
func newImageFixture(t testing.TB) *fixture {
	f := newSandboxedFixture(t)
	registry.once.Do(func() {
		base := imagetest.Layer(t, imagetest.Installed(t, imagePrograms...)...)
		registry.Registry, registry.base = imagetest.NewRegistry(), base
		registry.Push(t, "base", imagetest.Build(t, nil, base))
	})
	if registry.Registry == nil {
		testenv.Missing(t, "a program of the tests' image")
	}
	f.job.RootImage, f.settings.AllowedHosts = registry.Host+"/base", []string{registry.Host}
	return f
}

// pushImage makes the job's image one with more files. An empty tag is a new one.
func (f *fixture) pushImage(tag string, env []string, files ...imagetest.Entry) {
	if tag == "" {
		tag = strings.ToLower(rand.Text())
	}
	f.job.RootImage = registry.Push(f, tag, imagetest.Build(f, env, registry.base, imagetest.Layer(f, files...)))
}

// addToImage does nothing for a job that has none.
func (f *fixture) addToImage(installed ...string) {
	if f.job.RootImage != "" {
		f.pushImage("", nil, imagetest.Installed(f, installed...)...)
	}
}

// agentsNeeds are what any Debian has, and the real agents use.
func agentsNeeds(t testing.TB) []string {
	librt, _ := filepath.Glob("/lib/*/librt.so.1")
	return slices.Concat(imagetest.Libraries(t, testenv.Program(t, "node")), librt, []string{"/bin/bash", "sort", "tr"})
}

// inBothSandboxes runs a test with the host's system and with an image's.
func inBothSandboxes(t *testing.T, test func(*testing.T, *fixture)) {
	t.Run("host", func(t *testing.T) { test(t, newSandboxedFixture(t)) })
	t.Run("image", func(t *testing.T) { test(t, newImageFixture(t)) })
}

// modesOf spares most cases of a table the image.
func modesOf(name string, inImage ...string) func(*testing.T, func(*testing.T, *fixture)) {
	if slices.Contains(inImage, name) {
		return inAllModes
	}
	return inBothModes
}

// inAllModes is inBothModes, and then in an image.
func inAllModes(t *testing.T, test func(*testing.T, *fixture)) {
	inBothModes(t, test)
	t.Run("image", func(t *testing.T) { test(t, newImageFixture(t)) })
}
