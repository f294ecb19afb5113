// Package quota says how much memory, disk and processes a job may take, and
// measures what it does take. It needs neither root nor a control group.
// It is a part of the program, and no API.
package quota

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/agentharness/agent-harness/config"
)

const (
	kiB = 1 << 10
	miB = 1 << 20
	giB = 1 << 30

	// Unlimited is a limit that nothing reaches, and that can still be added to.
	Unlimited = math.MaxInt64 / 4
)

// Settings are the operator's choices. A zero leaves the choice to the host, and Unlimited stands for "off".
type Settings struct {
	memory, disk, processes, reserve int64
}

// Read returns the settings, or all that is wrong with them.
func Read(from config.Runner) (Settings, error) {
	var s Settings
	var problems [4]error
	s.memory, problems[0] = read("HARNESS_JOB_MEMORY", from.JobMemory, parseSize)
	s.disk, problems[1] = read("HARNESS_JOB_DISK", from.JobDisk, parseSize)
	s.processes, problems[2] = read("HARNESS_JOB_PROCESSES", from.JobProcesses, parseCount)
	s.reserve, problems[3] = read("HARNESS_DISK_RESERVE", from.DiskReserve, parseSize)
	return s, errors.Join(problems[:]...)
}

func read(name, text string, parse func(string) (int64, error)) (int64, error) {
	text = strings.TrimSpace(text)
	switch strings.ToLower(text) {
	case "":
		return 0, nil
	case "off", "0":
		return Unlimited, nil
	}
	value, err := parse(text)
	if err != nil {
		return 0, fmt.Errorf("%s is %q; %w, or off", name, text, err)
	}
	return value, nil
}

func parseSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	// The parser would read "1,5 GB" as 15 GB. A number without a unit is rarely meant as bytes.
	if err != nil || size < humanize.MByte || strings.Contains(text, ",") {
		return 0, errors.New("give a size of at least 1 MB, such as 300MiB, 2G or 1.5 GB")
	}
	return int64(min(size, Unlimited)), nil
}

func parseCount(text string) (int64, error) {
	count, err := strconv.ParseInt(text, 10, 32)
	if err != nil || count < 1 {
		return 0, errors.New("give a whole number, such as 2000")
	}
	return count, nil
}

// Size writes a size in the kind of unit that it was probably given in.
func Size(bytes int64) string {
	if bytes%humanize.MByte == 0 && bytes%miB != 0 {
		return humanize.Bytes(uint64(bytes))
	}
	return humanize.IBytes(uint64(bytes))
}

// Host is what the runner and all of its jobs can have together.
type Host struct {
	Memory, Processes int64
	CPUs              int
}

// ThisHost takes the limits of a container or a service for the host's, if they are lower.
func ThisHost() Host {
	return Host{Memory: hostMemory(), Processes: hostProcesses(), CPUs: runtime.NumCPU()}
}

// Limits are one job's. Each thread counts as a process, as it does for the kernel.
type Limits struct {
	Memory, Disk, Processes int64
	// Backstop is the number of processes at which the kernel refuses more, or zero. It lies
	// well above the limit, so that a job is usually stopped by name before a fork fails.
	Backstop int64

	// floor is the free space below which the job that is filling the disk is stopped.
	floor int64
	slots int64
}

// For returns the limits of a job that begins now, on a runner that does so many at once.
func (s Settings) For(host Host, disk Space, slots int) Limits {
	l := Limits{Memory: s.memory, Disk: s.disk, Processes: s.processes, slots: int64(max(slots, 1))}
	if l.Memory == 0 {
		usable := host.Memory - min(max(host.Memory/8, 256*miB), host.Memory/2)
		// An even share of a small host would stop ordinary builds, and jobs rarely peak together.
		l.Memory = max(usable/l.slots, min(usable, 2*giB))
	}
	if floor := min(s.Reserve(disk), disk.Free) / 2; !disk.Lacks(floor) {
		l.floor = floor
	}
	if l.Disk == 0 {
		l.Disk = (disk.Free - l.floor) / 8 * 7 / l.slots // the rest is for mirrors, bundles and the database
	}
	if l.Processes == 0 {
		l.Processes = min(max(4096, 256*int64(host.CPUs)), host.Processes/2/l.slots)
	}
	if l.Processes != Unlimited {
		l.Backstop = max(l.Processes*3/2, min(l.Processes+1024, host.Processes/4*3/l.slots))
	}
	return l
}

// Reserve is the free space that a disk must have for a job to begin.
func (s Settings) Reserve(disk Space) int64 {
	switch s.reserve {
	case 0:
		return min(disk.Size/10, giB)
	case Unlimited:
		return 0
	}
	return s.reserve
}

func (l Limits) String() string {
	word := func(limit int64, write func(int64) string, what string) string {
		if limit == Unlimited {
			return "any " + what
		}
		return write(limit) + " " + what
	}
	return fmt.Sprintf("%s, %s and %s", word(l.Memory, Size, "memory"), word(l.Disk, Size, "disk"), word(l.Processes, humanize.Comma, "processes"))
}

// ReadSize reads a variable that holds a size as the limits do: usual if it is empty, and Unlimited if it is off.
func ReadSize(name, text string, usual int64) (int64, error) {
	size, err := read(name, text, parseSize)
	return cmp.Or(size, usual), err
}
