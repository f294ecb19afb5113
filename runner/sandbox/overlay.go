package sandbox

import (
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// An Overlay is a writable folder in which the files of others show through, and never change.
type Overlay struct {
	// Dir is an empty folder, which gets what is written.
	Dir string
	// Lower has the topmost first.
	Lower []string
}

// Merged is the folder that shows it all, as the Source of a Mount.
func (o Overlay) Merged() string { return filepath.Join(o.Dir, "merged") }

// Overlays are mounted once, for several boxes and this process: two mounts of one folder would not see each other's
// changes. A helper holds them in a namespace of its own, and starts those boxes.
type Overlays struct {
	holder  *exec.Cmd
	control *net.UnixConn
}

// Reach returns the path at which this process sees an overlay, until Close.
func (o *Overlays) Reach(overlay Overlay) string {
	return filepath.Join("/proc", strconv.Itoa(o.holder.Process.Pid), "root", overlay.Merged())
}

// Close follows that of each box within them.
func (o *Overlays) Close() {
	o.control.Close()
	defer time.AfterFunc(killTime, func() { _ = o.holder.Process.Kill() }).Stop()
	_ = o.holder.Wait()
}
