// Package image pulls container images and unpacks them, with no container engine and no privileges.
// It is a part of the program, and no API.
package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/agentharness/agent-harness/runner/shelf"
)

// An item on the shelf has these.
const rootFolder, variablesFile = "root", "variables.json"

// An Image stays on disk until it is released.
type Image struct {
	// Name is the reference as it was asked for, and Digest what that stood for.
	Name, Digest string
	// Root has its files.
	Root string
	// IsStale means that the registry did not answer, so that Digest is the last that it gave.
	IsStale bool
	Release func()

	variables []string
}

// A Request is one repository's for an image.
type Request struct {
	Name string
	// MayLogIn reports whether the repository may use the runner's login to a registry.
	MayLogIn func(registry string) bool
	// Limit is how many bytes the image may take.
	Limit int64
	// OnPull, if set, is called before an image is downloaded.
	OnPull func()
}

// A Store keeps images by digest.
type Store struct {
	Shelf *shelf.Shelf
	Registries
}

// Get asks the registry what a tag stands for, and pulls that unless it is kept.
func (s *Store) Get(ctx context.Context, req Request) (*Image, error) {
	from, err := s.source(req)
	if err != nil {
		return nil, err
	}
	image := &Image{Name: req.Name}
	if err := s.resolve(ctx, from, image); err != nil {
		return nil, from.explain(err)
	}
	item, err := s.Shelf.Get(ctx, "image/"+from.scope(from.ref.Context().Digest(image.Digest)), func(dir string) error {
		if req.OnPull != nil {
			req.OnPull()
		}
		return from.pull(ctx, image.Digest, dir, req.Limit)
	})
	if err != nil {
		return nil, from.explain(err)
	}
	image.Root, image.Release = filepath.Join(item.Dir, rootFolder), item.Release
	if err := errors.Join(image.readVariables(filepath.Join(item.Dir, variablesFile)), image.checkRunnable()); err != nil {
		item.Release()
		return nil, err
	}
	return image, nil
}

// resolve keeps each tag's last digest as the key of an empty item, for when the registry is away.
func (s *Store) resolve(ctx context.Context, from *source, image *Image) (err error) {
	if pinned, ok := from.ref.(name.Digest); ok {
		image.Digest = pinned.DigestStr()
		return nil
	}
	prefix := "tag/" + from.scope(from.ref) + "="
	known := s.Shelf.Keys(prefix)
	image.Digest, err = from.digest(ctx)
	if isOutage(err) && ctx.Err() == nil && len(known) > 0 {
		image.Digest, image.IsStale, err = strings.TrimPrefix(known[0], prefix), true, nil
	}
	if err != nil {
		return err
	}
	for _, key := range slices.DeleteFunc(known, func(key string) bool { return key == prefix+image.Digest }) {
		s.Shelf.Forget(key)
	}
	item, err := s.Shelf.Get(ctx, prefix+image.Digest, func(string) error { return nil })
	if err == nil {
		item.Release()
	}
	return err
}

func (i *Image) readVariables(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, &i.variables)
}

// glibcLoaders are where programs built for glibc look for it.
var glibcLoaders = map[string]string{"amd64": "/lib64/ld-linux-x86-64.so.2", "arm64": "/lib/ld-linux-aarch64.so.1"}

func (i *Image) checkRunnable() error {
	if !i.has("/bin/sh") {
		return errors.New("it has no /bin/sh, which runs every command. Choose an image with a shell and glibc, such as one based on Debian")
	}
	if loader, known := glibcLoaders[runtime.GOARCH]; known && !i.has(loader) {
		return fmt.Errorf("it has no glibc (%s), which the agents' programs need. Choose an image based on Debian, Ubuntu or Fedora, not on Alpine", loader)
	}
	return nil
}

func (i *Image) has(program string) bool {
	path, err := securejoin.SecureJoin(i.Root, program)
	if err != nil {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
