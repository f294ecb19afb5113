package git

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

type objectType string

const (
	blobObject   objectType = "blob"
	treeObject   objectType = "tree"
	commitObject objectType = "commit"
)

// maxObjectBytes keeps one huge file from filling the memory.
const maxObjectBytes = 64 << 20

var (
	// ErrNoObject means that the repository lacks an object.
	ErrNoObject = errors.New("no such object")

	objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// IsID reports whether text is a full object id, and so safe as a revision.
func IsID(text string) bool { return objectID.MatchString(text) }

type object struct {
	id   string
	kind objectType
	size int64
	data []byte
}

// catFile sends one command of cat-file --batch-command.
func (r *Repo) catFile(ctx context.Context, withData bool, name string) (object, error) {
	if strings.ContainsAny(name, " \n") {
		return object{}, fmt.Errorf("%q: %w", name, ErrNoObject)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var err error
	r.reader, err = r.ensure(ctx, r.reader, "cat-file", "--batch-command")
	if err != nil {
		return object{}, err
	}
	request := "info " + name
	if withData {
		request = "contents " + name
	}
	var obj object
	err = r.reader.ask(ctx, request, func(answer *bufio.Reader) error {
		header, err := answer.ReadString('\n')
		if err != nil || len(strings.Fields(header)) == 2 { // "<name> missing"
			return err
		}
		if _, err := fmt.Sscan(header, &obj.id, &obj.kind, &obj.size); err != nil || !withData {
			return err
		}
		if obj.size > maxObjectBytes {
			_, err = io.CopyN(io.Discard, answer, obj.size+1)
			return err
		}
		data := make([]byte, obj.size+1)
		_, err = io.ReadFull(answer, data)
		obj.data = data[:obj.size]
		return err
	})
	switch {
	case err != nil:
		return object{}, err
	case obj.id == "":
		return object{}, fmt.Errorf("%s: %w", name, ErrNoObject)
	case withData && obj.size > maxObjectBytes:
		return object{}, fmt.Errorf("%s %s is over %d MiB", obj.kind, name, maxObjectBytes>>20)
	}
	return obj, nil
}

// HasCommit reports whether the repository holds the commit with this id.
func (r *Repo) HasCommit(ctx context.Context, id string) (bool, error) {
	if !IsID(id) {
		return false, nil
	}
	obj, err := r.catFile(ctx, false, id)
	if errors.Is(err, ErrNoObject) {
		return false, nil
	}
	return obj.kind == commitObject, err
}

// write stores an object. It is taken literally, since old commits can have
// headers that today's git would refuse to make.
func (r *Repo) write(ctx context.Context, kind objectType, data []byte) (id string, err error) {
	if r.isMirror {
		return writeLoose(r.Objects(), kind, data)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.scratch == nil {
		r.scratch, err = os.CreateTemp("", "harness-object-")
		if err != nil {
			return "", err
		}
		r.writers = map[objectType]*batch{}
	}
	if _, err := r.scratch.WriteAt(data, 0); err != nil {
		return "", err
	}
	if err := r.scratch.Truncate(int64(len(data))); err != nil {
		return "", err
	}
	r.writers[kind], err = r.ensure(ctx, r.writers[kind], "hash-object", "-w", "--literally", "--no-filters", "--stdin-paths", "-t", string(kind))
	if err != nil {
		return "", err
	}
	err = r.writers[kind].ask(ctx, r.scratch.Name(), func(answer *bufio.Reader) error {
		id, err = answer.ReadString('\n')
		return err
	})
	return strings.TrimSpace(id), err
}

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
