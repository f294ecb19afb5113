package git

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/agentharness/agent-harness/internal/lib/untrusted"
)

// untouched finds the files that git takes for changed although their bytes are as they
// were checked out. So it does with one that was stored with CRLF before it got the text attribute.
func (w *Workspace) untouched(ctx context.Context, root *os.Root, changes []FileChange) (map[string]bool, error) {
	untouched, ids := map[string]bool{}, map[string]string{}
	var converted []string
	for _, change := range changes {
		if w.lfsFiles != nil && w.holdsObject(root, change) {
			untouched[change.Path] = true
			continue
		}
		ids[change.Path] = blobID(root, change.Path)
		if ids[change.Path] == change.was.ID {
			untouched[change.Path] = true
		} else if ids[change.Path] != "" {
			converted = append(converted, change.Path)
		}
	}
	if converted == nil {
		return untouched, nil
	}
	dir := filepath.Join(w.Store, "pristine")
	defer os.RemoveAll(dir)
	if err := w.onPaths(ctx, converted, "checkout-index", "--force", "--prefix="+dir+"/"); err != nil {
		return nil, err
	}
	pristine, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer pristine.Close()
	for _, name := range converted {
		untouched[name] = blobID(pristine, name) == ids[name]
	}
	return untouched, nil
}

// maxHashedBytes is above the largest file that can be pushed.
const maxHashedBytes = 256 << 20

// blobID is that of a file's bytes as they are, or empty if they cannot be read.
func blobID(root *os.Root, name string) string {
	file, err := untrusted.Open(root, name)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() > maxHashedBytes {
		return ""
	}
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", info.Size())
	if _, err := io.CopyN(hash, file, info.Size()); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// CopyFrom makes some regular files as another workspace has them.
func (w *Workspace) CopyFrom(other *Workspace, changes []FileChange) error {
	from, err := os.OpenRoot(other.Dir)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenRoot(w.Dir)
	if err != nil {
		return err
	}
	defer to.Close()
	for _, change := range changes {
		file, err := untrusted.Open(from, change.Path)
		if err != nil {
			return err
		}
		if err := errors.Join(w.putFile(to, change.Path, change.Info.Mode().Perm()|0o600, file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}
