// Package lfs has the pointers, the folder of objects and the batch protocol of Git LFS.
package lfs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
)

const (
	// Filter is the name by which .gitattributes puts a file in LFS.
	Filter = "lfs"
	// MaxPointerBytes is the specification's limit.
	MaxPointerBytes = 1024

	versionLine = "version https://git-lfs.github.com/spec/v1"
)

// A Pointer is what a commit has in place of a file's content, which is called its object.
type Pointer struct {
	OID  string `json:"oid"`
	Size int64  `json:"size"`
}

var (
	oid         = regexp.MustCompile(`^[0-9a-f]{64}$`)
	pointerText = regexp.MustCompile(`^` + regexp.QuoteMeta(versionLine) + `\r?\noid sha256:(\S+)\r?\nsize (\d+)\s*$`)
)

// Parse takes no pointer with extensions, whose object only another program could turn into the file.
func Parse(text []byte) (Pointer, bool) {
	match := pointerText.FindSubmatch(text)
	if match == nil {
		return Pointer{}, false
	}
	size, err := strconv.ParseInt(string(match[2]), 10, 64)
	p := Pointer{OID: string(match[1]), Size: size}
	return p, err == nil && p.Valid()
}

// HasPointer reports whether the start of a file has a pointer's first line, whatever was done to the rest.
func HasPointer(start []byte) bool { return bytes.Contains(start, []byte(versionLine)) }

// Valid reports whether the pointer is safe in a path or an address.
func (p Pointer) Valid() bool { return oid.MatchString(p.OID) && p.Size >= 0 }

// Text is the pointer as git-lfs writes it.
func (p Pointer) Text() []byte {
	return fmt.Appendf(nil, "%s\noid sha256:%s\nsize %d\n", versionLine, p.OID, p.Size)
}

// PointerTo reads content to its end.
func PointerTo(content io.Reader) (Pointer, error) {
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	return Pointer{OID: hex.EncodeToString(hash.Sum(nil)), Size: size}, err
}

// A RefusedError is a reason why an object cannot be had or stored, and which trying again does not change.
type RefusedError string

func (r RefusedError) Error() string { return string(r) }

// ErrCorrupt is the RefusedError of content that is not a pointer's object.
const ErrCorrupt RefusedError = "its content does not have the hash and size that its pointer states"

// Refused returns the RefusedError in err, or "".
func Refused(err error) RefusedError {
	refusal, _ := errors.AsType[RefusedError](err)
	return refusal
}

// Copy writes no more than the object's size, and fails with ErrCorrupt unless from has just that object.
func (p Pointer) Copy(to io.Writer, from io.Reader) (written int64, err error) {
	found, err := PointerTo(io.TeeReader(io.LimitReader(from, p.Size), to))
	if err != nil {
		return found.Size, err
	}
	if more, _ := io.CopyN(io.Discard, from, 1); more > 0 || found != p {
		return found.Size, ErrCorrupt
	}
	return found.Size, nil
}

// A Receiver takes one object, and must check it. Its RefusedError counts for that object alone.
type Receiver func(Pointer, io.Reader) error

// A Store keeps a repository's objects.
type Store interface {
	// Download gives receive each object that can be had, and says why the others cannot.
	Download(ctx context.Context, wanted []Pointer, receive Receiver) (map[Pointer]RefusedError, error)
	// Upload is safe to repeat. It may fail with a RefusedError.
	Upload(ctx context.Context, p Pointer, content *os.File) error
}
