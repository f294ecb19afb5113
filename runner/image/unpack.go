package image

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	archive "github.com/moby/go-archive"
	"golang.org/x/sync/errgroup"

	"github.com/agentharness/agent-harness/runner/sandbox/quota"
)

const (
	// entryBytes is what each entry of a layer counts for besides its content, which bounds their number.
	entryBytes = 4 << 10
	// maxPadding is far more than any tar program writes after the last entry.
	maxPadding = 16 << 20
)

// A budget counts an image's bytes.
type budget struct{ limit, spent int64 }

func (b *budget) spend(bytes int64) error {
	if bytes < 0 || bytes > b.limit-b.spent {
		return fmt.Errorf("it is larger than %s, the lower of the runner's HARNESS_ENVIRONMENTS_SIZE and half of its free disk", quota.Size(b.limit))
	}
	b.spent += bytes
	return nil
}

// unpack lays layers over each other in a new folder, which every user can read.
func unpack(layers []v1.Layer, root string, limit int64) error {
	if err := os.Mkdir(root, 0o755); err != nil {
		return err
	}
	size := &budget{limit: limit}
	for i, layer := range layers {
		if err := apply(layer, root, size); err != nil {
			return fmt.Errorf("layer %d of %d: %w", i+1, len(layers), err)
		}
	}
	addMountPoint(root)
	// A folder that no layer lists has been made under the umask.
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o755)
	})
}

// addMountPoint makes the one that images lack. Without it, each sandbox mounts all else in /etc one by one.
func addMountPoint(dir string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	if hosts, err := root.OpenFile("etc/hosts", os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		hosts.Close()
	}
}

// apply leaves paths, links and whiteouts to Docker's own library, which works through an os.Root.
func apply(layer v1.Layer, root string, size *budget) error {
	stream, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer stream.Close()
	sanitized, writer := io.Pipe()
	var sanitizing errgroup.Group
	sanitizing.Go(func() error {
		err := sanitizeLayer(writer, stream, size)
		writer.CloseWithError(err)
		return err
	})
	_, err = archive.UnpackLayer(root, sanitized, &archive.TarOptions{NoLchown: true})
	sanitized.Close()
	if cause := sanitizing.Wait(); cause != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cause
	}
	return err
}

// sanitizeLayer copies a layer as plain files, folders and links that all can read: with no owners, devices, setuid bits or attributes.
func sanitizeLayer(to io.Writer, from io.Reader, size *budget) error {
	in, out := tar.NewReader(from), tar.NewWriter(to)
	buffer := make([]byte, 256<<10)
	for {
		entry, err := in.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := cmp.Or(size.spend(entryBytes), size.spend(entry.Size)); err != nil {
			return err
		}
		plain := plainEntry(entry)
		if plain == nil {
			continue
		}
		if err := out.WriteHeader(plain); err != nil {
			return err
		}
		if _, err := io.CopyBuffer(out, in, buffer); err != nil {
			return err
		}
	}
	// The digest is checked only at the end of the download.
	if _, err := io.CopyN(io.Discard, from, maxPadding); err == nil {
		return errors.New("it goes on after its last file")
	} else if !errors.Is(err, io.EOF) {
		return err
	}
	return out.Close()
}

// plainEntry is nil for one that is left out.
func plainEntry(entry *tar.Header) *tar.Header {
	plain := &tar.Header{Typeflag: entry.Typeflag, Name: entry.Name, Linkname: entry.Linkname, ModTime: entry.ModTime, Mode: 0o644}
	if entry.Mode&0o111 != 0 || entry.Typeflag == tar.TypeDir {
		plain.Mode = 0o755
	}
	switch entry.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		plain.Typeflag, plain.Size = tar.TypeReg, entry.Size
	case tar.TypeDir, tar.TypeSymlink, tar.TypeLink:
	default:
		return nil
	}
	return plain
}
