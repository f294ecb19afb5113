package quota

import (
	"os"
	"path/filepath"
	"strconv"
)

const (
	ballastSize, ballastFiles = 16 * miB, 256
	// scarceInodes is how many a job can use up between two measurements.
	scarceInodes = 500_000
)

// A ballast is room that is set aside, so that work can be saved on a disk that its job has filled.
// Where it cannot be had, the job does without.
type ballast struct {
	// bytes has no name, so that no walk counts it.
	bytes *os.File
	// folder has so many empty files.
	folder  string
	files   int64
	dropped bool
}

// fill adds what the ballast lacks. Inodes are slower to get, and so are left until they are scarce.
func (b *ballast) fill(dir string, space Space) {
	if b.dropped {
		return
	}
	if b.bytes == nil {
		if file, err := os.CreateTemp(dir, "ballast-"); err == nil {
			_ = os.Remove(file.Name())
			allocate(file, min(ballastSize, space.Free/16))
			b.bytes = file
		}
	}
	if b.folder == "" && space.inodes > 0 && space.freeInodes < scarceInodes {
		b.folder, _ = os.MkdirTemp(dir, "ballast-")
		for b.folder != "" && b.files < min(ballastFiles, space.freeInodes/16) &&
			os.WriteFile(filepath.Join(b.folder, strconv.FormatInt(b.files, 10)), nil, 0o600) == nil {
			b.files++
		}
	}
}

func (b *ballast) drop() {
	if b.bytes != nil {
		b.bytes.Close()
	}
	_ = os.RemoveAll(b.folder) // it goes with the job's folder at the latest
	*b = ballast{dropped: true}
}
