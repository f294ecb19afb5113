package quota

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/agentharness/agent-harness/internal/lib/proc"
	"github.com/agentharness/agent-harness/runner/sandbox"
)

// Measure takes in the helpers of boxes, which are the roots, and all that descend from them.
// Processes come and go while it does, so what it cannot read it passes over.
func (p Processes) Measure(roots []int) (use Use) {
	var family []process
	if listsChildren() {
		family = descendants(roots, childrenByThread)
	} else {
		family = descendants(roots, childrenByScan())
	}
	for _, member := range family {
		if !member.helper {
			use.Processes += member.status.number("Threads")
		}
	}
	if use.Processes > p.Limits.Processes {
		return use // the rest would only give a fork loop more time
	}
	mounted := ownMemoryMounts(family)
	inMemory, onDisk := p.openFiles(family, mounted)
	use.Files = onDisk
	use.Memory = memoryOf(family, total(mounted)+total(inMemory), p.Limits.Memory)
	return use
}

type process struct {
	pid, parent int
	// dir is its folder in /proc, or that of another thread if the first has ended.
	dir     string
	threads []string
	status  fields
	helper  bool
}

func readProcess(pid, parent int) process {
	p := process{pid: pid, parent: parent, dir: "/proc/" + strconv.Itoa(pid), threads: []string{strconv.Itoa(pid)}}
	p.status = readFields(p.dir + "/status")
	if p.status.number("Threads") > 1 {
		p.threads = namesIn(p.dir + "/task")
	}
	if len(p.threads) > 1 && strings.HasPrefix(p.status.text("State"), "Z") {
		p.dir += "/task/" + p.threads[1]
		p.status = readFields(p.dir + "/status")
	}
	return p
}

// descendants lists the roots too, and each parent before its children.
func descendants(roots []int, childrenOf func(process) []int) (family []process) {
	seen := map[int]bool{} // an orphan moves to another parent
	for _, pid := range roots {
		root := readProcess(pid, 0)
		root.helper = true
		family = append(family, root)
	}
	for i := 0; i < len(family); i++ {
		parent := family[i]
		for _, pid := range childrenOf(parent) {
			if !seen[pid] {
				child := readProcess(pid, parent.pid)
				child.helper = parent.helper && child.status.text("Name") == sandbox.HelperName
				seen[pid], family = true, append(family, child)
			}
		}
	}
	return family
}

// listsChildren reports whether the kernel was built with CONFIG_PROC_CHILDREN, as those of the usual distributions are.
var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/self/task/" + strconv.Itoa(os.Getpid()) + "/children")
	return err == nil
})

func childrenByThread(p process) (children []int) {
	for _, thread := range p.threads {
		for word := range strings.FieldsSeq(string(readFields("/proc/" + strconv.Itoa(p.pid) + "/task/" + thread + "/children"))) {
			if pid, err := strconv.Atoi(word); err == nil {
				children = append(children, pid)
			}
		}
	}
	return children
}

// childrenByScan reads each process of the host.
func childrenByScan() func(process) []int {
	children := map[int][]int{}
	for p := range proc.All {
		children[p.Parent] = append(children[p.Parent], p.PID)
	}
	return func(p process) []int { return children[p.pid] }
}

func namesIn(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

// fields are the lines of a file in /proc, such as "RssAnon:  12 kB". procfs leaves out some that are needed here.
type fields string

// readFields returns none if the file cannot be read.
func readFields(path string) fields {
	text, _ := os.ReadFile(path)
	return "\n" + fields(text)
}

func (f fields) text(name string) string {
	_, rest, _ := strings.Cut(string(f), "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(line)
}

func (f fields) number(name string) int64 {
	number, _ := strconv.ParseInt(strings.TrimSuffix(f.text(name), " kB"), 10, 64)
	return number
}

// bytes adds up some sizes.
func (f fields) bytes(names ...string) (sum int64) {
	for _, name := range names {
		sum += f.number(name) * kiB
	}
	return sum
}
