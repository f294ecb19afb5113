package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// Trees and commits are small and mostly ids, so they are left for git to compress when it packs them.
var zlibWriters = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.NoCompression) // fails only for an unknown level
	return w
}}

// writeLoose stores an object in a folder of objects, at a fraction of what it costs to hand it to git.
func writeLoose(objects string, kind objectType, data []byte) (string, error) {
	raw := append(fmt.Appendf(nil, "%s %d\x00", kind, len(data)), data...)
	id := fmt.Sprintf("%x", sha1.Sum(raw))

	var wrapped bytes.Buffer
	w, _ := zlibWriters.Get().(*zlib.Writer)
	w.Reset(&wrapped)
	_, _ = w.Write(raw) // a buffer takes everything
	w.Close()
	zlibWriters.Put(w)

	dir := filepath.Join(objects, id[:2])
	err := os.Mkdir(dir, 0o755)
	if err == nil {
		err = os.Chmod(dir, 0o755) // whatever the umask, as ShareObjects wants it
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	file, err := os.CreateTemp(dir, "tmp_obj_") // by this name, git prunes one that a crash leaves
	if err != nil {
		return "", err
	}
	_, err = wrapped.WriteTo(file)
	if err := errors.Join(err, file.Chmod(0o444), file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return id, os.Rename(file.Name(), filepath.Join(dir, id[2:]))
}
