package lfs

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// An archive passes a Download on as one tar stream. Each entry is named by its place among the wanted
// objects. The last has the refusals, which outrank the entries, and shows that the archive is whole.
const refusalsEntry = "refusals.json"

// WriteArchive checks each object on its way.
func WriteArchive(ctx context.Context, to io.Writer, from Store, wanted []Pointer) error {
	archive := tar.NewWriter(to)
	refused, err := from.Download(ctx, wanted, func(p Pointer, content io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: fmt.Sprint(slices.Index(wanted, p)), Size: p.Size}); err != nil {
			return err
		}
		written, err := p.Copy(archive, content)
		if errors.Is(err, ErrCorrupt) {
			_, _ = io.CopyN(archive, zeros{}, p.Size-written) // the next write fails too
		}
		return err
	})
	if err != nil {
		return err
	}
	reasons := make([]RefusedError, len(wanted))
	for i, p := range wanted {
		reasons[i] = refused[p]
	}
	text, _ := json.Marshal(reasons) // strings always encode
	if err := archive.WriteHeader(&tar.Header{Name: refusalsEntry, Size: int64(len(text))}); err != nil {
		return err
	}
	_, err = archive.Write(text)
	return errors.Join(err, archive.Close())
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

// ReadArchive is Download from what WriteArchive made of the same objects.
func ReadArchive(from io.Reader, wanted []Pointer, receive Receiver) (map[Pointer]RefusedError, error) {
	archive, refused := tar.NewReader(from), map[Pointer]RefusedError{}
	for {
		entry, err := archive.Next()
		if err != nil {
			return nil, fmt.Errorf("the LFS objects were cut short: %w", err)
		} else if entry.Name == refusalsEntry {
			break
		}
		var i uint
		if _, err := fmt.Sscan(entry.Name, &i); err != nil || i >= uint(len(wanted)) {
			return nil, fmt.Errorf("%q is none of the LFS objects that were asked for", entry.Name)
		}
		if err := receive(wanted[i], archive); Refused(err) != "" {
			refused[wanted[i]] = Refused(err)
		} else if err != nil {
			return nil, err
		}
	}
	var reasons []RefusedError
	err := json.NewDecoder(io.LimitReader(archive, maxReplyBytes)).Decode(&reasons)
	for i, why := range reasons[:min(len(reasons), len(wanted))] {
		if why != "" {
			refused[wanted[i]] = why
		}
	}
	return refused, err
}
